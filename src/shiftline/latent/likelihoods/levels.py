"""Levels that anyone would see, from which the search gets a start and a number of states.

One state explains large steps as outliers in a random walk, and no climb leads away from there.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from shiftline.core.autoregression import burg, shocks_of
from shiftline.core.types import Floats, Ints
from shiftline.latent.design import MOST_STATES
from shiftline.latent.likelihoods.columns import Columns

_SHORTEST_STAY = 12  # A shorter stretch may only be on its way between two levels.
_LEAST_SHARE, _VISITS = 0.02, 3
_LEAST_GAP = 2.5  # In deviations of the noise.
_MOST_SCATTER = 1 / 6  # Of stretches around their level, as a share of the smallest gap.


class Levels(NamedTuple):
    """The level at each tick, and the autoregression of each column that goes with that path.

    `own` is `(levels, columns, 2)`, an intercept and a log spread. `lags` is `(columns, order)`.
    """

    path: Ints
    own: Floats
    lags: Floats


def plain_levels(columns: Columns, order: int) -> Levels | None:
    """The levels of the column that has the most, or None if no column has two."""
    spreads = np.sqrt(np.nanvar(columns.noise, axis=1) + columns.grain)
    paths = map(_path, columns.values, columns.steps, spreads, columns.drifts)
    path = max((path for path in paths if path is not None), key=np.max, default=None)
    if path is None:
        return None
    own, lags = np.empty((path.max() + 1, len(columns.values), 2)), []
    for c, values in enumerate(columns.values):
        means = _means(values, path)[0]
        noise = values - means[path]
        fitted = burg(noise, order, 0.0)
        own[:, c, 0] = means * (1 - fitted.sum())
        own[:, c, 1] = math.log(np.nanvar(shocks_of(noise, fitted)) + columns.grain[c]) / 2
        lags.append(np.pad(fitted, (0, order - len(fitted))))
    return Levels(path, own, np.array(lags))


def _path(values: Floats, steps: Ints, spread: float, drift: float) -> Ints | None:
    """Groups the stretches between `steps` into as many levels as stand well apart."""
    if not len(steps):
        return None
    stretch = np.searchsorted(steps, np.arange(len(values)), "right")
    # The mean of a stretch that hides a brief stay would lie between two levels.
    middles = pd.Series(values).groupby(stretch).median().fillna(0).to_numpy()
    sizes = _means(values, stretch)[1]
    ranked = np.argsort(middles)
    ranked = ranked[sizes[ranked] >= _SHORTEST_STAY]
    heights, weights = middles[ranked], sizes[ranked]
    widest, least_gap = np.argsort(-np.diff(heights)), _LEAST_GAP * spread
    for count in range(min(len(heights), MOST_STATES), 1, -1):
        group = np.searchsorted(np.sort(widest[: count - 1]), np.arange(len(heights)))
        ticks = np.bincount(group, weights)
        levels = np.bincount(group, weights * heights) / ticks
        scatter = math.sqrt(np.average((heights - levels[group]) ** 2, weights=weights))
        # A wrong drift moves each stretch to a level of its own, unless they come back often.
        doubt = drift * (count > 2 and len(heights) < _VISITS * count)
        apart = np.diff(levels).min() > max(least_gap, (scatter + doubt) / _MOST_SCATTER)
        if apart and ticks.min() >= _LEAST_SHARE * ticks.sum():
            return np.asarray(np.abs(middles[:, None] - levels).argmin(axis=1)[stretch])
    return None


def _means(values: Floats, groups: Ints) -> tuple[Floats, Floats]:
    """Each group's mean, and its number of values."""
    sizes = np.bincount(groups, ~np.isnan(values)).astype(np.float64)
    return np.bincount(groups, np.nan_to_num(values)) / np.maximum(sizes, 1), sizes
