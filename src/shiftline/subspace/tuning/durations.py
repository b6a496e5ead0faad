"""Window lengths given as durations."""

from numbers import Real
from typing import Any

from shiftline.core.checks import whole
from shiftline.core.errors import InputError


def in_samples(window: Any, times: Any, interval: Any) -> int:
    """A count of samples as it is, or a duration over `interval` or the usual gap in `times`."""
    if isinstance(window, Real):
        return whole("a window", window, 2)
    import pandas as pd

    if interval is None and isinstance(times, pd.DatetimeIndex | pd.TimedeltaIndex):
        interval = times.to_series().diff().median()
    if isinstance(interval, Real):
        raise InputError(f"the interval {interval!r} has no unit; write one such as '{interval}s'")
    if interval is None:
        raise InputError(f"the window {window!r} needs a clock; give samples, or an interval")
    try:
        samples: int = round(pd.Timedelta(window) / pd.Timedelta(interval))
    except (ValueError, ZeroDivisionError):
        samples = 0
    if samples < 2:
        raise InputError(
            f"the window {window!r} is no duration of two or more samples {interval} apart; "
            "write one such as '90s', '30min', '2h' or '1D'"
        )
    return samples
