"""Metrics of one detector on one series."""

from abc import ABC, abstractmethod
from itertools import pairwise
from typing import Any, Generic, TypeVar

from shiftline.core.checks import whole
from shiftline.core.errors import InputError
from shiftline.metrics.matching import Margin, Matches, checked_margin, match
from shiftline.metrics.run import SingleRun, as_run

TraceT = TypeVar("TraceT")
ProviderT = TypeVar("ProviderT")
ResultT = TypeVar("ResultT")


class ISingleRunMetric(ABC, Generic[TraceT, ProviderT, ResultT]):
    """A metric of one run. A new one need only define `evaluate`."""

    @abstractmethod
    def evaluate(self, run: SingleRun) -> ResultT:
        """The metric's value for one `run`."""


class RunMetric(ISingleRunMetric[Any, Any, ResultT]):
    needs_truth = True

    def evaluate(self, run: Any, truth: Any = None, length: int | None = None) -> ResultT:
        """Evaluate a `run`: a `SingleRun`, or a result with its `truth` and `length`."""
        if self.needs_truth and truth is None and not isinstance(run, SingleRun):
            raise InputError(f"{type(self).__name__} needs the true changes; pass them second")
        return self._of(as_run(run, truth, length))

    @abstractmethod
    def _of(self, run: SingleRun) -> ResultT: ...


class ClassificationPrimitive(RunMetric[int]):
    """A count, where a change at c is found by a detection from c - left to c + right.

    Args:
        error_margin: (left, right), both at least 0.
    """

    def __init__(self, error_margin: Margin) -> None:
        self.error_margin = checked_margin(error_margin)

    def matches(self, run: SingleRun) -> Matches:
        """Which detections of `run` pair with which true changes, within the margin."""
        return match(run.change_points, run.detections, self.error_margin)

    def _of(self, run: SingleRun) -> int:
        raise NotImplementedError("a new count defines evaluate(run), and can call matches(run)")


class TruePositiveCount(ClassificationPrimitive):
    """Changes that have a detection of their own."""

    def _of(self, run: SingleRun) -> int:
        return self.matches(run).found


class FalseNegativeCount(ClassificationPrimitive):
    """Changes that have none."""

    def _of(self, run: SingleRun) -> int:
        return self.matches(run).missed


class FalsePositiveCount(ClassificationPrimitive):
    """Detections in no change's margin."""

    def _of(self, run: SingleRun) -> int:
        return self.matches(run).false


class Delays(RunMetric[list[int]]):
    """For each change, the samples until its detection, or `max_delay` if none came by then."""

    def __init__(self, max_delay: int) -> None:
        self.max_delay = whole("max_delay", max_delay, 0)

    def _of(self, run: SingleRun) -> list[int]:
        matches = match(run.change_points, run.detections, (0, self.max_delay))
        return [self.max_delay if delay is None else delay for delay in matches.delays]


class RunLengths(RunMetric[list[int]]):
    """The distances between detections, starting from 0. With none, the series' length."""

    needs_truth = False

    def _of(self, run: SingleRun) -> list[int]:
        gaps = [after - before for before, after in pairwise([0, *run.detections])]
        return gaps or [run.known_length("the run length of a series without detections")]
