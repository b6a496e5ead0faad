"""Cross-correlations by FFT, eight signals at a time, in float64 or float32.

Hankel products are most of the work, and library FFTs spend several times longer on transforms
this short. A correlation needs neither the spectrum in order nor a separate pass for real input:
`2M` real samples are read as `M` complex ones, a polynomial modulo `x**M - i`, which is split
into its remainders modulo ever smaller factors. A signal may be a little longer than the
transform. The few products that then wrap round, with their sign turned, are mended one by one.

A buffer holds the real part of entry `t` in row `2t` and its imaginary part in row `2t + 1`.
After those `size` rows come the ones for mending, one for each sample too many.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from shiftline.core.inline import inlined
from shiftline.core.simd import load, load_apart, store, store_apart, zeros_for

# Floats of either width.
Reals = Any
# So many rows stay in the nearest cache through all their remaining passes.
_CACHED_ROWS = 128


def size_for(samples: int, shortest: int) -> int:
    """The transform's size, given the `shortest` vector that goes in or comes out."""
    size = max(8, 1 << (samples - 1).bit_length())
    excess = samples - size // 2
    return size // 2 if size > 8 and excess < shortest and excess**2 <= 8 * size else size


@lru_cache(maxsize=8)
def twiddles_for(size: int) -> Reals:
    """Factor `m` is `x**k - c`; its halves `2m` and `2m + 1` are `x**(k/2) ∓ √c`.

    Row `m` holds `t`, `t²` and `t³` for `t⁴ = c`, each as a real and an imaginary part.
    """
    levels = [np.zeros(1), np.array([np.pi / 2])]
    while len(levels[-1]) < size // 8:
        levels.append((levels[-1][:, None] / 2 + [0, np.pi]).ravel())
    return np.exp(0.25j * np.outer(np.concat(levels), [1, 2, 3])).view(np.float64)


@inlined
def size_of(twiddles: Reals) -> int:
    return 4 * len(twiddles)


@inlined
def _row(t: int, size: int) -> int:
    return 2 * t if 2 * t < size else 2 * t - size + 1


@inlined
def gather(
    signals: Reals, where: tuple[int, int, int], count: int, buffer: Reals, size: int
) -> None:
    """Copy in `count` samples. `where` is the first one's place, the lanes' stride, and lanes."""
    start, stride, lanes = where
    for t in range(count):
        store(buffer, _row(t, size), load_apart(signals, start + t, stride, lanes))


@inlined
def scatter(
    signals: Reals, where: tuple[int, int, int], count: int, buffer: Reals, size: int
) -> None:
    """The reverse of `gather`."""
    start, stride, lanes = where
    for t in range(count):
        store_apart(signals, start + t, stride, lanes, load(buffer, _row(t, size)))


@inlined
def prepare_signal(
    signals: Reals, where: tuple[int, int, int], count: int, buffer: Reals, twiddles: Reals
) -> None:
    """Gather and transform signals, and keep what mends each product that wraps round."""
    size, (start, stride, lanes) = size_of(twiddles), where
    for t in range(size):
        value = zeros_for(buffer)
        if t < count:
            value = load_apart(signals, start + t, stride, lanes)
        store(buffer, _row(t, size), value * (2 / size))  # The inverse's scale, applied once.
        if size + t < count:
            store(buffer, size + t, value + load_apart(signals, start + size + t, stride, lanes))
    _forward(buffer, twiddles)


@inlined
def prepare_vector(buffer: Reals, count: int, twiddles: Reals) -> None:
    """Transform the first `count` entries, and keep the last few of them, backwards."""
    size = size_of(twiddles)
    for t in range(count, size):
        store(buffer, _row(t, size), zeros_for(buffer))
    for back in range(len(buffer) - size):
        store(buffer, size + back, load(buffer, _row(count - 1 - back, size)))
    _forward(buffer, twiddles)


@inlined
def correlate(
    signals: Reals,
    first: int,
    stride: int,
    vectors: Reals,
    total: Reals,
    count: int,
    twiddles: Reals,
) -> None:
    """`count` entries of the summed correlations of `signals[first + i * stride]`, `vectors[i]`."""
    size, rows = size_of(twiddles), len(total)
    for i in range(len(vectors)):
        signal, vector = (first + i * stride) * rows, i * rows
        for t in range(0, size, 2):
            sr, si = load(signals, signal + t), load(signals, signal + t + 1)
            vr, vi = load(vectors, vector + t), load(vectors, vector + t + 1)
            real, imaginary = sr * vr + si * vi, si * vr - sr * vi
            if i:
                real, imaginary = real + load(total, t), imaginary + load(total, t + 1)
            store(total, t, real)
            store(total, t + 1, imaginary)
    _inverse(total, twiddles)
    for i in range(len(vectors)):
        signal, vector = (first + i * stride) * rows + size, i * rows + size
        for late in range(rows - size):
            at = _row(count - (rows - size) + late, size)
            entry = load(total, at)
            for back in range(late + 1):
                entry += load(signals, signal + late - back) * load(vectors, vector + back)
            store(total, at, entry)


@inlined
def _forward(buffer: Reals, twiddles: Reals) -> None:
    size = whole = size_of(twiddles)
    if size & 0x5555555555555555:  # An odd number of halvings: one comes alone.
        whole = size // 2
        for t in range(0, whole, 2):
            ar, ai = load(buffer, t), load(buffer, t + 1)
            br, bi = load(buffer, t + whole), load(buffer, t + whole + 1)
            br, bi = (br - bi) * 0.5**0.5, (br + bi) * 0.5**0.5
            store(buffer, t, ar + br)
            store(buffer, t + 1, ai + bi)
            store(buffer, t + whole, ar - br)
            store(buffer, t + whole + 1, ai - bi)
    part = min(whole, _CACHED_ROWS)
    for first in range(0, size, part):
        span = whole
        while span > 2:
            q, m = span >> 2, (size + first) // span
            for start in range(first, first if first & span - 1 else first + part, span):
                c1, s1, c2 = twiddles[m, 0], twiddles[m, 1], twiddles[m, 2]
                s2, c3, s3 = twiddles[m, 3], twiddles[m, 4], twiddles[m, 5]
                m += 1
                for t in range(start, start + q, 2):
                    br, bi = load(buffer, t + q), load(buffer, t + q + 1)
                    dr, di = load(buffer, t + 3 * q), load(buffer, t + 3 * q + 1)
                    br, bi = br * c1 - bi * s1, br * s1 + bi * c1
                    dr, di = dr * c3 - di * s3, dr * s3 + di * c3
                    br, bi, dr, di = br + dr, bi + di, br - dr, bi - di
                    ar, ai = load(buffer, t), load(buffer, t + 1)
                    cr, ci = load(buffer, t + 2 * q), load(buffer, t + 2 * q + 1)
                    cr, ci = cr * c2 - ci * s2, cr * s2 + ci * c2
                    ar, ai, cr, ci = ar + cr, ai + ci, ar - cr, ai - ci
                    store(buffer, t, ar + br)
                    store(buffer, t + 1, ai + bi)
                    store(buffer, t + q, ar - br)
                    store(buffer, t + q + 1, ai - bi)
                    store(buffer, t + 2 * q, cr - di)
                    store(buffer, t + 2 * q + 1, ci + dr)
                    store(buffer, t + 3 * q, cr + di)
                    store(buffer, t + 3 * q + 1, ci - dr)
            span = q


@inlined
def _inverse(buffer: Reals, twiddles: Reals) -> None:
    """The steps of `_forward` undone in reverse order, less their scale."""
    size = size_of(twiddles)
    whole = size // 2 if size & 0x5555555555555555 else size
    part = min(whole, _CACHED_ROWS)
    for stop in range(part, size + 1, part):
        q = 2
        while q < whole and not stop & 4 * q - 1:
            first = stop - max(part, 4 * q)
            m = (size + first) // (4 * q)
            for start in range(first, stop, 4 * q):
                c1, s1, c2 = twiddles[m, 0], twiddles[m, 1], twiddles[m, 2]
                s2, c3, s3 = twiddles[m, 3], twiddles[m, 4], twiddles[m, 5]
                m += 1
                for t in range(start, start + q, 2):
                    ar, ai = load(buffer, t), load(buffer, t + 1)
                    br, bi = load(buffer, t + q), load(buffer, t + q + 1)
                    ar, ai, br, bi = ar + br, ai + bi, ar - br, ai - bi
                    cr, ci = load(buffer, t + 2 * q), load(buffer, t + 2 * q + 1)
                    dr, di = load(buffer, t + 3 * q), load(buffer, t + 3 * q + 1)
                    cr, ci, dr, di = cr + dr, ci + di, ci - di, dr - cr
                    store(buffer, t, ar + cr)
                    store(buffer, t + 1, ai + ci)
                    cr, ci = ar - cr, ai - ci
                    store(buffer, t + 2 * q, cr * c2 + ci * s2)
                    store(buffer, t + 2 * q + 1, ci * c2 - cr * s2)
                    br, bi, dr, di = br + dr, bi + di, br - dr, bi - di
                    store(buffer, t + q, br * c1 + bi * s1)
                    store(buffer, t + q + 1, bi * c1 - br * s1)
                    store(buffer, t + 3 * q, dr * c3 + di * s3)
                    store(buffer, t + 3 * q + 1, di * c3 - dr * s3)
            q *= 4
    for t in range(0, size - whole, 2):
        ar, ai = load(buffer, t), load(buffer, t + 1)
        br, bi = load(buffer, t + whole), load(buffer, t + whole + 1)
        ar, ai, br, bi = ar + br, ai + bi, ar - br, ai - bi
        store(buffer, t, ar)
        store(buffer, t + 1, ai)
        store(buffer, t + whole, (br + bi) * 0.5**0.5)
        store(buffer, t + whole + 1, (bi - br) * 0.5**0.5)
