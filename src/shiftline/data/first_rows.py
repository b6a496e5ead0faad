"""The format of a stream, which the file reader finds in its first lines."""

import re
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from shiftline.core.errors import InputError
from shiftline.data.cells import Kind, kind_of, usual_kind
from shiftline.data.numerals import proven_mark
from shiftline.data.reading import read_recording, read_table
from shiftline.data.recording import Recording
from shiftline.data.rows import JSON, RowFormat, decoded, record_cells, split_line
from shiftline.data.table import DATE_ORDERS, Hints, find_columns


def find_format(
    head: list[bytes], time: str | None, columns: Sequence[str] | None, hints: Hints
) -> tuple[RowFormat, int]:
    """The format of a stream that begins with `head`, and how many lines precede its rows."""
    texts = [decoded(line) for line in head]
    body = [text for text in texts if text.strip()]
    body = body[len(body) // 2 :]
    separator: str | None
    # A malformed line is reported later. Here it must not upset the reader.
    if 2 * sum(text.lstrip().startswith("{") for text in body) > len(body):
        separator, sound = JSON, [bool(record_cells(text, [""])) for text in texts]
    else:
        separator = next((s for s in "\t;|," if _usual_width(body, s) > 1), " ")
        width = _usual_width(body, separator)
        rows = [split_line(text, separator) for text in texts]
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
    names, start = list(map(str, recording.cells.columns)), int(recording.cells.index.min()) - 1
    while start and not sound[start - 1]:
        start -= 1
    if separator == JSON:
        start, rows = 0, [record_cells(text, names) for text in body]
    else:
        # One column has a separator only if it dangles at the end of the rows.
        if len(names) == 1 and not (separator != " " and body[-1].rstrip(" ").endswith(separator)):
            separator = None
        rows = [
            split_line(text, separator)
            for text, is_sound in zip(texts, sound, strict=True)
            if is_sound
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
    dormant = [] if columns else _empty_columns(recording.cells)
    preamble = [text for text in texts[:start] if any(map(str.isalpha, text))]
    times = list(filter(None, times))
    dated = bool(times) and usual_kind(cells[times[0]]) in (Kind.TIME, Kind.NUMBER)
    return RowFormat(separator, names, signals, times, decimal, preamble, dated, dormant), start


def head_length(lines: list[bytes], readings: int) -> int | None:
    """How many lines it takes to see so many `readings`, or None if these are too few."""
    widest = 0
    for count, line in enumerate(map(decoded, lines), 1):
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
        for order in (hints.date_order, *DATE_ORDERS):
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


def _usual_width(lines: list[str], separator: str) -> int:
    widths = Counter(len(split_line(line, separator)) for line in lines)
    return max(widths, key=widths.__getitem__, default=1)
