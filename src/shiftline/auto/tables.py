"""Findings as a table and as a figure."""

from dataclasses import fields
from typing import TYPE_CHECKING, Any

import pandas as pd

from shiftline.auto.records import Change, Event, Gap, Segment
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
    from shiftline.plot.findings import Mark, plot_findings

    clock, names = findings.clock, findings.columns
    times, label = None, "index"
    if clock is not None and clock.dtype.kind == "M":
        times = clock.tz_localize(None).to_numpy()
        label = "time" if clock.tz is None else f"time ({clock.tz})"
    elif clock is not None and clock.dtype.kind == "m":
        times, label = clock.total_seconds().to_numpy(), "seconds"
    elif clock is not None:
        times, label = clock.to_numpy(float), str(clock.name or "time")
    marks = [
        Mark(style, change.index, *change.interval, (effect.column,), effect.kind)
        for style, changes in (("change", findings.changes), ("drift", findings.drift))
        for change in changes
        for effect in change.effects
    ]
    marks += [
        Mark("event", e.start, e.start, e.stop - 1, e.columns, e.kind) for e in findings.events
    ]
    regimes = [(segment.start, segment.stop, segment.regime) for segment in findings.segments]
    return plot_findings(findings.values, names, marks, regimes, times, label, title)
