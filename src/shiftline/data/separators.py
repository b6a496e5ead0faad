"""Which character separates a text's cells."""

import csv
import re
from itertools import islice

from shiftline.core.errors import InputError
from shiftline.data.cells import Kind, kind_of
from shiftline.data.table import Hints

Row = list[str]

NEVER_WRITTEN = "\x1f"  # As a separator or a decimal mark, it matches nothing.
_ONE_NUMBER = re.compile(r"[+-]?(?:\d+|\d{1,3}(?:\.\d{3})+)(?:,\d+)?|\d{1,3}(?:,\d{3})+(?:\.\d+)?")


def split_rows(lines: list[str], separator: str) -> list[Row]:
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    try:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        raise InputError("a cell is far too long; check the file for an unclosed quote") from None


def find_separator(lines: list[str], hints: Hints) -> str:
    """The first one that splits most rows. Commas and spaces also occur inside cells."""
    filled = [line for line in lines if line.strip()]
    body = filled[len(filled) // 2 :][-20:]
    for separator in "\t;|, ":
        if separator not in "".join(body):
            continue
        rows = split_rows(body, separator)
        if 2 * sum(len(row) > 1 for row in rows) <= len(rows):
            continue
        if separator == "," and _is_one_column(filled, body, hints):
            break
        if separator in ";|" and _splits_better(split_rows(body, ","), rows):
            continue
        if separator == " " and not _values_in(rows):
            break
        return separator
    return NEVER_WRITTEN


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
