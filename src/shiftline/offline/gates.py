"""The least loss with a given number of changes, where changes may only lie in gates.

A gate is a run of neighbouring places. The samples within and between gates are fitted once, and
the fits are merged, so the work goes with the number of gates squared, whatever the length.
With gates of one place the result is exact. With wider ones it is a lower bound: cutting never
raises a loss, so a segment costs at least as much as its part between its two gates, plus its
parts inside them.
"""

import math

import numpy as np

from shiftline.core.inline import borrowed, inlined
from shiftline.core.kernel import kernel
from shiftline.core.parallel import stop_if_cancelled
from shiftline.core.simd import LANES, empty_lanes, if_above, load, splat, store
from shiftline.core.types import Floats, Ints
from shiftline.offline.effort import UPDATES_PER_CALL
from shiftline.offline.fits import Loss, absorb, merge
from shiftline.offline.problem import Problem


def updates_for(problem: Problem, gates: int, changes: int) -> int:
    """The work of one pass over so many gates."""
    return gates**2 // 2 * (problem.size + changes)


def best_among(
    problem: Problem, places: Ints, changes: int, min_size: int
) -> tuple[list[int], float]:
    """The best changes among the ascending `places`, and their loss: infinite if none fit."""
    edges, arriving, origins = _exact_pass(problem, places, changes, min_size)
    gate, points = len(edges) - 1, []
    if (loss := float(arriving[changes + 1, gate])) == math.inf:
        return [], loss
    for count in range(changes + 1, 1, -1):
        gate = origins[count, gate]
        points.append(int(edges[gate, 0]))
    return points[::-1], loss


def losses_among(problem: Problem, places: Ints, most: int, min_size: int) -> Floats:
    """The least loss with 0, 1, … `most` changes among the ascending `places`."""
    return _exact_pass(problem, places, most, min_size)[1][1:, -1]


def lower_bounds(
    problem: Problem, gates: Ints, prefixes: Floats, changes: int, min_size: int
) -> Floats:
    """For each gate, a loss that no segmentation with a change in it can beat.

    Args:
        problem: What is searched.
        gates: `(count, 2)`: the first and last place of each, ascending.
        prefixes: The least penalised loss up to each place, at the problem's own penalty and
            with no minimum length. No stretch can cost less than it adds to that.
        changes: How many a segmentation has.
        min_size: The fewest samples in a segment.
    """
    edges = _with_ends(problem, gates)
    (lows, highs), pieces = edges.T, _fit_pieces(problem, edges)
    inside = np.where(highs > lows, prefixes[highs] - prefixes[lows] - 2 * problem.penalty, 0)
    _, leaving, _ = _pass(problem, edges, pieces, inside, changes, min_size)
    mirrored = len(problem) - edges[::-1, ::-1], pieces[::-1].copy(), inside[::-1].copy()
    arriving, _, _ = _pass(problem, *mirrored, changes, min_size)
    bounds: Floats = (leaving[1 : changes + 1] + arriving[changes:0:-1, ::-1]).min(axis=0)
    return bounds[1:-1]


def _exact_pass(
    problem: Problem, places: Ints, changes: int, min_size: int
) -> tuple[Ints, Floats, Ints]:
    edges = _with_ends(problem, np.stack((places, places), axis=1))
    pieces, inside = _fit_pieces(problem, edges), np.zeros(len(edges))
    arriving, _, origins = _pass(problem, edges, pieces, inside, changes, min_size)
    return edges, arriving, origins


def _with_ends(problem: Problem, gates: Ints) -> Ints:
    return np.concat(([[0, 0]], gates, [[len(problem)] * 2]))


def _fit_pieces(problem: Problem, edges: Ints) -> Floats:
    """The fits of the first gate, of the samples up to the second, of the second, and so on."""
    pieces = np.empty((edges.size - 1, problem.size))
    space = empty_lanes(3, problem.size).reshape(3, -1)
    _fit_each(problem.loss, problem.rows, edges.ravel(), pieces, *space)
    return pieces


def _pass(
    problem: Problem, edges: Ints, pieces: Floats, inside: Floats, changes: int, min_size: int
) -> tuple[Floats, Floats, Ints]:
    """Tables `(changes + 2, gates)`, by the count of changes so far, this gate's included.

    They hold the least loss up to a gate, the least through it, and the gate that came before.
    """
    count, groups = len(edges), len(edges) // LANES + 1
    arriving, leaving = np.full((2, changes + 2, groups * LANES), np.inf)
    origins, leaving[0, 0] = np.zeros(arriving.shape, np.int64), 0
    fits, row = empty_lanes(groups, problem.size), empty_lanes(problem.size)
    fits[...] = 0
    # Gates below this one are far enough back for a segment to start there.
    reach = edges[:, 0].searchsorted(edges[:, 1] - min_size, "right")
    rebates = np.where(edges[:, 1] > edges[:, 0], problem.penalty, -np.inf)
    given = problem.loss, pieces, reach, inside, rebates, problem.tie(problem.penalty)
    space = fits, row.reshape(-1), np.empty(groups * LANES), np.arange(float(groups * LANES))
    stride = UPDATES_PER_CALL // (count * (problem.size + changes)) + 1
    for first in range(1, count, stride):
        stop_if_cancelled()
        _advance(*given, first, min(first + stride, count), arriving, leaving, origins, *space)
    return arriving[:, :count], leaving[:, :count], origins


@kernel
def _fit_each(
    loss: Loss, rows: Floats, edges: Ints, pieces: Floats, fits: Floats, sample: Floats, row: Floats
) -> None:
    fits, sample, row = borrowed(fits), borrowed(sample), borrowed(row)
    for piece in range(len(pieces)):
        for field in range(pieces.shape[1]):
            store(fits, field, splat(0.0))
        for time in range(edges[piece], edges[piece + 1]):
            for term in range(rows.shape[1]):
                store(sample, term, splat(rows[time, term]))
            absorb(loss, fits, 0, sample, row)
        for field in range(pieces.shape[1]):
            pieces[piece, field] = fits[field * LANES]


@inlined
def _least(lanes: Floats) -> float:
    least = lanes[0]
    for lane in range(1, LANES):
        least = min(least, lanes[lane])
    return float(least)


@kernel
def _advance(
    loss: Loss,
    pieces: Floats,
    reach: Ints,
    inside: Floats,
    rebates: Floats,
    tie: float,
    first: int,
    stop: int,
    arriving: Floats,
    leaving: Floats,
    origins: Ints,
    fits: Floats,
    row: Floats,
    between: Floats,
    numbers: Floats,
) -> None:
    """`fits` and `between` hold, for each earlier gate, the samples since it and their loss."""
    fits, row, pieces = borrowed(fits), borrowed(row), borrowed(pieces)
    size, stride = pieces.shape[1], len(between) // LANES
    for gate in range(first, stop):
        groups, is_wide = (gate + 7) >> 3, rebates[gate - 1] > -np.inf
        for piece in range(2 * gate - 1 - is_wide, 2 * gate):
            if piece & 1:  # The last gate's own fit starts here.
                for field in range(size):
                    fits[(gate - 1) >> 3, field, (gate - 1) & 7] = 0.0
            other = pieces[piece]
            for group in range(groups):
                store(between, group, merge(loss, fits, group * size, other, splat(1.0), row))
        for near in range(reach[gate], gate):
            between[near] = np.inf
        for count in range(1, len(arriving)):
            lowest, earliest, at = splat(np.inf), splat(np.inf), (count - 1) * stride
            for group in range(groups):
                total = load(leaving, at + group) + load(between, group)
                lowest = if_above(lowest, total, total, lowest)
            store(row, 0, lowest)
            arriving[count, gate] = least = _least(row)
            for group in range(groups - 1, -1, -1):
                total = load(leaving, at + group) + load(between, group)
                earliest = if_above(total, splat(least + tie), earliest, load(numbers, group))
            store(row, 0, earliest)
            origins[count, gate] = int(_least(row))
        # A further change in the same gate saves at most the penalty.
        for count in range(1, len(arriving)):
            again = leaving[count - 1, gate] - rebates[gate]
            leaving[count, gate] = min(arriving[count, gate] + inside[gate], again)
