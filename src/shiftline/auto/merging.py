"""Several tests and columns often see one change. Gather their clues."""

import math
from bisect import bisect

from shiftline.auto.column import Clue, Column
from shiftline.auto.sharpen import sharpened

_SLACK = 5
_PLAIN_SHAPE, _PLAIN_RAMP = -10.0, -50.0


def gathered(columns: list[Column], n: int) -> list[list[Clue]]:
    """One group of clues for each change, in order of time. The first clue gives the place."""
    groups: list[list[Clue]] = []
    places: list[int] = []
    for clue in sorted((clue for column in columns for clue in column.clues), key=_precedence):
        at = bisect(places, clue.index)
        beside = groups[max(at - 1, 0) : at + 1]
        for group in sorted(beside, key=lambda group: abs(group[0].index - clue.index)):
            if _same(clue, group, columns[clue.column]):
                group.append(clue)
                break
        else:
            places.insert(at, clue.index)
            groups.insert(at, [clue])
    edges = [0, *places, n]
    for i, group in enumerate(groups):
        if group[0].test not in ("level", "stuck", "running"):
            group[0] = sharpened(columns[group[0].column], group[0], edges[i], edges[i + 2])
            edges[i + 1] = group[0].index
        group += _bystanders(columns, group, edges[i], edges[i + 2])
    return groups


def _precedence(clue: Clue) -> tuple[int, int, float]:
    """The clue that places a change best comes first."""
    width = clue.high - clue.low
    ramp = 2 * clue.verdict.blur * (clue.log_p < _PLAIN_RAMP)
    if clue.test == "stuck" or (clue.test == "level" and width <= 4 + ramp):
        return 0, width, clue.log_p
    return 1 if clue.test == "shape" and clue.log_p < _PLAIN_SHAPE else 2, width, clue.log_p


def _same(clue: Clue, group: list[Clue], column: Column) -> bool:
    lead, own = group[0], [other.test for other in group if other.column == clue.column]
    if clue.index == lead.index:
        return True
    if not own:
        # A pattern takes some samples to show.
        slack = _SLACK + min(25, len(column.y) // 40) * (clue.test not in ("level", "stuck"))
        return clue.low - slack <= lead.high and lead.low <= clue.high + slack
    if clue.test in own and clue.test in ("level", "stuck", "shape"):  # One search told them apart.
        return False
    cycle = column.levels.seasons.cycle if column.levels else 0
    slack = min(max(30, 2 * cycle), len(column.y) // 10)
    return clue.reach[0] - slack <= lead.high and lead.low <= clue.reach[1] + slack


def _bystanders(columns: list[Column], group: list[Clue], start: int, stop: int) -> list[Clue]:
    """Columns whose level moved too little for a search to tell, but plainly at a known time."""
    lead, found, involved = group[0], [], {clue.column for clue in group}
    for column in columns:
        if column.levels is None or column.number in involved:
            continue
        first, cut, last = map(column.at, (start, lead.index, stop))
        if min(cut - first, last - cut) >= column.levels.search.shortest:
            verdict = column.levels.search.judge(first, cut, last)
            if verdict.log_p < math.log(0.2 / len(columns)):
                found.append(
                    lead._replace(log_p=0.0, column=column.number, test="level", verdict=verdict)
                )
    return found
