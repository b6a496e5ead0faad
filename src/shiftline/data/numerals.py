"""Numbers written with decimal commas, thousands separators or a stray word among them."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from shiftline.core.errors import InputError
from shiftline.data.cells import MISSING, bare_number, shapes_of
from shiftline.data.table import Column

_MOST_SLIPS = 2
_PLAIN = re.compile(r"-?1+(?:\.(1+))?")
_THOUSANDS = {".": ",' ", ",": ".' "}
_WRITTEN_WITH = {
    mark: re.compile(
        rf"[+-]?(?:\d*|[1-9]\d{{0,2}}(?:[{groups}]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})"
        rf"(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, groups in _THOUSANDS.items()
}
_TO_PLAIN = {
    mark: str.maketrans({mark: "."} | dict.fromkeys(groups)) for mark, groups in _THOUSANDS.items()
}


def proven_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that most of a column's cells need. 1,234 and 12 go with either."""
    cells = set(cells) - MISSING
    plain = [_PLAIN.fullmatch(shape) for shape in shapes_of(cells)]
    if all(plain) and any(found and found[1] not in (None, "111") for found in plain):
        return "."  # The usual case, quickly.
    shapes = shapes_of(cells, keep_zeros=True).items()
    written = [(bare_number(shape).lstrip("+-"), count) for shape, count in shapes]
    point, comma = (
        sum(count for shape, count in written if _WRITTEN_WITH[mark].fullmatch(shape))
        for mark in ".,"
    )
    if point != comma:
        return "." if point > comma else ","
    # A format that writes 987 for 987.000 would not write 1.470, so that is a thousands mark.
    if sum(count for shape, count in written if len(shape) == 3 and shape.isdecimal()) > 2:
        for shape, _ in sorted(written):
            if padded := re.fullmatch(r"\d{1,3}([.,])\d\d0", shape):
                return "." if padded[1] == "," else ","
    return None


def written_cells(column: Column) -> Column:
    """The cells that are still text. The parser may have made numbers of the others."""
    types = np.frompyfunc(type, 1, 1)(column.to_numpy(object))
    return column.iloc[np.flatnonzero(types == np.array(str))]


def refuse_open_mark(name: str, written: Column, point_is_usual: bool) -> None:
    """Stop at a number whose value depends on a decimal mark that nothing has settled."""
    if doubt := _first_doubt(name, written, "," if point_is_usual else ".,"):
        raise InputError(f"{doubt}; pass --decimal point or --decimal comma")


def _first_doubt(name: object, written: Column, marks: str) -> str | None:
    for row, cell in written[written.str.contains(rf"\d[{marks}]\d{{3}}\W*$")].items():
        if all(pattern.fullmatch(bare_number(cell)) for pattern in _WRITTEN_WITH.values()):
            return f"{cell!r} in column {name!r}, row {row}, could have decimals or thousands"
    return None


def to_numbers(column: Column, written: Column, mark: str) -> tuple[Column, Column]:
    """The numbers of `column`, whose text cells are `written`, and the cells that are none."""
    if mark == ".":  # Most cells need no rewriting.
        numbers = pd.to_numeric(column, errors="coerce")
        written = written[numbers[written.index].isna()]
    else:
        numbers = column.mask(column.index.isin(written.index)).astype(float)
    parsed = _parsed(written, mark)
    # A logger's language can change halfway through a file.
    other = "," if mark == "." else "."
    foreign = _parsed(written[parsed.isna()], other).dropna()
    if len(foreign) and not (doubt := _first_doubt(column.name, written, other)):
        parsed = parsed.fillna(foreign)
    elif len(foreign) > _MOST_SLIPS:
        raise InputError(f"{doubt}, since the column has both decimal marks; write only one")
    failed = written[parsed.isna()]
    strays = failed[~failed.str.strip().isin(MISSING)]
    return parsed if len(parsed) == len(column) else numbers.fillna(parsed), strays


def _parsed(written: Column, mark: str) -> Column:
    pattern, to_plain = _WRITTEN_WITH[mark], _TO_PLAIN[mark]

    def plain(cell: str) -> str | None:
        if not pattern.fullmatch(cell):
            cell = bare_number(cell)
        return cell.translate(to_plain) if pattern.fullmatch(cell) else None

    return pd.to_numeric(written.map(plain), errors="coerce")
