"""The breaks along one brief ramp, as one step at its halfway point."""

import numpy as np

from shiftline.auto.contest import STEP
from shiftline.auto.passing import longest_passing
from shiftline.auto.placing import Break
from shiftline.auto.smoothing import line
from shiftline.core.types import Floats

_UNDER_WAY = 0.2  # Of the whole rise, between two breaks that belong to one ramp.
_PLAIN = 3.0
_AT_ONCE = 1.5


def joined_ramps(breaks: list[Break], y: Floats, t: Floats) -> list[Break]:
    """Make one step of two close breaks between which `y` is only on its way to a new level."""
    joined: list[Break] = []
    for item, later in zip(breaks, [*(b.index for b in breaks[1:]), len(y)], strict=False):
        earlier = joined[-2].index if len(joined) > 1 else 0
        if joined and _under_way(y, t, earlier, joined[-1].index, item.index, later):
            first = joined.pop()
            # The blur is twice what it need be, to cover a slow approach.
            gap, middle = item.index - first.index, (first.index + item.index) // 2
            verdict = min(first.verdict, item.verdict)._replace(form=STEP, blur=gap)
            item = Break(middle, first.low, item.high, (first.reach[0], item.reach[1]), verdict)
        joined.append(item)
    return [_halfway(item, y) for item in joined]


def _halfway(item: Break, y: Floats) -> Break:
    """A plain ramp, placed where half of its rise is done. Its verdict is alike all along it."""
    blur = item.verdict.blur
    start, stop = item.index - blur, item.index + blur
    if not 0 < blur <= min(start, len(y) - stop):
        return item
    before, after = y[start - blur : start], y[stop : stop + blur]
    if abs(after.mean() - before.mean()) < _PLAIN * (before.std() + after.std()):
        return item
    ramp = y[start:stop]
    index = start + int((abs(ramp - before.mean()) < abs(ramp - after.mean())).sum())
    misfit = ramp - np.where(np.arange(start, stop) < index, before.mean(), after.mean())
    if misfit.std() < _AT_ONCE * max(before.std(), after.std()):  # It was one side's loud noise.
        return Break(index, index, index, item.reach, item.verdict._replace(blur=0))
    if not item.low <= index <= item.high:
        return item
    verdict = item.verdict._replace(blur=blur + abs(index - item.index))
    return item._replace(index=index, verdict=verdict)


def _under_way(y: Floats, t: Floats, earlier: int, start: int, stop: int, later: int) -> bool:
    length = stop - start
    if length > longest_passing(len(y)) or 3 * length > min(start - earlier, later - stop):
        return False
    before = y[start - 3 * length : start - length].mean()
    rise = y[stop + length : stop + 3 * length].mean() - before
    reached = y[start:stop].mean() - before
    climb = line(y[start:stop], t[start:stop])[1] * (t[stop] - t[start])
    return bool(0 < reached * rise < rise * rise and climb * rise > _UNDER_WAY * rise * rise)
