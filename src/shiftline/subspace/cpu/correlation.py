"""Cross-correlations by FFT, eight signals at a time.

Hankel products are most of the work, and library FFTs spend several times longer on transforms
this short. A correlation needs neither the spectrum in order nor a separate pass for real input:
`2M` real samples are read as `M` complex ones, a polynomial modulo `x**M - i`, which is split
into its remainders modulo ever smaller factors. Only entries that do not wrap round are kept.

A buffer holds the real part of entry `t` in row `2t` and its imaginary part in row `2t + 1`.
"""

from functools import lru_cache

import numpy as np

from shiftline.core.kernel import kernel
from shiftline.core.simd import LANES, empty_lanes, load, load_apart, splat, store, store_apart
from shiftline.core.types import Floats


def spectra(signals: Floats) -> Floats:
    """Prepare `(K, a, b, samples)` signals for `correlate`."""
    total, a, b, samples = signals.shape
    size = max(8, 1 << (samples - 1).bit_length())
    prepared = empty_lanes(-(-total // LANES), a * b, size)
    # The inverse transform's scale goes in here, once.
    _transform_all(
        signals.reshape(total, a * b, samples) * (2 / size), twiddles_for(size), prepared
    )
    return prepared.reshape(-1, a, b, size, LANES)


def correlate(prepared: Floats, vectors: Floats, length: int, swap: bool) -> Floats:
    """`out[k, b, p, t] = Σ signals[k, a, b, t + j] · vectors[k, p, a, j]` over `a` and `j`.

    With `swap`, the signals' axes `a` and `b` change places.
    """
    groups, a, b, size, _ = prepared.shape
    total, count, inputs, _ = vectors.shape
    out = np.empty((total, a if swap else b, count, length))
    input_stride, output_stride = (1, b) if swap else (b, 1)
    _correlate(
        prepared.reshape(groups, a * b, size, LANES),
        input_stride,
        output_stride,
        np.ascontiguousarray(vectors).reshape(total, count * inputs, -1),
        twiddles_for(size),
        empty_lanes(inputs, size),
        empty_lanes(size),
        out.reshape(total, -1, length),
    )
    return out


@lru_cache(maxsize=8)
def twiddles_for(size: int) -> Floats:
    """Factor `m` is `x**k - c`; its halves `2m` and `2m + 1` are `x**(k/2) ∓ √c`.

    Row `m` holds `t`, `t²` and `t³` for `t⁴ = c`, each as a real and an imaginary part.
    """
    levels = [np.zeros(1), np.array([np.pi / 2])]
    while len(levels[-1]) < size // 8:
        levels.append((levels[-1][:, None] / 2 + [0, np.pi]).ravel())
    return np.exp(0.25j * np.outer(np.concat(levels), [1, 2, 3])).view(np.float64)


@kernel
def _transform_all(signals: Floats, twiddles: Floats, prepared: Floats) -> None:
    for group in range(len(prepared)):
        for i in range(signals.shape[1]):
            gather(signals, group * LANES, i, prepared[group, i])
            forward(prepared[group, i], twiddles)


@kernel
def _correlate(
    prepared: Floats,
    input_stride: int,
    output_stride: int,
    vectors: Floats,
    twiddles: Floats,
    inputs: Floats,
    total: Floats,
    out: Floats,
) -> None:
    count = vectors.shape[1] // len(inputs)
    for group in range(len(prepared)):
        for p in range(count):
            for i in range(len(inputs)):
                gather(vectors, group * LANES, p * len(inputs) + i, inputs[i])
                forward(inputs[i], twiddles)
            for o in range(out.shape[1] // count):
                multiply(prepared[group], o * output_stride, input_stride, inputs, total)
                inverse(total, twiddles)
                scatter(total, out, group * LANES, o * count + p)


@kernel
def gather(signals: Floats, first: int, which: int, buffer: Floats) -> None:
    """Fill `buffer` from `signals[first : first + 8, which]`, repeating the last if short."""
    half, samples = len(buffer) // 2, signals.shape[2]
    lanes, stride = min(LANES, len(signals) - first), signals.shape[1] * samples
    start = first * stride + which * samples
    for t in range(min(samples, half)):
        store(buffer, 2 * t, load_apart(signals, start + t, stride, lanes))
    for t in range(samples - half):
        store(buffer, 2 * t + 1, load_apart(signals, start + half + t, stride, lanes))
    clear(buffer, samples)


@kernel
def scatter(buffer: Floats, signals: Floats, first: int, which: int) -> None:
    """The reverse of `gather`."""
    half, samples = len(buffer) // 2, signals.shape[2]
    lanes, stride = min(LANES, len(signals) - first), signals.shape[1] * samples
    start = first * stride + which * samples
    for t in range(min(samples, half)):
        store_apart(signals, start + t, stride, lanes, load(buffer, 2 * t))
    for t in range(samples - half):
        store_apart(signals, start + half + t, stride, lanes, load(buffer, 2 * t + 1))


@kernel
def clear(buffer: Floats, samples: int) -> None:
    """Zero all but the first `samples`."""
    half = len(buffer) // 2
    for t in range(samples, half):
        store(buffer, 2 * t, splat(0.0))
    for t in range(max(samples - half, 0), half):
        store(buffer, 2 * t + 1, splat(0.0))


@kernel
def multiply(signals: Floats, first: int, stride: int, vectors: Floats, total: Floats) -> None:
    """The sum of `signals[first + i * stride]` times the conjugate of `vectors[i]`."""
    size = len(total)
    for i in range(len(vectors)):
        signal, vector = (first + i * stride) * size, i * size
        for t in range(0, size, 2):
            sr, si = load(signals, signal + t), load(signals, signal + t + 1)
            vr, vi = load(vectors, vector + t), load(vectors, vector + t + 1)
            real, imaginary = sr * vr + si * vi, si * vr - sr * vi
            if i:
                real, imaginary = real + load(total, t), imaginary + load(total, t + 1)
            store(total, t, real)
            store(total, t + 1, imaginary)


@kernel
def forward(buffer: Floats, twiddles: Floats) -> None:
    size = len(buffer)
    factors, span = 1, size
    if size & 0x5555555555555555:  # An odd number of halvings: one comes alone.
        factors, span, unit = 2, size // 2, splat(0.5**0.5)
        for t in range(0, span, 2):
            ar, ai = load(buffer, t), load(buffer, t + 1)
            br, bi = load(buffer, t + span), load(buffer, t + span + 1)
            br, bi = (br - bi) * unit, (br + bi) * unit
            store(buffer, t, ar + br)
            store(buffer, t + 1, ai + bi)
            store(buffer, t + span, ar - br)
            store(buffer, t + span + 1, ai - bi)
    while span > 2:
        q = span // 4
        for factor in range(factors):
            m = factors + factor
            c1, s1, c2 = splat(twiddles[m, 0]), splat(twiddles[m, 1]), splat(twiddles[m, 2])
            s2, c3, s3 = splat(twiddles[m, 3]), splat(twiddles[m, 4]), splat(twiddles[m, 5])
            for t in range(factor * span, factor * span + q, 2):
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
        factors, span = 4 * factors, q


@kernel
def inverse(buffer: Floats, twiddles: Floats) -> None:
    """The steps of `forward` undone in reverse order, less their scale."""
    size = len(buffer)
    factors, q = size // 8, 2
    while factors:
        for factor in range(factors):
            m = factors + factor
            c1, s1, c2 = splat(twiddles[m, 0]), splat(twiddles[m, 1]), splat(twiddles[m, 2])
            s2, c3, s3 = splat(twiddles[m, 3]), splat(twiddles[m, 4]), splat(twiddles[m, 5])
            for t in range(factor * 4 * q, factor * 4 * q + q, 2):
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
        factors, q = factors // 4, 4 * q
    if q < size:
        unit = splat(0.5**0.5)
        for t in range(0, q, 2):
            ar, ai = load(buffer, t), load(buffer, t + 1)
            br, bi = load(buffer, t + q), load(buffer, t + q + 1)
            ar, ai, br, bi = ar + br, ai + bi, ar - br, ai - bi
            store(buffer, t, ar)
            store(buffer, t + 1, ai)
            store(buffer, t + q, (br + bi) * unit)
            store(buffer, t + q + 1, (bi - br) * unit)
