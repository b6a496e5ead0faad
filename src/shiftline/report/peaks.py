"""The story of any detector's change points, such as the peaks of a subspace score."""

from collections.abc import Sequence

import numpy as np

from shiftline.core.detection import Detection
from shiftline.core.types import Floats
from shiftline.core.wording import counted
from shiftline.report.closeups import close_up_of
from shiftline.report.parts import CloseUp, Mark, Row, Section, Story, Table, Timeline
from shiftline.report.source import Source
from shiftline.report.wording import joined, left_out


def detection_story(detection: Detection, source: Source) -> Story:
    points, scores = detection.change_points, detection.scores
    headline = f"{counted(len(points), 'change')} found." if points else "No change was found."

    def section(most: int) -> Section:
        marks, table, close_ups = tell_changes(source, points, scores, most)
        sentences = [where(source, points)] if points else []
        if points and detection.p_values is None:
            sentences.append("This detector gives no significance and no intervals for them.")
        if scores is not None and (hidden := np.count_nonzero(np.isnan(scores))):
            sentences.append(f"Missing values leave {counted(int(hidden), 'sample')} unexamined.")
        panels = {} if scores is None else {"change score": scores}
        timeline = Timeline(source, marks, scores=panels)
        return Section([*sentences, source.extent()], timeline, (), [table], close_ups)

    return Story(headline, bool(points), detection.statistic, section)


def where(source: Source, points: Sequence[int]) -> str:
    times = [source.when(point) for point in points[:4]] + [""] * (len(points) - 4)
    return f"{'It is' if len(points) == 1 else 'They are'} at {joined(times)}."


def tell_changes(
    source: Source, points: Sequence[int], scores: Floats | None, most: int
) -> tuple[list[Mark], Table, list[CloseUp]]:
    """Marks with the highest scores first, and a table and close-ups of the first `most`."""
    marks = [Mark("change", at, at, at, text=str(n)) for n, at in enumerate(points, 1)]
    if scores is not None:
        marks.sort(key=lambda mark: -scores[mark.at])
    listed = sorted(marks[:most], key=lambda mark: mark.at)
    scored = [[] if scores is None else [f"{scores[mark.at]:.3g}"] for mark in listed]
    table = Table(
        "Changes",
        ["No.", *source.place_header] + ["Score"] * (scores is not None),
        [Row([m.text, *source.place(m.at), *s], m) for m, s in zip(listed, scored, strict=True)],
        left_out(most, len(marks), "first" if scores is None else "highest"),
    )
    return marks, table, [close_up_of(source, mark, points) for mark in listed]
