"""Synthetic series whose changes are known."""

from shiftline.data.labeled import LabeledData
from shiftline.scenarios.distributions import (
    DistributionSpec,
    ExponentialSpec,
    IndependentColumnsSpec,
    MultivariateNormalSpec,
    NormalSpec,
    StudentTSpec,
    UniformSpec,
)
from shiftline.scenarios.effects import Autocorrelation, Effect, Gaps, Outliers, Season, Trend
from shiftline.scenarios.files import scenario_from_mapping, scenario_from_yaml, scenarios_from_yaml
from shiftline.scenarios.frozen import StateDescriptor, frozendict
from shiftline.scenarios.generator import (
    GeneratedSeries,
    GenericSeriesGenerator,
    ScenarioDatasetGenerator,
    SegmentInfo,
    build_pandas_labeled_data,
    build_pandas_univariate_labeled_data,
    build_plain_multivariate_labeled_data,
    build_plain_univariate_labeled_data,
)
from shiftline.scenarios.presets import PRESETS, preset_dataset, preset_scenario
from shiftline.scenarios.specs import ScenarioSpec, SegmentPlan, SegmentSpec

__all__ = [
    "PRESETS",
    "Autocorrelation",
    "DistributionSpec",
    "Effect",
    "ExponentialSpec",
    "Gaps",
    "GeneratedSeries",
    "GenericSeriesGenerator",
    "IndependentColumnsSpec",
    "LabeledData",
    "MultivariateNormalSpec",
    "NormalSpec",
    "Outliers",
    "ScenarioDatasetGenerator",
    "ScenarioSpec",
    "Season",
    "SegmentInfo",
    "SegmentPlan",
    "SegmentSpec",
    "StateDescriptor",
    "StudentTSpec",
    "Trend",
    "UniformSpec",
    "build_pandas_labeled_data",
    "build_pandas_univariate_labeled_data",
    "build_plain_multivariate_labeled_data",
    "build_plain_univariate_labeled_data",
    "frozendict",
    "preset_dataset",
    "preset_scenario",
    "scenario_from_mapping",
    "scenario_from_yaml",
    "scenarios_from_yaml",
]
