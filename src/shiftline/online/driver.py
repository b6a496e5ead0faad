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
SIGNAL, FORCED, SKIPPED, MISSING, RELEARN = 1, 2, 4, 8, 16
ALARM = SIGNAL | FORCED
RESET = ALARM | RELEARN
NEVER = 2**62
# A larger value would overflow when squared. It is some logger's way to say "missing".
LARGEST = 1e140

Rule = tuple[float, int, int, int]  # threshold, skip period, longest run, the mark of a longer one
Progress = tuple[int, int]  # samples since the reset, samples still to drop
NO_ALARMS: Rule = (math.inf, 0, NEVER, FORCED)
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
            mark = (SIGNAL if value > rule[0] else 0) | (rule[3] if run > rule[2] else 0)
            if mark:
                marks[t] = mark
                restart(memory, fresh)
                run, skip = after(mark, rule)
    return run, skip


@inlined
def after(mark: int, rule: Rule) -> Progress:
    """How the next run starts. Only an alarm is followed by a skip period."""
    return 0, rule[1] if mark & ALARM else 0


def rule_of(
    threshold: float, skip_period: int, max_runlength: int | None, relearn_after: int | None
) -> Rule:
    if relearn_after is None:
        return threshold, skip_period, max_runlength or NEVER, FORCED
    return threshold, skip_period, relearn_after - 1, RELEARN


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
