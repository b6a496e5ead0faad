"""Give each column its type, whatever format the cells came from."""

import re
from typing import Any

import pandas as pd

from shiftline.data.cells import Kind, usual_kind
from shiftline.data.numerals import proven_mark, refuse_open_mark, to_numbers, written_cells
from shiftline.data.table import Column, Hints, Table, sample_text, tidy_text

SUMMARY = re.compile(
    r"(?:grand |sub[- ]?|daily |weekly |monthly )?"
    r"(?:totals?|sum|summe|gesamt|average|avg|mean|min|max|count):?",
    re.I,
)
_SUMMARY_ROWS = 6


def tidy(
    table: Table, hints: Hints, file_mark: str | None = None, point_is_usual: bool = True
) -> None:
    """Drop the totals under a table, and turn text into numbers where a column holds them.

    Args:
        table: Changed in place.
        hints: The user's word on the decimal mark and on columns of text.
        file_mark: The mark that the file's first rows prove, for columns that prove none.
        point_is_usual: Whether 1.234 may be taken to have decimals without proof.
    """
    worded = [str(name) for name, dtype in table.cells.dtypes.items() if dtype.kind == "O"]
    _drop_totals(table, worded)
    numeric: dict[str, Column] = {}
    for name in worded:
        column = table.cells[name]
        kind = Kind.TEXT if hints.keeps_text(name) else usual_kind(sample_text(column, 60))
        if kind in (Kind.NUMBER, Kind.MISSING):
            numeric[name] = written_cells(column).astype(object)
        elif kind is Kind.TEXT:
            table.cells[name] = _words(column)
    marks = {name: hints.decimal or _mark_of(cells) for name, cells in numeric.items()}
    file_mark = file_mark or next(filter(None, marks.values()), None)
    for name, cells in numeric.items():
        mark = marks[name] or file_mark
        if mark is None:
            refuse_open_mark(name, cells, point_is_usual)
        table.cells[name], strays = to_numbers(table.cells[name], cells, mark or ".")
        if len(strays):
            table.strays[name] = strays


def _mark_of(written: Column) -> str | None:
    return proven_mark(sample_text(written, 500)) or proven_mark(written.unique())


def _words(column: Column) -> Column:
    codes, words = pd.factorize(column.astype("str"))
    tidied: Any = pd.array([tidy_text(word) or None for word in words], dtype="str")
    if {word.lower() for word in words} <= {"true", "false"}:
        tidied = pd.array([word.lower() == "true" for word in words], dtype="boolean")
    return pd.Series(tidied.take(codes, allow_fill=True), column.index)


def _drop_totals(table: Table, worded: list[str]) -> None:
    for name in worded:
        column = table.cells[name]
        tail = column.array[-_SUMMARY_ROWS:].tolist()
        if not any(sums := [bool(SUMMARY.fullmatch(str(cell).strip())) for cell in tail]):
            continue
        words = column.iloc[-_SUMMARY_ROWS:][sums]
        rows = words.index
        # A word that the column uses elsewhere is a label, and rows of data may not follow.
        if len(rows) < len(column) and column.isin(words).sum() == len(rows):
            below = table.cells.loc[rows[0] :].drop(rows)
            if (below.notna().sum(axis="columns") <= 1).all():
                table.leave_out(rows, "summary row")
