"""Where exactly a break lies: its likelihood at every sample, and the interval that follows."""

import math
from typing import NamedTuple

import numpy as np

from shiftline.auto.contest import BEND, BOTH, LAGS, STEP, design, whiten
from shiftline.auto.smoothing import combine, line, moments
from shiftline.auto.verdict import BLOCKS, Verdict
from shiftline.core.autoregression import burg
from shiftline.core.kernel import vector_kernel
from shiftline.core.types import Floats
from shiftline.core.vectors import dot

_PROFILED = 20_000
# The reach, the interval and the median. Six percent lies outside a "90%" interval, because the
# likelihood holds the noise and the curve still.
_MARKS = np.array([0.0005, 0.03, 0.5, 0.97, 0.9995])
_BLOCK_SLACK = np.array([-2, -1, 0, 1, 2])


class Break(NamedTuple):
    """A break at `index`, its interval, and the wider `reach` beyond which it cannot lie."""

    index: int  # type: ignore[assignment]
    low: int
    high: int
    reach: tuple[int, int]
    verdict: Verdict

    @property
    def log_p(self) -> float:
        return self.verdict.log_p

    def moved(self, by: int) -> "Break":
        first, last = self.reach
        return Break(
            self.index + by, self.low + by, self.high + by, (first + by, last + by), self.verdict
        )

    def widened(self, slack: int, n: int) -> "Break":
        """With an interval that reaches `slack` further each way, within `n` samples."""
        low, high = max(self.low - slack, 1), min(self.high + slack, n - 1)
        reach = min(self.reach[0], low), max(self.reach[1], high)
        return self._replace(low=low, high=high, reach=reach)


@vector_kernel
def profile(y: Floats, t: Floats, cut: int, form: int, degree: int) -> Floats:
    """The log likelihood of the break at every place, under the noise that it leaves at `cut`."""
    m = len(y)
    rows = design(y, t, cut, degree)
    size = len(rows)
    moving = size - 2 if form == BEND else size - 3
    # The fixed terms, then the one that moves, then y.
    used = [k for k in range(size) if k <= degree or (form == BOTH and k == size - 2)]
    fixed = len(used)
    used.append(moving)
    used.append(size - 1)
    white, noise = np.empty((size, m)), np.empty(m)
    lags, strides = np.zeros(0), np.ones(m)
    for j in range(1, m):
        strides[j] = t[j] - t[j - 1]
    for _ in range(3):
        mix = np.zeros((size, size))
        whiten(rows, lags, strides, white)
        for i, k in enumerate(used):
            mix[k, k] = 1.0
            for earlier in used[:i]:
                row, other = white[k], white[earlier]
                share = dot(row, other) / (dot(other, other) + 1e-300)
                for j in range(m):
                    row[j] -= share * other[j]
                for j in range(size):
                    mix[k, j] -= share * mix[earlier, j]
        combine(mix[size - 1], rows, noise)
        fitted, lags = lags, burg(noise, min(LAGS, m // 10), math.log(m))
        if len(lags) == 0:
            break
    # Put the moving term back into the residual.
    residual, term = white[size - 1], white[moving]
    for j in range(m):
        residual[j] -= mix[size - 1, moving] * term[j]
    energy = dot(residual, residual) + 1e-300
    # Row i of `reach` is what a break at i shares with one whitened row.
    reach, norms, scores = np.empty(m), np.empty(m), np.zeros(m)
    response = ramp = total = 0.0
    for i in range(m):
        response = 1.0 if i == 0 else response - (fitted[i - 1] if i <= len(fitted) else 0.0)
        ramp += response
        total += (ramp - response / 2) ** 2 if form == BEND else response * response
        norms[m - 1 - i] = total
    for i in range(fixed + 1):
        row = white[used[i]] if i < fixed else residual
        length = dot(row, row) + 1e-300
        once = twice = 0.0
        for j in range(m - 1, -1, -1):
            once += row[j]
            for lag in range(min(len(fitted), m - 1 - j)):
                once -= fitted[lag] * row[j + 1 + lag]
            twice += once
            reach[j] = twice - once / 2 if form == BEND else once
        for j in range(len(fitted) + 1, m):
            if i < fixed:
                norms[j] -= reach[j] * reach[j] / length
            elif norms[j] > 1e-9:
                scores[j] = -m / 2 * math.log(max(1 - reach[j] ** 2 / norms[j] / energy, 1e-12))
    return scores


def marks(scores: Floats) -> list[int]:
    """The reach's start, the interval's, the median, and the two ends, from log likelihoods."""
    odds = np.exp(scores - scores.max()).cumsum()
    return odds.searchsorted(odds[-1] * _MARKS).tolist()  # type: ignore[no-any-return]


def placed(
    y: Floats, t: Floats, trio: tuple[int, int, int], verdict: Verdict, shortest: int
) -> Break:
    """The break that `verdict` found at `trio[1]`, moved to its likeliest place in the trio."""
    start, cut, stop = trio
    first, last = (
        max(start, cut - max(_PROFILED, shortest)),
        min(stop, cut + max(_PROFILED, shortest)),
    )
    y, t, options = y[first:last] - moments(y[first:last])[0], t[first:last], []
    # A misplaced bend looks like a bend with a step.
    for form in (BOTH, BEND) if verdict.form == BOTH else (verdict.form,):
        scores = profile(y, t, cut - first, form, verdict.degree)[shortest : len(y) - shortest + 1]
        # A bend's place trades off against the curve much more than a step's.
        places = [at + shortest for at in marks(scores / 2 if form == BEND else scores)]
        if form != BEND:
            places = _or_coarser(places, y, t, cut - first, verdict.degree, shortest)
        earliest, low, middle, high, latest = (place + first for place in places)
        blur = verdict.blur
        if abs(middle - cut) <= 2 * blur:  # A ramp has no one steepest sample.
            middle = cut
        low, high = max(min(low, middle - blur), start + 1), min(max(high, middle + blur), stop - 1)
        reach = min(earliest, low), max(latest, high)
        options.append(Break(middle, low, high, reach, verdict._replace(form=form)))
    return min(options, key=lambda item: item.high - item.low)


def _or_coarser(
    places: list[int], y: Floats, t: Floats, cut: int, degree: int, shortest: int
) -> list[int]:
    """A step's `marks`, taken from block means if those place it much better.

    Lags that follow a strong oscillation follow a step too, and hide it. Blocks average it out.
    """
    for blocks in (BLOCKS, BLOCKS // 4):
        size = min(len(y) // blocks, cut // 4, (len(y) - cut) // 4)
        if size > 1 and (
            places[3] - places[1] > 3 * size or not places[1] - size <= cut <= places[3] + size
        ):
            first, m = cut % size, (len(y) - cut % size) // size
            means, times = (block_means(v[first:], m, size) for v in (y, t))
            scores = profile(means, times / size, cut // size, STEP, min(degree, m // 8))
            coarse = np.array(marks(scores[1:])) * size + first + size + _BLOCK_SLACK * size // 2
            coarse = coarse.clip(shortest, len(y) - shortest)
            if 2 * (coarse[3] - coarse[1]) < max(places[3] - places[1], abs(places[2] - coarse[2])):
                places = coarse.tolist()
    return places


def block_means(y: Floats, count: int, size: int) -> Floats:
    """The means of the first `count` blocks of `size` samples."""
    means: Floats = y[: count * size].reshape(count, size).sum(axis=1) / size
    return means


def described(y: Floats, t: Floats, trio: tuple[int, int, int]) -> tuple[float, int, int, int]:
    """For a break that only describes: its gain, form and interval, from straight lines alone."""
    start, cut, stop = trio
    size = max(min((stop - start) // (4 * BLOCKS), (cut - start) // 3, (stop - cut) // 3), 1)
    left, m = (cut - start) // size, (cut - start) // size + (stop - cut) // size
    first = cut - left * size
    y, t = (block_means(v[first:], m, size) for v in (y, t))
    (end, slope, before), (onset, new_slope, after) = (
        line(y[:left], t[:left]),
        line(y[left:], t[left:]),
    )
    jump = onset - end - slope * (t[left] - t[0])
    swing = (new_slope - slope) * min(t[left] - t[0], t[-1] - t[left])
    form = BEND if abs(swing) > 2 * abs(jump) else STEP
    _, low, _, high, _ = marks(profile(y - moments(y)[0], t / size, left, form, 1)[1:])
    gain = (line(y, t)[2] - before - after) * size
    return gain, form, first + (low + 1) * size, min(first + (high + 2) * size - 1, stop - 1)
