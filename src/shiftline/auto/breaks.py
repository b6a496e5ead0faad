"""The one search: propose breaks in a signal, then drop those that lose their contest."""

import math
from bisect import bisect
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from shiftline.auto.contest import BEND, BOTH, LIGHT_TAIL, STEP, WANDERS, contest, dot, memory_of, profile, tail_of
from shiftline.auto.proposals import best_step, best_tilted, jumps
from shiftline.auto.smoothing import baseline, robust_scale
from shiftline.core.kernel import vector_kernel
from shiftline.core.parallel import stop_if_cancelled
from shiftline.core.types import Floats

_BLOCKS = 128
_MOST_DEGREE = 8
_PROFILED = 20_000
_MOST_ROUNDS = 8
_PLAUSIBLE, _SURE = -1.0, -8.0  # Log p-values; the second counts from the limit.


class Verdict(NamedTuple):
    """How a break at one place fared, and the explanation that did best.

    Attributes:
        log_p: Allows for having searched the whole signal.
        form: `STEP`, `BEND` or `BOTH`.
        degree: That of the polynomial under the break.
        blur: Half the samples that the step takes.
        wander: If the noise wanders, the size of the blocks in which it was seen to; else 0.
    """

    log_p: float
    form: int = STEP
    degree: int = 0
    blur: int = 0
    wander: int = 0


class Break(NamedTuple):
    """A break at `index`, its interval, and the wider `reach` beyond which it cannot lie."""

    index: int
    low: int
    high: int
    reach: tuple[int, int]
    verdict: Verdict

    @property
    def log_p(self) -> float:
        return self.verdict.log_p


@vector_kernel
def _off_line(y: Floats, t: Floats) -> float:
    """The energy that the best straight line leaves."""
    total = middle = cross = spread = 0.0
    for i in range(len(y)):
        total += y[i]
        middle += t[i] / len(y)
    for i in range(len(y)):
        cross += (t[i] - middle) * y[i]
        spread += (t[i] - middle) ** 2
    return dot(y, y) - total * total / len(y) - cross * cross / (spread + 1e-300)


@vector_kernel
def _judge(
    sums: Floats,
    clock: Floats,
    jitter: Floats,
    start: int,
    cut: int,
    stop: int,
    degree: int,
    bends: bool,
    floor: float,
    tail: float,
) -> tuple[float, int, int, int, int]:
    """The log p-value of a break at `cut` between its neighbours, with its form and degree.

    The stretch is averaged into blocks, which bounds the cost and lets a few lags span a long
    memory. If the noise is persistent, a sudden jump shows better up close, so we zoom in.
    A ripple in a signal of spread or rhythm lets the lags predict even a step, so we zoom out.
    """
    n, side = len(sums) - 1, min(cut - start, stop - cut)
    size = max(min((stop - start - 1) // _BLOCKS + 1, side // 4), 1)
    # A trend in one part of the series alone would need a change of slope of its own.
    slope_price = 5.0 + min(10 * math.log(n / (stop - start)), 4.0)
    places, most = n / side + n / (stop - start - side) - 2, _BLOCKS
    best = np.inf, STEP, 0, 0, 0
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
        least = max(floor / size, 1e-6 * energy, 1e-18)
        caution, widest = 1.0, most == _BLOCKS
        if widest and degree:
            # Noise that is stronger in blocks than white noise would be may have a longer memory
            # than any lags show.
            first, last = cut - left * size, cut + right * size - 1
            white = (jitter[last] - jitter[first]) / (2 * (last - first) * size) + least
            rough = (_off_line(y[:left], t[:left]) + _off_line(y[left:], t[left:])) / max(m - 4, 1)
            caution += _CAUTION * min(math.log(max(rough / white / 1.1, 1.0)), 1.0)
        terms, blur, memory = min(degree, m // 8 + 1), 0, 0.0
        while True:
            sloped = bends and m > 12 and not blur
            gain, form, found, lags = contest(
                y, t, strides, left, blur, terms, sloped, slope_price, least, tail
            )
            gain = gain / caution - _RAMP_PRICE * (blur > 0)
            # The chance of such a gain at one place, times the number of distinct places.
            log_p = -gain / 2 + math.log(places * math.sqrt(max(gain, 1.0)))
            memory = memory if blur else memory_of(lags)
            if log_p < best[0]:
                best = log_p, form, found, blur * size, size * (memory_of(lags) > WANDERS)
            elif blur:
                break
            # Many real steps take a while.
            blur = 2 * blur + max(m // 64, 1)
            if not (widest and bends and gain > 5 and blur <= min(m // 16, left // 4, right // 4)):
                break
        if bends and size > 1 and memory >= 0.5:
            size, most = max(size // 8, 1), _BLOCKS // 2
            places = max(places, n / size / 2)
        elif not bends and widest and len(lags) > 1 and side >= 16 * size:
            size, most, places = 4 * size, _BLOCKS // 4, 4 * places
        else:
            return best


_RAMP_PRICE = 2.0
_CAUTION = 0.45


def _lasting_tail(y: Floats, floor: float) -> float:
    """How heavy the tails of the shocks are, if shocks linger and so could pass for steps."""
    every = len(y) // 20_000 + 1
    moves, longer = ((y[lag:] - y[:-lag])[::every] for lag in (1, 4))
    moves -= moves.mean()
    if robust_scale(longer - longer.mean()) < 1.3 * robust_scale(moves):
        return LIGHT_TAIL
    moves[np.abs(moves).argmax()] = 0.0  # The one largest may well be a change.
    # A short series cannot show that its tails are light.
    return min(tail_of(moves, 2 * floor + 1e-18), 3 + len(y) / 60)


def _trios(edges: list[int]) -> Iterable[tuple[int, int, int]]:
    return zip(edges, edges[1:], edges[2:], strict=False)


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
        moves = np.diff(y)
        self._jitter = np.zeros(self.n)
        np.cumsum(moves * moves, out=self._jitter[1:])
        if t[-1] - t[0] != self.n - 1:  # Summed as the lead over an even clock, to stay exact.
            np.cumsum(t - np.arange(self.n), out=self._clock[1:])
        self._verdicts: dict[tuple[int, int, int], Verdict] = {}
        self._splits: dict[tuple[int, int], int] = {}
        self._places: dict[tuple[int, int, int], Break] = {}
        self.log_p, self._tail = 0.0, _lasting_tail(y, floor) if bends else LIGHT_TAIL

    def judge(self, start: int, cut: int, stop: int) -> Verdict:
        """The log p-value, form and degree of a break at `cut` between `start` and `stop`."""
        key = start, cut, stop
        if key not in self._verdicts:
            settings = self.degree, self.bends, self.floor, self._tail
            self._verdicts[key] = Verdict(*_judge(self._sums, self._clock, self._jitter, *key, *settings))
        return self._verdicts[key]

    def find(self, alpha: float, hints: Iterable[int] = ()) -> list[Break]:
        """The breaks significant at `alpha`. Afterwards `log_p` is the evidence for any at all."""
        limit = self._limit = math.log(alpha)
        lenient = max(limit, _PLAUSIBLE)
        edges, seen = self._pruned(self._spaced(self._proposed()), lenient), []
        # The hints are tried as a set of their own, in which each has the others' support.
        hinted = self._pruned(self._spaced(hints), lenient)
        edges, others = sorted((edges, hinted), key=self._merit, reverse=True)
        edges = self._with(edges, others[1:-1], lenient)
        while edges not in seen and len(seen) < _MOST_ROUNDS:
            seen.append(edges)
            cuts = [self._best_cut(a, b) for a, b in pairwise(edges) if b - a >= 2 * self.shortest]
            edges = self._pruned(self._with(edges, cuts, lenient), lenient)
            edges = self._pruned(self._moved(edges), limit)
        found = [self.place(*trio) for trio in _trios(edges) if self.judge(*trio)[0] <= limit]
        if found:
            self.log_p = min(item.log_p for item in found)
        return sorted({item.index: item for item in found}.values())

    def _proposed(self) -> list[int]:
        strength = jumps(self._sums, self.shortest)
        (places,) = strength.nonzero()
        if len(places):
            places = places[np.argsort(-strength[places], kind="stable")]
            places = places[: max(12 + self.n // 250, int((strength[places] > 4.5).sum()))]
        return places.tolist()  # type: ignore[no-any-return]

    def _spaced(self, cuts: Iterable[int]) -> list[int]:
        """Edges from 0 to n, with each cut that leaves room beside those before it."""
        edges = [0, self.n]
        for cut in cuts:
            at = bisect(edges, cut)
            if min(cut - edges[at - 1], edges[at] - cut) >= self.shortest:
                edges.insert(at, cut)
        return edges

    def _pruned(self, edges: list[int], limit: float) -> list[int]:
        """Drop, in rounds, each failing break that is weaker than both its neighbours."""
        props: set[int] = set()
        while len(edges) > 2:
            stop_if_cancelled()
            log_p = [-math.inf, *(self.judge(*trio)[0] for trio in _trios(edges)), -math.inf]
            self.log_p = min(self.log_p, max(log_p))
            sure = min(log_p[1:-1]) < self._limit + _SURE
            weak = [-math.inf if edge in props else p for edge, p in zip(edges, log_p, strict=True)]
            gone: set[int] = set()
            propped = len(props)
            for i in range(1, len(edges) - 1):
                if weak[i] <= max(limit, weak[i + 1]) or weak[i] < weak[i - 1] or i - 1 in gone:
                    continue
                if sure and log_p[i] < 0 and self._holds_up(edges, log_p, i):
                    props.add(edges[i])
                else:
                    gone.add(self._loser(edges, log_p, i, limit))
            if not gone and len(props) == propped:
                break
            edges = [edge for i, edge in enumerate(edges) if i not in gone]
        return edges

    def _holds_up(self, edges: list[int], log_p: list[float], i: int) -> bool:
        """Whether a significant neighbour would fail without break `i`.

        A real but doubtful step, once dropped, makes the noise around it look persistent, and
        could so bring down a whole row of plain ones. It stays as a boundary, unreported.
        """
        rest = [*edges[max(i - 2, 0) : i], *edges[i + 1 : i + 3]]
        for trio in _trios(rest):
            was = log_p[i - 1] if trio[1] < edges[i] else log_p[i + 1]
            if was <= self._limit < self.judge(*trio)[0]:
                return True
        return False

    def _loser(self, edges: list[int], log_p: list[float], i: int, limit: float) -> int:
        """Of two failing breaks close together, the one that does worse without the other."""
        rival = i - 1 if edges[i] - edges[i - 1] < edges[i + 1] - edges[i] else i + 1
        if log_p[rival] <= limit:
            return i
        start, stop = edges[min(i, rival) - 1], edges[max(i, rival) + 1]
        if 4 * abs(edges[i] - edges[rival]) > stop - start:
            return i
        return max(i, rival, key=lambda k: self.judge(start, edges[k], stop)[0])

    def _best_cut(self, start: int, stop: int) -> int:
        if (start, stop) not in self._splits:
            cuts = [best_step(self._sums, start, stop, self.shortest)]
            if self.degree:
                tilted = best_tilted(self.y[start:stop], self.t[start:stop], self.shortest)
                cuts += [start + cut for cut in tilted[: 1 + self.bends]]
            self._splits[start, stop] = min(cuts, key=lambda c: self.judge(start, c, stop).log_p)
        return self._splits[start, stop]

    def _with(self, edges: list[int], cuts: Iterable[int], limit: float) -> list[int]:
        """Add each cut that passes `limit`, unless it would bring down a stronger break."""
        edges = edges.copy()
        for cut in cuts:
            at = bisect(edges, cut)
            start, stop = edges[at - 1 : at + 1]
            if min(cut - start, stop - cut) < self.shortest:
                continue
            log_p = self.judge(start, cut, stop).log_p
            if len(edges) == 2:
                self.log_p = min(self.log_p, log_p)
            if log_p > limit:
                continue
            before, after = edges[max(at - 2, 0) : at], edges[at : at + 2]
            pairs = ((*before, stop), (*before, cut)), ((start, *after), (cut, *after))
            bar = min(log_p, self._limit)
            if not any(
                self.judge(*was).log_p <= bar and self.judge(*now).log_p > self._limit
                for was, now in pairs
                if len(was) == 3
            ):
                edges.insert(at, cut)
        return edges

    def _merit(self, edges: list[int]) -> float:
        return sum(max(self._limit - self.judge(*trio).log_p, 0.0) for trio in _trios(edges))

    def _moved(self, edges: list[int]) -> list[int]:
        edges = edges.copy()
        for i in range(1, len(edges) - 1):
            start, cut, stop = edges[i - 1 : i + 2]
            found = self.place(start, cut, stop)
            misplaced = not found.reach[0] <= cut <= found.reach[1]
            if self.judge(start, found.index, stop)[0] < found.log_p * (0.7 if misplaced else 1) + 1:
                edges[i] = found.index
        return edges

    def place(self, start: int, cut: int, stop: int) -> Break:
        """The likeliest place of the break near `cut`, at full resolution, with its interval."""
        key = start, cut, stop
        if key not in self._places:
            form = self.judge(*key)[1]
            # A misplaced bend looks like a bend with a step.
            options = [self._profiled(*key, f) for f in ((BOTH, BEND) if form == BOTH else (form,))]
            self._places[key] = min(options, key=lambda item: item.high - item.low)
        return self._places[key]

    def _profiled(self, start: int, cut: int, stop: int, form: int) -> Break:
        verdict = self.judge(start, cut, stop)._replace(form=form)
        degree, blur = verdict.degree, verdict.blur
        first, last = max(start, cut - _PROFILED), min(stop, cut + _PROFILED)
        y, t = self.y[first:last], self.t[first:last]
        strides = np.ones(len(t))
        np.subtract(t[1:], t[:-1], out=strides[1:])
        scores = profile(y - y.mean(), t, strides, cut - first, form, degree)[0]
        scores = scores[self.shortest : len(y) - self.shortest + 1]
        # A bend's place trades off against the curve and the noise, which are held still here.
        odds = np.cumsum(np.exp((scores - scores.max()) * (0.5 if form == BEND else 1.0)))
        marks = np.searchsorted(odds, odds[-1] * _MARKS) + first + self.shortest
        earliest, low, middle, high, latest = marks.tolist()
        if abs(middle - cut) <= 2 * blur:  # A ramp has no one steepest sample.
            middle = cut
        low, high = max(min(low, middle - blur), start + 1), min(max(high, middle + blur), stop - 1)
        return Break(middle, low, high, (min(earliest, low), max(latest, high)), verdict)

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
