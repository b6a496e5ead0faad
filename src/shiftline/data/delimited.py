"""Text with a separator between its cells."""

import csv
import io
import re
import warnings
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from shiftline.core.errors import InputError
from shiftline.core.wording import counted
from shiftline.data.cells import MISSING, Kind, kind_of, usual_kind
from shiftline.data.header import Layout, Row, column_of, find_layout, is_blank
from shiftline.data.intruders import drop_further_headers, refuse_swallowed_rows
from shiftline.data.numerals import proven_mark
from shiftline.data.table import MOST_BYTES, Hints, Table, check_shape, distinct_names
from shiftline.data.tidying import tidy

_HEAD_ROWS = 2000
_HEAD_BYTES = 2**20
_NO_ROWS = "the file has no rows of data under its header; pass one that has"
_NEVER_WRITTEN = "\x1f"  # As a separator or a decimal mark, it matches nothing.
_ONE_NUMBER = re.compile(r"[+-]?(?:\d+|\d{1,3}(?:\.\d{3})+)(?:,\d+)?|\d{1,3}(?:,\d{3})+(?:\.\d+)?")


def read_delimited(content: bytes, hints: Hints, separator: str | None = None) -> Table:
    """Split UTF-8 text into a table. Its first rows show how, and pandas reads the rest."""
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\0" in content:  # Fixed-width exports pad with these.
        content = content.replace(b"\0", b"")
    lines = [line.decode() for line in io.BytesIO(content).readlines(_HEAD_BYTES)[:_HEAD_ROWS]]
    separator = separator or _find_separator(lines, hints)
    head = _split(lines, separator)
    if all(map(is_blank, head)):
        raise InputError("the file is empty; pass one with a column of numbers")
    layout = find_layout(head, hints.header)
    body = head[layout.start :][:100]
    check_shape(len(body), width := max(map(len, body), default=1))
    kinds = [usual_kind(column_of(body, c)[:20]) for c in range(width)]
    header = None if layout.header is None else head[layout.header]
    for c, name in enumerate(distinct_names(header or [""] * len(kinds))[: len(kinds)]):
        if hints.keeps_text(name):
            kinds[c] = Kind.TEXT
    numeric = [c for c, kind in enumerate(kinds) if kind is Kind.NUMBER][:40]
    marks = {proven_mark(column_of(body, c)) for c in numeric} - {None}
    mark = hints.decimal or (next(iter(marks)) if len(marks) == 1 else None)

    # Where commas are decimal marks, semicolons separate: there 1.234 may be a whole number.
    point_is_usual = separator != ";"
    parser_mark = mark or ("." if point_is_usual and not marks else _NEVER_WRITTEN)
    cells = _parse(content, separator, layout.start, kinds, parser_mark)
    if b'"' in content and content.count(b"\n", 0, -1) >= layout.start + len(cells):
        refuse_swallowed_rows(cells, separator, kinds)
    table = Table(cells, _describe(head, layout))
    _drop_blank_rows(table, content, separator)
    _require_rows(table)
    _name_columns(table, header, separator)
    tidy(table, hints, mark, point_is_usual)
    drop_further_headers(table)
    _require_rows(table)
    return table


def _require_rows(table: Table) -> None:
    if table.cells.empty:
        raise InputError(_NO_ROWS)


def _split(lines: list[str], separator: str) -> list[Row]:
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    try:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        raise InputError("a cell is far too long; check the file for an unclosed quote") from None


def _find_separator(lines: list[str], hints: Hints) -> str:
    """The first one that splits most rows. Commas and spaces also occur inside cells."""
    filled = [line for line in lines if line.strip()]
    body = filled[len(filled) // 2 :][-20:]
    for separator in "\t;|, ":
        rows = _split(body, separator)
        if 2 * sum(len(row) > 1 for row in rows) <= len(rows):
            continue
        if separator == "," and _is_one_column(filled, body, hints):
            break
        if separator in ";|" and _splits_better(_split(body, ","), rows):
            continue
        if separator == " " and not _values_in(rows):
            break
        return separator
    return _NEVER_WRITTEN


def _values_in(rows: list[Row]) -> int:
    return sum(kind_of(cell) is Kind.NUMBER for row in rows for cell in islice(row, 40))


def _splits_better(by_comma: list[Row], by_other: list[Row]) -> bool:
    """Whether the other separator only occurs in some column's text."""
    return _values_in(by_other) == 0 and _values_in(by_comma) > 0


def _is_one_column(lines: list[str], body: list[str], hints: Hints) -> bool:
    """Whether rows such as 12,5 hold one number, not two."""
    if not all(_ONE_NUMBER.fullmatch(line.strip()) or "," not in line for line in body):
        return False
    above = [line for line in lines[: len(lines) // 2] if kind_of(line) is Kind.TEXT]
    if hints.decimal == "," or above:
        return hints.decimal == "," or not any("," in line for line in above)
    return any(re.search(r",0\d", line) for line in lines)


def _parse(
    content: bytes, separator: str, start: int, kinds: list[Kind], mark: str
) -> pd.DataFrame:
    """One row for each of the file's from `start` on, blank ones too, indexed by its number."""
    worded = {c for c, kind in enumerate(kinds) if kind in (Kind.TEXT, Kind.TIME)}
    width = len(kinds)
    while True:
        if 8 * len(content) * width > MOST_BYTES:  # Otherwise the rows need no counting.
            check_shape(content.count(b"\n"), width)
        # In a column of words, "None" and "-" are words.
        by_column = {c: [""] if c in worded else MISSING for c in range(width)}
        missing: Any = by_column if Kind.TEXT in kinds else MISSING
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
                    dtype=dict.fromkeys(worded, object),
                    keep_default_na=False,
                    na_values=missing,
                )
            cells.index = pd.RangeIndex(start + 1, start + 1 + len(cells))
            return cells
        except pd.errors.EmptyDataError:
            raise InputError(_NO_ROWS) from None
        except pd.errors.ParserError as error:
            widest = max(map(len, _split(content.decode().split("\n"), separator)[start:]))
            if widest <= width:
                raise InputError(f"a quote is never closed ({error}); mend that row") from None
            width = widest


def _describe(head: list[Row], layout: Layout) -> list[str]:
    header = layout.start if layout.header is None else layout.header
    skipped = {"above": head[:header], "under": head[header + 1 : layout.start]}
    notes = ["no header"] if layout.header is None else []
    for side, rows in skipped.items():
        if count := sum(not is_blank(row) for row in rows):
            place = "data" if layout.header is None else "header"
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


def _name_columns(table: Table, header: Row | None, separator: str) -> None:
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
    table.cells = cells.set_axis(distinct_names(names), axis="columns")
    if unnamed:
        empty = np.compress(cells[unnamed].isna().to_numpy().all(axis=0), unnamed)
        table.cells = table.cells.drop(columns=table.cells.columns[empty])
