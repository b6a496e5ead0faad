"""Drawing series from scenarios."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from shiftline.core.checks import one_of, whole
from shiftline.core.errors import InputError
from shiftline.core.types import Floats
from shiftline.data.labeled import LabeledData
from shiftline.scenarios.effects import Layers
from shiftline.scenarios.frozen import StateDescriptor
from shiftline.scenarios.specs import MOST_VALUES, ScenarioSpec


@dataclass(frozen=True)
class SegmentInfo:
    """A generated segment.

    Attributes:
        start: Its first sample.
        end: Its last sample.
        plan_name: The plan that it follows.
        state: That plan's label.
    """

    start: int
    end: int
    plan_name: str
    state: StateDescriptor


@dataclass(frozen=True, eq=False)
class GeneratedSeries:
    """One draw of a scenario.

    Attributes:
        name: The scenario's.
        data: `(samples, features)`.
        feature_names: What the columns are called.
        segments: Its stretches, in order.
    """

    name: str
    data: Floats
    feature_names: tuple[str, ...]
    segments: tuple[SegmentInfo, ...]

    @property
    def change_points(self) -> tuple[int, ...]:
        """The first sample of each segment after the first."""
        return tuple(segment.start for segment in self.segments[1:])

    def labeled(
        self, name: str | None = None, features: Iterable[str] | None = None
    ) -> LabeledData:
        """As a provider called `name` for detectors and metrics, of all `features` or some."""
        names = self.feature_names if features is None else tuple(features)
        columns = [
            self.feature_names.index(one_of("feature", n, self.feature_names)) for n in names
        ]
        states = [segment.state for segment in self.segments]
        data = self.data if features is None else self.data[:, columns]
        return LabeledData(data, self.change_points, name or self.name, names, states)


class GenericSeriesGenerator:
    """Draws scenarios from one `numpy.random.default_rng(seed)`, which each call advances."""

    def __init__(self, seed: int | np.random.Generator | None = None) -> None:
        if seed is not None and not isinstance(seed, np.random.Generator):
            whole("seed", seed, 0)
        self._rng = np.random.default_rng(seed)

    def generate_from_scenario(self, scenario: ScenarioSpec) -> GeneratedSeries:
        """Draw the segments of `scenario` in order, and then lay the effects over them."""
        try:
            with np.errstate(over="raise", invalid="raise"):
                series = self._draw(scenario)
            if not np.isinf(series.data).any():
                return series
        except FloatingPointError:
            pass
        raise InputError(
            f"scenario {scenario.name!r} gives values too large for a float; use milder settings"
        )

    def _draw(self, scenario: ScenarioSpec) -> GeneratedSeries:
        edges = accumulate((segment.length for segment in scenario.segments), initial=0)
        spans = [slice(start, stop) for start, stop in pairwise(edges)]
        data = np.empty((spans[-1].stop, len(scenario.feature_names)))
        segments = []
        for segment, span in zip(scenario.segments, spans, strict=True):
            plan = scenario.plans[segment.plan_name]
            data[span] = plan.distribution.draw(self._rng, segment.length).reshape(data[span].shape)
            state = StateDescriptor(plan.state or {"type": segment.plan_name})
            segments.append(SegmentInfo(span.start, span.stop - 1, segment.plan_name, state))
        data = _with_effects(data, scenario, spans, self._rng)
        return GeneratedSeries(scenario.name, data, scenario.feature_names, tuple(segments))


def _with_effects(
    data: Floats, scenario: ScenarioSpec, spans: list[slice], rng: np.random.Generator
) -> Floats:
    plans = [scenario.plans[segment.plan_name] for segment in scenario.segments]
    effects = [(e, span) for plan, span in zip(plans, spans, strict=True) for e in plan.effects]
    effects += [(effect, slice(0, len(data))) for effect in scenario.effects]
    if not effects and not any(segment.transition for segment in scenario.segments):
        return data
    level, spread = np.empty_like(data), np.empty_like(data)
    for plan, span in zip(plans, spans, strict=True):
        level[span], spread[span] = plan.distribution.centre_and_spread()
    layers = Layers(level, spread, (data - level) / np.where(spread > 0, spread, 1))
    for effect, span in sorted(effects, key=lambda pair: pair[0].stage):
        effect.apply(layers, span, rng)
    for index, (segment, span) in enumerate(zip(scenario.segments, spans, strict=True)):
        if steps := segment.transition:
            left = np.linspace(1, 0, steps + 2)[1:-1, None]
            old_level, old_spread = plans[index - 1].distribution.centre_and_spread()
            new_level, new_spread = plans[index].distribution.centre_and_spread()
            level[span][:steps] += left * (old_level - new_level)
            spread[span][:steps] += left * (old_spread - new_spread)
    return level + spread * layers.noise


class ScenarioDatasetGenerator:
    """Draws many labelled series from named `scenarios`, all from one `seed`."""

    def __init__(
        self,
        scenarios: Mapping[str, ScenarioSpec] | Iterable[ScenarioSpec],
        seed: int | None = None,
    ) -> None:
        named = scenarios if isinstance(scenarios, Mapping) else {s.name: s for s in scenarios}
        self.scenarios = dict(named)
        self._generator = GenericSeriesGenerator(seed)

    def generate(self, scenario: str | ScenarioSpec, size: int) -> list[LabeledData]:
        """`size` series of the `scenario` with that name."""
        if not isinstance(scenario, ScenarioSpec):
            scenario = self.scenarios[one_of("scenario", scenario, self.scenarios)]
        count = whole("the number of series", size, 1, MOST_VALUES // scenario.size)
        return [
            self._generator.generate_from_scenario(scenario).labeled(f"{scenario.name}_{number}")
            for number in range(count)
        ]


def build_plain_univariate_labeled_data(
    series: GeneratedSeries, feature_name: str | None = None, name: str | None = None
) -> LabeledData:
    """A provider called `name` of one feature of `series`. Among several, give `feature_name`."""
    if len(series.feature_names) == 1:
        whole_series = series.labeled(name)
        whole_series.feature_names = (feature_name or series.feature_names[0],)
        return whole_series
    return series.labeled(name, [one_of("feature_name", feature_name, series.feature_names)])


def build_plain_multivariate_labeled_data(
    series: GeneratedSeries, name: str | None = None
) -> LabeledData:
    """A provider called `name` of every feature of `series`."""
    return series.labeled(name)


# One provider serves arrays and data frames alike: see `LabeledData.to_frame`.
build_pandas_labeled_data = build_plain_multivariate_labeled_data
build_pandas_univariate_labeled_data = build_plain_univariate_labeled_data
