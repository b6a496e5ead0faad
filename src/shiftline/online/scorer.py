"""A subspace scorer as an online algorithm."""

import math
from collections.abc import Iterator
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from shiftline.core.checks import whole
from shiftline.core.chunks import chunks, gathered, is_long
from shiftline.core.containers import per_row
from shiftline.core.errors import InputError
from shiftline.core.types import Floats
from shiftline.online.algorithm import Algorithm
from shiftline.online.driver import LARGEST, NEVER
from shiftline.online.samples import as_rows, as_sample, check_channels

# In spans of the learning period. Beside a larger value, ordinary ones would underflow.
_FARTHEST = 1e12


class OnlineScorer(Algorithm):
    """The score of the newest samples, so that an alarm's index is the newest sample.

    Args:
        scorer: An SST, ESST, MSST or MESST of `shiftline.subspace`. It scores every
            `scoring_step` samples, and the statistic stands still in between.
        learning_period_size: Samples that fix the scaling, and the window if the scorer has
            none. The statistic is 0 until they are over and the scorer's region is full.
    """

    takes_partial_rows = True

    def __init__(self, scorer: Any, learning_period_size: int) -> None:
        if not hasattr(scorer, "score_each"):
            raise InputError(f"{scorer!r} is no subspace scorer; pass one such as SST(30)")
        self.scorer = scorer
        self.learning_period_size = whole("learning_period_size", learning_period_size, 2, NEVER)
        self.reset()

    def reset(self) -> None:
        self._resolved, self._region = self.scorer, 0
        self._rows = np.empty((0, 0))
        self._low = self._span = np.empty(0)
        self._count = 0
        self._latest = 0.0

    @property
    def state(self) -> SimpleNamespace:
        """How many samples it has had since the reset, and whether it is still learning."""
        return SimpleNamespace(
            is_in_learning_period=self._count <= self.learning_period_size,
            samples_count=self._count,
        )

    def is_sound(self) -> bool:
        count = whole("a count", self._count, 0, NEVER)
        learnt = count >= whole("learning_period_size", self.learning_period_size, 2, NEVER)
        region, channels = self._resolved.covered_regions()[0] if learnt else 0, self._rows.shape[1]
        arrays = self._rows, self._low, self._span
        return (
            type(self._resolved) is type(self.scorer)
            and isinstance(self._latest, float)
            and whole("a count", self._region, 0) == region
            and all(array.dtype == np.float64 for array in arrays)
            and self._rows.shape == (min(count, region or count), channels)
            and self._low.shape == self._span.shape == (channels * learnt,)
        )

    def process(self, x: Any) -> float:
        """Take one sample `x` and return the statistic. A missing sample repeats the last one."""
        self.process_many(np.reshape(as_sample(x), (1, -1)))
        return self._latest

    def transform(self, data: Any) -> Any:
        """`process` for every sample of `data` at once, with NaN where one is missing."""
        if is_long(data):
            return gathered(map(self.transform, chunks(data)), (len(data),), on_disk=True)
        return per_row(self.process_many(as_rows(data, may_be_empty=True)), data, "statistic")

    def process_many(self, samples: Floats) -> Floats:
        """The statistic after each of `samples`, or NaN where it is missing."""
        rows = samples[:, None] if samples.ndim == 1 else samples
        known = abs(rows) < LARGEST
        present, out = known.any(axis=1), np.full(len(rows), math.nan)
        if present.any():
            out[present] = self._advance(np.where(known, rows, math.nan)[present])
        return out

    def _advance(self, new: Floats) -> Floats:
        rows, before = self._joined(new), self._count
        count, learning = before + len(new), self.learning_period_size
        if before < learning <= count:
            self._learn(rows[:learning])
        # Counting from the reset, a score is due at sample `first` and every `step` after it.
        first, step = max(learning + 1, self._region), self._resolved.scoring_step
        due = np.arange(max(first, before + 1 + (first - before - 1) % step), count + 1, step)
        scores = np.concatenate([[self._latest], *self._scores(rows, due - count + len(rows))])
        self._rows = rows[-self._region :].copy() if self._region else rows
        self._count, self._latest = count, float(scores[-1])
        return scores[np.searchsorted(due, np.arange(before, count) + 1, side="right")]

    def _joined(self, new: Floats) -> Floats:
        """The rows held, and `new`. A missing channel holds its value, so that the others go on."""
        if self._count:
            check_channels(new.shape[1], self._rows.shape[1])
        elif problem := self.scorer.channel_problem(new.shape[1]):
            raise InputError(f"the samples have {new.shape[1]} channels, but {problem}")
        rows = np.concatenate([self._rows, new]) if self._count else new
        if np.isnan(new).any():
            source = np.where(np.isnan(rows), 0, np.arange(len(rows))[:, None])
            rows = np.take_along_axis(rows, np.maximum.accumulate(source), axis=0)
        return rows

    def _learn(self, rows: Floats) -> None:
        low = np.fmin.reduce(rows)
        # The scaling is done here, or each comparison would be scaled by its own samples.
        self._resolved = replace(self.scorer.resolve(np.nan_to_num(rows - low)), scale=False)
        self._low, self._span = low, np.fmax.reduce(rows) - low
        self._region = self._resolved.covered_regions()[0]

    def _scores(self, rows: Floats, ends: Any) -> Iterator[Floats]:
        """The comparisons that end before each of `ends`, in groups that share their scaling."""
        while len(ends):
            # A channel that was constant or missing takes its scale from its first movement.
            newest = rows[ends - 1]
            self._low = np.where(np.isnan(self._low), newest[0], self._low)
            self._span = np.where(self._span > 0, self._span, abs(newest[0] - self._low))
            moves = ~(self._span > 0) & ~np.isnan(newest) & (newest != self._low)
            size = int(moves.any(axis=1).argmax()) or len(ends)
            part = rows[ends[0] - self._region : ends[size - 1]]
            if self.scorer.scale:
                part = (part - self._low) / np.where(self._span > 0, self._span, 1)
                part = np.clip(part, -_FARTHEST, _FARTHEST)
            yield np.nan_to_num(self._resolved.score_each(np.nan_to_num(part) + self.scorer.scale))
            ends = ends[size:]
