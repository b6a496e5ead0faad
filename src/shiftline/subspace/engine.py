"""Cut a signal into tasks of a fixed size, score them on all cores, and lay the scores out."""

from dataclasses import dataclass

import numpy as np

from shiftline.core.columns import refuse_infinity
from shiftline.core.errors import InputError
from shiftline.core.parallel import parallel_map
from shiftline.subspace.backend import Array, Backend
from shiftline.subspace.blocks import Stretch
from shiftline.subspace.plan import Plan


@dataclass(frozen=True)
class Signal:
    """`(T, d)` values, read a piece at a time as `(values - low) / span + lift`."""

    backend: Backend
    values: Array
    low: Array = 0.0
    span: Array = 1.0
    lift: float = 0.0

    def rows(self, first: int, stop: int) -> Array:
        """`(d, stop - first)`, in float64 on the backend's device."""
        part = self.values[first:stop]
        piece = self.backend.empty(part.shape[1], part.shape[0])
        piece[...] = self.backend.put(part).T
        return (piece - self.low) / self.span + self.lift

    def limits(self) -> tuple[Array, Array]:
        """Each channel's least and greatest value, `(d, 1)`, missing ones aside."""
        xp, lows, highs = self.backend.xp, [], []
        size = max(self.backend.budget // self.values.shape[1], 1)
        for first in range(0, len(self.values), size):
            piece = self.rows(first, first + size)
            if xp.isinf(piece).any():
                refuse_infinity(self.backend.to_host(piece).T, first_row=first)
            missing = xp.isnan(piece)
            lows.append(xp.amin(xp.where(missing, np.inf, piece), 1))
            highs.append(xp.amax(xp.where(missing, -np.inf, piece), 1))
        low, high = xp.amin(xp.stack(lows), 0), xp.amax(xp.stack(highs), 0)
        if (low > high).any():
            channel = self.backend.to_host(low > high).argmax()
            raise InputError(f"channel {channel} holds only missing values; leave it out")
        return low[:, None], high[:, None]


def tasks(signal: Signal, plan: Plan, spare_rows: int = 1) -> list[range]:
    """Ranges of the positions that leave `spare_rows` after them, whatever the thread count."""
    backend, (length, channels) = signal.backend, signal.values.shape
    count = len(range(plan.region + spare_rows, length + 1, plan.step))
    blocks = -(-count // plan.block)
    key_numbers = 40 * plan.sides[0].layout.columns
    most = max(backend.budget // key_numbers, 32) * (2 if plan.block == 1 else 1)
    most = min(most, max(backend.budget // (channels * plan.block * plan.step), 1))
    number = -(-blocks // most)
    if backend.most_threads > 1 and blocks >= 16:
        number += number % 2
    size = -(-blocks // number)
    if size > 8:  # Keys go eight at a time, and there is one more than there are blocks.
        shared = plan.block > 1 and not plan.direct
        size += -(size + shared) % 8
    size *= plan.block
    return [range(first, min(first + size, count)) for first in range(0, count, size)]


def score_positions(signal: Signal, plan: Plan, positions: range) -> Array:
    """The score at each position; position `i` uses the `plan.region` rows from `i * step`."""
    backend, step, count = signal.backend, plan.step, len(positions)
    x = signal.rows(positions.start * step, positions.stop * step + plan.region)
    starts = np.arange(count + 1) * step
    valid = starts + plan.region <= x.shape[1]
    missing = backend.xp.isnan(x).any(0)
    if missing.any():
        gaps = np.flatnonzero(backend.to_host(missing))
        for first, stop in plan.spans:
            valid &= gaps.searchsorted(starts + first) == gaps.searchsorted(starts + stop)
    return Stretch(backend, plan, x, valid).scores()


def score_rows(signal: Signal, plan: Plan, first_row: int) -> Array:
    """One score per row: each position's is held for `step` rows, from `first_row` on."""
    backend, step, length = signal.backend, plan.step, len(signal.values)
    out = backend.zeros(length)

    def fill(positions: range) -> None:
        scores = score_positions(signal, plan, positions)
        start = first_row + positions.start * step
        low, high = max(start, 0), min(start + len(positions) * step, length)
        out[low:high] = scores[backend.put(np.arange(low - start, high - start) // step)]

    parallel_map(fill, tasks(signal, plan), "scoring", most_threads=backend.most_threads)
    return out
