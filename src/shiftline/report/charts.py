"""A section's charts, as the data that the page's script draws from."""

from typing import Any

import numpy as np

from shiftline.core.types import Floats
from shiftline.report.closeups import plausible
from shiftline.report.parts import CloseUp, Mark, Section, Timeline
from shiftline.report.thinning import kept, packed, stride
from shiftline.report.wording import clipped, plotly_text

MOST_SIGNALS = 12
_SIDE_POINTS = 130


class Charts:
    """What is drawn for one section, with room for `most_marks` marks and as many regimes."""

    def __init__(self, section: Section, most_marks: int) -> None:
        self._section, self._most_marks = section, most_marks
        self._panels: list[tuple[str, Floats]] = []
        self._places: dict[str, int] = {}
        links = [row.link for table in (*section.tables, *section.appendix) for row in table.rows]
        self._listed = [link for link in links if isinstance(link, Mark)]
        self.marks: dict[Mark, int] = {}
        if (timeline := section.timeline) is not None:
            source, columns = timeline.source, _shown_columns(timeline)
            self._panels = [(source.names[k], source.values[:, k]) for k in columns]
            self._places = {name: place for place, (name, _) in enumerate(self._panels)}
            self._panels += timeline.scores.items()
            marks = dict.fromkeys([*self._listed, *timeline.marks[:most_marks]])
            self.marks = {mark: number for number, mark in enumerate(marks)}

    @property
    def panel_count(self) -> int:
        return len(self._panels)

    @property
    def styles(self) -> set[str]:
        """What the legend has to explain."""
        spans = any(mark.style == "change" and mark.high > mark.low for mark in self.marks)
        return {mark.style for mark in self.marks} | ({"interval"} if spans else set())

    def outline(self) -> dict[str, Any]:
        """Everything but the points of the timeline's panels."""
        section, timeline = self._section, self._section.timeline
        figures = [{"data": figure.traces, "layout": figure.layout} for figure in section.figures]
        if timeline is None:
            return {"figures": figures}
        x, dated, label = timeline.source.axis
        regimes = timeline.regimes if len(timeline.regimes) <= self._most_marks else ()
        return {
            "figures": figures,
            "axis": {"dated": dated, "daily": timeline.source.daily, "label": plotly_text(label)},
            "extent": [float(x.min()), float(x.max())],
            "step": float(np.median(np.abs(np.diff(x[:10_000])))) if len(x) > 1 else 1.0,
            "names": [plotly_text(name, 60) for name, _ in self._panels],
            "signals": len(self._places),
            "marks": [self._mark(mark, x) for mark in self.marks],
            "regimes": [[float(x[start]), plotly_text(name)] for start, name in regimes],
            "sides": [_sides(timeline, close_up) for close_up in section.close_ups],
        }

    def points(self, budget: int) -> list[str]:
        """Each panel's points, of which there are `budget` at most."""
        if (timeline := self._section.timeline) is None:
            return []
        listed = set(self._listed)
        places = [mark.at for mark in timeline.marks if mark in listed]
        x = timeline.source.axis[0]
        return [packed(x, y, kept(y, budget, places)) for _, y in self._panels]

    def omissions(self, budget: int) -> list[str]:
        """What the chart leaves out, in sentences."""
        if (timeline := self._section.timeline) is None:
            return []
        length, signals = timeline.source.values.shape
        notes = []
        if (size := stride(length, budget)) > 1:
            notes.append(f"The page keeps the highest and the lowest of every {size:,} samples.")
        if signals > MOST_SIGNALS:
            notes.append(
                f"It shows {MOST_SIGNALS} of {signals:,} signals, any with findings first."
            )
        if len(timeline.marks) > self._most_marks:
            notes.append(f"It marks {self._most_marks:,} of {len(timeline.marks):,} findings.")
        if len(timeline.regimes) > self._most_marks:
            notes.append("There are too many regimes to draw.")
        return notes

    def _mark(self, mark: Mark, x: Floats) -> list[Any]:
        panels = [self._places[name] for name in mark.columns if name in self._places]
        where = x[[mark.at, mark.low, mark.high]].tolist()
        return [mark.style, *where, mark.text, panels if mark.columns else None]


def _shown_columns(timeline: Timeline) -> list[int]:
    names = timeline.source.names
    places = {name: place for place, name in enumerate(names)}
    leading = [places[name] for mark in timeline.marks for name in mark.columns[:1]]
    others = [places[name] for mark in timeline.marks for name in mark.columns[1:]]
    return sorted(list(dict.fromkeys([*leading, *others, *range(len(names))]))[:MOST_SIGNALS])


def _sides(timeline: Timeline, close_up: CloseUp) -> dict[str, Any]:
    source, at = timeline.source, close_up.mark.at
    x, y = source.axis[0], source.values[:, close_up.column]
    sides = [slice(close_up.start, at), slice(at, close_up.stop)]
    known = [part[~np.isnan(part)] for part in (plausible(y[side]) for side in sides)]
    return {
        "name": plotly_text(clipped(source.names[close_up.column], 30)),
        "points": [packed(x[side], y[side], kept(y[side], _SIDE_POINTS)) for side in sides],
        "means": [float(values.mean()) if len(values) else None for values in known],
    }
