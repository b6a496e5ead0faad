"""Text for a terminal, in which users' own text stays text."""

import sys
from collections.abc import Iterable, Sequence

from shiftline.core.wording import printable


def note(message: str) -> None:
    """Say something on standard error, apart from the result."""
    print(f"shiftline: {printable(message)}", file=sys.stderr)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.rjust(width) for cell, width in zip(line, widths, strict=True)))
