"""Where samples stand on a time axis, in a figure or in a report."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray


class TimeAxis(NamedTuple):
    x: NDArray[np.float64]
    dated: bool
    label: str


def time_axis(clock: "pd.Index[Any]", number_dates: Callable[[NDArray[Any]], Any]) -> TimeAxis:
    """`number_dates` turns local dates into the numbers that the drawing library takes for them."""
    if isinstance(clock, pd.PeriodIndex):
        clock = clock.to_timestamp()
    if isinstance(clock, pd.DatetimeIndex):
        x = number_dates(clock.tz_localize(None).to_numpy())
        label = "time" if clock.tz is None else f"time ({clock.tz})"
    elif isinstance(clock, pd.TimedeltaIndex):
        x, label = clock.total_seconds(), "seconds"
    elif clock.dtype.kind in "iuf":
        counts = clock.equals(pd.RangeIndex(len(clock)))
        x, label = clock.to_numpy(float), str(clock.name or ("index" if counts else "time"))
    else:
        x, label = np.arange(len(clock)), "index"
    # A sample without a time stands at the last known one.
    filled = pd.Series(x, dtype=float).ffill().bfill().to_numpy()
    return TimeAxis(filled, isinstance(clock, pd.DatetimeIndex), label)
