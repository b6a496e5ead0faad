"""The exact search's kernel: optimal partitioning that looks at few starts per sample.

A candidate is a possible start of the last segment. PELT drops one that is a whole penalty
behind, which never happens while nothing changes. So those that are merely well behind are set
aside in a bundle. Cutting a segment never raises its loss, so the best of them, continued by a
fresh segment, bounds them all from below. The bundle runs as that one candidate, may be bundled
in turn, and is opened only if its bound takes the lead.

A log-likelihood rewards a very short segment so much that a new bundle's bound would be useless.
There, a bundle is made `lag` samples late, from a copy of the candidates as they were.
"""

from typing import NamedTuple

import numpy as np

from shiftline.core.errors import InputError
from shiftline.core.inline import borrowed, inlined
from shiftline.core.kernel import kernel
from shiftline.core.simd import LANES, across, empty_lanes, if_above, load, splat, store
from shiftline.core.types import Floats, Ints
from shiftline.offline.candidates import (
    BASE,
    BUNDLE_AT,
    CHILD,
    COPIED,
    COPY_AT,
    COUNT,
    EXPIRY,
    FIT,
    FREE,
    LEADER,
    NEXT,
    RANK,
    START,
    TIME,
    TOP,
    VALUE,
    WORK,
    append,
    open_bundle,
    remove,
    shelve,
    slot_at,
)
from shiftline.offline.effort import run_paced
from shiftline.offline.fits import LogVariance, Loss, absorb
from shiftline.offline.problem import Problem

_FAN = 6  # Bundles of one rank that make one of the next.
_FRESH = 16  # Candidates admitted between two tidyings.
_RANKS = 32
_MOST_NUMBERS = 250_000_000


class Rules(NamedTuple):
    penalty: float
    min_size: int
    margin: float  # Candidates further behind than this are bundled.
    nesting: float  # The same for bundles.
    tie: float  # Values closer than this are equal, and the earlier start wins.
    lag: int


def search_bundles(
    problem: Problem,
    prices: tuple[float, float],
    min_size: int,
    tables: tuple[Floats, Floats, Ints],
) -> None:
    """Fill in `(before, best, starts)` as `partition` describes. `prices` is (penalty, tie)."""
    samples, fields, (penalty, tie) = len(problem), FIT + problem.size, prices
    if samples * fields > _MOST_NUMBERS:
        raise InputError(
            f"with these columns and this cost, the exact search holds at most "
            f"{_MOST_NUMBERS // fields:,} samples, not {samples:,}; use SeededBinseg"
        )
    # Room for the worst case. Memory that is never touched costs nothing.
    live, past = (empty_lanes(samples // LANES + 3, fields).reshape(-1) for _ in range(2))
    # Each sample adds at most one candidate and one bundle.
    shelf = np.empty((2 * samples + 2, fields))
    sample, row = empty_lanes(2, problem.size).reshape(2, -1)
    counters, ranks = np.zeros(WORK + 1, np.int64), np.zeros(_RANKS, np.int64)
    counters[LEADER] = -1
    margin = min(penalty or problem.penalty, problem.penalty) / 6
    lag = 2 * len(problem.loss.terms) + 4 if isinstance(problem.loss, LogVariance) else 0
    rules = Rules(penalty, min_size, margin, 1.5 * margin, tie, lag)
    before, best, starts = tables
    state = live, past if lag else live, shelf, counters, ranks, sample, row

    def advance(work: int) -> tuple[int, int]:
        _advance(problem.loss, problem.rows, rules, work, before, best, starts, *state)
        return int(counters[TIME]), int(counters[WORK])

    run_paced(advance, samples, problem.size, problem.searches)


@inlined
def _lead(live: Floats, fields: int, count: int, latest: int, tie: float) -> int:
    """The slot of the best single candidate that starts by `latest`, or -1."""
    leader, best, first = -1, np.inf, np.inf
    for slot in range(count):
        at = slot_at(slot, fields)
        value, start = live[at + VALUE * LANES], live[at + START * LANES]
        better = value < best + tie and (value < best - tie or start < first)
        if better and start <= latest and not live[at + CHILD * LANES]:
            leader, best, first = slot, value, start
    return leader


@inlined
def _full_rank(live: Floats, fields: int, count: int, ranks: Ints) -> int:
    """The highest rank to bundle now. As in counting, a full rank carries into the next."""
    for rank in range(_RANKS):
        ranks[rank] = 0
    for slot in range(count):
        ranks[int(live[slot_at(slot, fields) + RANK * LANES])] += 1
    top = 0
    while top < _RANKS - 2 and ranks[top + 1] >= _FAN - 1:
        top += 1
    return top


@inlined
def _bundle(
    live: Floats, past: Floats, shelf: Floats, counters: Ints, rules: Rules, lead: float
) -> None:
    """Drop the expired candidates, and bundle those that were well behind in the `past`."""
    fields, time, count = shelf.shape[1], counters[TIME], counters[COUNT]
    head, bound, latest = 0, np.inf, time - 2 * rules.lag
    # A crowd that is far behind gets its own bundle, or it would be opened with every close rival.
    far, crowd = lead + 1.5 * rules.nesting, 0
    for slot in range(min(count, counters[COPIED]) if count > 3 * _FRESH else 0):
        at = slot_at(slot, fields)
        crowd += past[at + VALUE * LANES] > far and past[at + START * LANES] > 0
    near = far if crowd > 3 * _FRESH + count // 4 else lead + rules.margin
    for slot in range(count - 1, -1, -1):
        at = slot_at(slot, fields)
        if live[at + EXPIRY * LANES] <= time:
            place = shelve(live, at, shelf, counters)
            shelf[place, NEXT], counters[FREE] = counters[FREE], place
        elif (
            slot < counters[COPIED]
            and near < past[at + VALUE * LANES] < np.inf
            and past[at + RANK * LANES] <= counters[TOP]
            and past[at + START * LANES] == live[at + START * LANES] <= latest
            and past[at + CHILD * LANES] == live[at + CHILD * LANES]
        ):
            place = shelve(past, at, shelf, counters)
            shelf[place, NEXT], head, bound = head, place, min(bound, past[at + VALUE * LANES])
        else:
            continue
        remove(live, fields, slot, count)
        count -= 1
    # The new bundle has run since the copy, without members and with an infinite base.
    for slot in range(count):
        at = slot_at(slot, fields)
        if live[at + BASE * LANES] == np.inf:
            live[at + BASE * LANES], live[at + CHILD * LANES] = bound, head
            live[at + RANK * LANES] = counters[TOP] + 1
            if not head:
                remove(live, fields, slot, count)
                count -= 1
            break
    counters[COUNT], counters[COPY_AT] = count, count + _FRESH


@kernel
def _advance(
    loss: Loss,
    rows: Floats,
    rules: Rules,
    work: int,
    before: Floats,
    best: Floats,
    starts: Ints,
    live: Floats,
    past: Floats,
    shelf: Floats,
    counters: Ints,
    ranks: Ints,
    sample: Floats,
    row: Floats,
) -> None:
    live, past, shelf = borrowed(live), borrowed(past), borrowed(shelf)
    counters, ranks = borrowed(counters), borrowed(ranks)
    sample, row, fields = borrowed(sample), borrowed(row), shelf.shape[1]
    counters[WORK] = 0
    while counters[TIME] < len(rows) and counters[WORK] < work:
        time = counters[TIME]
        if before[time] < np.inf:
            append(live, fields, counters, before[time] + rules.penalty, time)
        for term in range(rows.shape[1]):
            store(sample, term, splat(rows[time, term]))
        counters[TIME] = time = time + 1
        lowest, latest = splat(np.inf), time - rules.min_size
        for group in range(0, ((counters[COUNT] + 7) >> 3) * fields, fields):
            values = absorb(loss, live, group + FIT, sample, row) + load(live, group + BASE)
            store(live, group + VALUE, values)
            values = if_above(load(live, group + START), splat(float(latest)), lowest, values)
            lowest = if_above(lowest, values, values, lowest)
        counters[WORK] += counters[COUNT] + LANES

        leader = counters[LEADER]
        copying = counters[COUNT] >= counters[COPY_AT] and counters[BUNDLE_AT] < time
        top = _full_rank(live, fields, counters[COUNT], ranks) if copying else 0
        value = live[slot_at(leader, fields) + VALUE * LANES] if leader >= 0 else np.inf
        passed = across(if_above(splat(value - rules.tie), lowest, splat(1.0), splat(0.0)))
        unsettled = copying or passed > 0
        while unsettled:
            leader = _lead(live, fields, counters[COUNT], latest, rules.tie)
            value = live[slot_at(leader, fields) + VALUE * LANES] if leader >= 0 else np.inf
            slot, unsettled = 0, False
            while slot < counters[COUNT]:
                at = slot_at(slot, fields)
                # Bounds loosen with each nesting, so a weak one is opened rather than nested.
                near = value + (rules.nesting if live[at + RANK * LANES] <= top else 0.0)
                if live[at + CHILD * LANES] and live[at + VALUE * LANES] < near:
                    open_bundle(loss, live, slot, shelf, counters, row)
                    unsettled = True
                else:
                    slot += 1
        best[time], counters[LEADER] = value, leader
        starts[time] = int(live[slot_at(leader, fields) + START * LANES]) if leader >= 0 else 0

        if copying:
            entry = before[time] + rules.penalty + rules.tie
            for group in range(0, ((counters[COUNT] + 7) >> 3) * fields, fields):
                # PELT's rule, except that the newcomer must first grow long enough to take over.
                expiry, due = load(live, group + EXPIRY), splat(time + rules.min_size - 1.0)
                due = if_above(load(live, group + VALUE), splat(entry), due, expiry)
                store(live, group + EXPIRY, if_above(expiry, due, due, expiry))
                for field in range(fields if rules.lag else 0):
                    store(past, group + field, load(live, group + field))
            counters[COPIED], counters[TOP] = counters[COUNT], top
            counters[BUNDLE_AT] = time + rules.lag
            append(live, fields, counters, np.inf, 0)
        if counters[BUNDLE_AT] == time:
            _bundle(live, past, shelf, counters, rules, best[time - rules.lag])
            counters[LEADER] = -1
