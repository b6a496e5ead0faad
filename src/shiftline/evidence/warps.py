"""Columns that are not linear: clipped ones, and those whose noise follows their level.

A flow or a concentration is noisier while it is high. No linear model has that, so without a
logarithmic scale its high stretches would pass for a regime. That cannot make two levels of one.
"""

import math
from typing import NamedTuple

import numpy as np

from shiftline.core.autoregression import burg, shocks_of
from shiftline.core.types import Floats

_LAGS = 8
_OFTEN, _CROSSINGS = 0.02, 10
_CLEAR = 3.0  # In standard errors.
# The logarithm's pole lies beyond the outermost value by these shares of its distance from 0.
_MARGINS = 2.0 ** np.arange(3, -7, -0.5)


class Warp(NamedTuple):
    """`log(1 + bend * x) / bend`, which is `x` itself for a bend of 0."""

    bend: float = 0.0
    furthest: float = math.inf  # Of `bend * warped`: the reverse would blow a rare draw up.

    def __call__(self, x: Floats) -> Floats:
        return np.log1p(self.bend * x) / self.bend if self.bend else x

    def undo(self, warped: Floats) -> Floats:
        if not self.bend:
            return warped
        return np.expm1(np.minimum(self.bend * warped, self.furthest)) / self.bend


def fit_warp(x: Floats) -> Warp:
    """The mildest warp after which the noise of a standardised `x` no longer follows its level."""
    lean = _lean(x)
    if abs(lean) < _CLEAR:
        return Warp()
    near, far = (np.nanmin(x), np.nanmax(x))[:: 1 if lean > 0 else -1]
    leans = {0.0: abs(lean)}
    for bend in (-1 / (near * (1 + _MARGINS))).tolist():
        left = _lean(Warp(bend)(x))
        leans[bend] = abs(left)
        if left * lean <= 0:
            break
    bend = min(leans, key=leans.__getitem__)
    return Warp(bend, math.log1p(3 * bend * far))


def is_clipped(x: Floats) -> bool:
    """Whether `x` often drifts into a limit and rests there. A machine that stops jumps to it."""
    moves = np.abs(np.diff(x / 2))
    for limit in (x == x.min(), x == x.max()):
        crossings, free = limit[1:] != limit[:-1], ~(limit[1:] | limit[:-1])
        if limit.mean() > _OFTEN and crossings.sum() >= _CROSSINGS and free.any():
            # Readings that repeat elsewhere too are only rounded.
            usual = np.quantile(moves[free], [0.25, 0.9])
            if usual[0] > 0 and np.quantile(moves[crossings], 0.9) < 2 * usual[1]:
                return True
    return False


def _lean(x: Floats) -> float:
    """How the size of a shock goes with the level forecast for it, in standard errors."""
    x = x - np.nanmean(x)
    lags = burg(x, _LAGS, math.log(len(x)))
    shocks = shocks_of(x, lags)
    known = ~np.isnan(shocks)
    if not len(lags) or known.sum() < 2:
        return 0.0
    level, size = (x - shocks)[known], np.sqrt(np.abs(shocks[known]))
    product = (level - level.mean()) * (size - size.mean())
    return float(product.sum() / math.sqrt((product**2).sum() + 1e-12))
