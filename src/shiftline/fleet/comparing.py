"""`compare` over a fleet: one pass to place the thresholds, and one to tally each series."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shiftline.data.labeled import LabeledData
from shiftline.data.recording import Recording
from shiftline.fleet.analysis import Analysis, Entry, Outcome
from shiftline.fleet.pieces import Group
from shiftline.fleet.running import Fleet
from shiftline.metrics.comparison import Comparison
from shiftline.metrics.tally import Tally

Labeller = Callable[[Recording, str], LabeledData]


@dataclass(frozen=True)
class Census(Analysis):
    """Each series' channels and changes. `labeller` finds the labels in a named recording."""

    labeller: Labeller

    def seconds(self, rows: int, count: int) -> float:
        return 0.001 * count

    def __call__(self, data: Recording | LabeledData, group: Group) -> Outcome:
        name = ", ".join(group.values())
        series = data if isinstance(data, LabeledData) else self.labeller(data, name)
        about = {"channels": len(series.feature_names), "changes": len(series.change_points)}
        return Outcome(about | self.measured(series), changed=bool(about["changes"]), live=series)

    def measured(self, series: LabeledData) -> dict[str, Any]:
        return {}


@dataclass(frozen=True)
class _Peaks(Census):
    comparison: Comparison

    def seconds(self, rows: int, count: int) -> float:
        return len(self.comparison.entrants) * (2e-4 * count + 1e-7 * rows)

    def measured(self, series: LabeledData) -> dict[str, Any]:
        parts = self.comparison.parts(series)
        peaks = {
            entrant.name: [peak for part in parts for peak in entrant.peaks(entrant.traces(part))]
            for entrant in self.comparison.entrants
            if entrant.count
        }
        return {"peaks": peaks}


@dataclass(frozen=True)
class Tallies(Census):
    comparison: Comparison

    def seconds(self, rows: int, count: int) -> float:
        runs = sum(len(e.levels) if e.resets else 1 for e in self.comparison.entrants)
        return runs * (1e-4 * count + 5e-8 * rows)

    def measured(self, series: LabeledData) -> dict[str, Any]:
        parts = self.comparison.parts(series)
        tallies = [
            [[counts.tolist() for counts in entrant.tally(part)] for part in parts]
            for entrant in self.comparison.entrants
        ]
        return {"keys": list(map(self.comparison.key, parts)), "tallies": tallies}


@dataclass(frozen=True, eq=False)
class Compared:
    """The table of `compare`, and the series behind it, each with its number of `changes`."""

    table: pd.DataFrame
    analysis: Tallies
    entries: list[Entry]
    changes: int


def compared(fleet: Fleet, comparison: Comparison, labeller: Labeller) -> Compared:
    if spreading := [entrant for entrant in comparison.entrants if entrant.count]:
        entries = [entry for entry in fleet.run(_Peaks(labeller, comparison)) if not entry.error]
        peaks = [fleet.journal.outcome(entry).found["peaks"] for entry in entries]
        for entrant in spreading:
            entrant.spread([peak for own in peaks for peak in own[entrant.name]])
    analysis = Tallies(labeller, comparison)
    entries, keys, changes = fleet.run(analysis), [], 0
    tallies: list[list[Tally]] = [[] for _ in comparison.entrants]
    for found in (fleet.journal.outcome(entry).found for entry in entries if not entry.error):
        keys += found["keys"]
        changes += found["changes"]
        for entrant, own, parts in zip(comparison.entrants, tallies, found["tallies"], strict=True):
            shape = -1, len(entrant.levels)  # JSON forgets the width of an empty array.
            own += (Tally(*(np.reshape(counts, shape) for counts in part)) for part in parts)
    groups = comparison.groups(keys)
    tables = [
        comparison.table(entrant, key, Tally.joined([own[number] for number in members]))
        for entrant, own in zip(comparison.entrants, tallies, strict=True)
        for key, members in groups.items()
    ]
    return Compared(pd.concat(tables, ignore_index=True), analysis, entries, changes)
