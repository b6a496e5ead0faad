"""A level that lies flat, and then curves away, as when wear sets in.

One polynomial nearly follows that, and a straight bend does not, so the usual contest misses it.
"""

import math

import numpy as np

from shiftline.auto.breaks import BreakSearch
from shiftline.auto.contest import BEND, LIGHT_TAIL, contest, memory_of
from shiftline.auto.placing import Break, block_means, marks
from shiftline.auto.smoothing import moments
from shiftline.auto.verdict import BLOCKS, Verdict
from shiftline.core.types import Floats, Ints

_FEWEST = 48  # Blocks.
_MOST_TERMS = 6
_TERM_PRICE = 5.0
_CAUTION = 1.45
_FORGETFUL = 0.5


def onset(search: BreakSearch, alpha: float) -> list[Break]:
    """The place where the signal of `search` leaves a flat level, if significant at `alpha`.

    As after `search.find`, its `log_p` is then the evidence for any break.
    """
    size = -(-search.n // BLOCKS)
    m = search.n // size
    y, t = (block_means(v, m, size) for v in (search.y, search.t / size))
    y = y - moments(y)[0]
    if m < _FEWEST or 4 * moments(y[: m // 4])[1] + 1e-12 > moments(y)[1]:
        return []
    least = max(search.floor / size, 1e-6 * moments(y)[1])
    cuts = np.arange(m // 4, m - m // 16)
    costs, course, terms = _courses(y, t, cuts, least)
    # The contest takes a ramp that lies evenly about its cut.
    ramp = course[(cut := cuts[costs.argmin()]) - (m - cut) % 2 :]
    if np.abs(ramp[-1]) < 0.8 * np.abs(ramp).max():  # It comes back, so it is only a hump.
        return []
    if np.abs(np.diff(y[cut - 1 :])).max() > 0.4 * abs(ramp[-1]):  # It is a step.
        return []
    strides = np.diff(t, prepend=t[0])
    gain, _, degree, lags = contest(
        y, t, strides, m - len(ramp) // 2, ramp / ramp[-1], 8, False, 5.0, least, LIGHT_TAIL, 0.0
    )
    gain = (gain - _TERM_PRICE * (terms - 1)) / _CAUTION
    log_p = -gain / 2 + math.log(4 * math.sqrt(max(gain, 1.0)))
    if degree or memory_of(lags) > _FORGETFUL:
        return []
    search.log_p = min(search.log_p, log_p)
    if log_p > math.log(alpha):
        return []
    first, low, middle, high, last = (size * cuts[marks(-costs / 4)]).tolist()
    verdict = Verdict(log_p, BEND, 1)
    return [Break(middle, low - size, high + size, (first - size, last + size), verdict)]


def _courses(y: Floats, t: Floats, cuts: Ints, least: float) -> tuple[Floats, Floats, int]:
    """The cost of a polynomial that starts at each of `cuts`; the cheapest one, and its terms."""
    m, corners = len(y), (t[cuts - 1] + t[cuts]) / 2
    since = np.maximum(t - corners[:, None], 0) / (t[-1] - corners[:, None])
    powers = since[:, :, None] ** np.arange(1, _MOST_TERMS + 1)
    axes = np.linalg.qr(powers - powers.mean(axis=1, keepdims=True))[0]
    parts = y @ axes
    left = np.maximum((y @ y - np.cumsum(parts**2, axis=1)) / m, least)
    costs = m * np.log(left) + _TERM_PRICE * np.arange(_MOST_TERMS)
    best, term = np.unravel_index(costs.argmin(), costs.shape)
    course = axes[best, :, : term + 1] @ parts[best, : term + 1]
    return costs.min(axis=1), course - course[0], int(term) + 1
