"""Parquet datasets: one table in many files, of which each worker reads only its own rows."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import pandas as pd
import polars as pl

from shiftline.core.errors import InputError
from shiftline.data.formats import cells_of, scan_parquet, typed_table
from shiftline.data.groups import refuse_several, refuse_unique
from shiftline.data.recording import Recording
from shiftline.data.table import find_columns, matching
from shiftline.fleet.pieces import (
    ROWS_A_PIECE,
    File,
    Group,
    Member,
    Piece,
    Reading,
    Unreadable,
    file_identity,
    legible,
    members_of,
    runs_of,
)

# Where groups are mixed, every piece passes over the same rows, so the pieces are made larger.
_MOST_PASSES, _MOST_ROWS = 32, 5_000_000
_ROW = "shiftline row"


class _Part(NamedTuple):
    """A file, with the columns that its folders add, and the number of rows before it.

    Some writers repeat those columns in the file, where the `unused` could pass for signals.
    """

    path: str
    constants: Group
    unused: tuple[str, ...]
    offset: int = 0
    length: int = 0

    def scan(self) -> Any:
        rows = _scan(self.path).with_row_index(_ROW).cast({_ROW: pl.Int64})
        constants = {name: pl.lit(cell, pl.String) for name, cell in self.constants.items()}
        return rows.drop(self.unused, strict=False).with_columns(
            pl.col(_ROW) + self.offset, **constants
        )


@dataclass(frozen=True, slots=True)
class Rows(Piece):
    """The rows of `parts` within `span` whose `inner` columns hold one of `keys`.

    The `outer` columns, from the folders, name its series too.
    """

    SECONDS = (0.01, 3e-7)

    parts: Sequence[_Part]
    span: range
    outer: tuple[str, ...]
    inner: tuple[str, ...]
    keys: list[tuple[Any, ...]]

    def identity(self) -> Any:
        # The span was counted earlier, and a file may have grown since.
        files = [(file_identity(part.path), *part[1:]) for part in self.parts]
        return files, self.span.start, self.span.stop, str(self.keys)

    def members(self, reading: Reading) -> list[Member]:
        with _opening():
            frame = self._frame()
        reading = replace(reading, by=(*self.outer, *self.inner))
        table = typed_table(cells_of(frame.drop(_ROW)), reading.group_hints)
        numbers = frame[_ROW].to_numpy() + 1
        table.cells.index = pd.Index(numbers[table.cells.index - 1])
        table.strays = {n: c.set_axis(numbers[c.index - 1]) for n, c in table.strays.items()}
        long = reading.split(table)
        members = members_of(long, self.group, long.note)
        return [one._replace(load=partial(self._checked, one.load)) for one in members]

    def _frame(self) -> Any:
        scans = []
        for part in self.parts:
            first = max(self.span.start - part.offset, 0)
            scans.append(part.scan().slice(first, self.span.stop - part.offset - first))
        rows = _joined(scans)
        if not self.inner:
            return rows.collect()
        schema = rows.select(self.inner).collect_schema()
        wanted = pl.DataFrame(self.keys, schema, orient="row")
        # A filter reaches the reader, which then skips other rows; the join makes it exact.
        near = (pl.col(n).is_in(wanted[n].implode(), nulls_equal=True) for n in self.inner)
        return (
            rows.filter(*near)
            .collect()
            .join(wanted, self.inner, "semi", nulls_equal=True)
            .sort(_ROW)
        )

    def _checked(self, load: Any) -> Recording:
        recording: Recording = load()
        if len(self.parts) == 1 or (times := recording.times) is None:
            return recording
        refuse_several(recording, "add that column to --by")
        if times.is_unique:
            return recording
        files = np.searchsorted([part.offset for part in self.parts], recording.cells.index)
        within = pd.MultiIndex.from_arrays([times, files]).duplicated()
        if (times.duplicated() & ~within & times.notna()).mean() > 0.25:
            raise InputError(
                "its times repeat from file to file, so the files hold different series; add the "
                "partition column that tells them apart to --by, or pass the files as a pattern"
            )
        return recording


def partition_of(path: str, root: str) -> Group:
    """The columns in a file's folders below `root`, as in `site=a/sensor=b`."""
    pairs = (folder.split("=", 1) for folder in Path(path).relative_to(root).parts[:-1])
    return {unquote(k): unquote(v).replace("__HIVE_DEFAULT_PARTITION__", "") for k, v in pairs}


def dataset_pieces(
    files: dict[str, Group], group: Group, reading: Reading
) -> tuple[tuple[str, ...], list[Piece]]:
    """The columns that name the series, and the pieces, of `files` with their partitions.

    Without `by`, each partition is a series. `group` is what all have in common.
    """
    columns = list(dict.fromkeys(name for cells in files.values() for name in cells))
    timing = [name for word in (reading.time or "").split(",") for name in matching(word, columns)]
    outer = [name for word in reading.by for name in matching(word, columns)]
    outer = outer if reading.by else [name for name in columns if name not in timing]
    inner = [word for word in reading.by if not matching(word, columns)]
    unused = tuple(name for name in columns if name not in (*outer, *timing))
    hidden = tuple(columns)
    partitions: dict[tuple[str, ...], list[_Part]] = {}
    for path, cells in files.items():
        constants = {name: cells.get(name, "") for name in (*outer, *timing)}
        key = tuple(constants[name] for name in outer)
        partitions.setdefault(key, []).append(_Part(str(Path(path).absolute()), constants, unused))
    if inner:
        inner = find_columns(
            inner, [n for n in columns_of(list(files)) if n not in columns] + columns
        )
    pieces: list[Piece] = []
    for key, parts in partitions.items():
        own = group | dict(zip(outer, key, strict=True))
        if len(parts) == 1 and not inner and not timing:
            pieces.append(File.at(parts[0].path, own, ignore=hidden))
        else:
            pieces += _pieces(parts, own, tuple(outer), tuple(inner))
    return (*outer, *inner), pieces


def _pieces(
    parts: list[_Part], group: Group, outer: tuple[str, ...], inner: tuple[str, ...]
) -> Iterator[Piece]:
    sound = []
    for part in parts:
        try:
            with _opening(part.path):
                _scan(part.path).select(inner).collect_schema()
                sound.append(
                    part._replace(length=_scan(part.path).select(pl.len()).collect().item())
                )
        except InputError as error:
            unknown = dict.fromkeys(inner, f"(in {legible(part.path)})")
            yield Unreadable(group | unknown, 0, 1, str(error))
            if not inner:  # The one series would be judged on a part of its data.
                return
    *offsets, total = [0, *accumulate(part.length for part in sound)]
    parts = [p._replace(offset=at) for p, at in zip(sound, offsets, strict=True) if p.length]
    if not parts:
        if not inner:
            yield Unreadable(group, 0, 1, "its files have no rows of data")
        return
    if not inner:
        yield Rows(group, total, 1, parts, range(total), outer, (), [])
        return
    try:
        with _opening(str(Path(parts[0].path).parent)):
            found = _census(parts, inner)
    except InputError as error:
        yield Unreadable(group, 0, 1, str(error))
        return
    refuse_unique(inner, len(found), total)
    starts = [part.offset for part in parts]
    spread = (found["last"] - found["first"]).median()
    enough = min(max(ROWS_A_PIECE, spread / _MOST_PASSES), _MOST_ROWS)
    for run in runs_of(found["rows"].to_list(), enough):
        some = found[run]
        span = range(some["first"].min(), some["last"].max() + 1)
        touched = parts[bisect(starts, span.start) - 1 : bisect(starts, span[-1])]
        keys = some["keys"].list.explode().struct.unnest().rows()
        yield Rows(group, some["rows"].sum(), len(some), touched, span, outer, inner, keys)


def _census(parts: list[_Part], inner: tuple[str, ...]) -> Any:
    """Each group's size, and first and last row, from the `inner` columns alone.

    Spellings that the reader may join count as one group, so that they reach one worker.
    """
    row, key = pl.col(_ROW), pl.struct(inner).alias("keys")
    extents = {"rows": pl.len().cast(pl.Int64), "first": row.min(), "last": row.max()}
    rows = _joined([part.scan().select(_ROW, *inner) for part in parts])
    found = rows.group_by(key).agg(**extents).collect(engine="streaming").sort("first")
    spellings = (pl.col("keys").struct.field(name).cast(pl.String).fill_null("") for name in inner)
    folded = [
        text.str.normalize("NFKC").str.to_lowercase().str.strip_chars(" \t.").alias(str(number))
        for number, text in enumerate(spellings)
    ]
    totals = "keys", pl.sum("rows"), pl.min("first"), pl.max("last")
    return found.group_by(folded, maintain_order=True).agg(totals)


def columns_of(paths: list[str]) -> list[str]:
    """Those of the first file that opens."""
    for path in paths[:-1]:
        try:
            with _opening():
                return list(_scan(path).collect_schema().names())
        except InputError:
            continue
    with _opening(paths[-1]):
        return list(_scan(paths[-1]).collect_schema().names())


def _scan(path: str) -> Any:
    return scan_parquet(Path(path))


def _joined(scans: list[Any]) -> Any:
    """Files of one dataset may differ in their columns, and in the types of those."""
    return pl.concat(scans, how="diagonal_relaxed")


@contextmanager
def _opening(name: str = "the Parquet data") -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"cannot read {name} ({cause}); save it again") from None
