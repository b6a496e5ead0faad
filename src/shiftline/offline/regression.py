"""Running least-squares fits of eight segments at once.

Each column is regressed on a constant and `width - 1` other terms. A fit is the
triangular factor of that regression, kept by Givens rotations without square roots. Its first
row holds the count and the means, and its last entry the squared error. Unlike cumulative sums,
it loses no digits to the level of the data or to what happened outside the segment.

All offsets here count groups of lanes.
"""

from typing import Any

import numpy as np

from shiftline.core.inline import dispatched, inlined
from shiftline.core.simd import if_above, load, splat, store
from shiftline.core.types import Floats

TINY = 1e-200


@inlined
def _fit_size(loss: Any) -> int:
    """The numbers in one column's fit."""
    return (len(loss.terms) + 1) * (len(loss.terms) + 2) // 2


@dispatched
def column_loss(loss: Any, column: int, count: Any, mean: Any, error: Any) -> Any:
    """One column's loss, from its fit."""
    return loss.column_loss(column, count, mean, error)


@inlined
def _rotate(loss: Any, fits: Floats, at: int, row: Floats, weight: Any, lead: Any) -> None:
    """Add the weighted row `(lead, *row)` to the fit at `at`. Overwrites `row`."""
    width, one = len(loss.terms), splat(1.0)
    for term in range(width):
        before, pull = load(fits, at), weight * lead
        after = before + pull * lead
        store(fits, at, after)
        inverse = one / if_above(after, splat(TINY), after, one)
        weight *= if_above(after, splat(TINY), before * inverse, one)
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
def _loss_at(loss: Any, column: int, fits: Floats, at: int) -> Any:
    error = load(fits, at + _fit_size(loss) - 1)
    return column_loss(loss, column, load(fits, at), load(fits, at + 1), error)


def absorb(loss: Any, fits: Floats, at: int, sample: Floats, row: Floats) -> Any:
    """`fits.absorb`. A column whose last term is NaN is skipped."""
    width, total = len(loss.terms), splat(0.0)
    for column in range(loss.columns):
        target, lowest = load(sample, (column + 1) * width - 1), splat(-np.inf)
        for term in range(width):
            value = load(sample, column * width + term)
            store(row, term, if_above(target, lowest, value, splat(0.0)))
        _rotate(loss, fits, at, row, if_above(target, lowest, splat(1.0), splat(0.0)), splat(1.0))
        total += _loss_at(loss, column, fits, at)
        at += _fit_size(loss)
    return total


def merge(loss: Any, fits: Floats, at: int, other: Floats, chosen: Any, row: Floats) -> Any:
    """`fits.merge`."""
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
        at += _fit_size(loss)
    return total


def size(loss: Any) -> int:
    """The numbers in one segment's fit."""
    return int(loss.columns * _fit_size(loss))
