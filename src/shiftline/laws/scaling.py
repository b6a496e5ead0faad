"""Standardising: each channel before laws read it, and each summary before the ridge does."""

import math
from collections.abc import Iterable

import numpy as np

from shiftline.core.kernel import kernel
from shiftline.core.types import Floats, Singles
from shiftline.laws.batch import Batch

# Samples this many times further out than the rest, such as overload codes, count by their log.
_WILD = 1e3
# A feature counts for no more than this many of its standard deviations.
_FURTHEST = 8.0
_ROUNDING = 1e-12


def channel_scales(batch: Batch) -> tuple[Floats, Floats]:
    """Each channel's mean and deviation without wild samples. An infinite one mutes a flat one."""
    shifts = batch.starts - (np.cumsum(batch.lengths) - batch.lengths)
    places = np.repeat(shifts, batch.lengths) + np.arange(batch.lengths.sum())
    centres, spreads = np.array([_channel_scale(x[places]) for x in batch.values]).T.copy()
    return centres, spreads


def _channel_scale(samples: Floats) -> tuple[float, float]:
    samples = samples[~np.isnan(samples)]
    if not len(samples) or samples.min() == samples.max():
        return 0.0, np.inf
    low, high = np.quantile(samples, [0.01, 0.99], method="nearest")
    if fence := _WILD * (high - low):
        samples = samples[(low - fence <= samples) & (samples <= high + fence)]
    centre, reach = samples.mean(), np.ptp(samples)
    return float(centre), float(reach * ((samples - centre) / reach).std())


def without_spikes(samples: Floats, groups: Iterable[Floats]) -> tuple[Floats, float]:
    """`samples` clipped to 0 to 1, where the middle 96% of each of `groups` lie; and that range.

    If there is no range beyond rounding error, both are 0.
    """
    orders = (np.sort(group[~np.isnan(group)]) for group in groups)
    ends = [x[[len(x) // 50, -1 - len(x) // 50]] for x in orders if len(x)]
    if not ends or (reach := np.ptp(ends)) <= _ROUNDING * np.abs(ends).max():
        return np.zeros(len(samples)), 0.0
    return (samples.clip(np.min(ends), np.max(ends)) - np.min(ends)) / reach, float(reach)


def standard_series(batch: Batch, centres: Floats, spreads: Floats) -> Batch:
    samples = np.subtract(batch.values, centres[:, None], order="C")
    samples /= spreads[:, None]
    # At full size, one wild sample would swamp the running sums that it passes through.
    wild = np.abs(samples) > _WILD
    sizes = np.log(np.abs(samples[wild]).clip(max=1e300) / _WILD)
    samples[wild] = np.copysign(_WILD * (1 + sizes), samples[wild])
    return Batch(samples, batch.starts, batch.lengths)


def feature_scales(table: Singles, width: int) -> tuple[Singles, Singles]:
    """The first `width` columns' means without NaN, and gains that give rows a length near 1."""
    counts, totals, squares = np.zeros((3, width))
    _add_moments(table, counts, totals, squares)
    means = totals / np.maximum(counts, 1)
    spreads = np.sqrt(np.maximum(squares / np.maximum(counts, 1) - means**2, 0))
    varies = spreads > 1e-6 * np.abs(means) + 1e-9
    gains = varies / np.where(varies, spreads, 1) / width**0.5
    return means.astype(np.float32), gains.astype(np.float32)


@kernel
def _add_moments(table: Singles, counts: Floats, totals: Floats, squares: Floats) -> None:
    for row in range(len(table)):
        for i in range(len(counts)):
            present = not math.isnan(table[row, i])
            value = np.float64(table[row, i]) if present else 0.0
            counts[i] += 1.0 if present else 0.0
            totals[i] += value
            squares[i] += value * value


@kernel
def standardise(table: Singles, means: Singles, gains: Singles, width: int) -> None:
    """In place, for some of `width` features. A missing one takes the mean, to favour no class."""
    limit = np.float32(_FURTHEST / math.sqrt(width))
    for row in range(len(table)):
        for i in range(len(means)):
            value = (table[row, i] - means[i]) * gains[i]
            value = limit if value > limit else -limit if value < -limit else value
            table[row, i] = np.float32(0) if math.isnan(value) else value
