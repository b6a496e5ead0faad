"""Long tables, in which a column says which series each row belongs to."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pandas as pd

from shiftline.core.errors import InputError
from shiftline.core.files import FilePath
from shiftline.core.types import Floats, Ints
from shiftline.core.wording import counted
from shiftline.data.assembly import (
    choose_clock,
    find_signals,
    recording_of,
    summary,
    values_of,
)
from shiftline.data.cells import mentions_time, names_a_clock
from shiftline.data.clock import Clock, is_counter
from shiftline.data.formats import load_table
from shiftline.data.recording import Recording
from shiftline.data.table import Hints, Table, checked, find_columns, listing, matching, tally

MOST_GROUPS = 200_000
_NAMES_A_SERIES = re.compile(
    r"(?:^|[\W_])id$|sensor|device|machine|station|store|unit|channel", re.I
)

Key = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Groups:
    """The series of a long table.

    Attributes:
        by: The columns that tell them apart.
        recordings: Each under its cells in those columns, "" for an empty one, in the order of
            their first rows. Rows keep their numbers in the file.
        note: One line on what was read. Each recording's own note has what was done to it alone.
    """

    by: tuple[str, ...]
    recordings: dict[Key, Recording]
    note: str


@dataclass(frozen=True, eq=False)
class LongTable:
    """A long table whose rows stand in one block for each group, before it is split.

    Attributes:
        blocks: Each group's cells in the `by` columns, with its first and past-the-end position.
    """

    by: tuple[str, ...]
    blocks: list[tuple[Key, int, int]]
    table: Table
    clock: Clock | None
    signals: list[str]
    values: Floats
    note: str

    def recording(self, number: int) -> Recording:
        """The group in one of `blocks`, less the signals of which it has no value."""
        block = slice(*self.blocks[number][1:])
        part = Table(self.table.cells.iloc[block], strays=self.table.strays)
        used = np.asarray(~np.isnan(self.values[block]).all(axis=0))
        kept = used | ~used.any()
        if not kept.all():
            part.notes.append(f"no values of {listing(list(compress(self.signals, ~kept)), 4)}")
        clock, own = self.clock and self.clock.of_rows(block), list(compress(self.signals, kept))
        return recording_of(part, clock, own, self.values[block, kept])

    def section(self, numbers: slice) -> "LongTable":
        """Some neighbouring groups alone, to be split elsewhere."""
        blocks = self.blocks[numbers]
        rows = slice(first := blocks[0][1], blocks[-1][2])
        cells = self.table.cells.iloc[rows]
        strays = {name: c[c.index.isin(cells.index)] for name, c in self.table.strays.items()}
        return replace(
            self,
            blocks=[(key, start - first, stop - first) for key, start, stop in blocks],
            table=Table(cells, strays=strays),
            clock=self.clock and self.clock.of_rows(rows),
            values=self.values[rows],
        )


def read_groups(
    path: FilePath,
    by: str | Sequence[str],
    time: str | None = None,
    columns: Sequence[str] | None = None,
    hints: Hints | None = None,
) -> Groups:
    """Read a long table as one recording for each group, whether its rows are mixed or in blocks.

    Args:
        path: The file, or "-" for standard input.
        by: The column that names each row's group, or several.
        time: As for `read_recording`. All groups have the same time column.
        columns: As for `read_recording`. A group leaves out those in which it has no value.
        hints: Answers to what the file leaves open.
    """
    wanted = [by] if isinstance(by, str) else list(by)
    hints = keeping_names(checked(hints), wanted)
    long = long_table(load_table(path, hints), wanted, time, columns, hints)
    recordings = {key: long.recording(number) for number, (key, _, _) in enumerate(long.blocks)}
    return Groups(long.by, recordings, long.note)


def keeping_names(hints: Hints, by: Sequence[str]) -> Hints:
    """`hints` under which the cells of the `by` columns stay as they are written."""
    return replace(hints, text=(*by, ",".join(by)))


def long_table(
    table: Table,
    by: Sequence[str],
    time: str | None,
    columns: Sequence[str] | None,
    hints: Hints,
    ignore: Sequence[str] = (),
) -> LongTable:
    """Sort `table` into groups, and choose the clock and signals that all of them share."""
    names = list(table.cells.columns)
    keys, chosen = find_columns(by, names), find_columns(columns or (), names)
    if not keys or set(keys) & set(chosen):
        raise InputError("--by must name a column that is not among --columns")
    taken = {*keys, *chosen, *(name for wanted in ignore for name in matching(wanted, names))}
    free = [name for name in names if name not in taken]
    # Row numbers show in the file's order; a clock and a count within each group show in blocks.
    counters = _counters(table.cells, free)
    edges = _into_blocks(table, keys)
    timing = [name for name in free if name not in counters]
    clock = choose_clock(table.cells, time, timing, hints)
    if clock and clock.ticks is not None and _join_spellings(table, keys, edges, clock.ticks):
        edges = _into_blocks(table, keys)
        clock = choose_clock(table.cells, time, timing, hints)
    longest = np.diff(edges).argmax()
    counters += _counters(table.cells.iloc[edges[longest] : edges[longest + 1]], free)
    signals = chosen or find_signals(table, free, clock, counters)
    values = values_of(table, signals)
    blocks = _with_samples(table, _labels(table, keys, edges), edges, clock, values)
    table.strays = {name: cells.sort_index() for name, cells in table.strays.items()}
    rows = sum(stop - start for _, start, stop in blocks)
    count = f"{counted(len(blocks), 'group')} by {listing(keys)}"
    note = "; ".join([summary(rows, signals, clock), count, *table.notes])
    return LongTable(tuple(keys), blocks, table, clock, signals, values, note)


def refuse_several(recording: Recording, remedy: str) -> None:
    """Raise if what was read as one series is a long table of several."""
    if (column := grouping_column(recording)) is not None:
        raise InputError(
            f"each time comes once for each {column!r}, so the file holds several series; "
            f"{remedy}, or pass --time none to take the rows as one series"
        )


def grouping_column(recording: Recording) -> str | None:
    """The column that marks a long table: most times repeat, but not under one of its names."""
    if (times := recording.times) is None or times.is_unique:
        return None
    ticks, distinct = pd.factorize(times)
    if not 10 <= len(distinct) <= 0.75 * np.count_nonzero(ticks >= 0):
        return None
    most_at_once = np.bincount(ticks[ticks >= 0]).max()
    for name, column in recording.table.items():
        may_name = column.dtype.kind == "O" or _NAMES_A_SERIES.search(str(name))
        if may_name and column.dtype.kind != "f" and not mentions_time(str(name)):
            codes, labels = pd.factorize(column)
            if 1 < len(labels) <= 2 * most_at_once and _seldom_repeat(ticks, codes):
                return str(name)
    return None


def _seldom_repeat(ticks: Ints, codes: Ints) -> bool:
    pairs = pd.Index(ticks * (codes.max() + 2) + codes)[ticks >= 0]
    return bool(pairs.duplicated().mean() < 0.05)


def _counters(cells: pd.DataFrame, free: list[str]) -> list[str]:
    whole = [name for name in free if cells[name].dtype.kind in "iu" and not names_a_clock(name)]
    return [name for name in whole if is_counter(name, cells[name])]


def refuse_unique(keys: Sequence[str], groups: int, rows: int) -> None:
    if 10 < groups == rows:
        raise InputError(
            f"{listing(keys)} differs in every row; pass --by the column that names each series"
        )


def _into_blocks(table: Table, keys: list[str]) -> Ints:
    """Bring each group's rows together, and return where the blocks begin and end."""
    codes = table.cells.groupby(keys, sort=False, dropna=False).ngroup().to_numpy()
    sizes = np.bincount(codes)
    if len(sizes) > MOST_GROUPS:
        raise InputError(
            f"{listing(keys)} makes {len(sizes):,} groups, and the limit is {MOST_GROUPS:,}; "
            "pass --by the column that names each series"
        )
    refuse_unique(keys, len(sizes), len(codes))
    table.cells = table.cells.iloc[np.argsort(codes, kind="stable")]
    return np.concatenate(([0], np.cumsum(sizes)))


def _join_spellings(table: Table, keys: list[str], edges: Ints, ticks: Floats) -> bool:
    """Give "Fan" and "fan" one name if their rows fit one clock, and say whether any did.

    Names that differ only so may also be two series, but then their times collide.
    """
    labels = _labels(table, keys, edges)
    alike: dict[Key, list[int]] = {}
    for number, key in enumerate(labels):
        folded = (unicodedata.normalize("NFKC", cell).casefold().rstrip(".") for cell in key)
        alike.setdefault(tuple(folded), []).append(number)
    sources, joined = np.arange(len(ticks)), []
    for numbers in (numbers for numbers in alike.values() if len(numbers) > 1):
        rows = np.concatenate([np.arange(edges[n], edges[n + 1]) for n in numbers])
        steps = np.diff(np.sort(ticks[rows]))
        if steps.min() > 0.5 * np.median(steps):
            usual = max(numbers, key=lambda n: edges[n + 1] - edges[n])
            sources[rows] = edges[usual]
            joined.append(", ".join(labels[usual]))
    if joined:
        renamed = {key: table.cells[key].array[sources] for key in keys}
        table.cells = table.cells.assign(**renamed).sort_index()
        table.notes.append(f"joined other spellings of {listing(joined, 4)}")
    return bool(joined)


def _with_samples(
    table: Table, labels: list[Key], edges: Ints, clock: Clock | None, values: Floats
) -> list[tuple[Key, int, int]]:
    """The blocks, less those that are remarks: without a time, and without a value or a name."""
    filled = np.logical_or.reduceat(~np.isnan(values).all(axis=1), edges[:-1])
    named = np.array(list(map(any, labels)))
    if clock is None or clock.ticks is None:
        kept = filled | named
    else:
        kept = np.logical_or.reduceat(np.isfinite(clock.ticks), edges[:-1]) | (filled & named)
    if not kept.all():
        remarks = table.cells.index[np.repeat(~kept, np.diff(edges))]
        table.notes.append(f"left out {tally(remarks, 'row')} holding no sample")
    return list(compress(zip(labels, edges[:-1].tolist(), edges[1:].tolist(), strict=True), kept))


def _labels(table: Table, keys: list[str], edges: Ints) -> list[Key]:
    """Each block's names. Whole numbers lose the decimal point that an empty cell brings."""
    cells = table.cells[keys].iloc[edges[:-1]].convert_dtypes().astype("string").fillna("")
    return list(cells.itertuples(index=False, name=None))
