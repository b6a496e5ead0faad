"""Ready-made scenarios. Their segments go back and forth between a baseline and a change."""

from typing import NamedTuple

import numpy as np

from shiftline.core.checks import one_of, whole
from shiftline.core.errors import InputError
from shiftline.data.labeled import LabeledData
from shiftline.scenarios.distributions import (
    MOST_CORRELATED,
    DistributionSpec,
    MultivariateNormalSpec,
    NormalSpec,
)
from shiftline.scenarios.effects import Autocorrelation, Effect, Gaps, Outliers, Season, Trend
from shiftline.scenarios.generator import ScenarioDatasetGenerator
from shiftline.scenarios.specs import MOST_VALUES, ScenarioSpec, SegmentPlan, SegmentSpec

_MOST_SEGMENTS = 1_000_000


class _Preset(NamedTuple):
    """The changed regime. The baseline is independent standard normal noise."""

    mean: float = 0.0
    std: float = 1.0
    correlation: float = 0.0
    features: int = 1
    gradual: bool = False
    effects: tuple[Effect, ...] = ()


PRESETS = {
    "no_shifts": _Preset(),
    "mean_shifts": _Preset(mean=2),
    "variance_shifts": _Preset(std=3),
    "covariance_shifts": _Preset(correlation=0.8, features=2),
    "mixed_shifts": _Preset(mean=1.5, std=2, correlation=0.5),
    "extreme_mean_shifts": _Preset(mean=10),
    "3d_mean_shifts": _Preset(mean=2, features=3),
    "gradual_shifts": _Preset(mean=2, gradual=True),
    "autocorrelated_shifts": _Preset(mean=2, effects=(Autocorrelation(0.7),)),
    "seasonal_shifts": _Preset(mean=2, effects=(Season(50),)),
    "messy_shifts": _Preset(
        mean=3,
        effects=(Autocorrelation(0.5), Season(50, 0.5), Trend(0.0005), Outliers(), Gaps(0.02, 5)),
    ),
}
"""The ready-made scenarios, by name."""


def preset_scenario(
    preset: str, series_length: int = 1200, n_features: int | None = None, num_segments: int = 3
) -> ScenarioSpec:
    """A ready-made scenario.

    Args:
        preset: One of `PRESETS`.
        series_length: Samples in each series.
        n_features: Channels. By default as few as the preset needs.
        num_segments: Segments of equal length. "no_shifts" always has one.
    """
    change = PRESETS[one_of("preset", preset, PRESETS)]
    count = change.features if n_features is None else n_features
    count = whole("n_features", count, 1, MOST_CORRELATED)
    if preset == "covariance_shifts" and count < 2:
        raise InputError("covariance_shifts needs at least 2 features")
    parts = whole("num_segments", num_segments, 1, _MOST_SEGMENTS)
    whole("series_length", series_length, parts, MOST_VALUES // count)
    parts = 1 if preset == "no_shifts" else parts
    lengths = np.diff(np.arange(parts + 1) * series_length // parts).tolist()
    segments = [
        SegmentSpec(("baseline", "changed")[i % 2], n, n // 4 if i and change.gradual else 0)
        for i, n in enumerate(lengths)
    ]
    plans = {
        "baseline": SegmentPlan(_gaussian(_Preset(), count)),
        "changed": SegmentPlan(_gaussian(change, count)),
    }
    return ScenarioSpec(preset, segments, plans, effects=change.effects)


def preset_dataset(
    preset: str,
    n_series: int = 1,
    seed: int | None = None,
    series_length: int = 1200,
    n_features: int | None = None,
    num_segments: int = 3,
) -> list[LabeledData]:
    """Labelled series of a ready-made scenario.

    Args:
        preset: One of `PRESETS`.
        n_series: How many series.
        seed: Fixes the draws.
        series_length: Samples in each series.
        n_features: Channels. By default as few as the preset needs.
        num_segments: Segments of equal length. "no_shifts" always has one.
    """
    scenario = preset_scenario(preset, series_length, n_features, num_segments)
    return ScenarioDatasetGenerator([scenario], seed).generate(scenario, n_series)


def _gaussian(regime: _Preset, features: int) -> DistributionSpec:
    if features == 1:
        return NormalSpec(mean=regime.mean, std=regime.std)
    correlation = regime.correlation + (1 - regime.correlation) * np.eye(features)
    return MultivariateNormalSpec(
        means=[regime.mean] * features, covariance=regime.std**2 * correlation
    )
