"""A fleet's verdicts: which series are flagged at a false discovery rate, and in what order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shiftline.core.files import FilePath
from shiftline.core.types import Floats
from shiftline.core.wording import counted
from shiftline.fleet.analysis import Analysis, Entry
from shiftline.fleet.running import Fleet, refuse_all_failed

_FACTS = {
    "rank": "Int64",
    "flagged": "bool",
    "p_value": "float64",
    "q_value": "float64",
    "statistic": "float64",
    "samples": "Int64",
}


def q_values(p_values: Sequence[float]) -> Floats:
    """Benjamini and Hochberg's: the least false discovery rate at which each is a discovery."""
    # SciPy's lives in scipy.stats, whose import takes longer than a small fleet.
    p = np.asarray(p_values, dtype=np.float64)
    order = np.argsort(-p, kind="stable")
    q = np.empty(len(p))
    q[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    return q


@dataclass(frozen=True, eq=False)
class Ranking:
    """The series of a fleet once all are known. It reads the rest from the open fleet's journal.

    Attributes:
        entries: All series, in the order of the input.
        ranked: Those that were analysed, strongest evidence first.
        alpha: The false discovery rate, or each series' own level if not `corrected`.
    """

    fleet: Fleet
    analysis: Analysis
    entries: list[Entry]
    ranked: list[Entry]
    alpha: float
    corrected: bool

    @classmethod
    def of(
        cls,
        fleet: Fleet,
        analysis: Analysis,
        alpha: float = 0.05,
        corrected: bool = True,
        keep: bool = False,
    ) -> "Ranking":
        """Run `analysis`, and flag and rank the series. `keep` is that of `Fleet.run`."""
        entries = fleet.run(analysis, keep)
        if corrected and len(entries) > 1:
            analysis.refine(fleet, [entry for entry in entries if not entry.error], alpha)
            refuse_all_failed(entries)
        done = [entry for entry in entries if not entry.error]
        tested = [(entry, entry.p_value) for entry in done if entry.p_value is not None]
        for (entry, _), q in zip(tested, q_values([p for _, p in tested]).tolist(), strict=True):
            entry.q_value = q
        for entry in done:
            chance = entry.q_value if corrected else entry.p_value
            entry.flagged = entry.changed and (chance is None or chance <= alpha)
        done.sort(key=lambda e: (not e.flagged, e.p_value or 0.0, -(e.statistic or 0.0)))
        for rank, entry in enumerate(done, 1):
            entry.rank = rank
        return cls(fleet, analysis, entries, done, alpha, corrected)

    @property
    def by(self) -> tuple[str, ...]:
        return self.fleet.sources.by

    @property
    def failed(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.error]

    @property
    def flagged(self) -> list[Entry]:
        return [entry for entry in self.ranked if entry.flagged]

    @property
    def rule(self) -> str:
        """What a flag means, as the end of a sentence."""
        if self.ranked[0].p_value is None:
            return "by a method without p-values, so false discoveries are not controlled"
        if self.corrected:
            return f"at a false discovery rate of {self.alpha:g}"
        return f"each tested alone at {self.alpha:g}"

    @property
    def headline(self) -> str:
        failures = f"; {counted(len(self.failed), 'failure')}" if self.failed else ""
        return (
            f"{len(self.flagged):,} of {len(self.ranked):,} series flagged, {self.rule}{failures}."
        )

    def found(self, entry: Entry) -> dict[str, Any]:
        """A series' JSON, in agreement with its flag."""
        return self.analysis.found(entry, self.fleet.journal.outcome(entry))

    def live(self, entries: Sequence[Entry]) -> list[tuple[Any, Any]]:
        """The data and the engine's own result of a few series, in agreement with their flags."""
        pairs = zip(entries, self.fleet.live(entries, self.analysis), strict=True)
        return [(data, self.analysis.live(entry, live)) for entry, (data, live) in pairs]

    def table(self, most: int | None = None) -> pd.DataFrame:
        """A row for each series: the ranking, or its top, and then the failures."""
        entries = self.ranked + self.failed if most is None else self.ranked[:most]
        columns = {
            name: typed([getattr(e, name) for e in entries], t) for name, t in _FACTS.items()
        }
        cells: dict[str, list[Any]] = {name: [] for name in self.analysis.COLUMNS}
        for entry in entries:
            own = {} if entry.error else self.analysis.cells(entry, self.fleet)
            for name, column in cells.items():
                column.append(own.get(name))
        columns |= {name: typed(cells[name], kind) for name, kind in self.analysis.COLUMNS.items()}
        columns["error"] = pd.array([entry.error for entry in entries], "str")
        return named(pd.DataFrame(columns), self.by, entries)

    def write(self, path: FilePath) -> None:
        from shiftline.data.writing import write_table

        write_table([self.table()], path)


def typed(cells: Any, kind: Any) -> Any:
    """A column of a pandas type, or of "time": dates if all can be, else numbers or text."""
    if kind != "time":
        return pd.array(cells, kind)
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {str}:
        zoned = all(
            cell[-6] in "+-" and cell[-3] == ":" for cell in cells if cell and len(cell) > 5
        )
        for utc in (False, True)[: 1 + zoned]:  # Offsets differ across a change to summer time.
            try:
                return pd.to_datetime(cells, format="ISO8601", utc=utc).array
            except ValueError:
                continue
    return pd.array(cells, "Int64" if kinds == {int} else "str" if str in kinds else "float64")


def named(
    table: pd.DataFrame, by: Iterable[str], entries: Sequence[Entry], repeats: Any = 1
) -> pd.DataFrame:
    """`table` behind the columns that name the series, each of which has so many rows."""
    for place, column in enumerate(by):
        cells = np.array([entry.group.get(column) for entry in entries], object).repeat(repeats)
        table.insert(place, f"{column} (group)" if column in table else column, typed(cells, "str"))
    return table
