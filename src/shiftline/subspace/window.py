"""Choose a window length from the signal."""

import numpy as np

from shiftline.core.containers import as_floats
from shiftline.core.types import Floats
from shiftline.subspace.backend import Array

_PIECE = 1 << 14
_PIECES = 8
_LONGEST = 2000


def choose_window(values: Array, smallest: int) -> int:
    """Two periods of a `(T, d)` signal's rhythm, and never so few samples that noise rules.

    The floor grows with the root of the length, and the ceiling leaves room for several changes.
    """
    length = len(values)
    ceiling = min(length // 12, _LONGEST)
    floor = min(round(length**0.5), _LONGEST // 10)
    period = _period(_autocorrelation(values, 2 * ceiling))
    return max(smallest, min(max(2 * period, floor), ceiling))


def _autocorrelation(values: Array, lags: int) -> Floats:
    """Summed over the channels of pieces from all over the signal, each freed of its trend."""
    size = min(len(values), _PIECE)
    time = np.linspace(-1, 1, size)
    total = np.zeros(lags + 1)
    for start in np.linspace(0, len(values) - size, min(-(-len(values) // size), _PIECES)):
        for channel in as_floats(values[int(start) : int(start) + size]).T:
            known = np.isfinite(channel)
            if known.sum() < 3 or not (span := np.ptp(channel[known])):
                continue
            y = (channel[known] - channel[known][0]) / span
            residual = np.zeros(2 * size)
            residual[:size][known] = y - np.polyval(np.polyfit(time[known], y, 1), time[known])
            if (energy := residual @ residual) > 1e-20:
                total += np.fft.irfft(np.abs(np.fft.rfft(residual)) ** 2)[: lags + 1] / energy
    return total / total[0] if total[0] else total


def _period(correlation: Floats) -> int:
    """The first lag at which the correlation recovers about as well as it ever does, or 0."""
    recovery = correlation - np.minimum.accumulate(correlation)
    inner = recovery[1:-1]
    (peaks,) = np.nonzero((inner > recovery[:-2]) & (inner >= recovery[2:]))
    peaks = peaks[inner[peaks] >= max(0.25, 0.8 * inner.max(initial=0))]
    return int(peaks[0]) + 1 if len(peaks) else 0
