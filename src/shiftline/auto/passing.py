"""Which breaks last, and which only open and close a passing event."""

from shiftline.auto.placing import Break
from shiftline.core.types import Floats

_MOST_BREAKS = 6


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
