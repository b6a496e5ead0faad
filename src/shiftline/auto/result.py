"""What `detect` returns."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from shiftline.auto import summary
from shiftline.auto.records import Change, Event, Gap, Segment, plain
from shiftline.core.detection import Detection
from shiftline.core.types import Floats

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

FORMAT = 1


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Findings(Detection):
    """The changes in a series, with their evidence. Printing it gives a summary.

    `change_points` and `p_values` follow `changes`, and `statistic` is `-log10(p_value)`.

    Attributes:
        p_value: For "nothing changed anywhere", over all columns and kinds of change.
        alpha: The level that `changes` are significant at.
        changes: The lasting changes, in order of time.
        drift: Weaker breaks, which describe the series but which noise could explain.
        events: Outliers and passing events, in order of time.
        segments: The stretches between changes, with their regime labels.
        gaps: Where values are missing or the clock skips.
        seasons: For each column that has any, the periods allowed for, in samples.
        trends: For each column that moves far without a break, its first and last smooth level.
        columns: The name of each column.
        left_out: The table's columns that hold no numbers, and so were not examined.
        values: The `(T, d)` data.
    """

    p_value: float
    alpha: float
    changes: tuple[Change, ...]
    drift: tuple[Change, ...]
    events: tuple[Event, ...]
    segments: tuple[Segment, ...]
    gaps: tuple[Gap, ...]
    seasons: dict[str, tuple[float, ...]]
    trends: dict[str, tuple[float, float]]
    columns: tuple[str, ...]
    left_out: tuple[str, ...]
    values: Floats = field(repr=False)

    @property
    def regimes(self) -> tuple[str, ...]:
        """The label of each segment, such as `("A", "B", "A")`."""
        return tuple(segment.regime for segment in self.segments)

    @property
    def headline(self) -> str:
        """The answer in one sentence."""
        return summary.headline(self)

    def to_dict(self) -> dict[str, Any]:
        """Everything but the data, ready for `json.dumps`. Dates are ISO 8601 text."""
        names = ["alpha", "p_value", "columns", "changes", "drift", "events", "segments", "gaps"]
        names += ["seasons", "trends", "left_out"]
        parts = {name: plain(getattr(self, name)) for name in names}
        return {"format": FORMAT, "samples": len(self.values), **parts}

    def to_frame(self, part: str = "changes") -> "pd.DataFrame":
        """A row for each entry of `part`: "changes", "drift", "events", "segments" or "gaps"."""
        from shiftline.auto.tables import frame_of

        return frame_of(self, part)

    def plot(self, title: str | None = None) -> "Figure":
        """The data with its changes, intervals, regimes and events, as a matplotlib figure.

        Args:
            title: By default, the `headline`.
        """
        from shiftline.auto.tables import figure_of

        return figure_of(self, self.headline if title is None else title)

    def __repr__(self) -> str:
        return summary.text(self)
