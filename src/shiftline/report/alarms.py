"""One labelled series, with what a detector made of it."""

from bisect import bisect_left
from dataclasses import replace
from typing import Any

from shiftline.core.wording import counted
from shiftline.data.labeled import LabeledData
from shiftline.report.parts import Mark, Row, Section, Timeline
from shiftline.report.peaks import tell_changes
from shiftline.report.source import Source
from shiftline.report.wording import clipped, without_folders


def with_example(
    section: Section, series: LabeledData, name: str, detector: Any, most: int
) -> Section:
    """`section`, with the series' true changes beside the alarms that `detector` raises."""
    source = Source(series.data.reshape(len(series), -1), series.feature_names, series.clock)
    detection, points = detector.detect(series.data), series.change_points
    alarms = detection.change_points
    marks, table, close_ups = tell_changes(source, points, None, most)
    ends = [*points[1:], len(series)]
    rows = [
        Row([*row.cells, _wait(alarms, at, end)], row.link)
        for row, at, end in zip(table.rows, points, ends, strict=False)
    ]
    called = clipped(without_folders(series.name))
    table = table._replace(title=f"Labelled changes in {called}")
    if getattr(detector, "resets", True):
        table = table._replace(header=[*table.header, "Next alarm"], rows=rows)
    marks += [Mark("alarm", at, at, at) for at in alarms]
    scores = {} if detection.scores is None else {f"statistic of {name}": detection.scores}
    sentence = f"The first chart shows {clipped(name)} on one series, {called}."
    return replace(
        section,
        sentences=[*section.sentences, sentence],
        timeline=Timeline(source, marks, scores=scores),
        tables=[*section.tables, table],
        close_ups=close_ups,
    )


def _wait(alarms: tuple[int, ...], at: int, end: int) -> str:
    first = bisect_left(alarms, at)
    if first == len(alarms) or alarms[first] >= end:
        return "none"
    return f"after {counted(alarms[first] - at, 'sample')}"
