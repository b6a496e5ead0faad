"""Times of a recording that may be memory-mapped."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shiftline.core.chunks import PICKS, picked, release
from shiftline.data.recording import Recording


def stamps_of(times: Any) -> NDArray[Any]:
    """The cells of a series or an index without a copy. Dates with a zone come in UTC."""
    has_zone = getattr(times.dtype, "tz", None) is not None
    return np.asarray(times, f"M8[{times.dtype.unit}]" if has_zone else None)


def rows_at(recording: Recording, places: Sequence[int]) -> Recording:
    """The rows at `places`, with only the time column. No page of a map stays resident."""
    name, clock = recording.time_column, recording.clock
    cells = {} if name is None else {name: _picked(recording.table[name], places)}
    return replace(
        recording,
        values=picked(recording.values, places),
        clock=None if clock is None else pd.DatetimeIndex(_picked(clock, places)),
        table=pd.DataFrame(cells, recording.table.index[list(places)]),
    )


def _picked(times: Any, places: Sequence[int]) -> Any:
    parts = []
    for first in range(0, len(places) or 1, PICKS):
        parts.append(pd.Series(times.array[np.asarray(places[first : first + PICKS], np.intp)]))
        if times.dtype.kind in "iufMm":
            release(stamps_of(times))
    return pd.concat(parts).array
