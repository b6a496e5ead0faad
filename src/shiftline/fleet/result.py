"""What the Python interface to fleets returns."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from shiftline.core.checks import one_of
from shiftline.core.results import Result

_SHOWN = 10


@dataclass(frozen=True, eq=False, repr=False)
class FleetResult(Result):
    """The series of a fleet, ranked by evidence if they were tested. It prints the first ten.

    A series goes by its name, or by a tuple if `by` has several columns.

    Attributes:
        by: The columns of each table that name the series.
        headline: The answer in one sentence.
        flagged: The series that changed, strongest evidence first.
        failed: The series that could not be analysed, each with the reason.
        resumed: How many series an earlier run had finished.
    """

    by: tuple[str, ...]
    headline: str
    flagged: list[Any]
    failed: dict[Any, str]
    resumed: int
    _tables: dict[str, pd.DataFrame] = field(repr=False)

    def to_frame(self, part: str = "series") -> pd.DataFrame:
        """One of the tables.

        Args:
            part: "series" has a row for each. `detect` adds "changes", with a row for each
                change. Unless they went to an output file, `score` adds "scores" and `regimes`
                adds "states", with a row for each sample.
        """
        return self._tables[one_of("part", part, self._tables)].copy()

    def __repr__(self) -> str:
        top = self._tables["series"].head(_SHOWN).dropna(axis="columns", how="all")
        return f"{self.headline}\n{top.to_string(index=False, max_colwidth=30)}"
