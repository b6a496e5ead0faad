"""How noisy a column is, judged from neighbouring samples so that changes barely count."""

import math

import numpy as np

from shiftline.core.errors import InputError
from shiftline.core.kernel import vector_kernel
from shiftline.core.types import Bools, Floats, Ints

_CLIP = 5.0  # Differences beyond this many standard deviations are changes or outliers.
_ROUNDING = 64 * np.finfo(np.float64).eps
_WILD = 200.0  # Times the upper quartile of the squares: about 16 standard deviations.
_BLOCK = 16

TOO_FAR_APART = (
    "some values are so far from their neighbours that rounding would hide other changes; "
    "if they stand for missing readings, set them to NaN"
)


def observed(column: Floats) -> Floats:
    """`column` without its gaps."""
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
    nearby = np.maximum(np.abs(values[-len(steps) :]), np.abs(values[: len(steps)])) / size
    steps[steps <= _ROUNDING * nearby] = 0
    # Computed values may carry the rounding of far larger ones, but not as much as their own size.
    real = (steps > _ROUNDING) | (steps > 1e-3 * nearby)
    if (real & (steps < 1e-140)).any() and np.median(steps[real]) < 1e-140:  # Squares underflow.
        raise InputError(TOO_FAR_APART)
    if level := _clipped_deviation(steps**2):  # Real noise, dwarfed by a few huge values.
        return size * level
    # Most samples are exactly as expected. What returns at once is noise; what stays is a change.
    moves = np.diff(values) / size
    if times is not None:
        moves -= np.diff(times) * np.median(moves / np.diff(times))
    returns = -np.sum(moves[1:] * moves[:-1]) / len(values)
    smallest = float(steps[real].min(initial=1))
    return size * (math.sqrt(returns) if returns > _ROUNDING**2 else smallest / 20)


def _surprises(values: Floats, times: Ints | None, unit: float) -> Floats:
    """Differences that cancel a level or a line, scaled to have the variance of the noise."""
    steps = values[1:] - values[:-1]
    if times is None:
        steps /= unit * math.sqrt(2)
        return steps
    gaps = np.diff(times)
    share: Floats = gaps[1:] / (gaps[1:] + gaps[:-1])
    bends = share * steps[:-1] - (1 - share) * steps[1:]
    return bends / (unit * np.sqrt(1 + share**2 + (1 - share) ** 2))


def unstuck(moved: Bools) -> Bools:
    """Which steps lie outside the flat stretches of a signal that otherwise keeps moving.

    Such stretches say nothing about the noise. Between rare events or clean steps, they do.
    """
    moves = np.add.reduceat(moved, np.arange(0, len(moved), _BLOCK), dtype=np.int64)
    if 2 * np.count_nonzero(moves > _BLOCK // 2) <= np.count_nonzero(moves):
        return np.ones_like(moved)
    return np.repeat(moves > 0, _BLOCK)[: len(moved)]


def _clipped_deviation(squares: Floats) -> float:
    few = np.sort(squares[:: len(squares) // 256 + 1])
    if not few[0]:
        squares, few = squares[unstuck(squares > 0)], few[few > 0]
    # Outliers that are over 1 in 25 of the steps would hide in the variance that they inflate.
    ceiling = _WILD * few[3 * len(few) // 4] if len(few) else math.inf
    return math.sqrt(_clipped_mean(squares, float(ceiling)))


@vector_kernel
def _clipped_mean(squares: Floats, ceiling: float) -> float:
    """The mean without the largest, which are left out in rounds until they hardly count."""
    limit, total, count = np.inf, 0.0, 0.0
    while True:
        tame, tame_count = 0.0, 0.0
        for at in range(len(squares)):
            tame += squares[at] if squares[at] <= limit else 0.0
            tame_count += 1.0 if squares[at] <= limit else 0.0
        if count and not total - tame > 1e-3 * total:
            return total / count
        total, count = tame, tame_count
        limit = min(limit, _CLIP**2 * total / count, ceiling)


def dispersion(counts: Floats) -> float:
    """Variance over mean, from neighbouring pairs. Above zero."""
    sums = counts[1:] + counts[:-1]
    squares = (np.diff(counts)[sums > 0] / np.sqrt(sums[sums > 0])) ** 2
    if not squares.any():
        return float(counts.max()) or 1.0
    # Between clean steps there is no noise, and the smallest step must still stand out.
    return _clipped_deviation(squares) ** 2 or float(
        squares[squares > 0].min() * np.mean(squares > 0)
    )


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
