"""Put rows in the order of time, and say where the clock is uneven."""

import re

import numpy as np
import pandas as pd

from shiftline.core.types import Bools, Floats, Ints
from shiftline.data.clock import Clock
from shiftline.data.steps import GAP, Steps
from shiftline.data.table import Column, Table, tally
from shiftline.data.tidying import SUMMARY

_FOOTER_ROWS = 5


def order_rows(table: Table, clock: Clock, values: Floats) -> Ints | slice:
    """The positions of the samples among the table's rows, oldest first. Adds to its notes."""
    if clock.ticks is None:
        return slice(None)
    ticks = clock.ticks
    if len(steps := np.diff(ticks)) and steps.min() > 0 and steps.max() <= GAP * steps.min():
        return slice(None)  # An even clock leaves nothing to do or to say.
    rows = table.cells.index.to_numpy()
    positions = every = np.arange(len(ticks))
    untimed = ~np.isfinite(ticks)
    if untimed.any():
        written = table.cells[clock.columns[0]]
        if (words := table.strays.get(clock.columns[0])) is not None:
            written = written.astype(object).fillna(words)
        other = untimed & (np.isnan(values).all(axis=1) | _footer(written, untimed, values))
        other[untimed] |= written[untimed].astype("str").str.fullmatch(SUMMARY).to_numpy(bool)
        other &= not other.all()  # A group of such rows alone has no table that they could sum up.
        if other.any():
            table.notes.append(f"left out {tally(rows[other], 'row')} holding no sample")
        if (untimed & ~other).any():
            table.notes.append(f"kept {tally(rows[untimed & ~other], 'row')} with no readable time")
        positions = positions[~other]

    timed = np.flatnonzero(~untimed)
    steps = np.diff(ticks[timed])
    forward, back = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    # A clock that was set back leaves the rows in their true order. Many steps back do not.
    against = min(forward, back)
    if against > max(2, len(steps) // 10) or (against and _sorting_mends(ticks[timed])):
        placed = np.interp(positions, timed, ticks[timed])
        positions = positions[np.argsort(placed, kind="stable")]
        table.notes.append("rows were out of order, and are sorted by time")
    elif back > forward:
        positions = positions[::-1]
        table.notes.append("newest row first, so read from the bottom")
    if positions is not every:
        timed = positions[~untimed[positions]]
        steps = np.diff(ticks[timed])
    table.notes += Steps([(ticks[timed], rows[timed])], steps, clock.times is not None).notes()
    return slice(None) if positions is every else positions


def _sorting_mends(ticks: Floats) -> bool:
    """Whether parts were joined in the wrong order: sorted, they neither overlap nor add a gap."""
    steps, mended = np.diff(ticks), np.diff(np.sort(ticks))
    usual = np.median(mended)
    gaps = np.count_nonzero(steps * np.sign(np.median(steps)) > GAP * usual)
    return bool(mended.min() > usual / 2 and np.count_nonzero(mended > GAP * usual) <= gaps)


def _footer(written: Column, untimed: Bools, values: Floats) -> Bools:
    """The last few rows, if a word stands for their time, or nothing does and they hold sums."""
    footer = np.zeros(len(untimed), bool)
    for position in range(len(untimed) - 1, -1, -1):
        if not untimed[position] or re.search(r"\d", str(written.iloc[position])):
            break
        footer[position] = pd.notna(written.iloc[position]) or _holds_sums(values, position)
        if len(untimed) - position > _FOOTER_ROWS:
            return np.zeros(len(untimed), bool)
    return footer


def _holds_sums(values: Floats, position: int) -> bool:
    sums = np.nansum(values[:position], axis=0)
    return bool((np.abs(values[position] - sums) < 0.01 * np.abs(sums)).any())
