"""A subspace scorer as an online algorithm."""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from shiftline.core.checks import whole
from shiftline.core.errors import InputError
from shiftline.online.algorithm import Algorithm
from shiftline.online.driver import LARGEST
from shiftline.online.samples import as_sample, check_channels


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
        if not hasattr(scorer, "score_latest"):
            raise InputError(f"{scorer!r} is no subspace scorer; pass one such as SST(30)")
        self.scorer = scorer
        self.learning_period_size = whole("learning_period_size", learning_period_size, 2)
        self.reset()

    def reset(self) -> None:
        self._resolved, self._region = self.scorer, 0
        self._rows = np.empty((0, 0))
        self._low = self._span = np.empty(0)
        self._held = self._count = 0
        self._latest = 0.0

    @property
    def state(self) -> SimpleNamespace:
        return SimpleNamespace(
            is_in_learning_period=self._count <= self.learning_period_size,
            samples_count=self._count,
        )

    def process(self, x: Any) -> float:
        """Take one sample and return the statistic. A missing sample repeats the last one."""
        row = np.atleast_1d(as_sample(x))
        known = abs(row) < LARGEST
        if not known.any():
            return self._latest
        self._keep(row, known)
        if self._count == self.learning_period_size:
            self._learn()
        waited = self._count - max(self.learning_period_size + 1, self._region)
        if waited >= 0 and waited % self._resolved.scoring_step == 0:
            score = float(self._resolved.score_latest(self._scaled_region()))
            self._latest = 0.0 if math.isnan(score) else score
        return self._latest

    def _keep(self, row: Any, known: Any) -> None:
        if not self._count:
            self._rows = np.zeros((self.learning_period_size, len(row)))
        check_channels(len(row), self._rows.shape[1])
        if self._held == len(self._rows):
            newest = self._rows[-self._region :]
            self._rows = np.concatenate([newest, np.zeros((self._region, len(row)))])
            self._held = len(newest)
        # A channel that is missing holds its last value, so that the others are still watched.
        last = self._rows[self._held - 1] if self._held else math.nan
        self._rows[self._held] = np.where(known, row, last)
        self._held, self._count = self._held + 1, self._count + 1

    def _learn(self) -> None:
        self._low = np.fmin.reduce(self._rows)
        self._span = np.fmax.reduce(self._rows) - self._low
        self._resolved = self.scorer.resolve(np.nan_to_num(self._rows - self._low))
        self._region = self._resolved.covered_regions()[0]

    def _scaled_region(self) -> Any:
        rows = self._rows[self._held - self._region : self._held]
        if not self.scorer.scale:
            return np.nan_to_num(rows)
        # A channel that was constant or missing takes its scale from its first movement.
        self._low = np.where(np.isnan(self._low), rows[-1], self._low)
        self._span = np.where(self._span > 0, self._span, abs(rows[-1] - self._low))
        return 1 + np.nan_to_num((rows - self._low) / np.where(self._span > 0, self._span, 1))
