"""How noisy a column is, judged from neighbouring samples so that changes barely count."""

import math

import numpy as np

from shiftline.core.types import Floats

_CLIP = 5.0  # Differences beyond this many standard deviations are changes or outliers.
_ROUNDING = 64 * np.finfo(np.float64).eps


def observed(column: Floats) -> Floats:
    missing = np.isnan(column)
    return column[~missing] if missing.any() else column


def noise_level(values: Floats, times: Floats | None = None) -> float:
    """The standard deviation around a local level or, given `times`, a local line. Above zero."""
    size = float(max(values.max(initial=0), -values.min(initial=0)))
    if not size:
        return 1.0
    steps = np.diff(values)
    steps /= size
    if times is None:
        steps /= math.sqrt(2)
    else:
        gaps = np.diff(times)
        share = gaps[1:] / (gaps[1:] + gaps[:-1])
        steps = share * steps[:-1] - (1 - share) * steps[1:]
        steps /= np.sqrt(1 + share**2 + (1 - share) ** 2)
    level = _clipped_deviation(steps)
    if level > _ROUNDING:
        return size * level
    # Most samples repeat exactly. What returns at once is noise, and what stays is a change.
    moves = np.diff(values) / size
    if times is not None and len(moves):
        moves -= np.diff(times) * np.median(moves / np.diff(times))
    returns = -np.sum(moves[1:] * moves[:-1]) / len(values)
    if returns > _ROUNDING**2:
        return size * math.sqrt(returns)
    return size * _ROUNDING if level else max(size * _ROUNDING, 1e-9 * float(np.ptp(values)))


def _clipped_deviation(steps: Floats) -> float:
    squares = np.square(steps)
    while len(squares):
        variance = float(squares.mean())
        wild = squares > _CLIP**2 * variance
        if not wild.any():
            return math.sqrt(variance)
        squares = squares[~wild]
    return 0.0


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
