"""From a whole series to a trace: what both detectors share, and the one that never resets."""

import copy
import math
import time
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from shiftline.core.checks import whole
from shiftline.core.chunks import chunks, gathered, is_long
from shiftline.core.errors import InputError
from shiftline.core.types import Floats
from shiftline.data.signals import opened, signal_of
from shiftline.online.algorithm import CompiledAlgorithm
from shiftline.online.driver import NO_ALARMS, RELEARN, SKIPPED, Rule
from shiftline.online.running import (
    Marks,
    fresh_copy,
    largest,
    name_of,
    run,
    run_in_chunks,
    run_to_disk,
)
from shiftline.online.samples import as_rows, check_magnitude
from shiftline.online.saving import BUILT_IN
from shiftline.online.trace import OnlineDetectionTrace, marked, processed

_SHORT = 2500
MOST_STATES = 10_000_000
MOST_TRANSFORMED = 500_000_000


@dataclass(frozen=True)
class BisegmentCut:
    """Samples to skip: `left_trim` at the start of a series, and `right_trim` at its end."""

    left_trim: int = 0
    right_trim: int = 0

    def __post_init__(self) -> None:
        whole("left_trim", self.left_trim, 0)
        whole("right_trim", self.right_trim, 0)


class Tracer:
    """Each `detect` runs its own copy of the algorithm, so threads can share a detector."""

    def __init__(self, algorithm: Any, collect_states: bool, data_transformer: Any) -> None:
        self._prototype = fresh_copy(algorithm)
        self.algorithm = fresh_copy(algorithm)
        self._name = name_of(algorithm)
        # Copying a built-in algorithm would cost as much as a hundred of its steps.
        self._shared = None
        if isinstance(algorithm, CompiledAlgorithm) and type(algorithm) in BUILT_IN:
            self._shared = algorithm.recreate()
            self._shared.expect(1)
        self.collect_states, self.data_transformer = collect_states, data_transformer

    def clone(self) -> Self:
        """A detector with the same settings that has seen nothing."""
        twin = copy.copy(self)
        twin.reset()
        return twin

    def reset(self) -> None:
        """Forget the stream."""
        self.algorithm = fresh_copy(self._prototype)

    def _rows(self, data: Any, may_be_empty: bool = False) -> Any:
        """As `as_rows`, but a long memory map stays as it is, to be read in chunks."""
        if is_long(data := signal_of(data)) and data.ndim <= 2:
            if self.data_transformer is None:
                return data
            _check_limit(data.size, MOST_TRANSFORMED, "a data_transformer", "transform")
        given = as_rows(data, may_be_empty)
        if self.data_transformer is None or not len(given):
            return given
        transform = getattr(self.data_transformer, "transform", self.data_transformer)
        rows = as_rows(transform(given.copy()))
        if len(rows) != len(given):
            raise InputError(
                f"data_transformer made {len(rows)} rows of {len(given)}; "
                "return one for each, with NaN for those to drop"
            )
        return rows

    def _trace(self, rows: Any, rule: Rule, trim: tuple[int, int] = (0, 0)) -> OnlineDetectionTrace:
        check_magnitude(rows)
        recorder, long = None, False
        if self.collect_states:
            _check_limit(len(rows), MOST_STATES, "collect_states", "trace")
            recorder, rows = _Recorder(fresh_copy(self._prototype)), as_rows(rows)
        if self._shared and rows.ndim == 1 and len(rows) < _SHORT and not (recorder or any(trim)):
            values, marks = self._shared.scan_afresh(rows, rule)
        elif long := not recorder and is_long(rows):
            values, marks = run_to_disk(fresh_copy(self._prototype), rows, rule, trim)
        else:
            inner = rows[trim[0] : len(rows) - trim[1]]
            values, marks, _ = run(recorder or fresh_copy(self._prototype), inner, rule)
            if any(trim):
                values = np.pad(values, trim, constant_values=math.nan)
                marks = np.pad(marks, trim, constant_values=SKIPPED)
        learning = getattr(self._prototype, "learning_period_size", 0)
        trace = OnlineDetectionTrace.of(values, marks, rule[0], repr(self), learning)
        # Without a reset, this pass already is the one that `statistic` asks for.
        if trace.change_points or (rule[3] == RELEARN and marked(marks, RELEARN)):
            # The caller may change its data before the statistic is read.
            kept = gathered(chunks(rows), rows.shape, True, rows.dtype) if long else rows.copy()
            vars(trace)["_peak"] = partial(_peak, self._prototype, kept)
        if recorder:
            seconds, states = _by_sample(recorder, marks)
            vars(trace).update(processing_time=seconds, algorithm_states=states)
        return trace


def _check_limit(count: int, limit: int, option: str, verb: str) -> None:
    if count > limit:
        raise InputError(
            f"{option} holds everything in memory, up to {limit:,} samples, and there are "
            f"{count:,}; leave it out, or {verb} a part at a time"
        )


def _peak(algorithm: Any, rows: Any) -> float:
    parts = run_in_chunks(fresh_copy(algorithm), rows)
    return largest(values for values, _, _ in parts)


class _Recorder:
    """Stands in for an algorithm, and notes its state and time at each sample."""

    def __init__(self, algorithm: Any) -> None:
        self.algorithm, self.reset = algorithm, algorithm.reset
        self.takes_partial_rows = getattr(algorithm, "takes_partial_rows", False)
        self.states: list[Any] = []
        self.seconds: list[float] = []

    def process(self, x: Any) -> Any:
        start = time.perf_counter()
        value = self.algorithm.process(x)
        self.seconds.append(time.perf_counter() - start)
        self.states.append(copy.deepcopy(getattr(self.algorithm, "state", None)))
        return value


def _by_sample(recorder: _Recorder, marks: Marks) -> tuple[Floats, list[Any]]:
    seen, states = processed(marks), iter(recorder.states)
    seconds = np.full(len(marks), math.nan)
    seconds[seen] = recorder.seconds
    return seconds, [next(states) if was_seen else None for was_seen in seen]


class NoResetOnlineDetector(Tracer):
    """Records the statistic and raises no alarm, so that one pass serves every threshold.

    Args:
        algorithm: Anything with `process(x)` and `reset()`. It is copied.
        collect_states: Also record each sample's state and time, which is slow.
        data_transformer: A function from the samples to as many others, applied first.
        bisegment_cut: Samples to skip at both ends. Indices stay those of the whole series.
    """

    resets = False

    def __init__(
        self,
        algorithm: Any,
        *,
        collect_states: bool = False,
        data_transformer: Any = None,
        bisegment_cut: BisegmentCut | None = None,
    ) -> None:
        super().__init__(algorithm, collect_states, data_transformer)
        self.bisegment_cut = bisegment_cut or BisegmentCut()

    def detect(self, data: Any) -> OnlineDetectionTrace:
        """Trace `data` from a fresh start: an array, a data frame, a `LabeledData` or a file."""
        rows = self._rows(data := opened(data))
        trim = self.bisegment_cut.left_trim, self.bisegment_cut.right_trim
        if sum(trim) >= len(rows):
            raise InputError(f"trimming {sum(trim)} of {len(rows)} samples leaves none; trim less")
        return self._trace(rows, NO_ALARMS, trim).on(data)

    def __repr__(self) -> str:
        return f"NoResetOnlineDetector({self._name})"
