"""The exact search for a given number of changes.

Each route narrows down the places where a change can lie, and then weighs every choice among
those. If the series has clear changes to spare, lower bounds rule out ever narrower runs of
places. Otherwise the penalty is tuned, since a penalised optimum is also the best segmentation
of its size. A number that no penalty gives uses only places through which a nearly best
penalised segmentation runs.
"""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from shiftline.core.errors import InputError
from shiftline.core.types import Ints
from shiftline.offline.gates import best_among, losses_among, lower_bounds, updates_for
from shiftline.offline.partition import Solution, best_partition, partition
from shiftline.offline.problem import Problem

_MOST_UPDATES = 30_000_000_000
_UPDATES_PER_SAMPLE = 30  # In a pass over all the samples, for each number in a fit.
_SEARCHES = 10  # Tuning the penalty takes up to about so many.
_FIRST_GATES = 128
_NARROWING_UPDATES = 2000  # For each sample and each number in a fit: a few searches' worth.


def best_with_changes(problem: Problem, changes: int, min_size: int) -> Solution:
    """The `changes` changes that give the least loss."""
    if changes == 1:
        point, gain = problem.best_split(min_size)
        return Solution([point], gain)
    problem = replace(problem, searches=_SEARCHES)
    usual = best_partition(problem, problem.penalty, min_size)
    if len(usual.points) > changes and (found := _narrowed(problem, changes, min_size, usual)):
        return found
    solution, penalty = _tune(problem, changes, min_size, usual)
    if len(solution.points) == changes:
        return solution
    return _near_optimum(problem, changes, min_size, penalty)


def _narrowed(problem: Problem, changes: int, min_size: int, usual: Solution) -> Solution | None:
    """Split the gates that may hold a change, until each is one place. None if too many stay."""
    # About what tuning would cost, since it slows down as the segments grow.
    each = max(_NARROWING_UPDATES, 4 * len(problem) // changes)
    budget = min(each * len(problem) * problem.size, _MOST_UPDATES // 5)
    if 3 * updates_for(problem, _FIRST_GATES, changes) > budget:
        return None
    prefixes, _ = partition(problem, problem.penalty, 1)
    rounding = 1e-9 * (abs(prefixes).max() + abs(problem.total_loss) + problem.penalty)
    gates, likely = _split(np.array([[1, len(problem) - 1]]), _FIRST_GATES), np.array(usual.points)
    while (budget := budget - 3 * updates_for(problem, len(gates), changes)) > 0:
        tried = np.union1d(gates[:, 0], likely[:: len(likely) // len(gates) + 1])
        points, loss = best_among(problem, tried, changes, min_size)
        if (gates[:, 0] == gates[:, 1]).all():
            return Solution(points, problem.total_loss - loss)
        gates = gates[lower_bounds(problem, gates, prefixes, changes, min_size) <= loss + rounding]
        gates = _split(gates, max(4 * _FIRST_GATES // len(gates), 2))
    return None


def _split(gates: Ints, parts: int) -> Ints:
    """Each gate as so many gates, or as its single places if it has fewer."""
    lows, widths = gates[:, :1], gates[:, 1:] - gates[:, :1] + 1
    cuts = lows + widths * np.arange(parts + 1) // parts
    finer = np.stack((cuts[:, :-1], cuts[:, 1:] - 1), axis=2).reshape(-1, 2)
    return finer[finer[:, 0] <= finer[:, 1]]


def _near_optimum(problem: Problem, changes: int, min_size: int, penalty: float) -> Solution:
    """Try ever more of the places that a segmentation at `penalty` would least regret."""
    forward, backward = (partition(p, penalty, min_size)[0] for p in (problem, problem.backwards()))
    # How much worse than the penalised optimum any segmentation with a change here must be.
    regrets = (forward + backward[::-1] + penalty - forward[-1])[1:-1]
    rounding = 1e-9 * (abs(forward[-1]) + penalty)
    # Rounded, so that places that tie are taken in an order that does not hang on the unit.
    order = np.argsort(np.round(regrets / (rounding or 1)), kind="stable")
    in_layers = _UPDATES_PER_SAMPLE * changes * len(problem) * problem.size
    count = 2 * changes + _FIRST_GATES
    while True:
        places = np.sort(order[:count]) + 1
        in_gates = updates_for(problem, len(places), changes)
        if min(in_gates, in_layers) > _MOST_UPDATES:
            raise InputError(
                f"no penalty gives exactly {changes} changes, and too many places are close "
                f"rivals to weigh them all; pass penalty={penalty:.6g} for about as many, "
                "or use SeededBinseg"
            )
        search = best_among if in_gates <= in_layers else _in_layers
        points, loss = search(problem, places, changes, min_size)
        rivals = np.count_nonzero(regrets < loss + penalty * changes - forward[-1] - 2 * rounding)
        if rivals <= count:
            return Solution(points, problem.total_loss - loss)
        count = min(4 * count, int(rivals))


def _tune(problem: Problem, changes: int, min_size: int, usual: Solution) -> tuple[Solution, float]:
    """A penalty that gives `changes` changes, or at which the count jumps past that."""
    found, penalty = usual, problem.penalty
    while len(found.points) < changes and penalty > 1e-6 * problem.penalty:
        # Low penalties are slow to search, so go down gently at first.
        penalty *= max(0.8 * math.sqrt(penalty / problem.penalty), 0.01)
        found = best_partition(problem, penalty, min_size)
    if len(found.points) <= changes:
        return found, penalty
    # Each search adds its places to those among which the next penalty is worked out.
    known, fewer, more = set(found.points), list[int](), found.points
    while True:
        losses = {len(points): _loss(problem, points) for points in (fewer, more)}
        most = min(len(more), 2 * changes + 8)
        if updates_for(problem, len(known), most) < _NARROWING_UPDATES * len(problem):
            losses.update(enumerate(losses_among(problem, np.array(sorted(known)), most, min_size)))
        penalty = _slope_at(losses, changes)
        found = best_partition(problem, penalty, min_size)
        count = len(found.points)
        if count == changes or not len(fewer) < count < len(more):
            return found, penalty
        if abs(count - changes) <= 2 and known.issuperset(found.points):
            return found, penalty
        known.update(found.points)
        fewer, more = (fewer, found.points) if count > changes else (found.points, more)


def _slope_at(losses: dict[int, float], changes: int) -> float:
    """The penalty that most favours `changes`, given the loss with some numbers of changes."""
    counts, values = np.array(list(losses)), np.array(list(losses.values()))
    fewer, more = counts < changes, counts > changes
    slopes = (values[fewer, None] - values[more]) / (counts[more] - counts[fewer, None])
    return max(float(slopes.max(axis=1).min()), 0.0)


def _loss(problem: Problem, points: list[int]) -> float:
    segments = pairwise([0, *points, len(problem)])
    return math.fsum(problem.running_loss(start, stop - start)[0, -1] for start, stop in segments)


def _in_layers(
    problem: Problem, places: Ints, changes: int, min_size: int
) -> tuple[list[int], float]:
    """`best_among`, by one pass over the samples for each change: quicker for many places."""
    places = np.append(places, len(problem))
    before = np.full(len(problem) + 1, np.inf)
    before[0] = 0
    choices = []
    for _ in range(changes + 1):
        best, starts = partition(problem, 0.0, min_size, before)
        before = np.full_like(best, np.inf)
        before[places] = best[places]
        choices.append(starts[places])
    if before[-1] == np.inf:
        return [], math.inf
    points = [len(problem)]
    for starts in choices[:0:-1]:
        points.append(int(starts[np.searchsorted(places, points[-1])]))
    return points[:0:-1], float(before[-1])
