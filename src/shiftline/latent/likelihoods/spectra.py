"""Each frame's Fourier sum at any frequency, without a pass over its ticks.

As in a non-uniform FFT, the sum is a Kaiser-Bessel interpolation among bins twice as dense as a
frame resolves, good to about 13 digits. A fit visits few bins, so each is computed on first use.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import i0

from shiftline.core.kernel import kernel, vector_kernel
from shiftline.core.simd import LANES, load, splat, store
from shiftline.core.types import Floats, Ints
from shiftline.latent.likelihoods.tone import fill_wave

_REACH = 7  # Bins on either side.
_TAPS = 2 * _REACH
_SHAPE = 1.5 * math.pi


class Spectra(NamedTuple):
    rows: Floats  # (d, rows, n). Each is multiplied by the last.
    edges: Ints
    lift: Floats  # For each tick of a frame, what undoes the interpolation's taper.
    table: Floats  # (d, rows, bins, 2, frames in whole lanes). Unfilled bins take no memory.
    filled: Ints  # Scratch from here on.
    wave: Floats
    taps: Floats


def spectra_of(rows: Floats, edges: Ints) -> Spectra:
    """An empty table for the frames of `rows` between `edges`, for one thread."""
    longest, padded = int(np.diff(edges).max()), -(-(len(edges) - 1) // LANES) * LANES
    angles = np.pi * (np.arange(longest) - longest // 2) / longest
    lift = 1 / i0(_REACH * np.sqrt(_SHAPE**2 - angles**2))
    shape = (*rows.shape[:2], longest + 1)
    table, filled = np.empty((*shape, 2, padded)), np.zeros(shape, np.int64)
    return Spectra(rows, edges, lift, table, filled, np.empty((2, longest)), np.empty((_TAPS, 5)))


@vector_kernel
def _fill_bin(spectra: Spectra, column: int, row: int, index: int) -> None:
    values, root = spectra.rows[column, row], spectra.rows[column, spectra.rows.shape[1] - 1]
    cosines, sines, lift = spectra.wave[0], spectra.wave[1], spectra.lift
    edges, out = spectra.edges, spectra.table[column, row, index]
    angle = math.pi * index / len(lift)
    fill_wave(angle, cosines, sines)
    c, s = math.cos(angle * (len(lift) // 2)), math.sin(angle * (len(lift) // 2))
    for t in range(len(lift)):  # Time counts from the middle of the longest frame.
        cosine, sine = lift[t] * cosines[t], lift[t] * sines[t]
        cosines[t], sines[t] = cosine * c + sine * s, sine * c - cosine * s
    for f in range(out.shape[1]):
        real = imaginary = 0.0
        if f < len(edges) - 1:
            start = np.uint64(edges[f])
            for t in range(np.uint64(edges[f + 1] - edges[f])):
                real += values[start + t] * root[start + t] * cosines[t]
                imaginary += values[start + t] * root[start + t] * sines[t]
        out[0, f], out[1, f] = real, imaginary


@kernel
def read_spectra(spectra: Spectra, column: int, first: int, cycles: float, out: Floats) -> None:
    """The sums of a column's rows from `first` on, at `cycles` per tick.

    `out` is `(rows, 4, frames in whole lanes)`: the products with a cosine and a sine, and the
    slopes of both by the frequency.
    """
    period, groups, taps = 2 * len(spectra.lift), out.shape[2] // LANES, spectra.taps
    place = (cycles % 1 if cycles < 1e15 else 0.0) * period
    for tap in range(_TAPS):
        index = int(place) + tap + 1 - _REACH
        away, index = place - index, index % period
        depth = math.sqrt(max(_REACH * _REACH - away * away, 1e-4))
        rise = math.exp(_SHAPE * depth) / 2
        weight = (rise - 0.25 / rise) / (math.pi * depth)
        slope = (weight - _SHAPE * (rise + 0.25 / rise) / math.pi) * away / depth**2 * period
        # The upper half of the bins mirrors the lower.
        sign, index = (1.0, index) if 2 * index <= period else (-1.0, period - index)
        taps[tap, 0], taps[tap, 1] = weight, sign * weight
        taps[tap, 2], taps[tap, 3], taps[tap, 4] = slope, sign * slope, index
        for row in range(first, first + len(out)):
            if not spectra.filled[column, row, index]:
                _fill_bin(spectra, column, row, index)
                spectra.filled[column, row, index] = 1
    table = spectra.table
    for row in range(len(out)):
        origin = (column * table.shape[1] + first + row) * table.shape[2]
        for part in range(2):
            for group in range(groups):
                value = change = splat(0.0)
                for tap in range(_TAPS):
                    sums = load(table, ((origin + int(taps[tap, 4])) * 2 + part) * groups + group)
                    value += splat(taps[tap, part]) * sums
                    change += splat(taps[tap, 2 + part]) * sums
                store(out, (4 * row + part) * groups + group, value)
                store(out, (4 * row + 2 + part) * groups + group, change)
