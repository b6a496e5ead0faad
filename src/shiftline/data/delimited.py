"""Text with a separator between its cells."""

import io
import re
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from shiftline.core.errors import InputError
from shiftline.core.wording import counted
from shiftline.data.cells import MISSING, Kind, kind_of, usual_kind
from shiftline.data.fixed_width import as_text, letters_of, plain_dates
from shiftline.data.header import Head, column_of, is_blank, read_head
from shiftline.data.intruders import drop_further_headers, refuse_swallowed_rows
from shiftline.data.numerals import proven_mark
from shiftline.data.separators import NEVER_WRITTEN, Row, split_rows
from shiftline.data.table import MOST_BYTES, Hints, Table, check_shape, distinct_names
from shiftline.data.tidying import tidy

_LAST_BYTES = {word: word.encode()[-1:] for word in MISSING}
_NO_ROWS = "the file has no rows of data under its header; pass one that has"
_SPARE_BYTES = 7  # Later times may be longer than the first ones, as 1/1/24 0:00 grows by four.
_LONGEST_TIME = 64
_IN_ONE_PIECE = 2**20  # bytes


def read_delimited(
    content: bytes, hints: Hints, separator: str | None = None, dated: bool = False
) -> Table:
    """Split UTF-8 text into a table. Its first rows show how, and pandas reads the rest.

    If `dated`, a column of plain ISO 8601 times comes as dates, with its shape in `Table.shapes`.
    """
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\0" in content:  # Fixed-width exports pad with these.
        content = content.replace(b"\0", b"")
    head = read_head(content, hints, separator)
    separator, body = head.separator, head.body
    check_shape(len(body), width := max(map(len, body), default=1))
    columns = [column_of(body, c) for c in range(width)]
    kinds = [usual_kind(column[:20]) for column in columns]
    header = None if head.header is None else head.rows[head.header]
    for c, name in enumerate(distinct_names(header or [""] * width)[:width]):
        if hints.keeps_text(name):
            kinds[c] = Kind.TEXT
    numeric = [c for c, kind in enumerate(kinds) if kind is Kind.NUMBER][:40]
    marks = {proven_mark(columns[c]) for c in numeric} - {None}
    mark = hints.decimal or (next(iter(marks)) if len(marks) == 1 else None)

    # Where commas are decimal marks, semicolons separate: there 1.234 may be a whole number.
    point_is_usual = separator != ";"
    parser_mark = mark or ("." if point_is_usual and not marks else NEVER_WRITTEN)
    timed = [c for c, kind in enumerate(kinds) if kind is Kind.TIME]
    sizes = {c: min(max(map(len, columns[c])) + _SPARE_BYTES, _LONGEST_TIME) for c in timed}
    cells, shapes = _with_times(partial(_parse, content, head, kinds, parser_mark), sizes, dated)
    if b'"' in content and content.count(b"\n", 0, -1) >= head.start + len(cells):
        refuse_swallowed_rows(cells, separator, kinds)
    table = Table(cells, _describe(head))
    if not shapes:  # Otherwise every row has a date.
        _drop_blank_rows(table, content, separator)
    _require_rows(table)
    names = _name_columns(table, header, separator)
    table.shapes = {names[c]: shape for c, shape in shapes.items()}
    tidy(table, hints, mark, point_is_usual)
    drop_further_headers(table)
    _require_rows(table)
    return table


def _require_rows(table: Table) -> None:
    if table.cells.empty:
        raise InputError(_NO_ROWS)


def _with_times(
    parse: Callable[[dict[int, int]], pd.DataFrame], sizes: dict[int, int], dated: bool
) -> tuple[pd.DataFrame, dict[int, str]]:
    """The cells, and the shapes of those that became dates. Times are parsed as `sizes` bytes.

    To share equal strings, the parser looks up each one, which would be most of its work.
    """
    cells, shapes = parse(sizes), {}
    times = {c: np.ascontiguousarray(cells[c].to_numpy(), f"S{size}") for c, size in sizes.items()}
    if any(letters_of(raw)[:, -1].any() for raw in times.values()):  # Some cell was cut short.
        return parse({}), {}
    for c, raw in times.items():
        column: Any
        if dated and (found := plain_dates(raw)):
            column, shapes[c] = found
        else:
            column = as_text(raw, cells.index)
        cells.isetitem(c, column)
    return cells, shapes


def _parse(
    content: bytes, head: Head, kinds: list[Kind], mark: str, sizes: dict[int, int]
) -> pd.DataFrame:
    """One row for each of the file's from the data's start, blank ones too, indexed by number."""
    separator, start, width = head.separator, head.start, len(kinds)
    words = [c for c, kind in enumerate(kinds) if kind is Kind.TEXT]
    types: dict[Any, Any] = {c: object for c, k in enumerate(kinds) if k in (Kind.TEXT, Kind.TIME)}
    types |= {c: np.dtype(f"S{size}") for c, size in sizes.items()}
    # Each spelling costs the parser a failed conversion, so it gets only those that can occur.
    below = content.find(b"\n") if start else 0
    occurs = {end for end in set(_LAST_BYTES.values()) if content.find(end, below) >= 0}
    missing = [word for word, end in _LAST_BYTES.items() if end in occurs]
    while True:
        if 8 * len(content) * width > MOST_BYTES:  # Otherwise the rows need no counting.
            check_shape(content.count(b"\n"), width)
        # In a column of words, "None" and "-" are words.
        by_column: Any = dict.fromkeys(range(width), missing) | {c: [""] for c in words}
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                cells = pd.read_csv(
                    io.BytesIO(content),
                    sep=r"\s+" if separator == " " else separator,
                    header=None,
                    names=range(width),
                    skiprows=start,
                    skip_blank_lines=False,
                    skipinitialspace=True,
                    decimal=mark,
                    dtype=types,
                    keep_default_na=False,
                    na_values=by_column if words else missing,
                    low_memory=len(content) > _IN_ONE_PIECE,
                )
            cells.index = pd.RangeIndex(start + 1, start + 1 + len(cells))
            return cells
        except pd.errors.EmptyDataError:
            raise InputError(_NO_ROWS) from None
        except pd.errors.ParserError as error:
            widest = max(map(len, split_rows(content.decode().split("\n"), separator)[start:]))
            if widest <= width:
                raise InputError(f"a quote is never closed ({error}); mend that row") from None
            width = widest


def _describe(head: Head) -> list[str]:
    header = head.start if head.header is None else head.header
    skipped = {"above": head.rows[:header], "under": head.rows[header + 1 : head.start]}
    notes = ["no header"] if head.header is None else []
    for side, rows in skipped.items():
        if count := sum(not is_blank(row) for row in rows):
            place = "data" if head.header is None else "header"
            notes.append(f"skipped {counted(count, 'row')} {side} the {place}")
    return notes


def _drop_blank_rows(table: Table, content: bytes, separator: str) -> None:
    """A row with nothing written is no sample, but a row that says NA throughout is one."""
    cells = table.cells
    empty = cells
    for position, _ in sorted(enumerate(cells.dtypes), key=lambda pair: pair[1].kind == "O"):
        if not (missing := pd.isna(empty[position].array)).any():
            return
        empty = empty[missing]
    lines = content.removesuffix(b"\n").split(b"\n")
    rows = empty.index
    if len(lines) == cells.index[-1]:  # Otherwise some cell spans lines.
        rows = rows[[not lines[row - 1].strip(b" \t" + separator.encode()) for row in rows]]
    last = cells.index[~cells.index.isin(rows)].max() if len(rows) < len(cells) else 0
    table.cells = cells.loc[:last]
    table.leave_out(rows[rows < last], "blank row")


def _is_remark(row: Any) -> bool:
    return all(kind_of(str(cell)) is Kind.TEXT for cell in row.dropna()[:2])


def _name_columns(table: Table, header: Row | None, separator: str) -> list[str]:
    """Name the columns, and drop those with no name or content. Returns all their names."""
    cells = table.cells
    names = list(header or [])
    if names and re.match(r"#(?: |$)", names[0]) and (separator == " " or names[0] != "#"):
        names[:1] = [name] if (name := names[0][1:].strip()) else []  # NumPy's comment sign.
    if header is not None and len(names) < cells.shape[1]:
        beyond = cells.iloc[:, len(names) :].notna().any(axis="columns")
        remarks = [row for row in cells.index[beyond][:20] if _is_remark(cells.loc[row])]
        table.leave_out(remarks, "remark")
        cells, beyond = table.cells, beyond.drop(remarks)
        if separator in "\t " and beyond.mean() > 0.5:  # R leaves its row names unnamed.
            names = [""] * (cells.shape[1] - len(names)) + names
        elif beyond.any():
            raise InputError(
                f"row {beyond.idxmax()} has more cells than the header's {len(names)}; "
                f"put quotes around cells that contain {separator!r}, or pass --header ROW"
            )
    names += [""] * (cells.shape[1] - len(names))
    unnamed = [c for c, name in enumerate(names) if not name.strip()]
    if len(names) > cells.shape[1]:  # Every row stops short of the header's end.
        cells = cells.reindex(columns=range(len(names)))
    cells.columns = pd.Index(names := distinct_names(names))
    table.cells = cells
    if unnamed:
        empty = np.compress(cells.iloc[:, unnamed].isna().to_numpy().all(axis=0), unnamed)
        table.cells = cells.drop(columns=cells.columns[empty])
    return names
