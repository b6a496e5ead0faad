"""Running any algorithm over rows: compiled if it is ours, and in Python otherwise."""

import copy
import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiftline.core.chunks import Spool, check_room, chunks, spans
from shiftline.core.errors import InputError
from shiftline.core.types import Floats
from shiftline.online.algorithm import CompiledAlgorithm
from shiftline.online.driver import LARGEST, NO_ALARMS, SKIPPED, START, Progress, Rule, drive
from shiftline.online.samples import as_rows
from shiftline.online.scorer import OnlineScorer

Marks = NDArray[np.uint8]
_PIECE = 8192
_LEAST_AHEAD = 256


def fresh_copy(algorithm: Any) -> Any:
    """An equal algorithm that has seen nothing, and shares no state with `algorithm`."""
    if isinstance(algorithm, CompiledAlgorithm):
        return algorithm.recreate()
    if isinstance(algorithm, type) or not (
        hasattr(algorithm, "process") and hasattr(algorithm, "reset")
    ):
        raise InputError(
            f"{algorithm!r} is no online algorithm; pass an object with process(x) and reset()"
        )
    if hasattr(algorithm, "recreate"):
        return algorithm.recreate()
    try:
        twin = copy.deepcopy(algorithm)
    except TypeError as error:
        raise InputError(
            f"{name_of(algorithm)} cannot be copied ({error}); give it a recreate() method "
            "that returns a new one"
        ) from None
    twin.reset()
    return twin


def name_of(algorithm: Any) -> str:
    """Its `repr` if it has one of its own. The default holds an address, which changes."""
    if repr(algorithm) == object.__repr__(algorithm):
        return str(getattr(algorithm, "name", type(algorithm).__name__))
    return repr(algorithm)


def is_compiled(algorithm: Any) -> bool:
    """Whether its kernels say all that it does. A subclass may have its own `process`."""
    return getattr(type(algorithm), "process", None) is CompiledAlgorithm.process


def run(
    algorithm: Any, rows: Floats, rule: Rule = NO_ALARMS, progress: Progress = START
) -> tuple[Floats, Marks, Progress]:
    """Each row's statistic and mark, and the progress to go on from."""
    out, marks = np.empty(len(rows)), np.zeros(len(rows), np.uint8)
    if is_compiled(algorithm):
        return out, marks, algorithm.scan(rows, out, marks, rule, progress)
    present = _partly_present if getattr(algorithm, "takes_partial_rows", False) else _present
    ahead = getattr(type(algorithm), "process", None) is OnlineScorer.process
    for start in range(0, len(rows), _PIECE):
        piece = slice(start, start + _PIECE)
        # Rows are copied, since an algorithm may keep or change them.
        x = rows[piece].tolist() if rows.ndim == 1 else rows[piece].copy()
        machine = (None, _Lookahead(algorithm, rows[piece]) if ahead else algorithm, None)
        advance = _advance_ahead if ahead else _advance
        progress = drive(
            present, advance, _restart, machine, x, out[piece], marks[piece], rule, progress
        )
    return out, marks, progress


def run_in_chunks(
    algorithm: Any, samples: Any, rule: Rule = NO_ALARMS, progress: Progress = START
) -> Iterator[tuple[Floats, Marks, Progress]]:
    """`run` on each chunk of an array in turn."""
    for part in chunks(samples):
        values, marks, progress = run(algorithm, as_rows(part), rule, progress)
        yield values, marks, progress


def run_to_disk(
    algorithm: Any, samples: Any, rule: Rule, trim: tuple[int, int]
) -> tuple[Floats, Marks]:
    """Memory maps of every statistic and mark, with so many samples at each end skipped."""
    check_room(9 * len(samples))
    values, marks = Spool((len(samples),)), Spool((len(samples),), np.uint8)

    def skip(count: int) -> None:
        for span in spans(count):
            values.append(np.full(span.stop - span.start, math.nan))
            marks.append(np.full(span.stop - span.start, SKIPPED))

    skip(trim[0])
    for part in run_in_chunks(algorithm, samples[trim[0] : len(samples) - trim[1]], rule):
        values.append(part[0])
        marks.append(part[1])
    skip(trim[1])
    return values.mapped(), marks.mapped()


def _present(samples: Any, t: int) -> bool:
    x = samples[t]
    return abs(x) < LARGEST if isinstance(x, float) else bool((abs(x) < LARGEST).all())


def _partly_present(samples: Any, t: int) -> bool:
    x = samples[t]
    return abs(x) < LARGEST if isinstance(x, float) else bool((abs(x) < LARGEST).any())


def _advance(_step: None, algorithm: Any, samples: Any, t: int) -> float:
    return statistic_of(algorithm, samples[t])


class _Lookahead:
    """Scores blocks of `rows`, which is far faster. A reset discards the rest of its block."""

    def __init__(self, scorer: OnlineScorer, rows: Floats) -> None:
        self.scorer, self.rows = scorer, rows
        self.start, self.values = 0, np.empty(0)

    def at(self, t: int) -> float:
        if t >= self.start + len(self.values):
            # A quarter of the run so far, so that an alarm wastes little.
            size = max(_LEAST_AHEAD, self.scorer.state.samples_count // 4)
            self.start, self.values = t, self.scorer.process_many(self.rows[t : t + size])
        return self.values.item(t - self.start)

    def reset(self) -> None:
        self.scorer.reset()
        self.values = np.empty(0)


def _advance_ahead(_step: None, lookahead: _Lookahead, _samples: Any, t: int) -> float:
    return lookahead.at(t)


def statistic_of(algorithm: Any, x: Any) -> float:
    value = algorithm.process(x)
    try:
        return float(value)
    except (TypeError, ValueError):
        raise InputError(
            f"{name_of(algorithm)}.process returned {value!r}; return one number, the statistic"
        ) from None


def _restart(algorithm: Any, _fresh: None) -> None:
    algorithm.reset()


def largest(parts: Iterable[Floats]) -> float:
    """The largest statistic in any part that is not NaN, or 0 if there is none."""
    peaks = [np.fmax.reduce(part, initial=math.nan) for part in parts]
    peak = float(np.fmax.reduce(peaks, initial=math.nan))
    return 0.0 if math.isnan(peak) else peak
