"""One steady tone that gives way to another.

A few slow or faint cycles say too little one by one. Fitted whole, each side's tone is plain.
"""

import math
from typing import NamedTuple

import numpy as np

from shiftline.auto.placing import Break, block_means, marks
from shiftline.auto.seasons import spectrum, wave
from shiftline.auto.smoothing import baseline, quantiles
from shiftline.auto.verdict import Verdict
from shiftline.core.types import Floats, Ints
from shiftline.core.vectors import dot

_MOST_CYCLES = 250  # Of more, the cycles' paces tell enough.
_FEWEST_CYCLES = 2.0  # On each side.
_POINTS = 16  # Samples are averaged down to about so many a cycle.
_PARTS = [(0, 1), (0, 2 / 3), (1 / 3, 1), (0, 1 / 2), (1 / 4, 3 / 4), (1 / 2, 1)]
_APART = 0.8  # The tones must part by so many cycles within the shorter side.
_ABSENT = 0.2  # The most of a tone's power that may show on the other side.
_BENDS, _BEYOND_NOISE = 0.01, 9.0  # A tone is steady if a bend explains less than these two.


class _Tone(NamedTuple):
    """Fitted to one `side` of the series; its `curve` goes on over the other."""

    side: slice
    frequency: float
    curve: Floats


def handovers(y: Floats, t: Floats, edges: Ints, beat: float, several: bool) -> list[Break]:
    """Where the strongest cycle, of about the frequency `beat`, may change its period.

    The level of `y` may break at `edges`. To find `several`, parts of the series are tried too.
    """
    if t[-1] * beat > _MOST_CYCLES:
        return []
    size = max(int(len(y) / (t[-1] * beat * _POINTS)), 1)
    m = len(y) // size
    y = y - baseline(y, t, edges, 2, 60)
    y, t = (block_means(v, m, size) for v in (y, t / size))
    found: list[tuple[float, list[int]]] = []
    parts = _PARTS if several else _PARTS[:1]
    for start, stop in parts:
        first, last = int(start * m), int(stop * m)
        log_p, places = _handover(y[first:last], t[first:last] - t[first])
        found.append((log_p + math.log(len(parts)), [first + place for place in places]))
    kept: list[Break] = []
    for log_p, places in sorted(item for item in found if item[0] < 0):
        earliest, low, middle, high, latest = (size * place for place in places)
        if all(abs(middle - other.index) > size * m / 8 for other in kept):
            reach = earliest - size, latest + size
            kept.append(Break(middle, low - size, high + size, reach, Verdict(log_p)))
    return sorted(kept)


def _handover(y: Floats, t: Floats) -> tuple[float, list[int]]:
    """The log p-value of one change of tone in `y`, and the `marks` of its place."""
    m = len(y)
    least = max(m // 8, 8)
    # On an uneven clock, a side's samples may span too little time to hold a cycle.
    if m < 4 * least or min(t[least - 1], t[-1] - t[m - least]) < 4:
        return 0.0, []
    cut = _rough_cut(y, t, least)
    for _ in range(3):
        first, second = (_fitted(y, t, side) for side in (slice(0, cut), slice(cut, m)))
        gains = np.cumsum((y - second.curve) ** 2 - (y - first.curve) ** 2)[least - 1 : m - least]
        was, cut = cut, least + int(gains.argmax())
        if cut == was:
            break
    shorter = min(t[cut], t[-1] - t[cut])
    if abs(first.frequency - second.frequency) * shorter < _APART:
        return 0.0, []
    rest = y - np.concatenate((first.curve[:cut], second.curve[cut:]))
    around = spectrum(rest, t)
    log_p = max(_log_p(t, rest, around, first, second), _log_p(t, rest, around, second, first))
    # Halved, since the tones were fitted to this cut and could bend to another.
    scores = gains / (4 * dot(rest, rest) / m + 1e-12)
    return log_p, [least + at for at in marks(scores)]


def _strongest(y: Floats, t: Floats) -> float:
    """The frequency of the highest peak, placed between the spectrum's points by a parabola."""
    power, size = spectrum(y, t - t[0])
    first = min(math.ceil(_FEWEST_CYCLES * size / (t[-1] - t[0] + 1)), len(power) - 2)
    peak = first + int(power[first:-1].argmax())
    below, top, above = np.sqrt(power[peak - 1 : peak + 2])
    shift = (below - above) / (2 * (below - 2 * top + above) - 1e-300)
    return float(peak + np.clip(shift, -0.5, 0.5)) / size


def _rough_cut(y: Floats, t: Floats, least: int) -> int:
    """Where the strongest tone of all either ends or begins."""
    sums, m = (wave(t, _strongest(y, t)) * y).cumsum(axis=1), len(y)
    cuts = np.arange(least, m - least + 1)
    before, after = sums[:, cuts - 1], sums[:, -1:] - sums[:, cuts - 1]
    held = np.maximum((before**2).sum(axis=0) / cuts, (after**2).sum(axis=0) / (m - cuts))
    return int(cuts[held.argmax()])


def _weights(rows: Floats, y: Floats) -> Floats:
    gram = np.einsum("in,jn->ij", rows, rows) + 1e-9 * np.eye(len(rows))
    return np.linalg.solve(gram, (rows * y).sum(axis=1))


def _explained(rows: Floats, y: Floats) -> float:
    return float((_weights(rows, y) * (rows * y).sum(axis=1)).sum())


def _fitted(y: Floats, t: Floats, side: slice) -> _Tone:
    frequency = _strongest(y[side], t[side])
    rows = wave(t, frequency)
    return _Tone(side, frequency, (_weights(rows[:, side], y[side])[:, None] * rows).sum(axis=0))


def _log_p(t: Floats, rest: Floats, around: tuple[Floats, int], tone: _Tone, other: _Tone) -> float:
    """The log chance that noise like `rest` holds such a tone; 0 unless steady and one-sided.

    `around` is the `spectrum` of `rest`.
    """
    side, rows = tone.side, wave(t, tone.frequency)
    curve = tone.curve[side]
    energy = dot(curve, curve)
    power, size = around
    at, per_cycle = round(tone.frequency * size), size / t[-1]
    near = power[max(at - int(8 * per_cycle), 1) : at + int(8 * per_cycle)] / len(rest)
    (noise,) = quantiles(power[at // 2 : 2 * at + 1] / (len(rest) * math.log(2)), 0.5)
    elsewhere = _explained(rows[:, other.side], rest[other.side]) / len(rest[other.side])
    u = np.linspace(-1, 1, len(curve))
    bend = _explained(rows[:, side] * (u * u - 1 / 3), rest[side])
    if elsewhere > _ABSENT * energy / len(curve) or bend > _BENDS * energy + _BEYOND_NOISE * noise:
        return 0.0
    # An F-test against the spectrum nearby, times the number of tones and cuts to choose from.
    freedom = float(len(near) / per_cycle - 4)
    towers = energy / 2 / (near.sum() / per_cycle + 1e-300)
    return min(math.log(20 * _MOST_CYCLES) - freedom * math.log1p(towers), 0.0)
