"""The p-value of one break between its neighbours, from contests at a few magnifications."""

import math
from typing import NamedTuple

import numpy as np

from shiftline.auto.contest import LIGHT_TAIL, STEP, WANDERS, contest, memory_of, tail_of
from shiftline.auto.proposals import clipped_moments
from shiftline.auto.ramps import own_ramp, settling, steepness, straight_ramp
from shiftline.auto.smoothing import line, robust_scale
from shiftline.core.kernel import vector_kernel
from shiftline.core.types import Floats
from shiftline.core.vectors import dot

BLOCKS = 128
_RAMP_PRICE = 2.0
_CURVE_PRICE = 2.0  # A level that also moves smoothly is likelier to wander as well.
_ISOLATED = 12.0  # In robust deviations.
_CAUTION = 0.45
_FAVOUR = 6.5
_FEWEST_TO_HIDE = 60  # A slow walk needs this many blocks to move as far as a step.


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


@vector_kernel
def running_sums(y: Floats, t: Floats) -> Floats:
    """Rows that sum `y`, the clock's lead over an even one, and the squared moves of `y`."""
    sums = np.empty((3, len(y) + 1))
    total = lead = jitter = 0.0
    sums[0, 0] = sums[1, 0] = sums[2, 0] = 0.0
    for i in range(len(y)):
        total, lead = total + y[i], lead + (t[i] - i)
        jitter += (y[min(i + 1, len(y) - 1)] - y[i]) ** 2
        sums[0, i + 1], sums[1, i + 1], sums[2, i + 1] = total, lead, jitter
    return sums


@vector_kernel
def _roughness(y: Floats, t: Floats, left: int, white: float) -> float:
    """The log of how much more the blocks scatter than `white` noise would, or 0."""
    rough = line(y[:left], t[:left])[2] + line(y[left:], t[left:])[2]
    return math.log(max(rough / max(len(y) - 4, 1) / white / 1.1, 1.0))


@vector_kernel
def _loudness(jitter: Floats, first: int, cut: int, last: int) -> float:
    """How many times the stretch's variance both sides of `cut` have, beyond chance; at least 1."""
    left, right = min(cut - first, (last - first) // 6), min(last - cut, (last - first) // 6)
    if max(left, right) < 8 or min(left, right) < 3:
        return 1.0
    before = (jitter[cut - 1] - jitter[cut - left]) / (left - 1)
    after = (jitter[cut + right - 1] - jitter[cut]) / (right - 1)
    usual = (jitter[last - 1] - jitter[cut] + jitter[cut - 1] - jitter[first]) / (last - first - 2)
    return max(min(before, after) / (usual + 1e-18) - 0.5 / math.sqrt(min(left, right)), 1.0)


@vector_kernel
def judge(
    sums: Floats,
    start: int,
    cut: int,
    stop: int,
    degree: int,
    bends: bool,
    floor: float,
    tail: float,
    wariness: float,
    cycle: int,
) -> tuple[float, int, int, int, int]:
    """The fields of a `Verdict`, from `running_sums`. See `contest` for the settings.

    The stretch is averaged into blocks of a whole number of `cycle`s, which bounds the cost and
    lets a few lags span a long memory. If the noise is persistent, a sudden jump shows better up
    close, so we zoom in. A ripple lets the lags predict even a step, so we zoom out.

    Blocks that scatter more than white noise would may have a longer memory than the lags show, so
    the gain is discounted. `wariness`, from 0 to 1, also favours a walk too slow to show there.
    """
    n, side = sums.shape[1] - 1, min(cut - start, stop - cut)
    size = max(min((stop - start - 1) // BLOCKS + 1, side // 4), 1)
    size = -(-size // cycle) * cycle
    # A trend in one part of the series alone would need a change of slope of its own.
    slope_price = 5.0 + min(10 * math.log(n / (stop - start)), 4.0)
    places, most = n / side + n / (stop - start - side) - 2, BLOCKS
    best = math.inf, STEP, 0, 0, 0
    while True:
        left, right = min((cut - start) // size, most), min((stop - cut) // size, most)
        m, first, last = left + right, cut - left * size, cut + right * size
        y, t, strides = np.empty(m), np.empty(m), np.empty(m)
        mean = (sums[0, last] - sums[0, first]) / (last - first)
        for i in range(m):
            at = first + i * size
            y[i] = (sums[0, at + size] - sums[0, at]) / size - mean
            t[i] = (sums[1, at + size] - sums[1, at]) / size + at
            strides[i] = (t[i] - t[max(i - 1, 0)]) / size
        doubt, loudness, widest = 0.0, 1.0, most == BLOCKS
        widest_blur = min(m // 16, left // 4, right // 4) if widest and bends and cycle == 1 else 0
        ramp = own = np.empty(0)
        if widest_blur:
            steep = steepness(y)
            own = own_ramp(y, steep, left, min(m // 5, left // 2, right // 2))
            head, foot = settling(steep)
            head, foot = min(head, left // 3) * (start > 0), min(foot, right // 3) * (stop < n)
            y, t, strides = y[head : m - foot], t[head : m - foot], strides[head : m - foot]
            left, m = left - head, m - head - foot
        least = max(floor / size, 1e-6 * dot(y, y) / m, 1e-18)
        wary = wariness if widest and m >= _FEWEST_TO_HIDE else 0.0
        if widest:
            white = (sums[2, last - 1] - sums[2, first]) / (2 * (last - 1 - first) * size)
            doubt = min(_roughness(y, t, left, white + least) * (1 + 1.7 * wary), 1.0)
            loudness = _loudness(sums[2], first, cut, last) if bends else 1.0
        favour = wary * _FAVOUR * (1 - 0.8 * doubt)
        terms, memory = min(degree, m // 8 + 1), 0.0
        while True:
            blur = len(ramp) // 2
            sloped = bends and m > 12 and not blur
            gain, form, found, lags = contest(
                y, t, strides, left, ramp, terms, sloped, slope_price, least, tail, favour
            )
            caution = 1 + _CAUTION * max(doubt, wary * (memory_of(lags) > 0.3))
            caution *= 1.5 if form != STEP and found > 2 else 1.0  # A curve bends of itself.
            fitted = len(ramp) if len(own) else min(blur, 1)  # Terms that the ramp has used.
            gain = gain / caution / loudness - _RAMP_PRICE * fitted
            gain -= _CURVE_PRICE * min(found, 2) * bends
            # The chance of such a gain at one place, times the number of distinct places.
            log_p = -gain / 2 + math.log(places * math.sqrt(max(gain, 1.0)))
            memory = memory if blur else memory_of(lags)
            if log_p < best[0]:
                best = log_p, form, found, blur * size, size * (memory_of(lags) > WANDERS)
            elif blur:
                break
            # Many real steps take a while.
            wider = 2 * blur + max(m // 64, 1)
            if len(own) and not blur:
                ramp = own
            elif gain > 5 and wider <= widest_blur and not len(own):
                ramp = straight_ramp(wider)
            else:
                break
        if bends and size > 1 and memory >= 0.5:
            size, most = max(size // 8, 1), BLOCKS // 2
            places = max(places, n / size / 2)
        elif widest and len(lags) > 1 and side >= 16 * size and (not bends or lags[1] < -0.2):
            size, most, places = 4 * size, BLOCKS // 4, 4 * places
        else:
            return best


def lasting_tail(y: Floats, floor: float) -> float:
    """How heavy the tails of the shocks are, if shocks linger and so could pass for steps."""
    every = len(y) // 20_000 + 1
    moves, longer = (y[lag::every] - y[:-lag:every] for lag in (1, 4))
    slope = clipped_moments(moves)[0]  # A plain mean would take a large step for a slope.
    if robust_scale(longer - 4 * slope) < 1.3 * robust_scale(moves - slope):
        return LIGHT_TAIL
    moves -= (y[-1] - y[0]) / (len(y) - 1)  # The drift of a walk.
    # The largest may well be a change, and so may any that stands far apart.
    sizes = np.abs(moves)
    moves[sizes >= min(sizes.max(), _ISOLATED * robust_scale(moves))] = 0.0
    # A short series cannot show that its tails are light.
    return min(tail_of(moves, 2 * floor + 1e-18), 4 + len(y) / 60)
