"""Breaks that describe a series, although its noise could explain them."""

import math
from bisect import bisect

import numpy as np

from shiftline.auto.column import Clue, Column
from shiftline.auto.examination import SHARES
from shiftline.auto.placing import described
from shiftline.auto.sketch import sketch
from shiftline.auto.smoothing import moments
from shiftline.auto.verdict import Verdict
from shiftline.core.types import Floats


def weaker_breaks(columns: list[Column], steps: Floats, changes: list[int]) -> list[list[Clue]]:
    """The corners of the series' sketch away from `changes` and events, with their evidence."""
    n, live = len(steps), [column for column in columns if column.levels is not None]
    if not live:
        return []
    shortest = max(column.levels.search.shortest for column in live if column.levels)
    if len(live) == 1 and live[0].levels:
        cuts = live[0].rows[live[0].levels.corners].tolist()
    else:
        cuts = sketch(np.array([_outline(column, n) for column in live]), steps, shortest)
    near = max(n // 15, 3)
    ends = (c.rows.item(end - 1) for c in live for span in c.passing for end in span)
    told = sorted([*changes, *ends])
    cuts = [cut for cut in cuts if bisect(told, cut + near) == bisect(told, cut - near - 1)]
    edges = sorted({0, n, *cuts, *changes})
    groups = []
    for cut in cuts:
        at = bisect(edges, cut)
        clues = [_clue(column, edges[at - 2], cut, edges[at], len(columns)) for column in live]
        if found := [clue for clue in clues if clue]:
            groups.append([min(found)[1]])
    return groups


def _outline(column: Column, n: int) -> Floats:
    """The column less its seasons and spikes, at every row, in units of its whole spread."""
    assert column.levels is not None
    y = column.levels.search.y
    y = y - moments(y)[0]
    return y if len(y) == n else np.interp(np.arange(n), column.rows, y)


def _clue(
    column: Column, start: int, index: int, stop: int, tests: int
) -> tuple[float, Clue] | None:
    assert column.levels is not None
    first, cut, last = map(column.at, (start, index, stop))
    if min(cut - first, last - cut) < 3:
        return None
    search = column.levels.search
    log_p = search.judge(first, cut, last).log_p + math.log(tests / SHARES["level"])
    gain, form, low, high = described(search.y, search.t, (first, cut, last))
    low, high = min(int(column.rows[low]), index), max(int(column.rows[high]), index)
    return -gain, Clue(
        log_p, index, low, high, (low, high), column.number, "level", Verdict(log_p, form, 1)
    )
