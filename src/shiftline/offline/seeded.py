"""Seeded binary segmentation (Kovács, Li, Bühlmann and Munk)."""

from collections.abc import Iterator
from itertools import compress, islice, pairwise

import numpy as np

from shiftline.core.errors import InputError
from shiftline.core.parallel import parallel_map
from shiftline.core.types import Floats, Ints
from shiftline.offline.fits import Poisson
from shiftline.offline.problem import Problem
from shiftline.offline.search import Search

_SAMPLES_PER_TASK = 100_000
_WORTH_THREADS = 100_000


class SeededBinseg(Search):
    """A near-best segmentation, in time T log T whatever the data.

    Half-overlapping intervals of length T, T/2, T/4, … each propose their best cut. Cuts are
    taken in order of the cost that they save, unless their interval already holds one. Each is
    then placed again between its neighbours, and dropped if it no longer earns the penalty.
    The result's statistic is the most that any proposal saves.

    Args:
        cost: A `Cost`, or its name in lower case.
        penalty: What a change must save, in the cost's units. If None, the cost's default.
        n_changes: Find exactly this many changes, in place of a penalty.
        min_size: The fewest samples in a segment, not counting empty rows. If None, the cost's.
    """

    def _by_penalty(self, problem: Problem, penalty: float, size: int) -> tuple[list[int], float]:
        cuts, gains = _proposals(problem, penalty, size)
        worthy = gains > penalty
        points = sorted(_strongest_first(cuts[worthy], gains[worthy], len(problem)))
        points, left_behind = _refined(problem, points, penalty, size)
        if left_behind:
            points, _ = _refined(problem, sorted(points + left_behind), penalty, size)
        return points, gains.max()

    def _by_number(self, problem: Problem, changes: int, size: int) -> tuple[list[int], float]:
        cuts, gains = _proposals(problem, -np.inf, size)
        points = sorted(islice(_strongest_first(cuts, gains, len(problem)), changes))
        while len(points) < changes:  # A segment with room for a cut may hold no whole interval.
            roomy = [(a, b) for a, b in pairwise([0, *points, len(problem)]) if b - a >= 2 * size]
            if not roomy:
                raise InputError(
                    f"after {len(points)} changes, SeededBinseg has no room for another; "
                    "lower n_changes or min_size, or use Pelt"
                )
            splits = sorted((problem.best_split(size, *s) for s in roomy), key=lambda s: -s[1])
            points = sorted(points + [point for point, _ in splits[: changes - len(points)]])
        return _refined(problem, points, -np.inf, size)[0], gains.max()


def _seeds(samples: int, min_size: int) -> Iterator[tuple[int, int, int, int]]:
    """Batches of intervals: the first one's start, their length, their spacing and number."""
    length = samples
    while True:
        stride = length // 2
        count, left_over = divmod(samples - length + stride, stride)
        batch = max(_SAMPLES_PER_TASK // length, 8)
        for first in range(0, count, batch):
            yield first * stride, length, stride, min(batch, count - first)
        if left_over:
            yield samples - length, length, stride, 1
        if length == 2 * min_size:
            return
        length = max((length + 1) // 2, 2 * min_size)


def _proposals(problem: Problem, floor: float, min_size: int) -> tuple[Ints, Floats]:
    """Each interval's (start, best cut, stop), and what that cut saves. Most below `floor` go."""

    def propose(seed: tuple[int, int, int, int]) -> tuple[Ints, Floats]:
        start, length, stride, _ = seed
        gains = problem.split_gains(*seed)[:, min_size:-min_size]
        saved = gains.max(axis=1)
        each = np.flatnonzero(saved >= min(floor, saved.max()))
        starts = start + stride * each
        points = starts + min_size + gains.argmax(axis=1)[each]
        return np.stack((starts, points, starts + length), axis=1), saved[each]

    seeds = list(_seeds(len(problem), min_size))
    found = parallel_map(propose, seeds, threaded=problem.rows.size > _WORTH_THREADS)
    cuts, gains = zip(*found, strict=True)
    if isinstance(problem.loss, Poisson):  # One huge count leaves huge losses in every interval.
        problem.check_precision(max(map(np.max, gains)), floor)
    return np.concatenate(cuts), np.concatenate(gains)


def _strongest_first(cuts: Ints, gains: Floats, samples: int) -> Iterator[int]:
    taken, ceiling, rank = bytearray(samples), np.inf, 0
    # Sorted a band at a time, since a search by number seldom reads past the first.
    while rank < len(gains):
        rank = min(8 * rank + 1000, len(gains))
        floor = np.partition(gains, -rank)[-rank]
        band = np.flatnonzero((gains >= floor) & (gains < ceiling))
        for index in band[np.argsort(-gains[band], kind="stable")]:
            start, point, stop = cuts[index].tolist()
            if taken.find(1, start + 1, stop) < 0:
                taken[point] = 1
                yield point
        ceiling = floor


def _refined(
    problem: Problem, points: list[int], penalty: float, min_size: int
) -> tuple[list[int], list[int]]:
    """Each cut placed again, and the old places of those that went to another change."""
    kept, left = [0], []
    for proposed, stop in pairwise([*points, len(problem)]):
        gains = problem.split_gains(kept[-1], stop - kept[-1])[0]
        point = kept[-1] + min_size + int(gains[min_size:-min_size].argmax())
        gain = gains[point - kept[-1]]
        # An outlier, say, whose far side no interval proposed.
        if gain - gains[proposed - kept[-1]] > penalty:
            left.append(proposed)
        if gain <= penalty:
            continue
        if len(kept) > 1 and gain <= 2 * penalty:
            # A passing blip makes each of its ends look worthy, but has to pay for both.
            start, previous = kept[-2:]
            if gain + problem.split_gains(start, stop - start)[0, previous - start] <= 2 * penalty:
                kept.pop()
                continue
        kept.append(point)
    edges = np.array([*kept, len(problem)])
    after = edges.searchsorted(left)
    room = np.minimum(edges[after] - left, left - edges[after - 1])
    return kept[1:], list(compress(left, room >= min_size))
