"""Cycles that repeat at a fixed period, which are no change."""

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from shiftline.auto.smoothing import moments, quantiles
from shiftline.core.kernel import vector_kernel
from shiftline.core.types import Floats, Ints
from shiftline.core.vectors import dot, running_mean

FEWEST_CYCLES = 4.6
SPARSEST = 20  # Steps of the clock to a sample.
_MOST_SEASONS = 8
_PARTS = 5


class Seasons(NamedTuple):
    """Frequencies in cycles per step, their sum as a `curve`, and the length of a loose `cycle`."""

    frequencies: tuple[float, ...]
    curve: Floats
    cycle: int
    beat: float
    slow: float = 0.0


@vector_kernel
def _line(power: Floats, per_cycle: float, first: float, taken: Floats) -> int:
    """The strongest peak that towers over the spectrum on both sides of it, or 0.

    It has `first` cycles per series or more, each of which spans `per_cycle` places. Peaks beside
    those `taken` are left alone: they are how a change in that season shows.
    """
    size = len(power)
    above = np.zeros(size + 1)
    for i in range(size - 1, -1, -1):
        above[i] = above[i + 1] + power[i]
    best, lobe = 0, int(2 * per_cycle)
    need = math.log(size / per_cycle) + 6.5
    for i in range(max(int(first * per_cycle), 1), size):
        if power[i] < power[i - 1] or power[i] < power[min(i + 1, size - 1)]:
            continue
        beside = False
        for other in taken:
            beside |= abs(i - other) < min(10 * per_cycle, other / 4)
        if beside or (best and power[i] <= power[best]):
            continue
        width = min(max(int(8 * per_cycle), i // 6), 400)
        low, high = max(i - lobe - width, 1), min(i + lobe + width, size)
        left = (above[low] - above[max(i - lobe, low)]) / max(i - lobe - low, 1)
        right = (above[min(i + lobe, high)] - above[high]) / max(high - i - lobe, 1)
        if 2 * (size - i - lobe) < width:  # The spectrum's last few places may be low by chance.
            right = max(right, left)
        around = math.sqrt(left * right) if left > 0 and right > 0 else left + right
        neighbours = (high - low - 2 * lobe) / per_cycle
        if neighbours > 2 and power[i] > around * neighbours * math.expm1(need / neighbours):
            best = i
    return best


@vector_kernel
def wave(t: Floats, frequency: float) -> Floats:
    """The cosine and the sine, as two rows. Even steps cost a rotation, not a call."""
    out = np.empty((2, len(t)))
    turn = 2 * math.pi * frequency
    cos, sin, c, s = math.cos(turn), math.sin(turn), 1.0, 0.0
    for i in range(len(t)):
        if i % 1024 and t[i] - t[i - 1] == 1:
            c, s = c * cos - s * sin, s * cos + c * sin
        else:
            c, s = math.cos(turn * t[i]), math.sin(turn * t[i])
        out[0, i], out[1, i] = c, s
    return out


@vector_kernel
def _fold(y: Floats, t: Floats, frequency: float, out: Floats) -> float:
    """Fill `out` with the season at one frequency, and return the energy that it leaves.

    The season is a sinusoid, plus the mean by phase of the rest where that is more than noise.
    """
    n, rows = len(y), wave(t, frequency)
    cc = cs = ss = cy = sy = 0.0
    for i in range(n):
        c, s = rows[0, i], rows[1, i]
        cc, cs, ss, cy, sy = cc + c * c, cs + c * s, ss + s * s, cy + c * y[i], sy + s * y[i]
    cc, ss = cc + 1e-9 * n, ss + 1e-9 * n
    a, b = (cy * ss - sy * cs) / (cc * ss - cs * cs), (sy * cc - cy * cs) / (cc * ss - cs * cs)
    period = 1 / frequency
    exact = abs(period - round(period)) < 1e-9
    bins = round(period) if exact else int(max(min(8 * period, n / 12), period))
    totals, counts, phases = np.zeros(bins), np.zeros(bins), np.empty(n, np.int64)
    energy = 0.0
    for i in range(n):
        out[i] = a * rows[0, i] + b * rows[1, i]
        turns = t[i] * frequency + 0.5 / bins
        phases[i] = int((turns - math.floor(turns)) * bins)
        totals[phases[i]] += y[i] - out[i]
        counts[phases[i]] += 1
        energy += (y[i] - out[i]) ** 2
    explained = 0.0
    for k in range(bins):
        explained += totals[k] ** 2 / max(counts[k], 1.0)
    noise = (energy - explained) / max(n - bins, 1)
    if 4 * bins > n or explained < noise * (bins + 4 * math.sqrt(2 * bins)):
        return energy
    for i in range(n):
        out[i] += totals[phases[i]] / counts[phases[i]]
    return min(noise * n, energy)


def season_at(y: Floats, t: Floats, frequency: float) -> Floats:
    """The part of a centred `y` that repeats at `frequency`."""
    curve = np.empty(len(y))
    _fold(y, t, frequency, curve)
    return curve


def _homed(
    y: Floats, t: Floats, frequency: float, reaches: Iterable[float], curve: Floats
) -> float:
    """Improve `frequency` by a parabola over each of `reaches`, in cycles per series."""
    for cycles in reaches:
        step = cycles / (t[-1] - t[0] + 1)
        below, here, above = (_fold(y, t, frequency + k * step, curve) for k in (-1, 0, 1))
        bend = below - 2 * here + above
        move = (below - above) / (2 * bend) if bend > 0 else math.copysign(1, below - above)
        frequency += step * min(max(move, -2.0), 2.0)
    return frequency


def _less_slow(y: Floats, half: int) -> Floats:
    """`y` without what is slower than `half` samples, if there is much of that.

    A period near a whole number of steps meets each phase in one part of the series only. Its
    means by phase would follow slow movement too, in steps.
    """
    if 10 * half > len(y):
        return y
    slow = running_mean(running_mean(y, half), half)
    return y - slow if half * dot(slow, slow) > dot(y, y) else y


def _tuned(y: Floats, t: Floats, rough: float) -> tuple[float, Floats]:
    """The frequency near `rough` that leaves least, preferring a whole number of steps."""
    span, curve, fine = t[-1] - t[0] + 1, np.empty(len(y)), 0.15 / 3 ** np.arange(8)
    y = _less_slow(y, round(2 * len(y) / (span * rough)))
    # The sharp edge of a long or a clean cycle has to land on the right sample.
    frequency = _homed(y, t, rough, (0.15, 0.02, 0.003) if rough > 1 / 300 else fine, curve)
    left = _fold(y, t, frequency, curve)
    if 5 * left < dot(y, y) and 2 * np.abs(np.diff(curve)).max() > np.ptp(curve) and rough < 1 / 8:
        frequency = _homed(y, t, frequency, fine[2:], curve)
        left = _fold(y, t, frequency, curve)
    whole = 1 / max(round(1 / frequency), 2)
    if abs(whole - frequency) * span < 0.3:
        exact = np.empty(len(y))
        if (unexplained := _fold(y, t, whole, exact)) <= left * (1 + 8 / len(y)):
            return whole, exact
        # A waveform that changes is folded best by a slip that it does not have.
        parted = _by_parts(y, t, whole) if span * whole > 8 * _PARTS else unexplained
        if parted < 0.5 * unexplained and parted < 1.05 * _by_parts(y, t, frequency):
            return whole, exact
    return frequency, curve


def _by_parts(y: Floats, t: Floats, frequency: float) -> float:
    """The energy that a season leaves if each part of the series has one of its own."""
    parts = zip(np.array_split(y, _PARTS), np.array_split(t, _PARTS), strict=True)
    return sum(_fold(v - moments(v)[0], u, frequency, np.empty(len(v))) for v, u in parts)


def on_grid(y: Floats, t: Floats) -> Floats:
    """A centred `y` at whole steps, with zeros in its gaps. `t[0]` is 0."""
    if t[-1] == len(t) - 1:
        return y
    return np.asarray(np.bincount((t + 0.5).astype(np.int64), y), np.float64)


def spectrum(y: Floats, t: Floats) -> tuple[Floats, int]:
    """The periodogram on a grid twice as fine as the series resolves, and the grid's length."""
    y = on_grid(y, t)
    size = 2 * next_fast_len(len(y), real=True)
    terms = rfft(y, size)
    return terms.real**2 + terms.imag**2, size


def _loose_cycle(power: Floats, per_cycle: float, span: float) -> int:
    """The lag at which the series resembles itself twice running, or 0. Its phase may wander."""
    cycles = np.arange(len(power)) ** 2.0
    memory = irfft(power * cycles / (cycles + (4 * per_cycle) ** 2))[: int(span / 2)]
    longest = int(span / FEWEST_CYCLES)
    dip = int(np.argmax(memory < 0))
    if not 0 < dip < longest:
        return 0
    top = memory[dip:longest].max()
    if top < 0.3 * memory[0]:
        return 0
    lag = dip + int(np.argmax(memory[dip:longest] >= 0.7 * top))
    lag += int(memory[lag : lag + lag // 3 + 1].argmax())
    again = memory[int(1.8 * lag) : int(2.2 * lag) + 1]
    if not again.size or again.max() <= 0.2 * memory[0]:
        return 0
    # A few random swings resemble each other by chance.
    return lag if (memory[lag] + again.max()) * math.sqrt(span / lag) > 2 * memory[1] else 0


def _beat(power: Floats, per_cycle: float) -> int:
    """The highest peak of eight cycles or more, if it stands out of its two octaves, or 0."""
    first = int(8 * per_cycle)
    peak = first + int(power[first:].argmax()) if first < len(power) else 0
    (around,) = quantiles(power[peak // 2 : 2 * peak + 1], 0.5)
    return peak if power[peak] > 2 * (math.log(len(power)) + 3) * around else 0


def second_beat(rest: Floats, t: Floats, beat: float) -> float:
    """The frequency of a cycle that stands out of `rest`, and is no overtone of `beat`; or 0."""
    if not beat:
        return 0.0
    power, size = spectrum(rest, t)
    peak = _beat(power, size / (t[-1] + 1))
    order, band = peak / size / beat, power[int(0.97 * peak) : int(1.03 * peak) + 1]
    strong = band.sum() > 0.1 * power.sum()  # A fitted season leaves faint lines of its own.
    return peak / size if strong and abs(order - max(round(order), 1)) > 0.1 else 0.0


def find_seasons(y: Floats, t: Floats) -> Seasons:
    """The cycles that repeat about five times or more in `y`, which has no trend. `t[0]` is 0."""
    span, total = t[-1] + 1, np.zeros(len(y))
    found: list[float] = []
    curves: list[Floats] = []
    if not 2 * FEWEST_CYCLES < span <= SPARSEST * len(y):  # No spectrum to speak of.
        return Seasons((), total, 0, 0.0)
    power, size = spectrum(y, t)
    per_cycle = size / span
    passed: list[float] = []
    cycle, beat = _loose_cycle(power, per_cycle, span), _beat(power, per_cycle) / size
    for _ in range(min(_MOST_SEASONS, len(y) // 16)):
        peak = _line(power, per_cycle, FEWEST_CYCLES, np.array(found + passed) * size)
        rest = y - total
        # A few sharp cycles have overtones close enough to hide their line.
        loose = not (peak or found or passed) and cycle > span / 30
        peak = round(size / cycle) if loose else peak
        if not peak or len(passed) > 2 or dot(rest, rest) < 1e-10 * dot(y, y):
            break
        frequency, curve = _tuned(rest, t, peak / size)
        overtone = any(
            abs(frequency - f * round(frequency / f)) < min(3 * frequency / f / span, 0.1 * f)
            for f in passed
        )
        if (
            overtone
            or not _throughout(rest, wave(t, frequency))
            or (loose and 2 * dot(curve, curve) < dot(y, y))
        ):
            passed.append(frequency)
            continue
        frequency, curve = _fundamental(rest, t, frequency, curve, cycle)
        found.append(frequency)
        curves.append(curve)
        total += curve
        if 1 < len(found) <= 3:  # Each was fitted with the others still in the way.
            for i, curve in enumerate(curves):
                found[i], curves[i] = _tuned(y - total + curve, t, found[i])
                total += curves[i] - curve
        power = spectrum(y - total, t)[0]
    return Seasons(tuple(found), total, cycle, beat)


def _fundamental(
    y: Floats, t: Floats, frequency: float, curve: Floats, cycle: int
) -> tuple[float, Floats]:
    """The season of a whole number of steps whose overtone is the line at `frequency`, if any.

    The loose `cycle` is taken if it folds better than `curve`. It or the simplest fraction nearby
    is also taken if a plain sinusoid suits it as well, since a season that grows is folded
    best at a slightly wrong frequency, whose slipping phases follow the growth.
    """

    def tone(f: float) -> float:
        return sum(dot(row, y) ** 2 for row in wave(t, f))

    span = t[-1] + 1
    simplest = Fraction(frequency).limit_denominator(math.isqrt(int(span) // 4) + 1)
    for steps in cycle, simplest.denominator:
        order = round(frequency * steps)
        if order > 1 and abs(frequency - order / steps) * span < 0.3:
            full = season_at(y, t, 1 / steps)
            folds = steps == cycle and dot(full, y) > dot(curve, y)
            if folds or tone(order / steps) > 0.999 * tone(frequency):
                return 1 / steps, full
    return frequency, curve


def _throughout(y: Floats, waves: Floats) -> bool:
    """Whether a cycle is there in every part. Taken out of the rest, it would appear in them."""
    cosine, sine = (dot(row, y) / max(dot(row, row), 1.0) * row for row in waves)
    curve = cosine + sine
    starts = np.arange(_PARTS) * len(y) // _PARTS
    shared, energy, whole = (np.add.reduceat(v, starts) for v in (y * curve, curve**2, y**2))
    energy += 1e-12
    noise = np.maximum(whole - shared**2 / energy, 0) * _PARTS / len(y)
    return bool((shared / energy + np.sqrt(noise / energy) > 0.4).all())


def slow_wave(y: Floats, t: Floats, edges: Ints, bends: list[int], seasons: Seasons) -> Seasons:
    """Add a sinusoid of under five cycles, if one explains nearly all the slow movement.

    It is fitted together with a parabola and a free level between each pair of `edges`.
    """
    n, span = len(y), t[-1] + 1
    size = max(n // 128, 1)
    if n < 60 or len(edges) > 12:
        return seasons
    rest = y - seasons.curve
    means = rest[: n // size * size].reshape(-1, size).sum(axis=1)
    moves = means[1:] - means[:-1]
    if moments(means)[1] < 0.7 * moments(moves)[1]:  # Nothing moves slowly.
        return seasons
    starts = np.unique(np.concatenate((np.arange(0, n, size), edges[:-1])))
    counts = np.diff(starts, append=n)
    means, times = (np.add.reduceat(v, starts) / counts for v in (rest, t / span))
    levels = np.searchsorted(edges, starts, "right")[:, None] == np.arange(1, len(edges))
    ramps = [np.maximum(times - t[bend] / span, 0) for bend in bends]
    weights = np.sqrt(counts)
    fixed = np.linalg.qr(np.column_stack((levels, times, times**2, *ramps)) * weights[:, None])[0]
    means *= weights
    means -= fixed @ (fixed.T @ means)
    total = means @ means
    if total < 1.5 * np.sum(np.diff(means) ** 2) / 2:
        return seasons
    cycles, step = np.arange(1.5, FEWEST_CYCLES + 0.3, 0.2), 0.2
    for _ in range(4):
        angles = 2 * np.pi * cycles[:, None] * times
        waves = np.stack((np.cos(angles), np.sin(angles)), axis=1) * weights
        waves -= waves @ fixed @ fixed.T
        gram = waves @ waves.transpose(0, 2, 1) + 1e-9 * n * np.eye(2)
        sizes = np.linalg.solve(gram, (waves @ means)[..., None])[..., 0]
        best = int((sizes * (waves @ means)).sum(axis=1).argmax())
        left = means - sizes[best] @ waves[best]
        if left @ left > 0.7 * total or cycles[best] < 1.6:
            return seasons
        frequency, step = float(cycles[best] / span), step / 5
        cycles = cycles[best] + step * np.arange(-3, 4)
    # What is left must be free of slow movement, but for what one more step would explain.
    excess = (
        np.cumsum(left * weights)[:-1] ** 2 / (np.cumsum(counts) * (n - np.cumsum(counts)))[:-1]
    )
    if left @ left - n * excess.max() > max(0.1 * total, 0.75 * np.sum(np.diff(left) ** 2)):
        return seasons
    curve = (sizes[best][:, None] * wave(t, frequency)).sum(axis=0)
    return seasons._replace(curve=seasons.curve + curve, slow=frequency)
