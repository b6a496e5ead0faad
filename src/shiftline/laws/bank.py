"""The classifier's features: a fixed budget of laws, each summarised over a series on its own.

Laws come in groups that share a view of the data, a length and a stride. Five summaries say how
a law's projection stands to a mark: how often it is above, how often it crosses, by how much it
is above, and its two extremes.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiftline.core.types import Bools, Floats, Ints, Singles
from shiftline.laws.backend import SUMMARIES, Backend, backend_for, even_parts
from shiftline.laws.batch import Batch
from shiftline.laws.finding import laws_of
from shiftline.laws.scaling import channel_scales, standard_series
from shiftline.laws.views import DIFFERENCES, RAW, SMOOTHED, draw_windows, views_of

GROUP = 32
VIEWS = ((RAW, 5), (RAW, 9), (DIFFERENCES, 9), (SMOOTHED, 5))
LONGEST_LAW = 9
# With fewer separate series than this, leaving out each one's own laws would leave too little.
_FEWEST_OWNERS = 10
_TRIES = 8
# Keeps a mark off the values that flat or whole-numbered data repeat, where rounding would decide.
_NUDGE = 1e-6
_BLOCK_SERIES = 256

Block = tuple[slice, slice]  # Some series, and some groups.


@dataclass(frozen=True, eq=False)
class Bank:
    """The laws, and the views of a series that they read.

    Attributes:
        centres, spreads: Per channel, what takes the training set to mean 0 and variance 1.
        groups: Per group its view, L, stride, and whether windows may overhang a series' ends.
        mixes: `(groups, channels)`, the weights that make each group's signal.
        laws: `(groups, LONGEST_LAW + 1, GROUP)`: L rows of laws, then a row of marks. Projections
            have their precision, which is float32 unless they come from a file of version 1.
    """

    centres: Floats
    spreads: Floats
    groups: Ints
    mixes: Floats
    laws: NDArray[Any]

    @property
    def width(self) -> int:
        return len(self.groups) * SUMMARIES * GROUP

    def standard(self, batch: Batch) -> Batch:
        return standard_series(batch, self.centres, self.spreads)

    def blocks(self, batch: Batch, backend: Backend) -> list[Block]:
        """The summaries of `batch` as tasks, in each of which a view stays in the cache."""
        length = batch.lengths.mean()
        series = int(np.clip(backend.task_cells / 2 / length, 1, min(len(batch), _BLOCK_SERIES)))
        groups = int(backend.task_pairs / (series * length * GROUP))
        return list(product(even_parts(len(batch), series), even_parts(len(self.groups), groups)))

    def summaries(self, standard: Batch, block: Block, backend: Backend) -> Singles:
        """`(series, groups, SUMMARIES, GROUP)`; NaN where gaps leave no complete window."""
        rows, chosen = block
        groups, laws, series = self.groups[chosen], self.laws[chosen], standard.take(rows)
        result = np.empty((len(series), len(groups), SUMMARIES, GROUP), np.float32)
        for g, view in enumerate(views_of(series, groups, self.mixes[chosen])):
            result[:, g] = backend.tally(view, laws[g, : groups[g, 1] + 1])
        return result


def columns_of(groups: slice) -> slice:
    """Where the summaries of some groups are in a row of features."""
    return slice(groups.start * SUMMARIES * GROUP, groups.stop * SUMMARIES * GROUP)


def draw_bank(batch: Batch, budget: int, rng: np.random.Generator) -> tuple[Bank, Ints]:
    """About `budget` laws of random training windows, and each one's series (-1 for none)."""
    groups = _plan(int(np.median(batch.lengths)), max(budget // (GROUP * len(VIEWS)), 1))
    centres, spreads = channel_scales(batch)
    mixes = _draw_mixes(len(groups), np.isfinite(spreads), rng)
    laws = np.zeros((len(groups), LONGEST_LAW + 1, GROUP), np.float32)
    bank = Bank(centres, spreads, groups, mixes, laws)
    standard = bank.standard(batch)
    # The series take turns, so each has about as many laws left out of its features.
    owners = rng.permutation(len(batch))[np.arange(laws[:, 0].size) % len(batch)].reshape(-1, GROUP)
    borrowed = _separate_series(batch) < _FEWEST_OWNERS
    for dimension in np.unique(groups[:, 1]).tolist():
        alike = groups[:, 1] == dimension
        donors = standard.take(owners[alike, : len(batch)])
        windows, marked = _draw_windows(donors, groups[alike], mixes[alike], rng)
        lacking = borrowed | np.isnan(windows).any(axis=1)
        windows[lacking] = rng.normal(size=(lacking.sum(), windows.shape[1])).cumsum(axis=1)
        found = laws_of(windows, backend_for("cpu"))
        terms = found * np.nan_to_num(marked)
        marks = terms.sum(axis=1) + _NUDGE * (1 + np.abs(terms).sum(axis=1))
        rows = np.column_stack([found, marks]).reshape(-1, GROUP, dimension + 1)
        laws[alike, : dimension + 1] = rows.swapaxes(1, 2)
    return bank, np.full_like(owners, -1) if borrowed else owners


def _draw_windows(
    donors: Batch, groups: Ints, mixes: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """For each law of some groups of one length, a window that gives it and one for its mark."""
    dimension = int(groups[0, 1])
    drawn = [np.empty((len(groups), GROUP, size)) for size in (2 * dimension - 1, dimension)]
    chances = rng.random((len(groups), len(drawn), GROUP, _TRIES))
    for g, view in enumerate(views_of(donors, groups, mixes)):
        for windows, places in zip(drawn, chances[g], strict=True):
            draw_windows(view.signal, view.firsts, view.lengths, view.stride, places, windows[g])
    return drawn[0].reshape(-1, 2 * dimension - 1), drawn[1].reshape(-1, dimension)


def _separate_series(batch: Batch) -> float:
    """How many series there are, if one that overlaps the next counts only in part."""
    steps = np.diff(batch.starts, append=np.inf)
    return float(np.minimum(steps / batch.lengths, 1).sum())


def _plan(length: int, per_view: int) -> Ints:
    """Strides spread evenly in their logarithm, from 1 to where a law spans a whole series."""
    rows = []
    for view, dimension in VIEWS:
        widest = max((length - 1) / (dimension - 1), 1)
        for index in range(per_view):
            rows.append((view, dimension, int(widest ** ((index + 0.5) / per_view)), index % 2))
    return np.array(rows)


def _draw_mixes(count: int, varies: Bools, rng: np.random.Generator) -> Floats:
    """Each channel leads groups in turn; two groups in three add others, to see how they relate."""
    live = np.flatnonzero(varies) if varies.any() else np.arange(len(varies))
    rows = np.arange(count)
    leaders = rng.permutation(rng.permutation(len(live))[rows % len(live)])
    others = (2 ** rng.uniform(0, 3, count)).astype(np.int64) * (rows % 3 > 0)
    turns, signs = rng.random((count, len(live))), rng.choice([-1, 1], (count, len(live)))
    turns[rows, leaders], signs[rows, leaders] = -1, 1
    mixes = np.zeros((count, len(varies)))
    mixes[:, live] = signs * (turns.argsort().argsort() <= others[:, None])
    return mixes
