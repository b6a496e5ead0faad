"""How a segment is fitted and scored, for eight segments at once.

A loss is a NamedTuple, so that each search is compiled for it. `terms` is `(0,) * width`: a
tuple's length is part of its type, so loops over it unroll. Offsets count groups of lanes.
"""

from typing import Any, NamedTuple

from shiftline.core.elementary import lanes_log
from shiftline.core.inline import dispatched
from shiftline.core.simd import if_above, load, splat, store
from shiftline.core.types import Floats
from shiftline.offline import regression
from shiftline.offline.regression import TINY

# A NamedTuple cannot inherit the methods that it shares.
_REGRESSION = regression.size, regression.absorb, regression.merge


class Scatter(NamedTuple):
    """Squared error around the means of columns without gaps.

    They share one count and one error, so a fit is a third of the size of `SquaredError`'s, and
    takes one division rather than one for each column. It is the count, the error, and the means.
    """

    columns: int

    def size(self) -> int:
        return self.columns + 2

    def absorb(self, fits: Floats, at: int, sample: Floats, row: Floats) -> Any:
        count, squares = load(fits, at), splat(0.0)
        share = 1.0 / (count + 1.0)
        for column in range(self.columns):
            mean = load(fits, at + 2 + column)
            miss = load(sample, column) - mean
            store(fits, at + 2 + column, mean + share * miss)
            squares += miss * miss
        error = load(fits, at + 1) + count * share * squares
        store(fits, at, count + 1.0)
        store(fits, at + 1, error)
        return error

    def merge(self, fits: Floats, at: int, other: Floats, chosen: Any, row: Floats) -> Any:
        count, added, squares = load(fits, at), chosen * other[0], splat(0.0)
        share = added / (count + added + TINY)
        for column in range(self.columns):
            mean = load(fits, at + 2 + column)
            miss = other[2 + column] - mean
            store(fits, at + 2 + column, mean + share * miss)
            squares += miss * miss
        error = load(fits, at + 1) + chosen * other[1] + count * share * squares
        store(fits, at, count + added)
        store(fits, at + 1, error)
        return error


class SquaredError(NamedTuple):
    """Each column's squared error around its regression."""

    terms: tuple[int, ...]
    columns: int

    size, absorb, merge = _REGRESSION  # type: ignore[misc]

    def column_loss(self, column: int, count: Any, mean: Any, error: Any) -> Any:
        return error


class LogVariance(NamedTuple):
    """Gaussian deviance, for columns that come in units of their variance floor."""

    terms: tuple[int, ...]
    columns: int

    size, absorb, merge = _REGRESSION  # type: ignore[misc]

    def column_loss(self, column: int, count: Any, mean: Any, error: Any) -> Any:
        return count * lanes_log(1.0 + error / (count + TINY))


class Poisson(NamedTuple):
    """Poisson deviance, from the overall `rates` so that large counts leave small numbers."""

    terms: tuple[int, ...]
    columns: int
    rates: Floats

    size, absorb, merge = _REGRESSION  # type: ignore[misc]

    def column_loss(self, column: int, count: Any, mean: Any, error: Any) -> Any:
        rate = self.rates[column]
        ratio = if_above(mean, splat(TINY), mean / rate, splat(1.0))
        excess = (mean - rate) / rate
        # Near that rate the direct form cancels down to its rounding error. Its series does not.
        series = 1 / 3 - excess * (1 / 6 - excess * (1 / 10))
        close = (mean - rate) * excess * (excess * series - 1.0)
        direct = 2.0 * (mean - rate - mean * lanes_log(ratio))
        return count * if_above(excess * excess, splat(1e-6), direct, close)


Loss = Scatter | SquaredError | LogVariance | Poisson


def fit_size(loss: Any) -> int:
    """The numbers in one segment's fit."""
    return int(loss.size())


@dispatched
def absorb(loss: Any, fits: Floats, at: int, sample: Floats, row: Floats) -> Any:
    """Add a sample, `(columns, width)` lanes, to the fits at `at`, and return their loss.

    `row` is scratch space.
    """
    return loss.absorb(fits, at, sample, row)


@dispatched
def merge(loss: Any, fits: Floats, at: int, other: Floats, chosen: Any, row: Floats) -> Any:
    """Add the one fit `other` to the lanes where `chosen` is 1, and return every lane's loss."""
    return loss.merge(fits, at, other, chosen, row)
