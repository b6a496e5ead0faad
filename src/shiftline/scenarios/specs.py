"""A scenario: which plans follow each other, and for how long."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from shiftline.core.checks import whole
from shiftline.core.errors import InputError
from shiftline.scenarios.distributions import DistributionSpec
from shiftline.scenarios.effects import Effect
from shiftline.scenarios.frozen import StateDescriptor, frozendict, settle

MOST_VALUES = 500_000_000


@dataclass(frozen=True)
class SegmentSpec:
    """One stretch of a scenario.

    Attributes:
        plan_name: The plan that it follows.
        length: Its number of samples.
        transition: For a gradual change, how many of its first samples glide from the
            previous segment's mean and spread to its own. The change point is its first sample.
    """

    plan_name: str
    length: int
    transition: int = 0

    def __post_init__(self) -> None:
        settle(self, length=whole("a segment's length", self.length))
        if whole("transition", self.transition, 0) > self.length:
            raise InputError(
                f"a transition of {self.transition} does not fit a segment of {self.length} "
                "samples; shorten it"
            )


@dataclass(frozen=True)
class SegmentPlan:
    """How the samples of a regime come about.

    Attributes:
        distribution: What they are drawn from.
        state: The label of its segments. By default `StateDescriptor(type=<plan name>)`.
        metadata: Anything of your own.
        name: A title of your own.
        effects: Autocorrelation, seasons, trends, outliers or gaps in its segments.
    """

    distribution: DistributionSpec
    state: Mapping[str, Any] | None = None
    metadata: Mapping[str, Any] = field(default_factory=frozendict)
    name: str | None = None
    effects: Sequence[Effect] = ()

    def __post_init__(self) -> None:
        _require("distribution", [self.distribution], DistributionSpec, "NormalSpec")
        if self.state is not None:
            state = self.state if isinstance(self.state, Mapping) else {"type": self.state}
            settle(self, state=StateDescriptor(state))
        _settle_extras(self)


@dataclass(frozen=True)
class ScenarioSpec:
    """A series to generate.

    Attributes:
        name: What tables call it.
        segments: Its stretches, in order.
        plans: The plans that they name.
        metadata: Anything of your own.
        effects: Effects that run through the whole series.
    """

    name: str
    segments: Sequence[SegmentSpec]
    plans: Mapping[str, SegmentPlan]
    metadata: Mapping[str, Any] = field(default_factory=frozendict)
    effects: Sequence[Effect] = ()

    def __post_init__(self) -> None:
        settle(self, segments=tuple(self.segments), plans=frozendict(self.plans))
        if not (self.name and self.segments and self.plans):
            raise InputError("a scenario needs a name, at least one segment and at least one plan")
        _require("segments", self.segments, SegmentSpec, "SegmentSpec")
        _require("plans", list(self.plans.values()), SegmentPlan, "SegmentPlan")
        _settle_extras(self)
        for segment in self.segments:
            if segment.plan_name not in self.plans:
                raise InputError(
                    f"scenario {self.name!r} has no plan {segment.plan_name!r}; "
                    f"its plans are {', '.join(map(repr, self.plans))}"
                )
        for name, plan in self.plans.items():
            if plan.distribution.feature_names != self.feature_names:
                raise InputError(
                    f"plan {name!r} has the features {plan.distribution.feature_names}, not "
                    f"{self.feature_names}; give every plan the same ones, in the same order"
                )
        if self.segments[0].transition:
            raise InputError("the first segment has nothing to glide from; remove its transition")
        if self.size > MOST_VALUES:
            raise InputError(f"a scenario holds at most {MOST_VALUES:,} values; shorten it")

    @property
    def size(self) -> int:
        """How many values one series of it holds: samples times features."""
        return sum(segment.length for segment in self.segments) * len(self.feature_names)

    @property
    def feature_names(self) -> tuple[str, ...]:
        """What its columns are called, which is the same in every plan."""
        return self.plans[self.segments[0].plan_name].distribution.feature_names


def _settle_extras(spec: SegmentPlan | ScenarioSpec) -> None:
    effects = (spec.effects,) if isinstance(spec.effects, Effect) else tuple(spec.effects)
    _require("effects", effects, Effect, "Season")
    settle(spec, effects=effects, metadata=frozendict(spec.metadata))


def _require(name: str, values: Sequence[object], kind: type, example: str) -> None:
    for value in values:
        if not isinstance(value, kind):
            raise InputError(f"{name} cannot hold {value!r}; use something like {example}(...)")
