"""A stream's lines as rows of numbers."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shiftline.core.errors import InputError
from shiftline.core.types import Floats
from shiftline.data.cells import Kind, kind_of
from shiftline.data.numerals import proven_mark, to_numbers
from shiftline.data.separators import split_rows
from shiftline.data.table import tidy_text

JSON = "json"
_WORDS_ONLY = re.compile(r"^[^\d\n]+$", re.MULTILINE)


class Rows(NamedTuple):
    values: Floats
    lines: Sequence[int]
    times: list[list[str]]  # A list of cells for each time column.
    faults: list[tuple[int, str]]


@dataclass
class RowFormat:
    """Where a line keeps its signals and its time. Every field is JSON."""

    separator: str | None
    names: list[str]
    signals: list[str]
    times: list[str]
    decimal: str | None
    preamble: list[str]
    dated: bool  # Whether a time has digits, so that a word in its place marks a remark or a total.
    # Columns that were empty at first. They follow the signals, and a word in them is no fault.
    dormant: list[str]

    def parse(self, lines: list[bytes], numbers: Sequence[int]) -> Rows:
        """The rows in `lines`. A malformed one is left out, and listed under `faults`."""
        text = decoded(b"\n".join(lines))
        texts, width = text.split("\n"), len(self.names)
        self._follow_header(texts[0])
        faults: list[tuple[int, str]] = []
        separator = self.separator or "\n"
        if (
            separator not in (" ", JSON)
            and '"' not in text
            and {"", *self.preamble}.isdisjoint(texts)
            and set(map(str.count, texts, repeat(separator))) == {width - 1}
        ):
            cells = text.replace("\n", separator).split(separator)
        else:
            cells, numbers = self._one_by_one(texts, numbers, faults)
        values = np.full((len(numbers), len(self.signals) + len(self.dormant)), np.nan)
        bad: dict[int, str] = {}
        for channel, name in enumerate(self.signals):
            values[:, channel], strays = self._numbers(cells[self.names.index(name) :: width])
            bad |= {row: f"{cell[:40]!r} in {name!r} is no number" for row, cell in strays.items()}
        for channel, name in enumerate(self.dormant, len(self.signals)):
            if name in self.names and any(column := cells[self.names.index(name) :: width]):
                values[:, channel] = replace(self)._numbers(column)[0]  # It proves no decimal mark.
        times = [cells[self.names.index(name) :: width] for name in self.times]
        if self.dated and _WORDS_ONLY.search("\n".join(times[0])):
            words = {
                row: c
                for row, c in enumerate(times[0])
                if kind_of(c) is Kind.TEXT and _WORDS_ONLY.search(c)
            }
            bad |= {row: f"{cell[:40]!r} is no time" for row, cell in words.items()}
        if bad:
            faults += [(numbers[row], fault) for row, fault in bad.items()]
            kept = [row for row in range(len(values)) if row not in bad]
            values, numbers = values[kept], [numbers[row] for row in kept]
            times = [[column[row] for row in kept] for column in times]
        return Rows(values, numbers, times, sorted(faults))

    def _follow_header(self, line: str) -> None:
        """A new file may list the same columns in another order."""
        if self.separator != JSON:
            names = [tidy_text(cell) for cell in split_line(line, self.separator)]
            wanted = {*self.signals, *self.times}
            if wanted <= set(names) and not any(map(str.isdecimal, wanted)):
                self.names, self.preamble = names, list(dict.fromkeys([*self.preamble, line]))

    def _one_by_one(
        self, texts: list[str], numbers: Sequence[int], faults: list[tuple[int, str]]
    ) -> tuple[list[str], list[int]]:
        cells, kept, width = [], [], len(self.names)
        for number, line in zip(numbers, texts, strict=True):
            if line in self.preamble or not line.strip(" \t,;|"):
                continue
            row = (
                record_cells(line, self.names)
                if self.separator == JSON
                else split_line(line, self.separator)
            )
            if len(row) < width or any(map(str.strip, row[width:])):
                faults.append((number, f"{line[:40]!r} is not a row of {width} cells"))
            else:
                cells += row[:width]
                kept.append(number)
        return cells, kept

    def _numbers(self, cells: list[str]) -> tuple[Any, dict[Any, str]]:
        if self.decimal != ",":
            try:
                return np.array(cells, dtype=float), {}
            except ValueError:
                self.decimal = self.decimal or proven_mark(cells)
        column = pd.Series(cells, dtype=object)
        usual = "," if self.separator == ";" else "."
        numbers, strays = to_numbers(column, column, self.decimal or usual)
        return numbers.to_numpy(float), strays.to_dict()


def decoded(text: bytes) -> str:
    return text.decode(errors="replace").replace("\ufeff", "").replace("\0", "")


def split_line(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return [line.strip().strip('"')]
    try:
        return split_rows([line], separator)[0]
    except InputError:
        return []


def record_cells(line: str, names: list[str]) -> list[str]:
    """A JSON line's cells, or none if it is no object. Dots in a name reach into objects."""
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return []
    if not isinstance(record, dict):
        return []
    cells = []
    for name in names:
        value: Any = record
        for key in [name] if name in record else name.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        cells.append(str(value))
    return cells
