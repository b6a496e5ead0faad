"""Optimal partitioning: runs the kernel in short calls, and keeps it within its limits."""

import numpy as np

from shiftline.core.errors import InputError
from shiftline.core.parallel import stop_if_cancelled
from shiftline.core.simd import LANES, empty_lanes
from shiftline.core.types import Floats, Ints
from shiftline.offline.candidates import FIT, LEADER, RANKS, TIME, WORK, Rules, advance
from shiftline.offline.problem import WORK_PER_CALL, Problem


def partition(
    problem: Problem, penalty: float, min_size: int, before: Floats | None = None
) -> tuple[Floats, Ints]:
    """The least cost of the first 0, 1, … samples, and where the last segment of each starts."""
    n, fields = len(problem), FIT + problem.size
    best, starts = np.full(n + 1, np.inf), np.zeros(n + 1, np.int64)
    if before is None:
        best[0], before = -penalty, best
    live = empty_lanes(n // LANES + 2, fields).reshape(-1)
    shelf = np.empty((2 * n + 2, fields))
    counters, ranks = np.zeros(WORK + 1, np.int64), np.zeros(RANKS, np.int64)
    counters[LEADER] = -1
    sample, row = (empty_lanes(problem.size).reshape(-1) for _ in range(2))
    margin = min(penalty, problem.penalty) / 4
    rules = Rules(penalty, min_size, margin, 2 * margin, 1e-9 * margin, n, WORK_PER_CALL // fields)
    while counters[TIME] < n:
        stop_if_cancelled()
        advance(
            problem.loss,
            problem.rows,
            rules,
            before,
            best,
            starts,
            live,
            shelf,
            counters,
            ranks,
            sample,
            row,
        )
    return best, starts


def trace_back(starts: Ints) -> list[int]:
    """The changes of the best partition of the whole series."""
    points = [int(starts[-1])]
    while points[-1]:
        points.append(int(starts[points[-1]]))
    return points[-2::-1]
