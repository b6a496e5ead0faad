"""Running least-squares fits of eight segments at once, and the loss of each.

Every cost regresses each column on a constant and `width - 1` other terms. A fit is the
triangular factor of that regression, kept by Givens rotations without square roots. Its first
row holds the count and the means, and its last entry the squared error. Unlike cumulative sums,
it loses no digits to the level of the data or to what happened outside the segment.

All offsets here count groups of lanes.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from shiftline.core.inline import inlined
from shiftline.core.simd import if_above, load, splat, store
from shiftline.core.types import Floats
from shiftline.offline.logarithm import log

_TINY = 1e-200


# `terms` is `(0,) * width`: a tuple's length is part of its type, so loops over it unroll.
class SquaredError(NamedTuple):
    terms: tuple[int, ...]
    columns: int


class LogVariance(NamedTuple):
    terms: tuple[int, ...]
    columns: int


class Poisson(NamedTuple):
    terms: tuple[int, ...]
    columns: int
    rates: Floats


Loss = SquaredError | LogVariance | Poisson


@inlined
def fit_size(loss: Loss) -> int:
    """The numbers in one column's fit."""
    return (len(loss.terms) + 1) * (len(loss.terms) + 2) // 2


def _squared_error(loss: Any, column: Any, count: Any, mean: Any, error: Any) -> Any:
    return error


def _log_variance(loss: Any, column: Any, count: Any, mean: Any, error: Any) -> Any:
    # Columns come in units of their variance floor.
    return count * log(splat(1.0) + error / (count + splat(_TINY)))


def _poisson(loss: Any, column: Any, count: Any, mean: Any, error: Any) -> Any:
    # Measured from the overall rate, so that large counts leave small numbers.
    rate = splat(loss.rates[column])
    ratio = if_above(mean, splat(_TINY), mean / rate, splat(1.0))
    excess = (mean - rate) / rate
    # Close to that rate the direct form cancels down to its rounding error. Its series does not.
    series = splat(1 / 3) - excess * (splat(1 / 6) - excess * splat(1 / 10))
    close = (mean - rate) * excess * (excess * series - splat(1.0))
    direct = splat(2.0) * (mean - rate - mean * log(ratio))
    return count * if_above(excess * excess, splat(1e-6), direct, close)


def _column_loss(loss: Any, column: Any, count: Any, mean: Any, error: Any) -> Any:
    raise NotImplementedError("only kernels can call this")


def _choose_loss(loss: Any, column: Any, count: Any, mean: Any, error: Any) -> Any:
    formulas = {SquaredError: _squared_error, LogVariance: _log_variance, Poisson: _poisson}
    return formulas[loss.instance_class]


overload(_column_loss, jit_options={"forceinline": True})(_choose_loss)


@inlined
def _rotate(loss: Loss, fits: Floats, at: int, row: Floats, weight: Any, lead: Any) -> None:
    """Add the weighted row `(lead, *row)` to the fit at `at`. Overwrites `row`."""
    width, one = len(loss.terms), splat(1.0)
    for term in range(width):
        before, pull = load(fits, at), weight * lead
        after = before + pull * lead
        store(fits, at, after)
        inverse = one / if_above(after, splat(_TINY), after, one)
        weight *= if_above(after, splat(_TINY), before * inverse, one)
        for later in range(term, width):
            at += 1
            slope = load(fits, at)
            rest = load(row, later) - lead * slope
            store(row, later, rest)
            store(fits, at, slope + pull * inverse * rest)
        at += 1
        lead = load(row, term)
    store(fits, at, load(fits, at) + weight * lead * lead)


@inlined
def _loss_at(loss: Loss, column: int, fits: Floats, at: int) -> Any:
    error = load(fits, at + fit_size(loss) - 1)
    return _column_loss(loss, column, load(fits, at), load(fits, at + 1), error)


@inlined
def absorb(loss: Loss, fits: Floats, at: int, sample: Floats, row: Floats) -> Any:
    """Add a sample, `(columns, width)` lanes, to the fits at `at`, and return their loss.

    A column whose last term is NaN is skipped. `row` is scratch space.
    """
    width, total = len(loss.terms), splat(0.0)
    for column in range(loss.columns):
        target, lowest = load(sample, (column + 1) * width - 1), splat(-np.inf)
        for term in range(width):
            value = load(sample, column * width + term)
            store(row, term, if_above(target, lowest, value, splat(0.0)))
        _rotate(loss, fits, at, row, if_above(target, lowest, splat(1.0), splat(0.0)), splat(1.0))
        total += _loss_at(loss, column, fits, at)
        at += fit_size(loss)
    return total


@inlined
def merge(loss: Loss, fits: Floats, at: int, other: Floats, chosen: Any, row: Floats) -> Any:
    """Add the one fit `other` to the lanes where `chosen` is 1, and return every lane's loss."""
    width, total, source = len(loss.terms), splat(0.0), 0
    for column in range(loss.columns):
        for pivot in range(width + 1):
            weight = chosen * splat(other[source])
            for term in range(width):
                value = other[source + term + 1 - pivot] if term >= pivot else 0.0
                store(row, term, splat(1.0 if term + 1 == pivot else value))
            _rotate(loss, fits, at, row, weight, splat(1.0 if pivot == 0 else 0.0))
            source += width + 1 - pivot
        total += _loss_at(loss, column, fits, at)
        at += fit_size(loss)
    return total
