"""Times that have their digits in the same places in every row, read by arithmetic.

NumPy's own cast from bytes to dates is no option: it crashes at an impossible date in a long array.
"""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shiftline.data.cells import MISSING
from shiftline.data.table import Column

Cells = NDArray[np.bytes_]
Dates = NDArray[np.datetime64]

_PLAIN_SHAPE = re.compile(r"1111-11-11(?:[T ]11:11(?::11(?:\.1{1,6})?)?)?")
# Pairs of digits: century, year, month, day, hour, minute, second, and three for its fraction.
_PAIRS_OF = {"%Y": (0, 1), "%m": (2,), "%d": (3,), "%H": (4,), "%M": (5,), "%S": (6,)}
_LEAST = np.array([0, 0, 1, 1, 0, 0, 0, 0, 0, 0], np.uint8)[:, None]
_RANGE = np.array([99, 99, 11, 30, 23, 59, 59, 99, 99, 99], np.uint8)[:, None]
_MICROSECONDS = np.array([3_600_000_000, 60_000_000, 1_000_000, 10_000, 100, 1])
_DAY = 86_400_000_000
_BLOCK_ROWS = 8192  # They stay in the cache.


def plain_dates(cells: Cells) -> tuple[Dates, str] | None:
    """The dates and their shape, such as "1111-11-11", if every cell is ISO 8601 with no zone."""
    shape = re.sub("[0-9]", "1", b"".join(cells[:1].tolist()).decode())
    if not _PLAIN_SHAPE.fullmatch(shape):
        return None
    dates = _dates(cells, shape, list(range(shape.count("1"))))
    return None if np.isnat(dates).any() else (dates, shape)


def padded_dates(text: NDArray[np.object_], spelling: str) -> Dates:
    """The dates of the cells that fit a `strptime` format digit for digit, and NaT for the rest."""
    codes = re.findall("%.", spelling)
    if spelling.isascii() and {"%Y", "%m", "%d"} <= set(codes) <= _PAIRS_OF.keys():
        shape = re.sub("%.", lambda code: "11" * len(_PAIRS_OF[code[0]]), spelling)
        digits = [2 * pair + half for code in codes for pair in _PAIRS_OF[code] for half in (0, 1)]
        try:
            return _dates(text.astype(f"S{len(shape) + 1}"), shape, digits)
        except UnicodeEncodeError:
            pass
    return np.full(len(text), "NaT", "M8[us]")


def _dates(cells: Cells, shape: str, digits: list[int]) -> Dates:
    """NaT where a cell has another `shape` or is no date. `digits` says what each 1 stands for."""
    expected = np.frombuffer(shape.encode().ljust(cells.itemsize, b"\0"), np.uint8)[:, None]
    is_digit = expected == ord("1")
    least, leeway = expected - is_digit, np.uint8(9) * is_digit
    dates = np.empty(len(cells), "M8[us]")
    for start in range(0, len(cells), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        letters = np.subtract(letters_of(cells[block]).T, least, order="C")
        ordered = np.zeros((2 * len(_LEAST), letters.shape[1]), np.uint8)
        ordered[digits] = letters[is_digit[:, 0]]
        pairs = 10 * ordered[::2] + ordered[1::2] - _LEAST
        fits = (letters <= leeway).all(axis=0) & (pairs <= _RANGE).all(axis=0)
        century, year, month, day = pairs[:4].astype(np.int64)
        months = (12 * (100 * century + year - 1970) + month).view("M8[M]")
        days = months.astype("M8[D]").view(np.int64) + day
        if len(late := np.flatnonzero(day >= 28)):
            fits[late] &= days[late].view("M8[D]").astype("M8[M]") == months[late]
        fits &= century + year > 0  # Zeros stand for an unknown year.
        dates[block] = (_DAY * days + _MICROSECONDS @ pairs[4:]).view("M8[us]")
        dates[block][~fits] = "NaT"
    return dates


def as_written(dates: Column, shape: str) -> Column:
    """The text that `plain_dates` read."""
    cells = np.asarray(dates).astype("S26").astype(f"S{len(shape)}")
    if " " in shape:
        letters_of(cells)[:, shape.index(" ")] = ord(" ")
    return as_text(cells, dates.index)


def as_text(cells: Cells, rows: "pd.Index[Any]") -> Column:
    """The `cells` as strings, with NaN for those that are missing."""
    text = np.fromiter(map(bytes.decode, cells.tolist()), object, len(cells))
    no_digit_first = np.flatnonzero(letters_of(cells)[:, 0] - ord("0") > 9)
    text[[place for place in no_digit_first.tolist() if text[place] in MISSING]] = np.nan
    return pd.Series(text, rows, object, copy=False)


def letters_of(cells: Cells) -> NDArray[np.uint8]:
    """A view with a row of bytes for each cell, padded with zeros."""
    return cells.view(np.uint8).reshape(len(cells), cells.itemsize)
