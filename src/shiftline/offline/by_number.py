"""The exact search for a given number of changes.

A penalised optimum is also the best segmentation of its size, so most numbers are reached by
tuning the penalty. A number that no penalty gives takes one pass for each change, but only over
the few places through which a nearly best penalised segmentation runs.
"""

import math
from itertools import pairwise

import numpy as np

from shiftline.core.errors import InputError
from shiftline.core.types import Bools
from shiftline.offline.partition import Solution, best_partition, partition
from shiftline.offline.problem import Problem

_MOST_UPDATES = 1_000_000_000  # Changes × samples × the size of a fit.


def best_with_changes(problem: Problem, changes: int, min_size: int) -> Solution:
    """The `changes` changes that give the least loss."""
    if changes == 1:
        point, gain = problem.best_split(min_size)
        return Solution([point], gain)
    solution, penalty = _tune(problem, changes, min_size)
    if len(solution.points) == changes:
        return solution
    if changes * len(problem) * problem.size > _MOST_UPDATES:
        raise InputError(
            f"no penalty gives exactly {changes} changes, and for that case the limit at this "
            f"length is {_MOST_UPDATES // (len(problem) * problem.size)}; "
            f"pass penalty={penalty:.6g} for about as many, or use SeededBinseg"
        )
    forward, backward = (partition(p, penalty, min_size)[0] for p in (problem, problem.backwards()))
    # How much worse than the penalised optimum any segmentation with a change here must be.
    regrets = forward + backward[::-1] + penalty - forward[-1]
    rounding = 1e-9 * (abs(forward[-1]) + penalty)
    allowed = max(penalty / 8, np.sort(regrets[1:-1])[changes - 1]) + rounding
    while True:
        points, loss = _in_layers(problem, changes, min_size, regrets <= allowed + rounding)
        regret = loss + penalty * changes - forward[-1]
        if regret <= allowed + rounding:
            return Solution(points, problem.total_loss - loss)
        allowed = regret if points else 4 * allowed + problem.penalty


def _tune(problem: Problem, changes: int, min_size: int) -> tuple[Solution, float]:
    """A penalty that gives `changes` changes, or at which the count jumps past that."""
    fewer, more, penalty = Solution([], 0.0), None, problem.penalty
    while True:
        found = best_partition(problem, penalty, min_size)
        count = len(found.points)
        if count == changes or (more and not len(fewer.points) < count < len(more.points)):
            return found, penalty
        if count > changes:
            more = found
        elif count:
            fewer = found
        if more:  # Where the two nearest solutions cost the same.
            saved = more.gain - fewer.gain
            if saved < 1e-10 * more.gain:  # Both cut out a huge value, which rounds the rest away.
                saved = _loss(problem, fewer.points) - _loss(problem, more.points)
            penalty = max(saved, 0) / (len(more.points) - len(fewer.points))
        elif penalty < 1e-6 * problem.penalty:
            return found, penalty
        else:  # Low penalties are slow to search, so go down gently at first.
            penalty *= max(0.8 * math.sqrt(penalty / problem.penalty), 0.01)


def _loss(problem: Problem, points: list[int]) -> float:
    segments = pairwise([0, *points, len(problem)])
    return math.fsum(problem.running_loss(start, stop - start)[0, -1] for start, stop in segments)


def _in_layers(
    problem: Problem, changes: int, min_size: int, allowed: Bools
) -> tuple[list[int], float]:
    """The best changes among the `allowed` places and their loss, which is infinite if none fit."""
    allowed[0], allowed[-1] = False, True
    places = np.flatnonzero(allowed)
    before = np.full(len(problem) + 1, np.inf)
    before[0] = 0
    choices = []
    for _ in range(changes + 1):
        best, starts = partition(problem, 0.0, min_size, before)
        before = np.where(allowed, best, np.inf)
        choices.append(starts[places])
    if before[-1] == np.inf:
        return [], math.inf
    points = [len(problem)]
    for starts in choices[:0:-1]:
        points.append(int(starts[np.searchsorted(places, points[-1])]))
    return points[:0:-1], float(before[-1])
