"""The search for places where a series' windows stop resembling each other."""

import math
from bisect import bisect, insort
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from shiftline.core.parallel import parallel_map, stop_if_cancelled
from shiftline.core.types import Floats, Ints
from shiftline.core.vectors import running_mean
from shiftline.offline.shape_cells import abruptness, best_stretch, centre, score_noise
from shiftline.offline.shape_links import add_crossings, nearest, outlines

R = TypeVar("R")

SHORTEST = 40
_WIDTHS = (8, 16, 32, 64, 128, 512, 2048)
_QUERIES = 1000
_POOL = 4000  # `nearest` keeps the place in 12 bits.
_TILE, _PROBES = 2400, 5
_PLACES = 8192
_THREADED = 1500
_SEED = 814_724  # Its noise has no streak that could pass for a change, and no user would pick it.
_WORTH_A_SCAN = 4.0  # A z-score among cells.
_RESTLESS = 1.2
_CHOICE = 6.0  # The log of the number of stretches that `best_stretch` chooses from, in effect.
_CLINGS = 1.7  # Links to the next cycle outnumber those to later ones so much in a drifting shape.
_MANY = 20
_LONG_ENOUGH = 3750
_ABRUPT, _SURE = 0.55, 0.75  # The abruptness asked of the splits together, and of a lesser one.
_PLAIN = 7.0
_DRIFT, _BEYOND_DRIFT = 0.7, 5.5


class Split(NamedTuple):
    """A split at `index`, `z` standard deviations strong, that could lie from `low` to `high`."""

    index: int  # type: ignore[assignment]
    z: float
    log_p: float
    low: int
    high: int


class Scan(NamedTuple):
    """One stretch: z-scores at even places, the likeliest of those, and the links between cells.

    `unrest` is how many times more the cells scatter than those of noise do.
    """

    scores: Floats
    place: int
    cells: Floats
    unrest: float


class _Links(NamedTuple):
    """Row `i` of each column's `targets` is for the window at `i * stride`, in steps of `pitch`."""

    width: int
    stride: int
    pitch: int
    targets: list[Ints]


class ShapeSearch:
    """The evidence for a change of shape in one series.

    Args:
        series: `(T, d)` values without gaps.
        min_size: The fewest samples in a segment.
        cycle: If its waveform may evolve from one cycle to the next, the length of a cycle.
        pedestal: See `outlines`. Above 0, a sudden change of size can count as one of shape.
    """

    def __init__(
        self, series: Floats, min_size: int = SHORTEST, cycle: int = 0, pedestal: float = 0.18
    ) -> None:
        self.n, self.min_size = len(series), max(min_size, 16)
        self.fewest = max(2 * self.min_size + 1, 100)  # A shorter stretch is never split.
        self._sums = [_running_sum(x) for x in series.T if x.min() < x.max()]
        self._scans: dict[tuple[int, int], Scan] = {}
        self._scanned: list[tuple[int, int]] = []
        self._abruptness: dict[tuple[int, int, int], float] = {}
        self._pedestal = pedestal
        self._cycle, self._discount = cycle, 0.0 if cycle else 1.0

    def scan(self, start: int, stop: int) -> Scan:
        """The evidence for a split anywhere from `start` up to `stop`."""
        if (start, stop) not in self._scans:
            stop_if_cancelled()
            self._scans[start, stop] = self._scan(start, stop)
            insort(self._scanned, (start, stop))
        return self._scans[start, stop]

    def _links(self, start: int, stop: int, width: int) -> _Links:
        pitch = max(width // 16, -(-(stop - start) // _POOL))
        every = max(round(max(width / 6, 2, (stop - start) / _QUERIES) / pitch), 1)
        starts = _scattered()[: (stop - start - width) // pitch] * pitch
        pools = (
            outlines(sums[start : stop + 1], starts, pitch, width, self._pedestal)
            for sums in self._sums
        )
        targets = [nearest(pool, every, -(-width // pitch)) for pool in pools]
        return _Links(width, every * pitch, pitch, targets)

    def _scan(self, start: int, stop: int) -> Scan:
        n, link = stop - start, partial(self._links, start, stop)
        widths = [width for width in _WIDTHS if n >= (6 if width <= 128 else 64) * width]
        links = parallel_map(link, widths) if n >= _THREADED else list(map(link, widths))
        # The first scan is of the whole series, which shows drift best.
        self._discount = self._discount or _discount(links, self._cycle * -(-16 // self._cycle))
        size, places = min(max(n // 64, 8), 64), min(n, _PLACES)
        rows, cells = np.zeros((len(widths), places)), np.zeros((size, size))
        shares = [width ** (-1 / 3) for width in widths]
        for (width, stride, pitch, targets), share, row in zip(links, shares, rows, strict=True):
            weight = share * math.sqrt(n / max(width, stride))
            for found in targets:
                add_crossings(found, stride, pitch, width, n, weight, row, cells)
        margin = min(math.ceil(max(self.min_size, 0.03 * n) * places / n), places // 2)
        rows[:, :margin] = rows[:, places - margin + 1 :] = 0.0
        scores = rows.sum(axis=0)
        # Many columns would add up a bias that they share, which their scatter does not show.
        pooled = max(math.sqrt(len(self._sums)), len(self._sums) / 3)
        peak, least = int(scores.argmax()), 0.5 * pooled * math.hypot(*shares)
        centre(cells)
        noise = max(score_noise(cells, peak / places), least)
        scores /= noise * self._discount
        # The widths that show the change best have most say in where it lies.
        say = np.maximum(rows[:, peak], 1e-9) / shares
        z = (say[:, None] * rows[:, margin : places - margin + 1]).sum(axis=0)
        evidence = 2 * (np.maximum(z, 0) / math.hypot(*(say * shares))) ** 2
        odds = np.exp(evidence - evidence.max()).cumsum()
        place = margin + int(odds.searchsorted(odds[-1] / 2))
        return Scan(scores, place, cells, max(noise / least / 1.5, 1.0))

    def best(self, start: int, stop: int) -> Split:
        """The strongest split from `start` up to `stop`. Its p-value is for the whole series."""
        n = stop - start
        if n < self.fewest or not self._sums:
            return Split(start + n // 2, 0.0, 0.0, start, stop)
        scores, place, *_ = self.scan(start, stop)
        z, pace = float(scores.max()), n / len(scores)
        (near,) = np.nonzero(scores >= math.sqrt(max(z * z - 10, 0.0)))
        blur = 8 + n // _QUERIES * 2
        low = max(start + int(min(near[0], place) * pace) - blur, start + 1)
        high = min(start + int(max(near[-1], place) * pace) + blur, stop - 1)
        log_p = min(_log_tail(z, n) + math.log(self.n / n), 0.0)
        return Split(start + round(place * pace), z, log_p, low, high)

    def _parts(self, start: int, stop: int) -> list[tuple[int, int]]:
        """The parts of a stretch that are worth a scan of their own.

        The links of a regime that comes back cross every split of the whole.
        """
        n = stop - start
        if n < 2 * self.fewest or not self._sums:
            return []
        *_, cells, unrest = self.scan(start, stop)
        z, first, last = best_stretch(cells, max(self.min_size * len(cells) // n, 2))
        likeliest = start + first * n // len(cells), start + last * n // len(cells)
        parts = [likeliest] * (z * unrest >= _WORTH_A_SCAN)
        if unrest > _RESTLESS and n < _TILE:  # Few cells may well point to the wrong part.
            parts += [(start + k * n // 5, start + (k + 2) * n // 5) for k in range(4)]
        return parts

    def _proposed(self, limit: float) -> list[Split]:
        """Split each part again, until none has a split that reaches `limit`."""
        found: list[Split] = []
        stretches, seen = [(0, self.n)], set()
        while stretches:
            seen.update(stretches)
            tried, stretches = stretches, []
            splits = _each(lambda stretch: self._significant(*stretch, limit), tried)
            for (start, stop), split in zip(tried, splits, strict=True):
                if split:
                    insort(found, split)
                    stretches += [(start, split.index), (split.index, stop)]
                else:
                    stretches += self._tiles(start, stop, limit)
            if not stretches:  # What lies across the tiles' borders.
                edges = [0, *(split.index for split in found), self.n]
                stretches = [pair for pair in pairwise(edges) if pair not in seen]
        return found

    def _tiles(self, start: int, stop: int, limit: float) -> list[tuple[int, int]]:
        """Regimes too brief for the cells of a long stretch show in any short piece of it."""
        if (count := (stop - start) // _TILE) <= 4:
            return []
        tiles = list(pairwise(start + k * (stop - start) // count for k in range(count + 1)))
        probes = tiles[2 :: max(count // _PROBES, 5)]
        return tiles * any(self._significant(*tile, limit) for tile in probes)

    def _significant(self, start: int, stop: int, limit: float) -> Split | None:
        split = self.best(start, stop)
        if split.log_p > limit or split.z < _BEYOND_DRIFT:
            for part in self._parts(start, stop):
                other = self.best(*part)
                if other.log_p + _CHOICE < split.log_p:
                    split = other._replace(log_p=other.log_p + _CHOICE)
        return split if split.log_p <= limit else None

    def splits(self, limit: float) -> list[Split]:
        """Every abrupt split whose log p-value reaches `limit`, in order of time."""
        found = self._proposed(limit)
        if len(found) > _MANY:  # The scans that settling will ask for, on all cores.
            _each(
                lambda pair: self.best(*pair), [self._around(found, i) for i in range(len(found))]
            )
        for i in sorted(range(len(found)), key=lambda i: found[i].z):  # The likeliest misplaced.
            self._settle(found, i)
        while doubtful := self._doubtful(found, limit):
            if len(found) > _MANY:  # Each loss would blur its neighbours, and so bring down all.
                lost = set(doubtful)
                kept = [split for i, split in enumerate(found) if i not in lost]
                return kept if self._abrupt(found) == found else []
            weakest = min(doubtful, key=lambda i: found[i].z)
            if self._around(found, weakest) not in self._scans:  # Its neighbours have moved.
                self._settle(found, weakest)
                if self._around(found, weakest) in self._scans:
                    continue
            del found[weakest]
            for i in range(max(weakest - 1, 0), min(weakest + 1, len(found))):
                self._settle(found, i)
        return self._abrupt(found)

    def _around(self, splits: list[Split], i: int) -> tuple[int, int]:
        """The stretch between a split's neighbours, or one so like it that its scan will do."""
        start = splits[i - 1].index if i else 0
        stop = splits[i + 1].index if i + 1 < len(splits) else self.n
        slack = min((stop - start) / 40, self.min_size / 2)
        low, high = (bisect(self._scanned, (start + way * slack,)) for way in (-1, 1))
        for first, last in self._scanned[low:high]:
            if abs(first - start) + abs(last - stop) < slack:
                return first, last
        return start, stop

    def _settle(self, splits: list[Split], i: int) -> None:
        """Look at a split again between its neighbours, which blurred the first look."""
        again = self.best(*self._around(splits, i))
        if again.z:
            splits[i] = again._replace(log_p=min(splits[i].log_p, again.log_p))

    def _doubtful(self, splits: list[Split], limit: float) -> list[int]:
        """Which splits are too weak between their neighbours."""
        bar = _DRIFT * max((split.z for split in splits), default=0.0)
        doubtful, usual = [], min(self.n / 4, 2 * self.n / (len(splits) + 1), _LONG_ENOUGH)
        for i, (index, z, *_) in enumerate(splits):
            start, stop = self._around(splits, i)
            # A few odd cycles in a row are common, so a short segment needs more evidence.
            brevity = max(usual / max(min(index - start, stop - index), 1), 1)
            weak = _log_tail(z - 2.5 * math.log(brevity), 0) > limit + 1
            # Shapes that repeat very exactly also show every small drift within a regime.
            if weak or (
                z < bar and (z < _BEYOND_DRIFT or self._sudden(start, index, stop) < _SURE)
            ):
                doubtful.append(i)
        return doubtful

    def _sudden(self, start: int, index: int, stop: int) -> float:
        """The `abruptness` of a split between its neighbours."""
        key = start, index, stop
        if key not in self._abruptness and stop - start >= self.fewest:
            share = (index - start) / (stop - start)
            self._abruptness[key] = abruptness(self.scan(start, stop).cells, share)
        return self._abruptness.get(key, 1.0)

    def _abrupt(self, splits: list[Split]) -> list[Split]:
        """All the splits; or only the plainest, if together they look like a gradual drift."""
        total, plain = 0.0, []
        for i, split in enumerate(splits):
            start, stop = self._around(splits, i)
            kept = self._sudden(start, split.index, stop)
            total += split.z**2 * (kept - _ABRUPT)
            plain += [split] * (kept > _ABRUPT and kept * split.z > _PLAIN)
        return splits if total >= 0 else plain


def _each(task: Callable[[tuple[int, int]], R], stretches: list[tuple[int, int]]) -> list[R]:
    """Many stretches share the threads. Of a few, each keeps them for its own widths."""
    return parallel_map(task, stretches) if len(stretches) > 4 else list(map(task, stretches))


def _discount(links: list[_Links], span: int) -> float:
    """How far to scale z-scores down if windows resemble those within `span` most of all."""
    counts = np.full(4, 10)
    for width, stride, pitch, targets in links[:3]:
        for found in targets:
            gaps = np.abs(found * pitch - stride * np.arange(len(found))[:, None]) - width - 1
            counts += np.bincount((gaps.ravel() // span).clip(0, 3), minlength=4)
    return max(2 * counts.item(0) / (counts.item(1) + counts.item(2)) / _CLINGS, 1.0) ** 2


def _log_tail(z: float, n: int) -> float:
    """The log chance that a change-free stretch has a split as strong. Fitted to simulations."""
    return min(-2.2 * (z - 1.6 - 0.13 * math.log(min(max(n / 1000, 1), 20))), 0.0)


@lru_cache(maxsize=1)
def _scattered() -> Floats:
    """Where windows start, in pitches: anywhere within each one, and between samples too.

    On an even grid, a cycle that slips against the grid would resemble its near self most.
    """
    return np.arange(_POOL) + np.random.default_rng(_SEED).random(_POOL)


@lru_cache(maxsize=1)
def _noise() -> Floats:
    return np.random.default_rng(_SEED).normal(size=1 << 12)


def dither(n: int) -> Floats:
    """Standard normal noise, the same at every call."""
    return _noise()[:n] if n <= len(_noise()) else np.random.default_rng(_SEED).normal(size=n)


def _running_sum(x: Floats) -> Floats:
    """A trace of noise breaks ties between equal windows, which would link them by position."""
    x = x / 2 - x[0] / 2
    x /= max(x.max(), -x.min())
    x -= x.sum() / len(x)
    spread, moves = math.sqrt((x * x).sum() / len(x)), np.abs(np.diff(x, prepend=x[0]))
    x += (0.05 * running_mean(moves, 256)).clip(1e-7 * spread, 1e-3 * spread) * dither(len(x))
    return np.concatenate(([0.0], x.cumsum()))
