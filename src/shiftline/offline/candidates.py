"""Where the exact search keeps the possible starts of the last segment.

Live candidates lie eight to a group of lanes, and are updated at every sample. The members of
bundles wait on a shelf, one to a row, as they were when they were set aside.
"""

import numpy as np

from shiftline.core.inline import inlined
from shiftline.core.simd import LANES, load, splat, store
from shiftline.core.types import Floats, Ints
from shiftline.offline.fits import Loss, merge

# A candidate's fields. Its value is its base plus the loss of its fit. `CHILD` is a bundle's
# first member on the shelf, or 0. On the shelf, `NEXT` links members, or free places.
BASE, VALUE, START, CHILD, RANK, EXPIRY, FIT = range(7)
NEXT = VALUE
# The counters that last from one call to the next.
TIME, COUNT, LEADER, COPY_AT, COPIED, BUNDLE_AT, TOP, FREE, UNUSED, WORK = range(10)


@inlined
def slot_at(slot: int, fields: int) -> int:
    """Where a live candidate's first field is. The others follow `LANES` apart."""
    return (slot >> 3) * fields * LANES + (slot & 7)


@inlined
def append(live: Floats, fields: int, counters: Ints, base: float, start: int) -> int:
    """Add an empty candidate, and return its place."""
    count = counters[COUNT]
    counters[COUNT] = count + 1
    at = slot_at(count, fields)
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
def remove(live: Floats, fields: int, slot: int, count: int) -> None:
    """Move the last of `count` candidates into `slot`."""
    at, last = slot_at(slot, fields), slot_at(count - 1, fields)
    for field in range(fields):
        live[at + field * LANES] = live[last + field * LANES]
    live[last + BASE * LANES] = live[last + VALUE * LANES] = np.inf


@inlined
def shelve(live: Floats, at: int, shelf: Floats, counters: Ints) -> int:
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
def open_bundle(
    loss: Loss, live: Floats, slot: int, shelf: Floats, counters: Ints, row: Floats
) -> None:
    """Replace a bundle by its members, brought up to date."""
    fields, at = shelf.shape[1], slot_at(slot, shelf.shape[1])
    member = int(live[at + CHILD * LANES])
    since = shelf[0]  # Place 0 stands for "none", so it is spare.
    for field in range(FIT, fields):
        since[field - FIT] = live[at + field * LANES]
    remove(live, fields, slot, counters[COUNT])
    counters[COUNT] = first = counters[COUNT] - 1
    while member:
        at = append(live, fields, counters, 0.0, 0)
        for field in range(fields):
            live[at + field * LANES] = shelf[member, field]
        following = int(shelf[member, NEXT])
        shelf[member, CHILD], shelf[member, NEXT] = 0.0, counters[FREE]
        counters[FREE], member = member, following
    count = counters[COUNT]
    for group in range(first >> 3, (count + 7) >> 3):
        for lane in range(LANES):
            row[lane] = group * LANES + lane >= first
        value = merge(loss, live, group * fields + FIT, since, load(row, 0), row)
        store(live, group * fields + VALUE, load(live, group * fields + BASE) + value)
    counters[WORK] += 8 * (count - first)
