"""Before and after a change."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
import pandas as pd

from shiftline.core.types import Floats
from shiftline.core.wording import apart
from shiftline.plot.legibility import off_scale
from shiftline.report.parts import CloseUp, Mark, Row, Table
from shiftline.report.source import Source
from shiftline.report.wording import clipped

REACH = 120
_MOST_COLUMNS = 4


def close_up_of(
    source: Source,
    mark: Mark,
    changes: Sequence[int],
    sentences: Sequence[str] = (),
    reach: int = REACH,
) -> CloseUp:
    """The segments on either side of `mark`, of which at least `reach` samples each are drawn.

    The signals are the mark's columns, or else those whose mean or spread moved most.
    """
    place = bisect_left(changes, mark.at)
    start = changes[place - 1] if place else 0
    stop = changes[place + 1] if place + 1 < len(changes) else len(source.values)
    columns = [source.names.index(name) for name in mark.columns[:_MOST_COLUMNS]]
    picked = columns or list(range(len(source.names)))
    before, after = (
        pd.DataFrame({k: plausible(source.values[a:b, k]) for k in picked})
        for a, b in ((start, mark.at), (mark.at, stop))
    )
    means = pd.concat([before.mean(), after.mean()], axis="columns")
    spreads = pd.concat([before.std(ddof=0), after.std(ddof=0)], axis="columns")
    if not columns:
        moved = ((means[1] - means[0]).abs() + (spreads[1] - spreads[0]).abs()) / spreads.sum(
            axis=1
        )
        columns = np.argsort(-moved.fillna(0).to_numpy(), kind="stable")[:_MOST_COLUMNS].tolist()
    rows = [
        Row([f"{clipped(source.names[k])}, {what}", *_pair(*figures.loc[k])])
        for k in columns
        for what, figures in (("mean", means), ("standard deviation", spreads))
    ]
    rows.append(Row(["Samples", f"{len(before):,}", f"{len(after):,}"]))
    reach = max(reach, 3 * (mark.high - mark.low))
    return CloseUp(
        mark,
        f"{mark.text}. {source.when(mark.at)}",
        sentences,
        Table("", ["", "Before", "After"], rows),
        columns[0],
        max(start, mark.at - reach),
        min(stop, mark.at + reach),
    )


def plausible(values: Floats) -> Floats:
    """`values` without the few, such as a logger's -9999, that would swamp their mean."""
    return np.where(off_scale(values), np.nan, values)


def _pair(before: float, after: float) -> list[str]:
    return [text.replace("nan", "-") for text in apart(before, after)]
