"""A recording's scores as the table that `shiftline score` writes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from shiftline.core.chunks import chunks, padded, read, release, spans
from shiftline.core.files import FilePath
from shiftline.core.parallel import progress
from shiftline.core.types import Floats
from shiftline.data.instants import finest_unit, stamps_of, written
from shiftline.data.recording import Recording
from shiftline.data.writing import format_of, write_column, write_table

_WIDTH = 5


def write_scores(recording: Recording, scores: Floats, delay: int, path: FilePath | None) -> None:
    """Write `score_table` in the format that `path` names. An `.npy` file gets `scores` alone."""
    if path is not None and format_of(path) == "npy":
        write_column(chunks(scores), len(scores), "score", path)
    else:
        write_table(score_table(recording, scores, delay, format_of(path) == "csv"), path)


def score_table(
    recording: Recording, scores: Floats, delay: int, as_text: bool
) -> Iterator[pd.DataFrame]:
    """Consecutive parts of the table of index, row, time, score and aligned_score.

    Args:
        recording: What was scored.
        scores: One for each of its rows.
        delay: The scorer's `peak_delay`.
        as_text: Write dates in ISO 8601, with as many digits in one part as in every other.
    """
    parts, clock = list(spans(len(scores), _WIDTH)), recording.clock
    unit = finest_unit(clock) if as_text and clock is not None else None
    for rows in progress(parts, len(parts), "writing"):
        table: dict[str, Any] = {"index": np.arange(rows.start, rows.stop)}
        table["row"] = recording.cells.index[rows]
        if clock is not None:
            times = clock[rows].copy(deep=True)
            release(stamps_of(clock))
            table["time"] = times if unit is None else written(times, unit)
        elif recording.time_column is not None:
            column = recording.cells[recording.time_column]
            table["time"] = column.iloc[rows].array.copy()
            if column.dtype.kind in "iufm":
                release(stamps_of(column))
        table["score"] = read(scores, rows)
        table["aligned_score"] = padded(scores, rows.start + delay, rows.stop + delay, 0.0)
        yield pd.DataFrame(table, copy=False)
