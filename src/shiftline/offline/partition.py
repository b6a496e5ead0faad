"""Optimal partitioning, by the quickest exact route for the problem."""

from typing import NamedTuple

import numpy as np

from shiftline.core.types import Floats, Ints
from shiftline.offline.bundles import search_bundles
from shiftline.offline.envelope import search_envelope
from shiftline.offline.problem import Problem
from shiftline.offline.screen import possible_changes


class Solution(NamedTuple):
    points: list[int]
    gain: float  # The loss that the changes save or, without any, that the best one would.


def best_partition(problem: Problem, penalty: float, min_size: int) -> Solution:
    """The changes that give the least loss plus `penalty` for each."""
    if problem.is_one_mean:
        free = _screened(problem, penalty)
        if min_size == 1:
            return free
        if np.diff([0, *free.points, len(problem)]).min() >= min_size:
            return free if free.points else Solution([], problem.best_split(min_size)[1])
    best, starts = partition(problem, penalty, min_size)
    if points := _trace_back(starts):
        return Solution(points, problem.total_loss - best[-1] + penalty * len(points))
    return Solution([], problem.best_split(min_size)[1])


def partition(
    problem: Problem, penalty: float, min_size: int, before: Floats | None = None
) -> tuple[Floats, Ints]:
    """`best[t] = min(before[s] + penalty + loss(s, t))` for every `t`, and each best `s`.

    Without `before`, `best` is its own `before`, and the first segment is free.
    """
    tables = _tables(len(problem), penalty, before)
    prices = penalty, problem.tie(penalty)
    if problem.is_one_mean:
        search_envelope(problem.rows[:, 0], np.ones(len(problem)), prices, min_size, tables)
    else:
        search_bundles(problem, prices, min_size, tables)
    if before is None:
        problem.check_precision(tables[1][-1], penalty)
    return tables[1:]


def _screened(problem: Problem, penalty: float) -> Solution:
    """One column's mean with no minimum length. The samples between possible changes are pooled."""
    places, weights, means = possible_changes(problem.rows[:, 0], penalty)
    _, best, starts = tables = _tables(len(means), penalty, None)
    search_envelope(means, weights, (penalty, problem.tie(penalty)), 1, tables)
    problem.check_precision(best[-1], penalty)
    means -= (weights * means).sum() / len(problem)
    if points := _trace_back(starts):
        gain = (weights * means**2).sum() - best[-1] + penalty * len(points)
        return Solution(places[points].tolist(), gain)
    left = np.cumsum(weights[:-1])
    gains = np.cumsum(weights * means)[:-1] ** 2 / (left * (len(problem) - left))
    return Solution([], len(problem) * gains.max())


def _tables(samples: int, penalty: float, before: Floats | None) -> tuple[Floats, Floats, Ints]:
    best = np.full(samples + 1, np.inf)
    if before is None:
        best[0], before = -penalty, best
    return before, best, np.zeros(samples + 1, np.int64)


def _trace_back(starts: Ints) -> list[int]:
    points = [starts.item(-1)]
    while points[-1]:
        points.append(starts.item(points[-1]))
    return points[-2::-1]
