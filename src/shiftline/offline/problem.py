"""A series made ready for a search, and the loss of its segments."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shiftline.core.errors import InputError
from shiftline.core.inline import borrowed
from shiftline.core.kernel import kernel
from shiftline.core.parallel import stop_if_cancelled
from shiftline.core.simd import LANES, empty_lanes, load_apart, store, store_apart
from shiftline.core.types import Bools, Floats
from shiftline.offline.effort import UPDATES_PER_CALL
from shiftline.offline.fits import Loss, Scatter, absorb, fit_size
from shiftline.offline.noise import TOO_FAR_APART

_CACHED_NUMBERS = 30_000
# Past this many penalties, a total's rounding error is a few thousandths of one.
_LARGEST_TOTAL = 1e13


@dataclass(frozen=True, eq=False)
class Problem:
    """What a cost hands to a search.

    Attributes:
        rows: `(samples, columns * width)`: each column's regressors, then its value or NaN.
        loss: How a fit is scored.
        penalty: The default price of a change.
        kept: The samples that `rows` stands for, if the cost could not use them all.
        searches: How many exact searches must share the time that one is allowed.
    """

    rows: Floats
    loss: Loss
    penalty: float
    kept: Bools | None = None
    searches: int = 1

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def size(self) -> int:
        """The numbers in one segment's fit."""
        return fit_size(self.loss)

    @property
    def is_one_mean(self) -> bool:
        return isinstance(self.loss, Scatter) and self.loss.columns == 1

    @cached_property
    def total_loss(self) -> float:
        """The loss without any change."""
        if isinstance(self.loss, Scatter):
            return _scatter(self.rows)
        return float(self.running_loss(0, len(self))[0, -1])

    def tie(self, penalty: float) -> float:
        """Totals this close are equal, so that rounding does not choose between them."""
        return 1e-10 * min(penalty or self.penalty, self.penalty)

    def check_precision(self, total: float, penalty: float) -> None:
        """Refuse a best `total` so large that its rounding error could pass for a change."""
        if not abs(total) < _LARGEST_TOTAL * max(penalty, self.penalty):
            raise InputError(TOO_FAR_APART)

    def best_split(self, min_size: int, start: int = 0, stop: int = 0) -> tuple[int, float]:
        """The best single change from `start` to `stop` or the end, and the loss that it saves."""
        gains = self.split_gains(start, (stop or len(self)) - start)[0, min_size:-min_size]
        return start + min_size + int(gains.argmax()), float(gains.max())

    def backwards(self) -> "Problem":
        return replace(self, rows=self.rows[::-1].copy())

    def split_gains(self, start: int, length: int, stride: int = 0, count: int = 1) -> Floats:
        """`(count, length + 1)`: the loss saved by each cut of intervals `stride` apart."""
        heads = self.running_loss(start, length, 1, stride, count)
        tails = self.running_loss(start + length - 1, length, -1, stride, count)
        tails += heads[:, ::-1]
        return np.subtract(heads[:, -1:].copy(), tails[:, ::-1], out=heads)

    def running_loss(
        self, start: int, length: int, step: int = 1, stride: int = 0, count: int = 1
    ) -> Floats:
        """`(count, length + 1)`: the loss of the first 0, 1, … samples from each start."""
        out = np.zeros((count, length + 1))
        fits, sample, row = empty_lanes(3, self.size).reshape(3, -1)
        steps = max(UPDATES_PER_CALL // (LANES * self.size), 1)
        # Short intervals go many to a call; a long one takes many calls and keeps its fits.
        batch = LANES * max(steps // length, 1)
        for first in range(0, count, batch):
            for done in range(0, length, steps):
                stop_if_cancelled()
                walk = start + first * stride, stride, step, done, min(done + steps, length)
                _sweep(self.loss, self.rows, walk, fits, sample, row, out[first : first + batch])
        return out


def _scatter(rows: Floats) -> float:
    """The squared error around the columns' means, without a copy of all the rows."""
    means, step = np.einsum("ij->j", rows) / len(rows), _CACHED_NUMBERS // rows.shape[1] + 1
    misses = (rows[first : first + step] - means for first in range(0, len(rows), step))
    return sum(float(np.einsum("ij,ij->", miss, miss)) for miss in misses)


@kernel
def _sweep(
    loss: Loss,
    rows: Floats,
    walk: tuple[int, int, int, int, int],
    fits: Floats,
    sample: Floats,
    row: Floats,
    out: Floats,
) -> None:
    start, stride, step, done, stop = walk
    fits, sample, row = borrowed(fits), borrowed(sample), borrowed(row)
    (count, span), terms = out.shape, rows.shape[1]
    for first in range(0, count, LANES):
        lanes = count - first
        for index in range(0 if done else len(fits)):
            fits[index] = 0.0
        for taken in range(done, stop):
            origin = (start + first * stride + taken * step) * terms
            for term in range(terms):
                store(sample, term, load_apart(rows, origin + term, stride * terms, lanes))
            value = absorb(loss, fits, 0, sample, row)
            store_apart(out, first * span + taken + 1, span, lanes, value)
