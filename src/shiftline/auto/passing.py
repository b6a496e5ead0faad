"""Which breaks last, and which only open and close a passing event or a brief ramp."""

from shiftline.auto.contest import STEP
from shiftline.auto.placing import Break
from shiftline.auto.smoothing import line
from shiftline.core.types import Floats

_MOST_BREAKS = 6
_UNDER_WAY = 0.2  # Of the whole rise, between two breaks that belong to one ramp.


def longest_passing(n: int) -> int:
    """Anything longer counts as lasting, even if it is later undone."""
    return min(n // 25, 600)


def lasting_and_passing(
    breaks: list[Break], props: list[int], y: Floats
) -> tuple[list[Break], list[tuple[int, int]]]:
    """The lasting breaks, and the spans of brief departures after which `y` is as it was.

    `props` are breaks too weak to report, which may still open or close such a span.
    """
    reported = {item.index: item for item in breaks}
    edges = sorted({0, len(y), *reported, *props})
    lasting: list[Break] = []
    passing = []
    first = 1
    while first < len(edges) - 1:
        for last in range(min(first + _MOST_BREAKS, len(edges) - 1) - 1, first, -1):
            if _passes(y, edges[first - 1], edges[first], edges[last], edges[last + 1]):
                passing.append((edges[first], edges[last]))
                first = last
                break
        else:
            lasting += [reported[edges[first]]] if edges[first] in reported else []
        first += 1
    return lasting, passing


def _passes(y: Floats, earlier: int, start: int, stop: int, later: int) -> bool:
    length = stop - start
    if length > longest_passing(len(y)) or 3 * length > min(start - earlier, later - stop):
        return False
    before = y[max(earlier, start - 10 * length) : start].mean()
    after = y[stop : min(later, stop + 10 * length)].mean()
    return bool(abs(after - before) < abs(y[start:stop].mean() - (before + after) / 2) / 2)


def joined_ramps(breaks: list[Break], y: Floats, t: Floats) -> list[Break]:
    """Make one step of two close breaks between which `y` is only on its way to a new level."""
    joined: list[Break] = []
    for item, later in zip(breaks, [*(b.index for b in breaks[1:]), len(y)], strict=False):
        earlier = joined[-2].index if len(joined) > 1 else 0
        if joined and _under_way(y, t, earlier, joined[-1].index, item.index, later):
            first = joined.pop()
            gap, middle = item.index - first.index, (first.index + item.index) // 2
            verdict = min(first.verdict, item.verdict)._replace(form=STEP, blur=gap)
            item = Break(middle, first.low, item.high, (first.reach[0], item.reach[1]), verdict)
        joined.append(item)
    return joined


def _under_way(y: Floats, t: Floats, earlier: int, start: int, stop: int, later: int) -> bool:
    length = stop - start
    if length > longest_passing(len(y)) or 3 * length > min(start - earlier, later - stop):
        return False
    before = y[start - 3 * length : start - length].mean()
    rise = y[stop + length : stop + 3 * length].mean() - before
    reached = y[start:stop].mean() - before
    climb = line(y[start:stop], t[start:stop])[1] * (t[stop] - t[start])
    return bool(0 < reached * rise < rise * rise and climb * rise > _UNDER_WAY * rise * rise)
