"""One stretch, explained four ways: smoothly, or with a step, a bend or both at a given place.

Each explanation is a polynomial plus autoregressive noise, and picks its own degree and lags.
Costs are -2 log likelihood plus a price for each term.
"""

import math

import numpy as np

from shiftline.core.kernel import vector_kernel
from shiftline.core.types import Floats
from shiftline.evidence.autoregression import burg

SMOOTH, STEP, BEND, BOTH = range(4)
LAGS = 4
_LAG_PRICE = 3.0
_TERM_PRICE = 5.0
_BREAK_PRICES = (0.0, 0.0, 3.0, 8.0)
_WORTH_A_SECOND_LOOK = 6.0
_FADES = (0.4, 0.65, 0.82)
LIGHT_TAIL = 60.0
WANDERS = 0.8  # Noise with more memory than this is close to a random walk.


@vector_kernel
def design(y: Floats, t: Floats, cut: int, degree: int) -> Floats:
    """Rows: Legendre polynomials of time up to `degree`, a step and a bend at `cut`, then `y`."""
    m = len(y)
    rows = np.empty((degree + 4, m))
    scale = 2 / max(t[m - 1] - t[0], 1e-300)
    corner = (t[cut - 1] + t[cut]) / 2
    for i in range(m):
        rows[0, i] = 1.0
        rows[degree + 1, i] = i >= cut
        rows[degree + 2, i] = max(t[i] - corner, 0.0) * scale
        rows[degree + 3, i] = y[i]
    for k in range(1, degree + 1):
        row, last, older = rows[k], rows[k - 1], rows[max(k - 2, 0)]
        up, down = (2 * k - 1) / k, (k - 1) / k
        for i in range(m):
            row[i] = up * ((t[i] - t[0]) * scale - 1) * last[i] - down * older[i]
    return rows


@vector_kernel
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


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
def _eliminate(gram: Floats, k: int) -> None:
    """Take row `k` out of the later rows of an upper-triangular Gram matrix."""
    for i in range(k + 1, len(gram)):
        share = gram[k, i] / gram[k, k]
        for j in range(i, len(gram)):
            gram[i, j] -= share * gram[k, j]


@vector_kernel
def _weights(gram: Floats, degree: int, tail: Floats, step: float, bend: float) -> None:
    """Back-substitute, so that `tail @ rows` is the residual."""
    size = len(gram)
    for k in range(size):
        tail[k] = 0.0
    tail[size - 3], tail[size - 2], tail[size - 1] = -step, -bend, 1.0
    for k in range(degree, -1, -1):
        tail[k] = -dot(gram[k, k + 1 :], tail[k + 1 :]) / gram[k, k]


@vector_kernel
def _combine(weights: Floats, rows: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = 0.0
    for k in range(len(weights)):
        weight, row = weights[k], rows[k]
        for i in range(len(out)):
            out[i] += weight * row[i]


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
    blur: int,
    degree: int,
    bends: bool,
    slope_price: float,
    floor: float,
    tail: float,
) -> tuple[float, int, int, Floats]:
    """How much a break at `cut` gains over no break, with its form, degree and lags.

    Args:
        y: The stretch, centred.
        t: Its times.
        strides: The time since the previous sample, in usual steps.
        cut: The first sample after the break.
        blur: The step is a ramp that begins this many samples before `cut`, and ends as many after.
        degree: The highest degree of polynomial.
        bends: Whether the slope may break too.
        slope_price: The price of the linear term.
        floor: No explanation is credited with less noise variance than this.
        tail: The degrees of freedom of the whole series' shocks, from `tail_of`.
    """
    m, forms = len(y), 4 if bends else 2
    rows = design(y, t, cut, degree)
    size = len(rows)
    white, gram, noise = np.empty((size, m)), np.empty((size, size)), np.empty(m)
    costs, prices, degrees = np.full(4, np.inf), np.zeros(4), np.zeros(4, np.int64)
    weights, shocks = np.zeros((4, size)), np.zeros((4, m))
    filters = [np.zeros(0) for _ in range(4)]
    s, b, v = size - 3, size - 2, size - 1
    for i in range(2 * blur):
        rows[s, cut - blur + i] = (i + 0.5) / (2 * blur)
    best, changed = STEP, np.zeros(4, np.bool_)
    # White noise and a random walk first. Then each form offers the lags that its residual has.
    for turn in range(9):
        if turn >= 3 and costs[SMOOTH] - costs[best] < _WORTH_A_SECOND_LOOK:
            break
        if turn < 2:
            lags, terms = np.full(turn, 1 - 2 / m), turn
        elif 3 <= turn < 6:
            if degree == 0:
                continue
            lags, terms = _fading(_FADES[turn - 3], m), 1
        else:
            _combine(weights[best if turn == 7 else SMOOTH], rows, noise)
            lags = burg(noise, min(LAGS, m // 10), _LAG_PRICE)
            terms = len(lags)
            if terms == 0:
                continue
        fee = whiten(rows, lags, strides, white) + _LAG_PRICE * terms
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
                fee += max((slope_price if k == 1 else _TERM_PRICE) + min(pinned, 0.0), 2.5)
            _eliminate(gram, k)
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
                    _weights(gram, k, weights[form], step, bend)
                    changed[form] = True
        for form in range(forms):
            if changed[form]:
                _combine(weights[form], white, shocks[form])
            changed[form] = False
            if form and costs[form] < costs[best]:
                best = form
    gain = costs[SMOOTH] - costs[best]
    if gain > _WORTH_A_SECOND_LOOK:
        # Where shocks have heavy tails, one large shock is weak evidence.
        tail = min(tail, tail_of(shocks[best], floor))
        if tail < LIGHT_TAIL:
            smooth = _heavy_cost(shocks[SMOOTH], tail, floor) + prices[SMOOTH]
            broken = _heavy_cost(shocks[best], tail, floor) + prices[best]
            if best == STEP and memory_of(filters[best]) > WANDERS:  # The step could be a shock.
                for i in range(cut - blur, cut + blur + 1):
                    shocks[best, i] -= weights[best, s] * (rows[s, i] - rows[s, i - 1])
                smooth = min(smooth, _heavy_cost(shocks[best], tail, floor) + prices[best])
            gain = min(gain, (smooth - broken) * tail / (tail + 1))
    return gain * m / (m + 3) / (1 + 0.1 * max(degrees[best] - 1, 0)), best, degrees[best], filters[best]


@vector_kernel
def profile(
    y: Floats, t: Floats, strides: Floats, cut: int, form: int, degree: int
) -> tuple[Floats, Floats]:
    """The log likelihood of the break at every place, and the fitted curve for it at `cut`."""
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
    lags = np.zeros(0)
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
        _combine(mix[size - 1], rows, noise)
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
    for j in range(m):
        noise[j] = y[j] - noise[j]
    return scores, noise
