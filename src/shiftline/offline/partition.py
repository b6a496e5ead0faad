"""Optimal partitioning, by the quickest exact route for the problem."""

from typing import NamedTuple

import numpy as np

from shiftline.core.errors import InputError
from shiftline.core.types import Floats, Ints
from shiftline.offline.bundles import search_bundles
from shiftline.offline.envelope import search_envelope
from shiftline.offline.noise import TOO_FAR_APART
from shiftline.offline.problem import Problem
from shiftline.offline.screen import possible_changes

# Past this many penalties, a total's rounding error is a few thousandths of one.
_LARGEST_TOTAL = 1e13


class Solution(NamedTuple):
    points: list[int]
    gain: float  # The loss that the changes save or, without any, that the best one would.


def best_partition(problem: Problem, penalty: float, min_size: int) -> Solution:
    """The changes that give the least loss plus `penalty` for each."""
    if problem.is_one_mean:
        free = _screened(problem, penalty)
        fits = np.diff([0, *free.points, len(problem)]).min() >= min_size
        if min_size == 1 or (fits and free.points):
            return free
        if fits:
            return Solution([], problem.best_split(min_size)[1])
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
    prices = penalty, _tie(problem, penalty)
    if problem.is_one_mean:
        search_envelope(problem.rows[:, 0], np.ones(len(problem)), prices, min_size, tables)
    else:
        search_bundles(problem, prices, min_size, tables)
    if before is None:
        _check_precision(tables[1][-1], problem, penalty)
    return tables[1:]


def _screened(problem: Problem, penalty: float) -> Solution:
    """One column's mean with no minimum length. The samples between possible changes are pooled."""
    places, means = possible_changes(problem.rows[:, 0], penalty)
    weights = np.diff(places).astype(np.float64)
    _, best, starts = tables = _tables(len(means), penalty, None)
    search_envelope(means, weights, (penalty, _tie(problem, penalty)), 1, tables)
    _check_precision(best[-1], problem, penalty)
    means -= np.sum(weights * means) / len(problem)
    if points := _trace_back(starts):
        gain = np.sum(weights * means**2) - best[-1] + penalty * len(points)
        return Solution(places[points].tolist(), gain)
    left = np.cumsum(weights[:-1])
    gains = np.cumsum(weights * means)[:-1] ** 2 / (left * (len(problem) - left))
    return Solution([], len(problem) * gains.max())


def _tables(samples: int, penalty: float, before: Floats | None) -> tuple[Floats, Floats, Ints]:
    best = np.full(samples + 1, np.inf)
    if before is None:
        best[0], before = -penalty, best
    return before, best, np.zeros(samples + 1, np.int64)


def _tie(problem: Problem, penalty: float) -> float:
    """Totals this close are equal, so that rounding does not choose between them."""
    return 1e-10 * min(penalty or problem.penalty, problem.penalty)


def _check_precision(total: float, problem: Problem, penalty: float) -> None:
    if not abs(total) < _LARGEST_TOTAL * max(penalty, problem.penalty):
        raise InputError(TOO_FAR_APART)


def _trace_back(starts: Ints) -> list[int]:
    points = [starts.item(-1)]
    while points[-1]:
        points.append(starts.item(points[-1]))
    return points[-2::-1]
