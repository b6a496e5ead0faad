"""A stream's lines as rows of numbers. The file reader lays out its first lines."""

import csv
import json
import re
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shiftline.core.errors import InputError
from shiftline.core.types import Floats
from shiftline.data.cells import Kind, kind_of, usual_kind
from shiftline.data.dates import ORDERS
from shiftline.data.numerals import proven_mark, to_numbers
from shiftline.data.reading import read_recording, read_table
from shiftline.data.recording import Recording
from shiftline.data.table import Hints, find_columns, tidy_text

_JSON = "json"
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
        text = _decoded(b"\n".join(lines))
        texts, width = text.split("\n"), len(self.names)
        self._follow_header(texts[0])
        faults: list[tuple[int, str]] = []
        separator = self.separator or "\n"
        if (
            separator not in (" ", _JSON)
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
        if self.separator != _JSON:
            names = [tidy_text(cell) for cell in _split(line, self.separator)]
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
                _record(line, self.names)
                if self.separator == _JSON
                else _split(line, self.separator)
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


def find_format(
    head: list[bytes], time: str | None, columns: Sequence[str] | None, hints: Hints
) -> tuple[RowFormat, int]:
    """The format of a stream that begins with `head`, and how many lines precede its rows."""
    texts = [_decoded(line) for line in head]
    body = [text for text in texts if text.strip()]
    body = body[len(body) // 2 :]
    separator: str | None
    # A malformed line is reported later. Here it must not upset the reader.
    if 2 * sum(text.lstrip().startswith("{") for text in body) > len(body):
        separator, sound = _JSON, [bool(_record(text, [""])) for text in texts]
    else:
        separator = next((s for s in "\t;|," if _usual_width(body, s) > 1), " ")
        width = _usual_width(body, separator)
        rows = [_split(text, separator) for text in texts]
        first = next((i for i, row in enumerate(rows) if len(row) == width), 0)
        # Bytes that are no UTF-8 are noise if they are rare, and otherwise another encoding.
        garbled = ["\ufffd" in text for text in texts]
        rare = 4 * sum(garbled) < len(garbled)
        sound = [
            i <= first
            or (len(row) == width and texts[i].count('"') % 2 == 0 and not (rare and garbled[i]))
            for i, row in enumerate(rows)
        ]
    kept = [line if is_sound else b"" for line, is_sound in zip(head, sound, strict=True)]
    recording = _read(b"\n".join(kept).rstrip(b"\n"), time, columns, hints)
    names, start = list(map(str, recording.table.columns)), int(recording.table.index.min()) - 1
    while start and not sound[start - 1]:
        start -= 1
    if separator == _JSON:
        start, rows = 0, [_record(text, names) for text in body]
    else:
        # One column has a separator only if it dangles at the end of the rows.
        if len(names) == 1 and not (separator != " " and body[-1].rstrip(" ").endswith(separator)):
            separator = None
        rows = [
            _split(text, separator) for text, is_sound in zip(texts, sound, strict=True) if is_sound
        ]
        names = _with_blanks(names, rows)
    filled = [row for row in rows[len(rows) // 2 :] if len(row) >= len(names)]
    cells = {name: [row[i] for row in filled] for i, name in enumerate(names)}
    if time is None:
        times = [name for name in names if usual_kind(cells[name]) is Kind.TIME]
        times = times[:2] if recording.time_column in times else [recording.time_column or ""]
    else:
        times = find_columns(time.split(","), names) if recording.time_column else []
    signals = find_columns(columns, names) if columns else list(recording.columns)
    decimal = hints.decimal or proven_mark(c for name in signals for c in cells[name])
    dormant = [] if columns else _empty_columns(recording.table)
    preamble = [text for text in texts[:start] if any(map(str.isalpha, text))]
    times = list(filter(None, times))
    dated = bool(times) and usual_kind(cells[times[0]]) in (Kind.TIME, Kind.NUMBER)
    return RowFormat(separator, names, signals, times, decimal, preamble, dated, dormant), start


def head_length(lines: list[bytes], readings: int) -> int | None:
    """How many lines it takes to see so many `readings`, or None if these are too few."""
    widest = 0
    for count, line in enumerate(map(_decoded, lines), 1):
        cells = re.split(r"[,;\t|]", line)
        filled = [cell for cell in cells if kind_of(cell) is not Kind.MISSING]
        widest = max(widest, len(filled))
        # A time or a row number with nothing after it is no reading.
        alone = len(filled) == 1 < min(widest, len(cells)) and filled[0].strip().isdecimal()
        if line.lstrip().startswith("{"):
            readings -= bool(re.search(r'":\s*"?-?[\d.]+"?\s*[,}]', line))
        elif not alone:
            words = filled if len(cells) > 1 else line.split()
            readings -= any(kind_of(word.strip('" ')) is Kind.NUMBER for word in words)
        if not readings:
            return count
    return None


def _read(
    content: bytes, time: str | None, columns: Sequence[str] | None, hints: Hints
) -> Recording:
    """Times are only echoed, so any order of day and month that fits will do."""
    errors = []
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "head")).write_bytes(content)
        if columns:  # The reader refuses an empty signal, but in a stream it may fill yet.
            table = read_table(path, hints)
            chosen, empty = find_columns(columns, list(table.columns)), _empty_columns(table)
            columns = [name for name in chosen if name not in empty]
        for order in (hints.date_order, *ORDERS):
            try:
                return read_recording(path, time, columns, (), replace(hints, date_order=order))
            except InputError as error:
                errors.append(error)
    raise errors[0]


def _empty_columns(table: pd.DataFrame) -> list[str]:
    return [str(name) for name in table.columns if table[name].isna().all()]


def _with_blanks(names: list[str], rows: list[list[str]]) -> list[str]:
    """The reader leaves out columns that have neither name nor content. Put them back."""
    width = len(rows[-1])
    used = [i for i in range(width) if any(len(row) == width and row[i].strip() for row in rows)]
    if len(used) != len(names):
        return names
    return [names[used.index(i)] if i in used else "" for i in range(used[-1] + 1)]


def _decoded(text: bytes) -> str:
    return text.decode(errors="replace").replace("\ufeff", "").replace("\0", "")


def _usual_width(lines: list[str], separator: str) -> int:
    widths = Counter(len(_split(line, separator)) for line in lines)
    return max(widths, key=widths.__getitem__, default=1)


def _split(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return [line.strip().strip('"')]
    if separator == " ":
        line = line.replace("\t", " ").strip()
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []


def _record(line: str, names: list[str]) -> list[str]:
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
