"""How noisy a column is, judged from neighbouring samples so that changes barely count."""

import math

import numpy as np

from shiftline.core.types import Floats, Ints

_CLIP = 5.0  # Differences beyond this many standard deviations are changes or outliers.
_ROUNDING = 64 * np.finfo(np.float64).eps


def observed(column: Floats) -> Floats:
    missing = np.isnan(column)
    return column[~missing] if missing.any() else column


def noise_level(values: Floats, times: Ints | None = None) -> float:
    """The standard deviation around a local level or, given `times`, a local line. Above zero."""
    size = float(max(values.max(), -values.min()))
    if not size or len(values) < (2 if times is None else 3):
        return size or 1.0
    steps = _surprises(values, times, size)
    level = _clipped_deviation(np.square(steps, out=steps))
    if level > _ROUNDING:
        return size * level
    steps = np.abs(_surprises(values, times, size))
    steps[steps <= _ROUNDING * np.abs(values[-len(steps) :]) / size] = 0
    if level := _clipped_deviation(steps**2):  # Real noise, dwarfed by a few huge values.
        return size * level
    # Most samples are exactly as expected. What returns at once is noise; what stays is a change.
    moves = np.diff(values) / size
    if times is not None:
        moves -= np.diff(times) * np.median(moves / np.diff(times))
    returns = -np.sum(moves[1:] * moves[:-1]) / len(values)
    smallest = float(steps[steps > _ROUNDING].min(initial=1))
    return size * (math.sqrt(returns) if returns > _ROUNDING**2 else smallest / 20)


def _surprises(values: Floats, times: Ints | None, unit: float) -> Floats:
    """Differences that cancel a level or a line, scaled to have the variance of the noise."""
    steps = np.diff(values)
    if times is None:
        steps /= unit * math.sqrt(2)
        return steps
    gaps = np.diff(times)
    share: Floats = gaps[1:] / (gaps[1:] + gaps[:-1])
    bends = share * steps[:-1] - (1 - share) * steps[1:]
    return bends / (unit * np.sqrt(1 + share**2 + (1 - share) ** 2))


def _clipped_deviation(squares: Floats) -> float:
    """Overwrites `squares`."""
    count = len(squares)
    while True:
        variance = float(squares.sum()) / count
        wild = np.flatnonzero(squares > _CLIP**2 * variance)
        if squares[wild].sum() <= 1e-3 * variance * count:
            return math.sqrt(variance)
        squares[wild] = 0
        count -= len(wild)


def dispersion(counts: Floats) -> float:
    """Variance over mean, from neighbouring pairs. Above zero."""
    sums = counts[1:] + counts[:-1]
    squares = np.diff(counts)[sums > 0] ** 2 / sums[sums > 0]
    if not squares.any():
        return float(counts.max()) or 1.0
    return _clipped_deviation(squares.copy()) ** 2 or float(squares.mean())


def variance_floor(values: Floats) -> float:
    """The standard deviation below which segments count as equally quiet.

    Without one, any run of equal values would be infinitely likely.
    """
    floor = 1e-4 * noise_level(values)
    steps = np.abs(np.diff(values))
    if steps.all():
        return floor
    # Ties show that the values are rounded, which hides this much spread.
    return max(floor, float(steps[steps > 0].min()) / math.sqrt(12)) if steps.any() else 1.0
