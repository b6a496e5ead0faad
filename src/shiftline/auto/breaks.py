"""The one search: propose breaks in a signal, then drop those that lose their contest."""

import math
from bisect import bisect
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from shiftline.auto.contest import BEND, BOTH, STEP, contest, profile
from shiftline.auto.proposals import best_step, best_tilted, jumps
from shiftline.auto.smoothing import baseline
from shiftline.core.kernel import vector_kernel
from shiftline.core.parallel import stop_if_cancelled
from shiftline.core.types import Floats

_BLOCKS = 128
_MOST_DEGREE = 8
_PROFILED = 20_000


class Break(NamedTuple):
    """A break at `index`, its interval, and the wider `reach` beyond which it cannot lie."""

    index: int
    log_p: float
    form: int
    degree: int
    low: int
    high: int
    reach: tuple[int, int]


@vector_kernel
def _judge(
    sums: Floats,
    clock: Floats,
    start: int,
    cut: int,
    stop: int,
    degree: int,
    bends: bool,
    floor: float,
    softness: float,
) -> tuple[float, int, int]:
    """The log p-value of a break at `cut` between its neighbours, with its form and degree.

    The stretch is averaged into blocks, which bounds the cost and lets a few lags span a long
    memory. If the noise is persistent, a sudden jump shows better up close, so we zoom in.
    """
    n, side = len(sums) - 1, min(cut - start, stop - cut)
    size = max(min((stop - start - 1) // _BLOCKS + 1, side // 4), 1)
    # A trend in one part of the series alone would need a change of slope of its own.
    slope_price = 5.0 + min(10 * math.log(n / (stop - start)), 4.0)
    places, most = n / side + n / (stop - start - side) - 2, _BLOCKS
    best, best_form, best_degree = np.inf, STEP, 0
    while True:
        left, right = min((cut - start) // size, most), min((stop - cut) // size, most)
        m = left + right
        y, t, strides = np.empty(m), np.empty(m), np.ones(m)
        mean = energy = 0.0
        for i in range(m):
            at = cut + (i - left) * size
            y[i] = (sums[at + size] - sums[at]) / size
            t[i] = (clock[at + size] - clock[at]) / size + at
            strides[i] = (t[i] - t[max(i - 1, 0)]) / size
            mean += y[i] / m
        for i in range(m):
            y[i] -= mean
            energy += y[i] * y[i] / m
        least = max(floor / size, softness * energy, 1e-18)
        gain, form, found, lags = contest(
            y, t, strides, left, min(degree, m // 8 + 1), bends and m > 12, slope_price, least
        )
        # The chance of such a gain at one place, times the number of distinct places.
        log_p = -gain / 2 + math.log(places * math.sqrt(max(gain, 1.0)) * _SEARCH)
        if log_p < best:
            best, best_form, best_degree = log_p, form, found
        memory = 0.0
        for lag in lags:
            memory += lag
        if size == 1 or memory < 0.5 or not bends:
            return best, best_form, best_degree
        size, most = max(size // 8, 1), _BLOCKS // 2
        places = max(places, n / size / 2)


_SEARCH = 1.0
SOFT = 1e-6


class BreakSearch:
    """Finds the breaks in one signal without gaps.

    Args:
        y: The signal, of about unit variance.
        t: Its times, in usual steps.
        shortest: The fewest samples between breaks.
        degree: The highest degree of a polynomial that may explain a stretch.
        bends: Whether to look for changes of slope as well as steps.
        floor: The least noise variance to believe.
    """

    def __init__(
        self,
        y: Floats,
        t: Floats,
        shortest: int,
        degree: int = _MOST_DEGREE,
        bends: bool = False,
        floor: float = 0.0,
    ) -> None:
        self.y, self.t, self.n, self.shortest = y, t, len(y), shortest
        self.degree, self.bends, self.floor = degree, bends, floor
        self._sums, self._clock = np.zeros(self.n + 1), np.zeros(self.n + 1)
        np.cumsum(y, out=self._sums[1:])
        if t[-1] - t[0] != self.n - 1:  # Summed as the lead over an even clock, to stay exact.
            np.cumsum(t - np.arange(self.n), out=self._clock[1:])
        self._verdicts: dict[tuple[int, int, int], tuple[float, int, int]] = {}
        self._splits: dict[tuple[int, int], int] = {}
        self._places: dict[tuple[int, int, int], Break] = {}
        self.log_p = 0.0

    def judge(self, start: int, cut: int, stop: int) -> tuple[float, int, int]:
        """The log p-value, form and degree of a break at `cut` between `start` and `stop`."""
        key = start, cut, stop
        if key not in self._verdicts:
            settings = self.degree, self.bends, self.floor, SOFT
            self._verdicts[key] = _judge(self._sums, self._clock, *key, *settings)
        return self._verdicts[key]

    def find(self, alpha: float, hints: Iterable[int] = ()) -> list[Break]:
        """The breaks significant at `alpha`. Afterwards `log_p` is the evidence for any at all."""
        limit = math.log(alpha)
        edges = self._pruned(self._proposed(hints), max(limit, -1.0))
        for _ in range(8):
            before = edges
            edges = self._pruned(self._with_splits(edges, limit), max(limit, -1.0))
            edges = self._pruned(self._moved(edges), limit)
            if edges == before:
                break
        found = [self.place(*trio) for trio in zip(edges, edges[1:], edges[2:], strict=False)]
        if found:
            self.log_p = min(item.log_p for item in found)
        return found

    def _proposed(self, hints: Iterable[int]) -> list[int]:
        strength = jumps(self._sums, self.shortest)
        (places,) = strength.nonzero()
        if len(places):
            places = places[np.argsort(-strength[places], kind="stable")]
            places = places[: max(12 + self.n // 250, int((strength[places] > 4.5).sum()))]
        edges = [0, self.n]
        for cut in (*places.tolist(), *hints):
            at = bisect(edges, cut)
            if min(cut - edges[at - 1], edges[at] - cut) >= self.shortest:
                edges.insert(at, cut)
        return edges

    def _pruned(self, edges: list[int], limit: float) -> list[int]:
        """Drop, in rounds, each failing break that is weaker than both its neighbours."""
        while len(edges) > 2:
            stop_if_cancelled()
            trios = zip(edges, edges[1:], edges[2:], strict=False)
            log_p = [-math.inf, *(self.judge(*trio)[0] for trio in trios), -math.inf]
            self.log_p = min(self.log_p, max(log_p))
            kept = [
                edges[i]
                for i in range(1, len(edges) - 1)
                if log_p[i] <= limit or log_p[i] < log_p[i - 1] or log_p[i] <= log_p[i + 1]
            ]
            if len(kept) == len(edges) - 2:
                break
            edges = [0, *kept, self.n]
        return edges

    def _with_splits(self, edges: list[int], limit: float) -> list[int]:
        """Offer each segment its own best cut."""
        more = []
        for start, stop in pairwise(edges):
            if stop - start < 2 * self.shortest:
                continue
            if (start, stop) not in self._splits:
                cuts = [best_step(self._sums, start, stop, self.shortest)]
                if self.degree:
                    tilted = best_tilted(self.y[start:stop], self.t[start:stop], self.shortest)
                    cuts += [start + cut for cut in tilted[: 1 + self.bends]]
                self._splits[start, stop] = min((self.judge(start, c, stop), c) for c in cuts)[1]
            log_p = self.judge(start, self._splits[start, stop], stop)[0]
            if len(edges) == 2:
                self.log_p = min(self.log_p, log_p)
            if log_p <= max(limit, -1.0):
                more.append(self._splits[start, stop])
        return sorted(edges + more)

    def _moved(self, edges: list[int]) -> list[int]:
        edges = edges.copy()
        for i in range(1, len(edges) - 1):
            start, cut, stop = edges[i - 1 : i + 2]
            best = self.place(start, cut, stop).index
            log_p, form, _ = self.judge(start, cut, stop)
            options = {best}
            if form == BOTH:  # A misplaced bend looks like a bend with a step.
                options.add(self._profiled(start, cut, stop, BEND).index)
            moved_log_p, best = min((self.judge(start, c, stop)[0], c) for c in options)
            if moved_log_p < log_p + 1:
                edges[i] = best
        return edges

    def place(self, start: int, cut: int, stop: int) -> Break:
        """The likeliest place of the break near `cut`, at full resolution, with its interval."""
        key = start, cut, stop
        if key not in self._places:
            self._places[key] = self._profiled(*key, self.judge(*key)[1])
        return self._places[key]

    def _profiled(self, start: int, cut: int, stop: int, form: int) -> Break:
        log_p, _, degree = self.judge(start, cut, stop)
        first, last = max(start, cut - _PROFILED), min(stop, cut + _PROFILED)
        y, t = self.y[first:last], self.t[first:last]
        strides = np.ones(len(t))
        np.subtract(t[1:], t[:-1], out=strides[1:])
        scores = profile(y - y.mean(), t, strides, cut - first, form, degree)[0]
        scores = scores[self.shortest : len(y) - self.shortest + 1]
        odds = np.cumsum(np.exp(scores - scores.max()))
        marks = np.searchsorted(odds, odds[-1] * _MARKS) + first + self.shortest
        earliest, low, middle, high, latest = marks.tolist()
        return Break(middle, log_p, form, degree, low, high, (earliest, latest))

    def outline(self, start: int, cut: int, stop: int) -> tuple[float, int, int, int]:
        """For a break that only describes: its gain, form and interval, from lines alone."""
        size = max(min((stop - start) // (4 * _BLOCKS), (cut - start) // 3, (stop - cut) // 3), 1)
        first = cut - (cut - start) // size * size
        y = np.diff(self._sums[first : stop + 1 : size]) / size
        t, left = self.t[first:stop:size][: len(y)].copy(), (cut - first) // size
        whole = y - baseline(y, t, np.array([0, len(y)]), 1, 1)
        lines = baseline(y, t, np.array([0, left, len(y)]), 1, 1)
        jump, rest = abs(lines[left] - lines[left - 1]), y - lines
        bend = abs(lines[left + 1] - lines[left] - lines[left - 1] + lines[left - 2])
        form = BEND if bend * min(left, len(y) - left) > 2 * jump else STEP
        scores = profile(y - y.mean(), t, np.ones(len(y)), left, form, 1)[0][1:]
        odds = np.cumsum(np.exp(scores - scores.max()))
        low, high = (np.searchsorted(odds, odds[-1] * _MARKS[[1, 3]]) + 1) * size + first
        return float(whole @ whole - rest @ rest) * size, form, low, min(high + size - 1, stop - 1)


_MARKS = np.array([0.0005, 0.03, 0.5, 0.97, 0.9995])
