"""One detector's result beside the truth, in whatever form either came."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from shiftline.core.checks import whole
from shiftline.core.errors import InputError


@dataclass(frozen=True)
class SingleRun:
    """What a metric evaluates.

    Attributes:
        trace: Any detector's result, or a list of indices.
        provider: A `LabeledData`, or a list of the true change points.
        length: The number of samples, for the metrics that need it when both are lists.
    """

    trace: Any
    provider: Any = ()
    length: int | None = None

    def __post_init__(self) -> None:
        lengths = set(self._lengths())
        if len(lengths) > 1:
            raise InputError(
                f"the result and the truth differ in length, {min(lengths)} against "
                f"{max(lengths)} samples; pair each result with its own series"
            )
        last = max([-1, *self.detections, *(c for one in self.annotations for c in one)])
        if lengths and last > min(lengths):  # Some libraries end their lists with the length.
            raise InputError(
                f"index {last} lies beyond the series' {min(lengths)} samples; "
                "pair each result with its own series"
            )

    def _lengths(self) -> Iterable[int]:
        if self.length is not None:
            yield whole("length", self.length)
        if hasattr(self.provider, "change_points") and hasattr(self.provider, "__len__"):
            yield len(self.provider)
        if (scores := getattr(self.trace, "scores", None)) is not None:
            yield len(scores)

    @property
    def detections(self) -> list[int]:
        """The samples at which the detector reported a change."""
        return indices(self.trace, "a detection")

    @property
    def annotations(self) -> list[list[int]]:
        """The true change points of each annotator. A plain list is one annotator's."""
        truth = getattr(self.provider, "change_points", self.provider)
        truth = truth.values() if isinstance(truth, dict) else truth
        parts = _listed(truth, "the truth")
        nested = any(hasattr(part, "__len__") or hasattr(part, "change_points") for part in parts)
        return [indices(part, "a true change") for part in (parts if nested else [parts])]

    @property
    def change_points(self) -> list[int]:
        """The true change points, which must be one annotator's."""
        first, *others = self.annotations
        if others:
            raise InputError("this metric takes one list of true changes; pick one annotator")
        return first

    def known_length(self, need: str) -> int:
        """The number of samples. If it is unknown, the error says that `need` needs it."""
        for length in self._lengths():
            return length
        raise InputError(f"{need} needs the number of samples; pass `length`")


def _listed(points: Any, name: str) -> list[Any]:
    if hasattr(points, "tolist"):
        points = points.tolist()
    if isinstance(points, str) or not isinstance(points, Iterable) or iter(points) is points:
        raise InputError(f"{name} must come in a list, not as {points!r:.60}")
    return list(points)


def indices(points: Any, name: str) -> list[int]:
    """A result's change points, or a list of them, ascending."""
    given = _listed(getattr(points, "change_points", points), name)
    exact = (int(p) if isinstance(p, float) and p.is_integer() else p for p in given)
    found = sorted(p if type(p) is int and p >= 0 else whole(name, p, 0) for p in exact)
    if len(set(found)) < len(found):
        raise InputError(f"{name} is repeated; list each index once")
    return found


def as_run(run: Any, truth: Any = None, length: int | None = None) -> SingleRun:
    if isinstance(run, SingleRun):
        return run
    return SingleRun(run, () if truth is None else truth, length)
