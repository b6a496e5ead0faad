"""Correlations of batches of signals with batches of vectors."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from shiftline.core.inline import borrowed
from shiftline.core.kernel import kernel
from shiftline.core.simd import LANES, empty_lanes
from shiftline.core.types import Floats
from shiftline.subspace.cpu import fft
from shiftline.subspace.cpu.fft import Reals


class Spectra(NamedTuple):
    prepared: Reals  # `(groups of eight, a, b, rows, LANES)`
    twiddles: Reals


def spectra(signals: Floats, shortest: int, dtype: DTypeLike = np.float64) -> Spectra:
    """See `Backend`."""
    total, a, b, samples = signals.shape
    size = fft.size_for(samples, shortest)
    prepared = empty_lanes(-(-total // LANES), a * b, max(size, samples))
    twiddles = fft.twiddles_for(size)
    _transform_all(np.ascontiguousarray(signals).reshape(total, a * b, -1), twiddles, prepared)
    if dtype != np.float64:  # Rounded afterwards, so that the transform is compiled once.
        exact, prepared = prepared, empty_lanes(*prepared.shape[:-1], dtype=dtype)
        prepared[...], twiddles = exact, twiddles.astype(dtype)
    return Spectra(prepared.reshape(len(prepared), a, b, -1, LANES), twiddles)


def correlate(signals: Spectra, vectors: Floats, length: int, swap: bool) -> Floats:
    """`out[k, b, p, t] = Σ signals[k, a, b, t + j] · vectors[k, p, a, j]` over `a` and `j`.

    With `swap`, the signals' axes `a` and `b` change places.
    """
    groups, a, b, rows, _ = signals.prepared.shape
    total, count, inputs, _ = vectors.shape
    out = np.empty((total, a if swap else b, count, length))
    input_stride, output_stride = (1, b) if swap else (b, 1)
    _correlate(
        signals.prepared.reshape(groups, a * b, rows, LANES),
        input_stride,
        output_stride,
        np.ascontiguousarray(vectors).reshape(total, count * inputs, -1),
        signals.twiddles,
        empty_lanes(inputs + 1, rows),
        out.reshape(total, -1, length),
    )
    return out


@kernel
def _transform_all(signals: Floats, twiddles: Floats, prepared: Floats) -> None:
    signals, twiddles, prepared = borrowed(signals), borrowed(twiddles), borrowed(prepared)
    total, count, samples = signals.shape
    for first in range(0, total, LANES):
        for i in range(count):
            where = (first * count + i) * samples, count * samples, min(total - first, LANES)
            fft.prepare_signal(signals, where, samples, prepared[first // LANES, i], twiddles)


@kernel
def _correlate(
    prepared: Floats,
    input_stride: int,
    output_stride: int,
    vectors: Floats,
    twiddles: Floats,
    buffers: Floats,
    out: Floats,
) -> None:
    prepared, vectors, twiddles = borrowed(prepared), borrowed(vectors), borrowed(twiddles)
    buffers, out, size = borrowed(buffers), borrowed(out), fft.size_of(twiddles)
    inputs, total, (_, taken, width), (_, given, length) = (
        buffers[1:],
        buffers[0],
        vectors.shape,
        out.shape,
    )
    count = taken // len(inputs)
    for first in range(0, len(out), LANES):
        signals, lanes = prepared[first // LANES], min(len(out) - first, LANES)
        for p in range(count):
            for i in range(len(inputs)):
                where = (first * taken + p * len(inputs) + i) * width, taken * width, lanes
                fft.gather(vectors, where, width, inputs[i], size)
                fft.prepare_vector(inputs[i], width, twiddles)
            for o in range(given // count):
                fft.correlate(
                    signals, o * output_stride, input_stride, inputs, total, length, twiddles
                )
                where = (first * given + o * count + p) * length, given * length, lanes
                fft.scatter(out, where, length, total, size)
