"""Synthetic series whose changes are known."""

from shiftline.data.labeled import LabeledData
from shiftline.scenarios.distributions import (
    DistributionSpec,
    NormalSpec,
    UniformSpec,
    ExponentialSpec,
    StudentTSpec,
    MultivariateNormalSpec,
    IndependentColumnsSpec,
)
from shiftline.scenarios.effects import Effect, Autocorrelation, Season, Trend, Outliers, Gaps
from shiftline.scenarios.files import scenario_from_mapping, scenario_from_yaml, scenarios_from_yaml
from shiftline.scenarios.frozen import frozendict, StateDescriptor
from shiftline.scenarios.generator import (
    GeneratedSeries,
    SegmentInfo,
    GenericSeriesGenerator,
    ScenarioDatasetGenerator,
    build_plain_univariate_labeled_data,
    build_plain_multivariate_labeled_data,
    build_pandas_labeled_data,
    build_pandas_univariate_labeled_data,
)
from shiftline.scenarios.presets import PRESETS, preset_dataset, preset_scenario
from shiftline.scenarios.specs import ScenarioSpec, SegmentPlan, SegmentSpec

__all__ = [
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
    "PRESETS",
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
