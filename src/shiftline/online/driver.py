"""The one loop that skips, judges and resets.

Kernels compile it around a built-in algorithm's step. Python runs the same source around
anyone else's `process`.
"""

import math
from collections.abc import Callable
from typing import Any

from shiftline.core.inline import borrowed, inlined
from shiftline.core.types import Floats

# What can happen at a sample, as bits of its mark.
SIGNAL, FORCED, SKIPPED, MISSING = 1, 2, 4, 8
ALARM = SIGNAL | FORCED
NEVER = 2**62
# A larger value would overflow when squared. It is some logger's way to say "missing".
LARGEST = 1e140

Rule = tuple[float, int, int]  # threshold, skip period, longest run
Progress = tuple[int, int]  # samples since the reset, samples still to drop
NO_ALARMS: Rule = (math.inf, 0, NEVER)
START: Progress = (0, 0)


@inlined
def drive(
    present: Callable[[Any, int], bool],
    advance: Callable[[Any, Any, Any, int], float],
    restart: Callable[[Any, Any], None],
    machine: tuple[Any, Any, Any],
    x: Any,
    out: Any,
    marks: Any,
    rule: Rule,
    progress: Progress,
) -> Progress:
    """Fill `out` with each sample's statistic, and the zeroed `marks` with what happened."""
    step, memory, fresh = machine
    run, skip = progress
    for t in range(len(x)):
        if not present(x, t):
            out[t], marks[t] = math.nan, MISSING
        elif skip:
            out[t], marks[t] = math.nan, SKIPPED
            skip -= 1
        else:
            out[t] = value = advance(step, memory, x, t)
            run += 1
            mark = judge(value, run, rule)
            if mark:
                marks[t] = mark
                restart(memory, fresh)
                run, skip = 0, rule[1]
    return run, skip


@inlined
def judge(value: float, run: int, rule: Rule) -> int:
    """The mark of a run's latest sample: 0 unless it raises an alarm."""
    return (SIGNAL if value > rule[0] else 0) | (FORCED if run > rule[2] else 0)


@inlined
def usable(value: float) -> bool:
    return abs(value) < LARGEST


@inlined
def any_usable(x: Any, t: int) -> bool:
    if x.ndim == 1:
        return usable(x[t])
    found = False
    for channel in range(x.shape[1]):
        found |= usable(x[t, channel])
    return found


@inlined
def _advance(step: Any, memory: Floats, x: Floats, t: int) -> float:
    """Memory with a row per channel runs the step on each, and keeps the largest statistic."""
    if memory.ndim == 1:
        return float(step(memory, x[t]))
    largest = 0.0
    for channel in range(len(memory)):
        if usable(x[t, channel]):
            largest = max(largest, step(memory[channel], x[t, channel]))
    return largest


@inlined
def _restart(memory: Floats, fresh: Floats) -> None:
    for i in range(memory.size):
        memory.flat[i] = fresh.flat[i]


@inlined
def drive_step(step: Any, job: Any) -> Progress:
    """`drive` around `step(memory, sample)`, for a job that `CompiledAlgorithm.scan` packs."""
    memory, fresh, x, out, marks, rule, progress = job
    machine = (step, borrowed(memory), borrowed(fresh))
    return drive(any_usable, _advance, _restart, machine, borrowed(x), out, marks, rule, progress)
