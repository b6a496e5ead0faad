"""Cheap guesses at where a break could be. The contest decides which are real."""

import math

import numpy as np

from shiftline.core.kernel import vector_kernel
from shiftline.core.types import Floats


@vector_kernel
def clipped_moments(values: Floats) -> tuple[float, float]:
    """A mean and a standard deviation that pay little heed to the tails."""
    centre, limit, scale = 0.0, np.inf, 0.0
    for _ in range(3):
        shift = scale = 0.0
        for i in range(len(values)):
            shift += min(max(values[i] - centre, -limit), limit)
        centre += shift / len(values)
        for i in range(len(values)):
            scale += min(abs(values[i] - centre), limit)
        scale *= 1.3 / len(values)
        limit = 1.8 * scale
    return centre, scale + 1e-12


@vector_kernel
def best_step(sums: Floats, start: int, stop: int, shortest: int) -> int:
    """The cut that best parts a stretch into two levels."""
    mean = (sums[stop] - sums[start]) / (stop - start)
    best, most = start + shortest, -1.0
    for cut in range(start + shortest, stop - shortest + 1):
        excess = sums[cut] - sums[start] - mean * (cut - start)
        room = float(cut - start) * (stop - cut)
        if excess * excess > most * room:
            best, most = cut, excess * excess / room
    return best


@vector_kernel
def best_tilted(y: Floats, t: Floats, shortest: int) -> tuple[int, int]:
    """The best cuts for a step on a line, and for two free lines."""
    n = len(y)
    t_mean = y_mean = spread = cross = 0.0
    for i in range(n):
        t_mean += t[i] / n
        y_mean += y[i] / n
    for i in range(n):
        spread += (t[i] - t_mean) ** 2
        cross += (t[i] - t_mean) * (y[i] - y_mean)
    st = stt = sy = sty = step_gain = line_gain = 0.0
    step = lines = shortest
    for left in range(1, n - shortest + 1):
        time = t[left - 1] - t_mean
        value = y[left - 1] - y_mean - cross / spread * time
        st, stt, sy, sty = st + time, stt + time * time, sy + value, sty + time * value
        if left >= shortest:
            right = n - left
            gain = sy * sy / (left * right / n - st * st / spread + 1e-9)
            if gain > step_gain:
                step, step_gain = left, gain
            gain = sy * sy * n / (left * right)
            gain += (sty - st * sy / left) ** 2 / max(stt - st * st / left, 1e-13 * spread)
            gain += (sty + st * sy / right) ** 2 / max(
                spread - stt - st * st / right, 1e-13 * spread
            )
            if gain > line_gain:
                lines, line_gain = left, gain
    return step, lines


@vector_kernel
def jumps(sums: Floats, shortest: int) -> Floats:
    """At each sample, the strength of a jump proposed there, or zero.

    Neighbouring means are compared at every scale, against how much they usually differ.
    """
    n = len(sums) - 1
    strength, contrasts = np.zeros(n), np.empty(n)
    half, noise = 1, np.inf
    while 4 * half <= n:
        stride = max(half // 4, 1)
        count = (n - 2 * half) // stride + 1
        for i in range(count):
            at = i * stride
            contrasts[i] = (sums[at + 2 * half] - 2 * sums[at + half] + sums[at]) / math.sqrt(half)
        centre, scale = clipped_moments(contrasts[:count])
        # Many changes would pass for persistent noise, so the scale may grow only slowly.
        noise = min(scale, 1.35 * noise)
        limit = noise * math.sqrt(2 * math.log(n / half) + 3)
        for i in range(count if 4 * half >= shortest else 0):
            size = abs(contrasts[i] - centre)
            if size < limit:
                continue
            at, peak = i * stride + half, True
            for j in range(max(i - half // stride, 0), min(i + half // stride + 1, count)):
                peak &= abs(contrasts[j] - centre) <= size
            if peak:
                cut = best_step(sums, at - half, at + half, max(half // 2, 1))
                for j in range(max(cut - half // 4, 0), min(cut + half // 4 + 1, n)):
                    peak &= strength[j] == 0
                if peak:
                    strength[cut] = size / math.sqrt(noise * scale)
        half *= 2
    return strength
