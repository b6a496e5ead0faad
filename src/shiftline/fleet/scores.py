"""A change score for each sample of each series."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shiftline.core.chunks import padded
from shiftline.core.errors import InputError
from shiftline.data.recording import Recording
from shiftline.fleet.analysis import Analysis, Entry, Outcome
from shiftline.fleet.changes import own_values
from shiftline.fleet.pieces import Group
from shiftline.fleet.ranking import Ranking
from shiftline.fleet.samples import Columns, sample_tables, with_rows


@dataclass(frozen=True)
class Scores(Analysis):
    """The scores of any `Scorer`. Those of different series cannot be ranked."""

    scorer: Any

    def seconds(self, rows: int, count: int) -> float:
        return 0.002 * count + 2e-5 * rows

    def chosen(self, data: Recording) -> tuple[Any, Any, list[str]]:
        """The scorer, with whatever it takes from the signal settled, that signal, and remarks."""
        from shiftline.subspace import MSST, SST

        scorer, signal = copy.deepcopy(self.scorer), own_values(data)
        if scorer is None:
            scorer = (SST if signal.ndim == 1 else MSST)(method="weighted")
        return scorer.resolve(signal) if hasattr(scorer, "resolve") else scorer, signal, []

    def __call__(self, data: Recording, group: Group) -> Outcome:
        from shiftline.subspace import SingularSubspaceAlgorithm
        from shiftline.subspace.wording import describe, unscored

        scorer, signal, remarks = self.chosen(data)
        scores = np.asarray(scorer.transform(signal), dtype=np.float64)
        if scores.shape != (len(signal),):
            raise InputError(f"transform gave shape {scores.shape}; give one score for each sample")
        remarks += unscored(scores)
        if isinstance(scorer, SingularSubspaceAlgorithm):
            remarks.append(f"scored with {describe(scorer)}")
        found = {"delay": int(getattr(scorer, "peak_delay", 0))}
        outcome = Outcome(found, remarks=remarks)
        return with_rows(outcome, data, {"score": scores})


def score_tables(ranking: Ranking, as_text: bool) -> Iterator[pd.DataFrame]:
    """The columns that one file's scores have, behind those that name the series."""

    def finished(entry: Entry, columns: Columns) -> Columns:
        scores, delay = columns["score"], ranking.found(entry)["delay"]
        aligned = padded(scores, delay, len(scores) + delay, 0.0)
        return {"index": np.arange(len(scores)), **columns, "aligned_score": aligned}

    return sample_tables(ranking, as_text, finished)
