"""Split a series where its windows stop resembling each other."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from shiftline.core.checks import positive, whole
from shiftline.core.containers import as_series
from shiftline.core.detection import Detection
from shiftline.core.errors import InputError
from shiftline.core.parallel import stop_if_cancelled
from shiftline.core.types import Floats
from shiftline.offline.shape_links import add_crossings, nearest, outlines, score_noise

_WIDTHS = (8, 16, 32, 64, 128, 512, 2048)
_QUERIES = 2000
_POOL = 4000  # `nearest` keeps the place in 12 bits.
_PLACES = 8192
_SHORTEST = 40
_SEED = 814_703  # Not one that a user's own simulated noise would share.
_GROUPED = 2.4
_DRIFT, _BEYOND_DRIFT = 0.35, 6.5


class Split(NamedTuple):
    """A split at `index`, `z` standard deviations strong, that could lie from `low` to `high`."""

    index: int  # type: ignore[assignment]
    z: float
    log_p: float
    low: int
    high: int


class ShapeSearch:
    """The evidence for a change of shape in any stretch of one `(T, d)` series without gaps."""

    def __init__(self, series: Floats, min_size: int = _SHORTEST) -> None:
        self.n, self.min_size = len(series), max(min_size, 16)
        self.fewest = max(2 * self.min_size + 1, 100)  # A shorter stretch is never split.
        self._sums = [_running_sum(column) for column in series.T]
        self._scans: dict[tuple[int, int], tuple[Floats, Floats]] = {}

    def scan(self, start: int, stop: int) -> Floats:
        """The z-score of a split at evenly spaced places from `start` up to `stop`."""
        if (start, stop) not in self._scans:
            stop_if_cancelled()
            self._scans[start, stop] = self._scan(start, stop)
        return self._scans[start, stop][0]

    def _scan(self, start: int, stop: int) -> tuple[Floats, Floats]:
        n = stop - start
        size = min(max(n // 64, 8), 64)
        scores, cells, power = np.zeros(min(n, _PLACES)), np.zeros((size, size)), 0.0
        for width in _WIDTHS:
            if n < (6 if width <= 128 else 64) * width:
                break
            pitch = max(width // 16, -(-n // _POOL))
            every = max(round(max(width / 4, n / _QUERIES) / pitch), 1)
            stride = every * pitch
            share = width**-0.25
            weight = share * math.sqrt(n / max(width, stride))
            for sums in self._sums:
                found = nearest(
                    outlines(sums[start : stop + 1], pitch, width), every, width // pitch
                )
                add_crossings(found, stride, pitch, width, n, weight, scores, cells)
                power += share**2
        margin = math.ceil(max(self.min_size, 0.03 * n) * len(scores) / n)
        scores[:margin] = scores[len(scores) - margin + 1 :] = 0.0
        noise = score_noise(cells, int(scores.argmax()) / len(scores))
        return scores / max(noise, 0.5 * math.sqrt(power), 1e-9), cells

    def best(self, start: int, stop: int) -> Split:
        """The strongest split of one stretch. Its p-value allows for the whole series."""
        n = stop - start
        if n < self.fewest:
            return Split(start + n // 2, 0.0, 0.0, start, stop)
        scores = self.scan(start, stop)
        peak, pace = int(scores.argmax()), n / len(scores)
        z = float(scores[peak])
        (near,) = np.nonzero(scores >= math.sqrt(max(z * z - 10, 0.0)))
        blur = 8 + n // _QUERIES * 2
        low, high = start + int(near[0] * pace) - blur, start + int(near[-1] * pace) + blur
        log_p = min(_log_tail(z, n) + math.log(self.n / n), 0.0)
        return Split(start + round(peak * pace), z, log_p, max(low, start + 1), min(high, stop - 1))

    def _returning(self, start: int, stop: int) -> list[Split]:
        """Splits around a regime that comes back, whose links cross every split of the whole.

        The leading eigenvector of the links between cells sorts the cells into two groups. Where
        it changes sign, the two runs on either side are scanned alone.
        """
        if (start, stop) not in self._scans:
            return []
        values, vectors = np.linalg.eigh(self._scans[start, stop][1])
        if values[-1] <= _GROUPED * math.sqrt(values[:-1] @ values[:-1] / len(values)):
            return []
        signs = np.convolve(vectors[:, -1], [1, 2, 1], "same") > 0
        cuts = np.flatnonzero(signs[1:] != signs[:-1]) + 1
        edges = [start, *(start + cuts * (stop - start) // len(signs)).tolist(), stop]
        trios = sorted(zip(edges, edges[1:], edges[2:], strict=False), key=_shorter_side)[-2:]
        found = [self.best(first, last) for first, _, last in trios]
        # The stretch was chosen for how well it splits, from more choices with more cells.
        return [split._replace(log_p=split.log_p / 3) for split in found]

    def splits(self, limit: float) -> list[Split]:
        """Every split whose log p-value reaches `limit`, found by splitting each part again."""
        found: list[Split] = []
        stretches = [(0, self.n)]
        while stretches:
            start, stop = stretches.pop()
            split = self.best(start, stop)
            if split.log_p > limit:
                split = min([split, *self._returning(start, stop)], key=lambda item: item.log_p)
            if split.log_p <= limit:
                found.append(split)
                stretches += [(start, split.index), (split.index, stop)]
        found.sort()
        for i in range(len(found)):
            self._settle(found, i)
        # Shapes that repeat very exactly also show every small drift within a regime.
        while found:
            weakest = min(range(len(found)), key=lambda i: found[i].z)
            if found[weakest].z >= min(_DRIFT * max(split.z for split in found), _BEYOND_DRIFT):
                break
            del found[weakest]
            for i in range(max(weakest - 1, 0), min(weakest + 1, len(found))):
                self._settle(found, i)
        return found

    def _settle(self, splits: list[Split], i: int) -> None:
        """Look at a split again between its neighbours, which blurred the first look."""
        split, start = splits[i], splits[i - 1].index if i else 0
        again = self.best(start, splits[i + 1].index if i + 1 < len(splits) else self.n)
        if again.z > split.z / 2 and (again.z > split.z or split.low <= again.index <= split.high):
            splits[i] = again._replace(log_p=min(split.log_p, again.log_p))


def _shorter_side(trio: tuple[int, int, int]) -> int:
    return min(trio[1] - trio[0], trio[2] - trio[1])


def _log_tail(z: float, n: int) -> float:
    """The log chance that a change-free stretch has a split as strong. Fitted to simulations."""
    return min(-2.2 * (z - 1.6 - 0.13 * math.log(min(max(n / 1000, 1), 20))), 0.0)


@lru_cache(maxsize=1)
def _noise() -> Floats:
    return np.random.default_rng(_SEED).normal(size=1 << 12)


def dither(n: int) -> Floats:
    """Standard normal noise, the same at every call."""
    return _noise()[:n] if n <= len(_noise()) else np.random.default_rng(_SEED).normal(size=n)


def _running_sum(x: Floats) -> Floats:
    """A trace of noise breaks ties between equal windows, which would link them by position."""
    x = x / 2 - x[0] / 2
    x /= max(x.max(), -x.min()) or 1.0
    x -= x.sum() / len(x)
    x += 1e-3 * (math.sqrt((x * x).sum() / len(x)) or 1.0) * dither(len(x))
    return np.concatenate(([0.0], x.cumsum()))


@dataclass(frozen=True)
class ShapeSplitter:
    """Finds where the shapes in a series change, whatever their level and size.

    Windows of several lengths are linked to their three nearest neighbours. A change is a place
    that few links cross. No window length has to be chosen.

    Args:
        alpha: The accepted chance of a split in a series whose shapes never change.
        n_changes: Return this many splits, strongest first, whatever their evidence.
        min_size: The fewest samples in a segment, 16 or more.
    """

    alpha: float = 0.01
    n_changes: int | None = None
    min_size: int = _SHORTEST

    def __post_init__(self) -> None:
        if positive("alpha", self.alpha) >= 1:
            raise InputError(f"alpha must be below 1, not {self.alpha!r}; or pass n_changes")
        if self.n_changes is not None:
            whole("n_changes", self.n_changes, 0)
        whole("min_size", self.min_size, 16)

    def detect(self, data: Any) -> Detection:
        """The splits of a `(T,)` or `(T, d)` series. Scores are z-scores of the first split."""
        series = as_series(data)
        if not np.isfinite(series).all():
            raise InputError(
                "the signal has missing or infinite values; fill them, or use shiftline.detect"
            )
        n, search = len(series), ShapeSearch(series, self.min_size)
        if n < search.fewest:
            raise InputError(
                f"the signal has {n} samples, and comparing shapes with min_size {self.min_size} "
                f"needs {search.fewest}; time must run down the rows, and shiftline.detect takes "
                "shorter series"
            )
        found = (
            search.splits(math.log(self.alpha))
            if self.n_changes is None
            else self._strongest(search)
        )
        first = search.best(0, n)
        scores = search.scan(0, n) if first.z else np.zeros(1)
        return Detection(
            tuple(split.index for split in found),
            first.z,
            scores[np.arange(n) * len(scores) // n],
            tuple(math.exp(split.log_p) for split in found),
        ).on(data)

    def _strongest(self, search: ShapeSearch) -> list[Split]:
        found: list[Split] = []
        for _ in range(self.n_changes or 0):
            edges = [0, *(split.index for split in found), search.n]
            split = max(map(search.best, edges, edges[1:]), key=lambda split: split.z)
            if not split.z:
                raise InputError(
                    f"only {len(found)} splits have any evidence and room; lower n_changes or "
                    "min_size (a stretch under 100 samples is never split)"
                )
            found = sorted([*found, split])
        return found
