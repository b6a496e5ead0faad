"""What can hide among the rows of a text file: a stray quote, or a second header."""

import pandas as pd

from shiftline.core.errors import InputError
from shiftline.data.cells import Kind, kind_of
from shiftline.data.table import Table


def refuse_swallowed_rows(cells: pd.DataFrame, separator: str, kinds: list[Kind]) -> None:
    """A stray quote makes one cell of every row up to the next quote."""
    valued = [c for c, kind in enumerate(kinds) if kind in (Kind.NUMBER, Kind.TIME)]
    for place, (_, column) in enumerate(cells.items()):
        if column.dtype.kind != "O":
            continue
        for row, cell in column[column.astype("str").str.contains("\n", regex=False)].items():
            for line in (line.split(separator) for line in cell.split("\n")[1:3]):
                fits = [kind_of(line[c]) is kinds[c] for c in valued if c < len(line)]
                if len(line) > place and fits and all(fits):
                    raise InputError(
                        f"a quote in row {row} stays open until a later row, which hides the "
                        "rows between; remove it, or close it"
                    )


def drop_further_headers(table: Table) -> None:
    """Files that were joined keep their headers, and may not agree on the order of columns."""
    names = list(table.cells.columns)
    rows: set[int] = set()
    for name, strays in table.strays.items():
        if (words := strays[strays.isin(names)]).empty:
            continue
        beside = table.cells.loc[words.index]
        words = words[(beside.isna() | beside.isin(names)).all(axis="columns")]
        if len(others := words[words != name]):
            raise InputError(
                f"row {others.index[0]} is another header, with {others.iloc[0]!r} where the first "
                f"has {name!r}; put the columns of both parts in the same order"
            )
        rows.update(words.index)
    table.leave_out(sorted(rows), "repeated header")
