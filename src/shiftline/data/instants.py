"""Times of a recording that may be memory-mapped."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import time, timedelta, timezone
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shiftline.core.chunks import PICKS, picked, release, spans
from shiftline.data.recording import Recording

_SPELLINGS = {"D": "%F", "s": "%F %T", "ms": "%F %T%.3f", "us": "%F %T%.6f", "ns": "%F %T%.9f"}


def stamps_of(times: Any) -> NDArray[Any]:
    """The cells of a series or an index without a copy. Dates with a zone come in UTC."""
    has_zone = getattr(times.dtype, "tz", None) is not None
    return np.asarray(times, f"M8[{times.dtype.unit}]" if has_zone else None)


def finest_unit(clock: pd.DatetimeIndex) -> str:
    """The coarsest of days, seconds and their thousandths in which every time is whole."""
    stamps, units = stamps_of(clock), list(_SPELLINGS)[clock.tz is not None :]
    for span in spans(len(stamps)):
        while (stamps[span] > stamps[span].astype(f"M8[{units[0]}]")).any():
            del units[0]
        release(stamps)
    return units[0]


def written(times: pd.DatetimeIndex, unit: str) -> Any:
    """The text that pandas gives a clock of this `finest_unit`, but several times faster."""
    import polars as pl

    wall = stamps_of(times.tz_localize(None))
    text = pl.Series(wall.astype("M8[ms]") if times.unit == "s" else wall)
    text = text.dt.to_string(_SPELLINGS[unit])
    if times.tz is not None:
        offsets = np.where(times.isna(), 0, (wall - stamps_of(times)) / np.timedelta64(1, "s"))
        seconds, which = np.unique(offsets, return_inverse=True)
        zones = [time(tzinfo=timezone(timedelta(seconds=s))).isoformat()[8:] for s in seconds]
        text += pl.Series(zones).gather(which)
    return pd.array(text.to_numpy(), "str")


def rows_at(recording: Recording, places: Sequence[int]) -> Recording:
    """The rows at `places`, with only the time column. No page of a map stays resident."""
    name, clock = recording.time_column, recording.clock
    cells = {} if name is None else {name: _picked(recording.cells[name], places)}
    return replace(
        recording,
        values=picked(recording.values, places),
        clock=None if clock is None else pd.DatetimeIndex(_picked(clock, places)),
        cells=pd.DataFrame(cells, recording.cells.index[list(places)]),
        shapes={name: shape for name, shape in recording.shapes.items() if name in cells},
    )


def _picked(times: Any, places: Sequence[int]) -> Any:
    parts = []
    for first in range(0, len(places) or 1, PICKS):
        parts.append(pd.Series(times.array[np.asarray(places[first : first + PICKS], np.intp)]))
        if times.dtype.kind in "iufMm":
            release(stamps_of(times))
    return pd.concat(parts).array
