"""Which of a file's first rows is the header, and where the data starts."""

import re
from dataclasses import dataclass

from shiftline.core.errors import InputError
from shiftline.data.cells import Kind, kind_of, names_a_clock, usual_kind

Row = list[str]

_COLUMNS_JUDGED = 40
_UNIT = re.compile(r"[\[(].*[\])]|[^ ]*[°%/µ²³][^ ]*|[^ ]{1,4}|deg.*|(y{4}|dd|hh).*", re.I)


@dataclass(frozen=True)
class Layout:
    """Positions, from 0, of the header (or None) and of the first row of data."""

    header: int | None
    start: int


def is_blank(row: Row) -> bool:
    return not "".join(row).strip()


def column_of(rows: list[Row], position: int) -> list[str]:
    return [row[position] for row in rows if position < len(row)]


def find_layout(rows: list[Row], header_row: int | None) -> Layout:
    """Lay out a file from its first rows. `header_row` is the user's word, from 1."""
    filled = [i for i, row in enumerate(rows) if not is_blank(row)]
    if header_row is not None and not 0 <= header_row <= len(rows):
        raise InputError(f"--header must be a row from 1 to {len(rows)}, or 0 for no header")
    shape = _Shape([rows[i] for i in filled[len(filled) // 2 :][-50:]])
    if header_row == 0:
        return Layout(None, filled[0])
    if header_row is not None:
        return _below(header_row - 1, rows, shape)
    if not shape.valued:  # Words throughout: nothing sets a header apart but its place.
        first = next(i for i in filled if _fullness(rows[i]) >= shape.fullness)
        return Layout(first, first + 1)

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
        return Layout(start, start + 1)
    while start and not is_blank(rows[start - 1]) and not _has_text(rows[start - 1]):
        start -= 1
    return Layout(None, start)


class _Shape:
    """What the rows of data look like, judged from some that lie well below any title."""

    def __init__(self, body: list[Row]) -> None:
        self.body = body
        self.width = sorted(map(len, body))[len(body) // 2]
        self.fullness = sorted(map(_fullness, body))[len(body) // 2]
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
    return sum(kind_of(cell) is not Kind.MISSING for cell in row[:_COLUMNS_JUDGED])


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

    best = max(block, key=merit)
    is_title = _fullness(above[best]) == 1 and above[best][0].strip() and max(shape.valued) > 0
    return None if is_title else best


def _below(header: int, rows: list[Row], shape: _Shape) -> Layout:
    """Step over the rows of units under a header. A row of missing values is data."""
    start = header + 1
    for row in rows[start : start + 4] if shape.valued else ():
        if shape.is_data(row) or not (is_blank(row) or _has_text(row)):
            break
        if not is_blank(row) and Kind.NUMBER in map(kind_of, row[1:]) and len(row) > 1:
            break
        start += 1
    return Layout(header, start)
