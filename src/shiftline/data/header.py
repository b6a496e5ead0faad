"""Which of a text's first rows is the header, and where the data starts."""

import io
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress, islice

from shiftline.core.errors import InputError
from shiftline.data.cells import MISSING, Kind, kind_of, names_a_clock, usual_kind
from shiftline.data.separators import Row, find_separator, split_rows
from shiftline.data.table import Hints

_HEAD_ROWS, _HEAD_BYTES = 2000, 2**20
_USUAL_TITLE, _BODY, _DEEP_ROWS = 20, 100, 50
_COLUMNS_JUDGED = 40
_UNIT = re.compile(r"[\[(].*[\])]|[^ ]*[°%/µ²³][^ ]*|[^ ]{1,4}|deg.*|(y{4}|dd|hh).*", re.I)


@dataclass(frozen=True)
class Head:
    """A text's first `rows`, with the positions of the `header` and of the `start` of the data."""

    separator: str
    rows: list[Row]
    header: int | None
    start: int

    @property
    def body(self) -> list[Row]:
        """The first rows of data."""
        return self.rows[self.start : self.start + _BODY]


def read_head(content: bytes, hints: Hints, separator: str | None) -> Head:
    """Lay out UTF-8 text whose lines end in a line feed."""
    first_part = content[: content.find(b"\n", _HEAD_BYTES) + 1 or None]
    lines = list(islice(io.BytesIO(first_part), _HEAD_ROWS))
    # Only the top and the deepest rows are judged, so under a short title the rest needs no look.
    ends = lines[: _USUAL_TITLE + _BODY] + lines[-_DEEP_ROWS:]
    if len(ends) < len(lines):
        with suppress(InputError):
            head = _head_of(ends, hints, separator)
            if head.start <= _USUAL_TITLE and len(head.rows) == len(ends):
                return head
    return _head_of(lines, hints, separator)


def _head_of(lines: list[bytes], hints: Hints, separator: str | None) -> Head:
    texts = list(map(bytes.decode, lines))
    separator = separator or find_separator(texts, hints)
    rows = split_rows(texts, separator)
    return Head(separator, rows, *_layout(rows, hints.header))


def is_blank(row: Row) -> bool:
    return not "".join(row).strip()


def column_of(rows: list[Row], position: int) -> list[str]:
    return [row[position] for row in rows if position < len(row)]


def _layout(rows: list[Row], header_row: int | None) -> tuple[int | None, int]:
    """The header and the start of the data, from 0. `header_row` is the user's word, from 1."""
    filled = list(compress(range(len(rows)), map(str.strip, map("".join, rows))))
    if not filled:
        raise InputError("the file is empty; pass one with a column of numbers")
    if header_row is not None and not 0 <= header_row <= len(rows):
        raise InputError(f"--header must be a row from 1 to {len(rows)}, or 0 for no header")
    shape = _Shape([rows[i] for i in filled[len(filled) // 2 :][-_DEEP_ROWS:]])
    if header_row == 0:
        return None, filled[0]
    if header_row is not None:
        return _below(header_row - 1, rows, shape)
    if not shape.valued:  # Words throughout: nothing sets a header apart but its place.
        usual = sorted(map(_fullness, shape.body))[len(shape.body) // 2]
        first = next(i for i in filled if _fullness(rows[i]) >= usual)
        return first, first + 1

    start = next((i for i in filled if shape.is_data(rows[i])), filled[0])
    if shape.width > 1 and not any(shape.is_names(row) for row in rows[:start]):
        # What looked like data may be a date or a setting above the header.
        soon = [i for i in filled if i > start][:3]
        start = next((i + 1 for i in soon if shape.is_names(rows[i])), start)
        start = next((i for i in filled if i >= start and shape.is_data(rows[i])), start)
    header = _best_header(rows[:start], shape)
    if header is not None:
        return _below(header, rows, shape)
    if shape.is_numbering(rows[start]):
        return start, start + 1
    while start and not is_blank(rows[start - 1]) and not _has_text(rows[start - 1]):
        start -= 1
    return None, start


class _Shape:
    """What the rows of data look like, judged from some that lie well below any title."""

    def __init__(self, body: list[Row]) -> None:
        self.body = body
        self.width = sorted(map(len, body))[len(body) // 2]
        kinds = [usual_kind(column_of(body, c)) for c in range(min(self.width, _COLUMNS_JUDGED))]
        times = [c for c, kind in enumerate(kinds) if kind is Kind.TIME]
        self.times = set(times)
        self.valued = times + [c for c, kind in enumerate(kinds) if kind is Kind.NUMBER]

    def _kinds(self, row: Row) -> list[Kind]:
        kinds = {c: kind_of(row[c]) if c < len(row) else Kind.MISSING for c in self.valued}
        # A date above a column of numbers is its name.
        return [
            Kind.TEXT if k is Kind.TIME and c not in self.times else k for c, k in kinds.items()
        ]

    def is_data(self, row: Row) -> bool:
        """The leading column decides, so that a stray word does not make a header."""
        kinds = [kind for kind in self._kinds(row) if kind is not Kind.MISSING]
        return bool(kinds) and kinds[0] is not Kind.TEXT and not row[0].startswith("# ")

    def is_names(self, row: Row) -> bool:
        kinds = self._kinds(row)
        if self.valued[0] == 0 and len(kinds) > 1 and kinds[0] is Kind.MISSING:
            kinds = kinds[1:]  # An index is often left unnamed.
        return all(kind is Kind.TEXT for kind in kinds)

    def is_numbering(self, row: Row) -> bool:
        """Whether `row` is 0, 1, 2 and so on, as pandas names columns that have no names."""
        places = [c for c in self.valued if c < len(row) and row[c].strip()]
        cells = [row[c].strip() for c in places]
        from_zero, from_one = ([str(i + k) for i in range(len(cells))] for k in (0, 1))
        if len(cells) > 3:
            return cells in (from_zero, from_one) and row not in self.body
        below = (cell for c in places for cell in column_of(self.body, c))
        return cells == from_zero and not any(cell.strip("- ").isdecimal() for cell in below)


def _fullness(row: Row) -> int:
    return sum(cell.strip() not in MISSING for cell in row[:_COLUMNS_JUDGED])


def _has_text(row: Row) -> bool:
    return any(kind_of(cell) is Kind.TEXT for cell in row)


def _best_header(above: list[Row], shape: _Shape) -> int | None:
    """Tell the names from a title, settings and group names above them, and units below."""
    worded = [i for i, row in enumerate(above) if _has_text(row) or shape.is_names(row)]
    if not worded:
        return None
    last_blank = max((i for i in range(worded[-1]) if is_blank(above[i])), default=-1)

    block = [i for i in worded if i > last_blank]
    is_pair = len(block) == 2 and shape.width > 1  # All else equal, names and then units.

    def merit(i: int) -> tuple[int, bool, bool, int]:
        cells = [cell.strip() for cell in above[i]]
        named = [c for c in shape.valued if c < len(cells) and (cells[c] or c == 0)]
        units = 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in cells if cell) > _fullness(cells)
        clock = any(names_a_clock(cells[c]) for c in named)
        # The line of a setting may be full too, but it has a value, or a colon after its name.
        setting = cells[0].endswith(":") or bool(
            {Kind.TIME, Kind.NUMBER} & set(map(kind_of, cells))
        )
        return len(named) - setting, clock, not units, -i if is_pair else i

    best = max(block, key=merit) if len(block) > 1 else block[0]
    is_title = _fullness(above[best]) == 1 and above[best][0].strip() and max(shape.valued) > 0
    return None if is_title else best


def _below(header: int, rows: list[Row], shape: _Shape) -> tuple[int, int]:
    """Step over the rows of units under a header. A row of missing values is data."""
    start = header + 1
    for row in rows[start : start + 4] if shape.valued else ():
        if shape.is_data(row) or not (is_blank(row) or _has_text(row)):
            break
        if not is_blank(row) and Kind.NUMBER in map(kind_of, row[1:]) and len(row) > 1:
            break
        start += 1
    return header, start
