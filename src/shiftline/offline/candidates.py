"""The exact search's kernel: optimal partitioning that looks at few starts per sample.

A candidate is a possible start of the last segment. PELT drops one that is a whole penalty
behind, which never happens while nothing changes. So those that are merely well behind are set
aside in a bundle. Cutting a segment never raises its loss, so the best of them, continued by a
fresh segment, bounds them all from below. The bundle runs as that one candidate, may be bundled
in turn, and is opened only if its bound nears the lead.
"""

from typing import NamedTuple

import numpy as np

from shiftline.core.inline import borrowed, inlined
from shiftline.core.kernel import kernel
from shiftline.core.simd import LANES, across, if_above, load, splat, store
from shiftline.core.types import Floats, Ints
from shiftline.offline.fits import Loss, absorb, merge

# A candidate's fields. Its value is its base plus the loss of its fit. `CHILD` is a bundle's
# first member on the shelf, or 0. On the shelf, `NEXT` links members, or free places.
BASE, VALUE, START, CHILD, RANK, EXPIRY, FIT = range(7)
NEXT = VALUE
# The counters that last from one call to the next.
TIME, COUNT, LEADER, TIDY_AT, FREE, UNUSED, WORK = range(7)

_FAN = 6  # Bundles of one rank that make one of the next.
_FRESH = 16  # Candidates admitted between two tidyings.
RANKS = 32


class Rules(NamedTuple):
    penalty: float
    min_size: int
    margin: float  # Candidates further behind than this are bundled.
    nesting: float  # The same for bundles.
    tie: float  # Values closer than this are equal, and the earlier start wins.
    crowd: int  # Return after a tidying that leaves more candidates than this.
    work: int  # Return after this many updates.


@inlined
def _place(slot: int, fields: int) -> int:
    """Where a live candidate's first field is. The others follow `LANES` apart."""
    return (slot >> 3) * fields * LANES + (slot & 7)


@inlined
def _append(live: Floats, fields: int, count: int, base: float, start: int) -> int:
    """Write an empty candidate in slot `count`, and return its place."""
    at = _place(count, fields)
    if not count & 7:
        for field in range(fields):
            store(live, (at >> 3) + field, splat(np.inf if field <= VALUE else 0.0))
    else:
        for field in range(CHILD, fields):
            live[at + field * LANES] = 0.0
    live[at + BASE * LANES] = live[at + VALUE * LANES] = base
    live[at + START * LANES], live[at + EXPIRY * LANES] = start, np.inf
    return at


@inlined
def _remove(live: Floats, fields: int, slot: int, count: int) -> None:
    """Move the last of `count` candidates into `slot`."""
    at, last = _place(slot, fields), _place(count - 1, fields)
    for field in range(fields):
        live[at + field * LANES] = live[last + field * LANES]
    live[last + BASE * LANES] = live[last + VALUE * LANES] = np.inf


@inlined
def _shelve(live: Floats, at: int, shelf: Floats, counters: Ints) -> int:
    """Copy a live candidate to a free place on the shelf, and return that place."""
    place = counters[FREE]
    # A dropped bundle is freed whole. Its members are unpacked here, as they are needed.
    while place and shelf[place, CHILD]:
        member = int(shelf[place, CHILD])
        shelf[place, CHILD], shelf[member, NEXT] = shelf[member, NEXT], place
        place = member
    if place:
        counters[FREE] = int(shelf[place, NEXT])
    else:
        counters[UNUSED] += 1
        place = counters[UNUSED]
    for field in range(shelf.shape[1]):
        shelf[place, field] = live[at + field * LANES]
    return int(place)


@inlined
def _open(loss: Loss, live: Floats, slot: int, shelf: Floats, counters: Ints, row: Floats) -> None:
    """Replace a bundle by its members, brought up to date."""
    fields, at = shelf.shape[1], _place(slot, shelf.shape[1])
    member = int(live[at + CHILD * LANES])
    since = shelf[0]  # Place 0 stands for "none", so it is spare.
    for field in range(FIT, fields):
        since[field - FIT] = live[at + field * LANES]
    _remove(live, fields, slot, counters[COUNT])
    first = count = counters[COUNT] - 1
    while member:
        at = _append(live, fields, count, 0.0, 0)
        for field in range(fields):
            live[at + field * LANES] = shelf[member, field]
        following = int(shelf[member, NEXT])
        shelf[member, CHILD], shelf[member, NEXT] = 0.0, counters[FREE]
        counters[FREE], member, count = member, following, count + 1
    for group in range(first >> 3, (count + 7) >> 3):
        for lane in range(LANES):
            row[lane] = group * LANES + lane >= first
        value = merge(loss, live, group * fields + FIT, since, load(row, 0), row)
        store(live, group * fields + VALUE, load(live, group * fields + BASE) + value)
    counters[COUNT] = count
    counters[WORK] += 8 * (count - first)


@inlined
def _lead(live: Floats, fields: int, count: int, latest: int, tie: float) -> int:
    """The slot of the best single candidate that starts by `latest`, or -1."""
    leader, best, first = -1, np.inf, np.inf
    for slot in range(count):
        at = _place(slot, fields)
        value, start = live[at + VALUE * LANES], live[at + START * LANES]
        better = value < best + tie and (value < best - tie or start < first)
        if better and start <= latest and not live[at + CHILD * LANES]:
            leader, best, first = slot, value, start
    return leader


@inlined
def _full_rank(live: Floats, fields: int, count: int, ranks: Ints) -> int:
    """The highest rank to bundle now. As in counting, a full rank carries into the next."""
    for rank in range(RANKS):
        ranks[rank] = 0
    for slot in range(count):
        ranks[int(live[_place(slot, fields) + RANK * LANES])] += 1
    top = 0
    while top < RANKS - 2 and ranks[top + 1] >= _FAN - 1:
        top += 1
    return top


@inlined
def _tidy(
    live: Floats, shelf: Floats, counters: Ints, top: int, near: float, entry: float, min_size: int
) -> None:
    """Drop the candidates that `entry` beats for good, and bundle those beyond `near`."""
    fields, time, count = shelf.shape[1], counters[TIME], counters[COUNT]
    behind = 0
    for slot in range(count):
        at = _place(slot, fields)
        value, expiry = live[at + VALUE * LANES], live[at + EXPIRY * LANES]
        if value > entry:  # But the newcomer cannot take over until it is long enough.
            live[at + EXPIRY * LANES] = expiry = min(expiry, time + min_size - 1)
        behind += value > near and live[at + RANK * LANES] <= top and expiry > time
    head, bound = 0, np.inf
    for slot in range(count - 1, -1, -1):
        at = _place(slot, fields)
        value = live[at + VALUE * LANES]
        expired = live[at + EXPIRY * LANES] <= time
        if expired or (value > near and live[at + RANK * LANES] <= top and behind > 1):
            place = _shelve(live, at, shelf, counters)
            if expired:
                shelf[place, NEXT], counters[FREE] = counters[FREE], place
            else:
                shelf[place, NEXT], head, bound = head, place, min(bound, value)
            _remove(live, fields, slot, count)
            count -= 1
    if head:
        at = _append(live, fields, count, bound, time)
        live[at + CHILD * LANES], live[at + RANK * LANES] = head, top + 1
        count += 1
    counters[COUNT], counters[TIDY_AT] = count, count + _FRESH + count // 8


@kernel
def advance(
    loss: Loss,
    rows: Floats,
    rules: Rules,
    before: Floats,
    best: Floats,
    starts: Ints,
    live: Floats,
    shelf: Floats,
    counters: Ints,
    ranks: Ints,
    sample: Floats,
    row: Floats,
) -> None:
    """Continue `best[t] = min(before[s] + penalty + loss(s, t))`, noting each `s` in `starts`."""
    live, shelf, counters = borrowed(live), borrowed(shelf), borrowed(counters)
    ranks, sample, row = borrowed(ranks), borrowed(sample), borrowed(row)
    fields = shelf.shape[1]
    counters[WORK] = 0
    while counters[TIME] < len(rows) and counters[WORK] < rules.work:
        time = counters[TIME]
        if before[time] < np.inf:
            _append(live, fields, counters[COUNT], before[time] + rules.penalty, time)
            counters[COUNT] += 1
        for term in range(rows.shape[1]):
            store(sample, term, splat(rows[time, term]))
        lowest = splat(np.inf)
        for group in range((counters[COUNT] + 7) >> 3):
            values = absorb(loss, live, group * fields + FIT, sample, row)
            values += load(live, group * fields + BASE)
            store(live, group * fields + VALUE, values)
            lowest = if_above(lowest, values, values, lowest)
        counters[TIME] = time = time + 1
        counters[WORK] += counters[COUNT] + LANES

        leader, tidying = counters[LEADER], counters[COUNT] >= counters[TIDY_AT]
        value = live[_place(leader, fields) + VALUE * LANES] if leader >= 0 else np.inf
        passed = across(if_above(splat(value - rules.tie), lowest, splat(1.0), splat(0.0)))
        unsettled = tidying or passed > 0
        top = _full_rank(live, fields, counters[COUNT], ranks) if tidying else 0
        while unsettled:
            leader = _lead(live, fields, counters[COUNT], time - rules.min_size, rules.tie)
            value = live[_place(leader, fields) + VALUE * LANES] if leader >= 0 else np.inf
            slot, unsettled = 0, False
            while slot < counters[COUNT]:
                at = _place(slot, fields)
                # Bounds loosen with each nesting, so a weak one is opened rather than nested.
                near = value + (rules.nesting if live[at + RANK * LANES] <= top else 0.0)
                if live[at + VALUE * LANES] < near and live[at + CHILD * LANES]:
                    _open(loss, live, slot, shelf, counters, row)
                    unsettled = True
                else:
                    slot += 1
        best[time] = value
        starts[time] = int(live[_place(leader, fields) + START * LANES]) if leader >= 0 else 0
        counters[LEADER] = leader
        if tidying:
            entry = before[time] + rules.penalty + rules.tie
            _tidy(live, shelf, counters, top, value + rules.margin, entry, rules.min_size)
            counters[LEADER] = -1
            if counters[COUNT] > rules.crowd:
                return
