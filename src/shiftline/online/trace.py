"""What an online detector saw in one series."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from shiftline.core.checks import whole
from shiftline.core.containers import as_floats
from shiftline.core.detection import Detection
from shiftline.core.errors import InputError
from shiftline.core.types import Bools, Floats
from shiftline.data.labeled import check_span
from shiftline.online.driver import ALARM, FORCED, MISSING, RESET, SIGNAL, SKIPPED
from shiftline.online.running import Marks, largest

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class DetectionTrace(Detection):
    """A `Detection` made from a list of indices.

    Args:
        detected_change_points: Distinct indices, from 0.
        detector_description: Who found them.
        statistic: The evidence for any change.
    """

    detector_description: str

    def __init__(
        self,
        detected_change_points: Iterable[int] = (),
        detector_description: str = "",
        statistic: float = math.nan,
    ) -> None:
        points = sorted(whole("a detection", point, 0) for point in detected_change_points)
        if len(set(points)) < len(points):
            raise InputError("a detection is repeated; list each index once")
        vars(self).update(
            change_points=tuple(points),
            statistic=statistic,
            detector_description=detector_description,
        )

    @property
    def detected_change_points(self) -> list[int]:
        return list(self.change_points)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(detected_change_points={self.detected_change_points})"


class OnlineDetectionTrace(DetectionTrace):
    """Alarms, and the statistic behind them. Periods are (first, last), both included.

    Args:
        detected_change_points: The alarm times.
        detection_function: The statistic at each sample, NaN where it was missing or skipped.
        threshold: What the statistic had to exceed.
        detector_description: Which detector, with its settings.

    Attributes:
        processing_time: Seconds at each sample. Empty unless states were collected.
        algorithm_states: The state after each sample. Empty unless collected.
    """

    detection_function: Floats
    threshold: float
    processing_time: Floats
    algorithm_states: Sequence[Any]
    _marks: Marks
    _learning: int
    _peak: Callable[[], float] | None

    def __init__(
        self,
        detected_change_points: Iterable[int] = (),
        detection_function: Any = (),
        threshold: float = math.nan,
        detector_description: str = "",
    ) -> None:
        points = DetectionTrace(detected_change_points).detected_change_points
        values = as_floats(detection_function, "detection_function").copy()
        if values.ndim != 1 or (points and points[-1] >= len(values)):
            raise InputError(
                "detection_function must hold one value for each sample, alarms included"
            )
        marks = np.where(np.isnan(values), MISSING, 0).astype(np.uint8)
        marks[points] = SIGNAL
        vars(self).update(vars(self.of(values, marks, threshold, detector_description)))

    @classmethod
    def of(
        cls,
        values: Floats,
        marks: Marks,
        threshold: float,
        description: str,
        learning: int = 0,
        peak: Callable[[], float] | None = None,
        records: tuple[Any, Sequence[Any]] = ((), ()),
    ) -> "OnlineDetectionTrace":
        """A detector's own constructor. `peak` finds `statistic`; `records` are times, states."""
        trace = cls.__new__(cls)
        vars(trace).update(
            change_points=tuple(marked(marks, ALARM)),
            scores=values,
            detection_function=values,
            threshold=threshold,
            detector_description=description,
            processing_time=np.asarray(records[0], dtype=float),
            algorithm_states=list(records[1]),
            _marks=marks,
            _learning=learning,
            _peak=peak,
        )
        return trace

    @cached_property
    def statistic(self) -> float:
        """The largest statistic that the series gives without resets."""
        return self._peak() if self._peak else largest(self.detection_function)

    @property
    def signal_change_points(self) -> list[int]:
        """The alarms at which the statistic exceeded the threshold."""
        return marked(self._marks, SIGNAL)

    @property
    def forced_change_points(self) -> list[int]:
        """The alarms at which the run exceeded `max_runlength`."""
        return marked(self._marks, FORCED)

    @property
    def skip_periods(self) -> list[tuple[int, int]]:
        return _periods(self._marks == SKIPPED)

    @property
    def learning_periods(self) -> list[tuple[int, int]]:
        return _periods(self._is_learning)

    @cached_property
    def _is_learning(self) -> Bools:
        seen = processed(self._marks)
        count = np.cumsum(seen)
        before = np.maximum.accumulate(np.where(self._marks & RESET, count, 0))
        run: Any = count - np.concatenate(([0], before))[:-1]
        # A missing sample between two learnt ones lies inside the period.
        learning: Bools = (run > 0) & np.where(seen, run <= self._learning, run < self._learning)
        return learning

    def cut(self, start: int, end: int) -> "OnlineDetectionTrace":
        """Samples `start` to `end`, both included, counted from 0 again."""
        check_span(start, end, len(self._marks))
        span = slice(start, end + 1)
        part = self.of(
            self.detection_function[span],
            self._marks[span],
            self.threshold,
            self.detector_description,
            records=(self.processing_time[span], self.algorithm_states[span]),
        )
        vars(part)["_is_learning"] = self._is_learning[span]
        vars(part)["clock"] = None if self.clock is None else self.clock[span]
        return part

    def plot(self, data: Any = None) -> "Figure":
        """The statistic, its threshold and the alarms, under the `data` if that is given."""
        from shiftline.plot.online import trace_figure

        return trace_figure(
            self.detection_function,
            self.threshold,
            self.change_points,
            self.learning_periods,
            None if data is None else as_floats(data),
            getattr(data, "change_points", ()),
        )


def marked(marks: Marks, bits: int) -> list[int]:
    """The indices whose mark has one of the `bits`."""
    indices: list[int] = (marks & bits).astype(bool).nonzero()[0].tolist()
    return indices


def processed(marks: Marks) -> Bools:
    seen: Bools = (marks & (SKIPPED | MISSING)) == 0
    return seen


def _periods(inside: Bools) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(inside, prepend=False, append=False)).tolist()
    return [(first, stop - 1) for first, stop in zip(edges[::2], edges[1::2], strict=True)]
