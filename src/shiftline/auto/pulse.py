"""The size and the pace of the strongest cycle, cycle by cycle, and the breaks in them."""

import math
from typing import Any

import numpy as np

from shiftline.auto.breaks import BreakSearch
from shiftline.auto.placing import Break
from shiftline.auto.seasons import wave
from shiftline.auto.smoothing import moments, quantiles, robust_scale
from shiftline.core.types import Floats, Ints
from shiftline.core.vectors import running_mean

_NEARBY = 20  # Cycles on each side.
_STEADIEST = 0.02  # No cycle is taken to repeat its size and phase more exactly.


def pulse(y: Floats, t: Floats, frequency: float) -> tuple[Ints, Floats, Floats]:
    """Cycle by cycle: the first sample, the amplitude at `frequency`, and the gain in phase."""
    turns = (t * frequency / math.ceil(8 * frequency)).astype(np.int64)
    starts = np.flatnonzero(np.diff(turns, prepend=-1))
    counts = np.diff(starts, append=len(y))
    y = y - np.repeat(np.add.reduceat(y, starts) / counts, counts)
    real, imaginary = np.add.reduceat(wave(t, frequency) * y, starts, axis=1) / counts
    whole = counts >= 0.8 * quantiles(counts, 0.5)[0]
    phasors = (real + 1j * imaginary)[whole]
    return starts[whole][1:], np.abs(phasors[1:]), _paces(phasors)


def _paces(phasors: Any) -> Floats:
    """The gain in phase from each cycle to the next.

    Among hundreds of cycles, noise carries a faint one once around the circle, and that whole turn
    would pass for a burst of speed. So if nearby cycles always agree, each phase is measured from
    their mean.
    """
    real, imaginary, sizes = (
        running_mean(np.ascontiguousarray(part), _NEARBY)
        for part in (phasors.real, phasors.imag, np.abs(phasors))
    )
    mean = real + 1j * imaginary
    paces: Floats = np.angle(phasors[1:] * phasors[:-1].conj())
    if len(phasors) >= 10 * _NEARBY and (np.abs(mean) > 0.3 * sizes).all():
        paces = np.angle(mean[1:] * mean[:-1].conj()) + np.diff(np.angle(phasors * mean.conj()))
    return paces


def _without_straddlers(sizes: Floats) -> Floats:
    """The cycle in which a step falls has neither size, and would make the step pass for a swell.

    It is far from both its neighbours, and takes the size of the nearer one.
    """
    moves = np.abs(np.diff(sizes))
    before, into, out_of, after = (moves[k : len(moves) - 3 + k] for k in range(4))
    odd = np.minimum(into, out_of) > robust_scale(np.diff(sizes))
    odd &= np.maximum(into, out_of) > 2 * np.maximum(before, after)
    nearer = np.where(into < out_of, sizes[1:-3], sizes[3:-1])
    return np.concatenate((sizes[:2], np.where(odd, nearer, sizes[2:-2]), sizes[-2:]))


def pulse_breaks(
    starts: Ints, signal: Floats, paced: bool, alpha: float
) -> tuple[float, list[Break]]:
    """The evidence for any break in a pulse's sizes or, if `paced`, its paces; and the breaks."""
    # A pace runs from the middle of the cycle before, so it shows a change half a cycle late.
    delay = int(quantiles(np.diff(starts) / 2, 0.5)[0]) if paced else 0
    mean, even = moments(signal)[0], np.arange(len(starts), dtype=np.float64)
    least = _STEADIEST * (1.0 if paced else mean)
    signal = signal if paced else _without_straddlers(signal)
    search, found = BreakSearch(signal - mean, even, 4, 0 if paced else 3, floor=least**2), []
    for index, low, high, (first, last), verdict in search.find(alpha):
        span = max(high - low, 4, len(signal) // 50)
        before, after = signal[max(index - span, 0) : index], signal[index : index + span]
        if abs(moments(after)[0] - moments(before)[0]) < least:
            continue
        index, low, high, first, last = starts[[index, low - 1, high + 1, first - 2, last + 2]]
        low = max(low - 2 * delay, 1)
        found.append(Break(index - delay, low, high, (min(first, low), last), verdict))
    return search.log_p, found
