"""A Parquet or `.npy` file for `watch`, going on from where an earlier run stopped."""

import zlib
from collections.abc import Iterator

import numpy as np

from shiftline.core.chunks import chunks, read
from shiftline.core.types import Floats
from shiftline.data.following import Bookmark
from shiftline.data.instants import rows_at
from shiftline.data.recording import Recording

_SLOW_ROWS = 8192


def new_rows(values: Floats, mark: Bookmark, slow: bool) -> Iterator[Floats]:
    """Chunks of the rows that `mark` has not seen. Pass each to `take`.

    Values that begin with exactly the rows already seen are a replay, and those are passed over.
    Any others are new from their first row, and clear `mark`. A `slow` algorithm gets short
    chunks, since alarms and Ctrl-C wait for the end of each.
    """
    seen = Bookmark()
    for part in chunks(values[: mark.lines]):
        take(seen, part)
    if seen != mark:
        mark.clear()
    rest = values[mark.lines :]
    if not slow:
        return chunks(rest)
    return (read(rest, slice(at, at + _SLOW_ROWS)) for at in range(0, len(rest), _SLOW_ROWS))


def take(mark: Bookmark, rows: Floats) -> int:
    """Count `rows` as seen, and return the place of the first among the file's, from 0."""
    mark.checksum = zlib.crc32(np.ascontiguousarray(rows).data, mark.checksum)
    mark.lines += len(rows)
    return mark.lines - len(rows)


def times_at(recording: Recording, places: list[int]) -> list[str | None]:
    """These rows' times as text, each written as if it were the only one."""
    if (cells := rows_at(recording, places).times) is None:
        return [None] * len(places)
    return [None if gap else str(cell) for cell, gap in zip(cells, cells.isna(), strict=True)]
