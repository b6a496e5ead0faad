"""Findings as a table and as a figure."""

from dataclasses import fields
from typing import TYPE_CHECKING, Any

import pandas as pd

from shiftline.auto.records import Change, Event, Gap, Segment
from shiftline.auto.summary import effect_text
from shiftline.core.checks import one_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from shiftline.auto.result import Findings

_PARTS = {"changes": Change, "drift": Change, "events": Event, "segments": Segment, "gaps": Gap}


def frame_of(findings: "Findings", part: str) -> pd.DataFrame:
    """Flat columns only, so that the table can be saved in any format."""
    items = getattr(findings, one_of("part", part, _PARTS))
    table: dict[str, list[Any]] = {}
    for field in fields(_PARTS[part]):
        cells = [getattr(item, field.name) for item in items]
        if field.name in ("interval", "time_interval"):
            prefix = field.name.removesuffix("interval")
            table[f"{prefix}low"], table[f"{prefix}high"] = ([c[k] for c in cells] for k in (0, 1))
        elif field.name in ("mean", "std"):
            for k, name in enumerate(findings.columns):
                table[f"{field.name} {name}"] = [cell[k] for cell in cells]
        elif field.name == "columns":
            table["columns"] = [", ".join(cell) for cell in cells]
        elif field.name != "effects":
            table[field.name] = cells
    return pd.DataFrame(table)


def figure_of(findings: "Findings", title: str) -> "Figure":
    from shiftline.plot.findings import Mark, findings_figure

    marks = [
        Mark(style, change.index, *change.interval, (e.column,), e.kind, effect_text(e))
        for style, changes in (("change", findings.changes), ("drift", findings.drift))
        for change in changes
        for e in change.effects
    ]
    marks += [
        Mark("event", e.start, e.start, e.stop - 1, e.columns, e.kind) for e in findings.events
    ]
    marks += [
        Mark("gap", g.start, max(g.start - 1, 0), g.stop, g.columns, "gap") for g in findings.gaps
    ]
    regimes = [(segment.start, segment.stop, segment.regime) for segment in findings.segments]
    return findings_figure(
        findings.values, findings.columns, marks, regimes, findings.clock, title=title
    )
