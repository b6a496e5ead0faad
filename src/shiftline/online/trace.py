"""What an online detector saw in one series."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from shiftline.core.checks import whole
from shiftline.core.chunks import chunks, gathered, is_long, read, spans
from shiftline.core.containers import as_floats
from shiftline.core.detection import Detection
from shiftline.core.errors import InputError
from shiftline.core.types import Bools, Floats
from shiftline.data.labeled import check_span
from shiftline.online.driver import ALARM, FORCED, MISSING, RELEARN, RESET, SIGNAL, SKIPPED
from shiftline.online.running import Marks, largest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NO_TIMES = np.empty(0)
_SHORT = 2500
_ENDINGS = (SIGNAL, FORCED, SIGNAL | FORCED, RELEARN, SIGNAL | RELEARN)
_MARKS_WITH = {
    bits: [mark for mark in _ENDINGS if mark & bits] for bits in (SIGNAL, FORCED, ALARM, RELEARN)
}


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
        """The `change_points` as a list."""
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
    _peak: Callable[[], float] | None = None  # Finds `statistic`, if there were resets.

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
    ) -> "OnlineDetectionTrace":
        """Internal: a detector's own constructor, which checks nothing."""
        trace = cls.__new__(cls)
        vars(trace).update(
            change_points=tuple(marked(marks, ALARM)),
            scores=values,
            detection_function=values,
            threshold=threshold,
            detector_description=description,
            processing_time=_NO_TIMES,
            algorithm_states=[],
            _marks=marks,
            _learning=learning,
        )
        return trace

    @cached_property
    def statistic(self) -> float:
        """The largest statistic that the series gives without resets."""
        return self._peak() if self._peak else largest(chunks(self.detection_function))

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
        """The samples that were dropped after an alarm, or trimmed."""
        return _periods(part == SKIPPED for part in chunks(self._marks))

    @property
    def learning_periods(self) -> list[tuple[int, int]]:
        """The samples from which the algorithm learnt, at the start and after each reset."""
        return _periods(chunks(self._is_learning))

    @cached_property
    def _is_learning(self) -> Bools:
        marks = self._marks
        return gathered(_learning(marks, self._learning), marks.shape, is_long(marks), bool)

    def cut(self, start: int, end: int) -> "OnlineDetectionTrace":
        """Samples `start` to `end`, both included, counted from 0 again."""
        check_span(start, end, len(self._marks))
        span = slice(start, end + 1)
        part = self.of(
            self.detection_function[span],
            self._marks[span],
            self.threshold,
            self.detector_description,
        )
        vars(part).update(
            processing_time=self.processing_time[span],
            algorithm_states=self.algorithm_states[span],
            _is_learning=self._is_learning[span],
            clock=None if self.clock is None else self.clock[span],
        )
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
            self.clock,
        )


def marked(marks: Marks, bits: int) -> list[int]:
    """The indices whose mark has one of the `bits`: SIGNAL, FORCED, ALARM or RELEARN."""
    if len(marks) < _SHORT:  # Searching bytes starts several times faster than NumPy does.
        text, found = marks.tobytes(), []
        for mark in _MARKS_WITH[bits]:
            index = text.find(mark)
            while index >= 0:
                found.append(index)
                index = text.find(mark, index + 1)
        return sorted(found)
    parts = ((span.start, read(marks, span) & bits != 0) for span in spans(len(marks)))
    return [index for first, hit in parts for index in (first + hit.nonzero()[0]).tolist()]


def processed(marks: Marks) -> Bools:
    seen: Bools = (marks & (SKIPPED | MISSING)) == 0
    return seen


def _learning(marks: Marks, size: int) -> Iterator[Bools]:
    """Chunk by chunk, whether each sample is among the first `size` of its run."""
    so_far = 0
    for part in chunks(marks):
        seen = processed(part)
        count = so_far + np.cumsum(seen)
        before = np.maximum.accumulate(np.where(part & RESET, count, 0))
        run: Any = count - np.concatenate(([0], before))[:-1]
        so_far = count[-1] - before[-1]
        # A missing sample between two learnt ones lies inside the period.
        yield (run > 0) & np.where(seen, run <= size, run < size)


def _periods(parts: Iterable[Bools]) -> list[tuple[int, int]]:
    """Where the consecutive `parts` are true."""
    edges: list[int] = []
    length = 0
    for inside in parts:
        edges += (length + np.flatnonzero(np.diff(inside, prepend=len(edges) % 2 == 1))).tolist()
        length += len(inside)
    edges += [length] * (len(edges) % 2)
    return [(first, stop - 1) for first, stop in zip(edges[::2], edges[1::2], strict=True)]
