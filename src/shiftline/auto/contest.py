"""One stretch, explained four ways: smoothly, or with a step, a bend or both at a given place.

Each explanation is a polynomial plus autoregressive noise, and picks its own degree and lags.
Costs are -2 log likelihood plus a price for each term.
"""

import math

import numpy as np

from shiftline.auto.smoothing import back_substitute, combine, eliminate, legendre
from shiftline.core.autoregression import burg
from shiftline.core.kernel import vector_kernel
from shiftline.core.types import Floats
from shiftline.core.vectors import dot

SMOOTH, STEP, BEND, BOTH = range(4)
LAGS = 4
_LAG_PRICE = 3.0
_TERM_PRICE = 5.0
_BREAK_PRICES = (0.0, 0.0, 3.0, 8.0)
_WORTH_A_SECOND_LOOK = 6.0
_FADES = (0.4, 0.65, 0.82)
_HIDDEN = (0.0, 0.4, 1.0)  # How well the noise hides the walk at each fade.
LIGHT_TAIL = 60.0
WANDERS = 0.8  # Noise with more memory than this is close to a random walk.


@vector_kernel
def design(y: Floats, t: Floats, cut: int, degree: int) -> Floats:
    """Rows: Legendre polynomials of time up to `degree`, a step and a bend at `cut`, then `y`."""
    m = len(y)
    rows = np.empty((degree + 4, m))
    legendre(t, t[0], t[m - 1], degree, rows)
    scale = 2 / max(t[m - 1] - t[0], 1e-300)
    corner = (t[cut - 1] + t[cut]) / 2
    for i in range(m):
        rows[degree + 1, i] = i >= cut
        rows[degree + 2, i] = max(t[i] - corner, 0.0) * scale
        rows[degree + 3, i] = y[i]
    return rows


@vector_kernel
def memory_of(lags: Floats) -> float:
    """0 for white noise, 1 for a random walk."""
    total = 0.0
    for j in range(len(lags)):
        total += lags[j]
    return total


@vector_kernel
def whiten(rows: Floats, lags: Floats, strides: Floats, out: Floats) -> float:
    """Fill `out` with each row's shocks, and return the filter's log determinant.

    The first samples use the shorter filters that the lags imply. After a gap of several
    `strides`, persistent noise has had longer to wander, so the shock counts for less.
    """
    order, m = len(lags), rows.shape[1]
    for k in range(len(rows)):
        row, shocks = rows[k], out[k]
        for i in range(m):
            shocks[i] = row[i]
        for j in range(order):
            ahead, lag = shocks[j + 1 :], lags[j]
            for i in range(m - j - 1):
                ahead[i] -= lag * row[i]
    short, weight, determinant = lags.copy(), 1.0, 0.0
    for i in range(order - 1, -1, -1):
        reflection = short[i]
        left = max(1 - reflection * reflection, 1e-9)
        for j in range((i + 1) // 2):
            near, far = short[j], short[i - 1 - j]
            short[j] = (near + reflection * far) / left
            short[i - 1 - j] = (far + reflection * near) / left
        weight *= left
        determinant -= math.log(weight)
        for k in range(len(rows)):
            shock = rows[k, i]
            for j in range(i):
                shock -= short[j] * rows[k, i - 1 - j]
            out[k, i] = shock * math.sqrt(weight)
    kept = min(max(memory_of(lags), 0.0), 0.9999) ** 2
    for i in range(order, m):
        if strides[i] > 1.5:
            growth = (1 - kept ** strides[i]) / (1 - kept)
            determinant += math.log(growth)
            for k in range(len(rows)):
                out[k, i] /= math.sqrt(growth)
    return determinant


@vector_kernel
def _heavy_cost(shocks: Floats, tail: float, floor: float) -> float:
    """-2 log likelihood under Student's t with `tail` degrees of freedom, at its best scale."""
    m = len(shocks)
    scale = 0.0
    for i in range(m):
        scale += abs(shocks[i])
    scale = (scale / m) ** 2 + floor
    for _ in range(6):
        total = weights = 0.0
        for i in range(m):
            weight = 1 / (tail * scale + shocks[i] * shocks[i])
            total += weight * shocks[i] * shocks[i]
            weights += weight
        scale = max(total / weights, floor)
    total, product = 0.0, 1.0
    for i in range(m):
        product *= 1 + shocks[i] * shocks[i] / (tail * scale)
        if product > 1e200:
            total, product = total + math.log(product), 1.0
    constant = math.log(tail * math.pi) + 2 * (math.lgamma(tail / 2) - math.lgamma(tail / 2 + 0.5))
    return (tail + 1) * (total + math.log(product)) + m * (math.log(scale) + constant)


@vector_kernel
def tail_of(shocks: Floats, floor: float) -> float:
    """The degrees of freedom of the Student's t that suits centred `shocks` best."""
    lowest, tail = np.inf, LIGHT_TAIL
    for option in (LIGHT_TAIL, 16.0, 8.0, 5.0, 3.0, 2.0):
        cost = _heavy_cost(shocks, option, floor)
        if cost > lowest - 1.5:
            break
        lowest, tail = cost, option
    return tail


@vector_kernel
def _fading(fade: float, m: int) -> Floats:
    """The lags of a random walk seen through white noise: an exponentially weighted mean."""
    lags = np.empty(min(int(2.5 / (1 - fade)), m // 3))
    total = 0.0
    for j in range(len(lags)):
        lags[j] = fade**j
        total += lags[j]
    for j in range(len(lags)):
        lags[j] *= (1 - 2 / m) / total
    return lags


@vector_kernel
def contest(
    y: Floats,
    t: Floats,
    strides: Floats,
    cut: int,
    ramp: Floats,
    degree: int,
    bends: bool,
    slope_price: float,
    floor: float,
    tail: float,
    favour: float,
) -> tuple[float, int, int, Floats]:
    """How much a break at `cut` gains over no break, with its form, degree and lags.

    Args:
        y: The stretch, centred.
        t: Its times.
        strides: The time since the previous sample, in usual steps.
        cut: The first sample after the break.
        ramp: How far the step has risen at the samples around `cut`, as many before as after.
        degree: The highest degree of polynomial.
        bends: Whether the slope may break too.
        slope_price: The price of the linear term.
        floor: No explanation is credited with less noise variance than this.
        tail: The degrees of freedom of the whole series' shocks, from `tail_of`.
        favour: What is taken off the price of a slow walk that hides under noise.
    """
    m, forms = len(y), 4 if bends else 2
    rows = design(y, t, cut, degree)
    size = len(rows)
    white, gram, noise = np.empty((size, m)), np.empty((size, size)), np.empty(m)
    costs, prices, degrees = np.full(4, np.inf), np.zeros(4), np.zeros(4, np.int64)
    weights, shocks = np.zeros((4, size)), np.zeros((4, m))
    filters = [np.zeros(0) for _ in range(4)]
    s, b, v = size - 3, size - 2, size - 1
    blur = len(ramp) // 2
    for i in range(2 * blur):
        rows[s, cut - blur + i] = ramp[i]
    best, changed = STEP, np.zeros(4, np.bool_)
    # Every form is tried under each filter: none, a random walk's, the lags of the smooth form's
    # residual, three fading means, and then the lags of the smooth and the broken forms again.
    for turn in range(9):
        if turn >= 3 and costs[SMOOTH] - costs[best] < _WORTH_A_SECOND_LOOK:
            break
        if turn < 2:
            lags, fee = np.full(turn, 1 - 2 / m), _LAG_PRICE * turn
        elif 3 <= turn < 6:
            if degree == 0:
                continue
            lags, fee = _fading(_FADES[turn - 3], m), _LAG_PRICE - favour * _HIDDEN[turn - 3]
        else:
            combine(weights[best if turn == 7 else SMOOTH], rows, noise)
            lags = burg(noise, min(LAGS, m // 10), _LAG_PRICE)
            fee = _LAG_PRICE * len(lags)
            if len(lags) == 0:
                continue
        fee += whiten(rows, lags, strides, white)
        for i in range(size):
            for j in range(i, size):
                gram[i, j] = dot(white[i], white[j])
            gram[i, i] = gram[i, i] * (1 + 1e-13) + 1e-13
        for k in range(degree + 1):
            # Persistent noise leaves slow terms loosely pinned, and so they cost less.
            pinned = math.log(gram[k, k] * (2 * k + 1) / m)
            if k == 0:
                fee += pinned
            else:
                # Most curves that have a slope have a bow too, so that comes cheaper.
                bow_price = min(slope_price - 2.5, _TERM_PRICE)
                full = slope_price if k == 1 else bow_price if k == 2 else _TERM_PRICE
                fee += max(full + min(pinned, 0.0), 2.5)
            eliminate(gram, k)
            for form in range(forms):
                step = gram[s, v] / gram[s, s] if form == STEP else 0.0
                bend = gram[b, v] / gram[b, b] if form == BEND else 0.0
                if form == BOTH:
                    area = max(gram[s, s] * gram[b, b] - gram[s, b] ** 2, 1e-300)
                    step = (gram[s, v] * gram[b, b] - gram[b, v] * gram[s, b]) / area
                    bend = (gram[b, v] * gram[s, s] - gram[s, v] * gram[s, b]) / area
                left = max(gram[v, v] - step * gram[s, v] - bend * gram[b, v], 0.0) / m
                variance = max(left, floor)
                price = fee + _BREAK_PRICES[form]
                cost = (m - 1) * (math.log(variance) + left / variance) + price
                if cost < costs[form]:
                    costs[form], prices[form], degrees[form], filters[form] = cost, price, k, lags
                    for j in range(size):
                        weights[form, j] = 0.0
                    weights[form, s], weights[form, b], weights[form, v] = -step, -bend, 1.0
                    back_substitute(gram, k, weights[form])
                    changed[form] = True
        for form in range(forms):
            if changed[form]:
                combine(weights[form], white, shocks[form])
            changed[form] = False
            if form and costs[form] < costs[best]:
                best = form
    gain = costs[SMOOTH] - costs[best]
    if gain > _WORTH_A_SECOND_LOOK:
        # Where shocks have heavy tails, one large shock is weak evidence.
        lingering, tail = tail <= 5, min(tail, tail_of(shocks[best], floor))
        if tail < LIGHT_TAIL:
            smooth = _heavy_cost(shocks[SMOOTH], tail, floor) + prices[SMOOTH]
            drift = (y[m - 1] - y[0]) / (m - 1)  # Least squares may have passed over a plain walk.
            for i in range(m):
                noise[i] = y[i] - y[max(i - 1, 0)] - drift * (i > 0)
            smooth = min(smooth, _heavy_cost(noise, tail, floor) + _LAG_PRICE)
            broken = _heavy_cost(shocks[best], tail, floor) + prices[best]
            wanders = memory_of(filters[best]) > WANDERS or (lingering and degrees[best] > 1)
            if best != BEND and wanders:  # The step could be a shock.
                for i in range(cut - blur, min(cut + blur + 1, m)):
                    shocks[best, i] -= weights[best, s] * (rows[s, i] - rows[s, i - 1])
                smooth = min(smooth, _heavy_cost(shocks[best], tail, floor) + prices[best])
            gain = min(gain, (smooth - broken) * tail / (tail + 1))
    return (
        gain * m / (m + 3) / (1 + 0.1 * max(degrees[best] - 1, 0)),
        best,
        degrees[best],
        filters[best],
    )
