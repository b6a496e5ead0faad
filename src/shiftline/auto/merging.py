"""Several tests and columns often see one change. Gather their clues."""

from bisect import bisect

from shiftline.auto.column import Clue, Column
from shiftline.auto.sharpen import sharpened

_SLACK = 5


def gathered(columns: list[Column]) -> list[list[Clue]]:
    """One group of clues for each change, in order of time. The first clue gives the place."""
    groups: list[list[Clue]] = []
    clues = sorted((clue for column in columns for clue in column.clues), key=_precedence)
    places: list[int] = []
    for clue in clues:
        at = bisect(places, clue.index)
        nearby = sorted(range(max(at - 1, 0), min(at + 1, len(groups))), key=lambda i: abs(places[i] - clue.index))
        for i in nearby:
            if _same(clue, groups[i], columns[clue.column]):
                groups[i].append(clue)
                break
        else:
            places.insert(at, clue.index)
            groups.insert(at, [clue])
    edges = [0, *places, max(int(column.rows[-1]) + 1 for column in columns if len(column.rows))] if groups else []
    for i, group in enumerate(groups):
        if group[0].test not in ("level", "stuck"):
            group[0] = sharpened(columns[group[0].column], group[0], edges[i], edges[i + 2])
            edges[i + 1] = group[0].index
    return groups


def _precedence(clue: Clue) -> tuple[int, int, float]:
    """The clue that places a change best comes first."""
    exact = clue.test == "stuck" or (clue.test == "level" and clue.high - clue.low <= 4)
    return 0 if exact else 1 if clue.test == "shape" and clue.log_p < SH else 2, clue.high - clue.low, clue.log_p

SH=-10


def _same(clue: Clue, group: list[Clue], column: Column) -> bool:
    lead = group[0]
    if clue.index == lead.index:
        return True
    if clue.test in ("level", "stuck", "shape") and any(
        (other.column, other.test) == (clue.column, clue.test) for other in group
    ):
        return False
    if all(other.column != clue.column for other in group):
        return clue.low - _SLACK <= lead.high and lead.low <= clue.high + _SLACK
    cycle = column.levels.seasons.cycle if column.levels else 0
    slack = max(min(30, len(column.y) // 10), min(2 * cycle, len(column.y) // 10))
    return clue.reach[0] - slack <= lead.high and lead.low <= clue.reach[1] + slack
