"""Signals on an even clock."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from shiftline.core.containers import as_series, is_a
from shiftline.core.errors import InputError
from shiftline.core.types import Floats, Ints
from shiftline.data.recording import Recording
from shiftline.data.table import find_name

Target = Hashable | Sequence[Hashable] | None

# A reading may be early or late by this share of a step and still count as on time.
_JITTER = 0.4
# Loggers repeat an hour when the clock goes back, and lose their beat at a restart. More repeats
# than this are several series in one table, and more odd steps are no regular clock.
_MOST_REPEATS, _MOST_ODD_STEPS = 0.1, 0.01
_MOST_TICKS_PER_ROW = 10
_NO_CLOCK = "or leave out the time column to take the rows as they stand"


@dataclass(frozen=True, eq=False)
class TimeSeries:
    """Signals with one row per tick of an even clock. `timeseries` makes one.

    Attributes:
        values: `(ticks, d)`, NaN where a value is missing or the clock skipped a tick.
        columns: The `d` names.
        clock: The time of each tick.
        ticks: The tick of each input row. Rows with the same time share one.
        left_out: The table's columns that are not numbers.
    """

    values: Floats
    columns: tuple[str, ...]
    clock: "pd.Index[Any]"
    ticks: Ints
    left_out: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        return f"TimeSeries({len(self)} ticks of {', '.join(map(repr, self.columns))})"

    @property
    def step(self) -> Any:
        """The usual time from one tick to the next."""
        return pd.Series(self.clock).diff().median()

    def select(self, target: Target) -> "TimeSeries":
        """Only the column or columns that `target` names, or all of them for None."""
        if target is None:
            return self
        wanted = list(target) if isinstance(target, list | tuple | pd.Index) else [target]
        if hasattr(target, "detect") or hasattr(target, "null_model"):
            raise InputError("a model stands where the column's name goes; pass it as model=...")
        if text := [name for name in map(str, wanted) if name in self.left_out]:
            raise InputError(f"column {text[0]!r} is not numeric; convert it with pd.to_numeric")
        names = tuple(dict.fromkeys(find_name(str(name), self.columns) for name in wanted))
        if not names:
            raise InputError("no column was named; name one, or pass None for all")
        picks = [self.columns.index(name) for name in names]
        return TimeSeries(self.values[:, picks], names, self.clock, self.ticks)

    def to_frame(self) -> pd.DataFrame:
        """The values, indexed by the clock."""
        return pd.DataFrame(self.values, self.clock, list(self.columns), copy=True)


def timeseries(data: Any, time: Hashable | None = None) -> TimeSeries:
    """Put a table's numeric columns on an even clock.

    Rows are sorted by time, and a skipped tick becomes a missing value. Where a time repeats,
    the first reading stands for it. A clock that often repeats or has no regular step is refused.

    Args:
        data: A pandas or polars table or column, a `Recording`, or a `(T,)` or `(T, d)` array.
        time: The column of dates or numbers that tells the time. By default, an index of
            dates if there is one, and otherwise the rows as they stand.
    """
    if isinstance(data, TimeSeries) and time is None:
        return data
    if isinstance(data, Recording):
        return _on_clock(data.values, data.columns, data.time_axis, data.cells.index)
    frame = as_frame(data)
    names = [str(name) for name in frame.columns]
    if len(set(names)) < len(names):
        raise InputError("two columns have the same name; rename one")
    frame = frame.set_axis(names, axis="columns")
    times: Any = None
    if time is not None and str(time) not in names and time == frame.index.name:
        times = frame.index
    elif time is not None:
        name = find_name(str(time), names)
        times, frame = pd.Index(frame[name]), frame.drop(columns=name)
    elif isinstance(frame.index, pd.DatetimeIndex | pd.TimedeltaIndex | pd.PeriodIndex):
        times = frame.index
    signals = frame.infer_objects().select_dtypes(["number", "bool"], exclude="timedelta")
    if signals.columns.empty and len(frame):
        raise InputError("the table has no column of numbers besides its clock; add a signal")
    series = _on_clock(as_series(signals), tuple(signals.columns), times)
    return replace(series, left_out=tuple(frame.columns.difference(signals.columns)))


def as_frame(data: Any) -> pd.DataFrame:
    if is_a(data, "polars", "Series"):
        data = data.to_frame()
    if is_a(data, "polars", "DataFrame"):
        return pd.DataFrame({column.name: column.to_numpy() for column in data})
    if isinstance(data, pd.DataFrame | pd.Series):
        return pd.DataFrame(data)
    return pd.DataFrame(as_series(data))


def _on_clock(values: Floats, names: tuple[str, ...], times: Any, rows: Any = None) -> TimeSeries:
    if times is None:
        return TimeSeries(values.copy(), names, pd.RangeIndex(len(values)), np.arange(len(values)))
    times = as_times(times)
    rows = np.arange(len(times)) if rows is None else np.asarray(rows)
    if times.hasnans:
        row = rows[np.argmax(times.isna())]
        raise InputError(f"row {row} has no time; fill it in or drop the row, {_NO_CLOCK}")
    order = times.argsort(kind="stable")
    repeats = times[order].duplicated()
    if repeats.sum() > _MOST_REPEATS * len(times):
        before, row = order[np.argmax(repeats) - 1], order[np.argmax(repeats)]
        raise InputError(
            f"the clock is uneven: rows {rows[before]} and {rows[row]} are both at {times[row]}, "
            f"and {repeats.mean():.0%} of the rows repeat a time; keep one reading for each "
            f"time, {_NO_CLOCK}"
        )
    # A mean of the repeats would be quieter than the other readings, and pass for a regime.
    firsts = order[~repeats]
    clock = times[firsts]
    places = _ticks(clock, rows[firsts])
    ticks = np.empty(len(times), np.int64)
    ticks[order] = places[np.cumsum(~repeats) - 1]
    grid = np.full((ticks.max() + 1, len(names)), np.nan)
    grid[places] = values[firsts]
    if len(grid) > len(clock):
        filled = pd.Series(clock, places).reindex(range(len(grid))).interpolate()
        clock = pd.Index(filled.round().astype(clock.dtype) if clock.dtype.kind in "iu" else filled)
    return TimeSeries(grid, names, clock, ticks)


def as_times(times: Any) -> Any:
    if isinstance(times, pd.PeriodIndex):
        return times.to_timestamp()
    if times.dtype.kind in "iufmM":
        return times
    try:
        return pd.to_datetime(times, format="ISO8601")
    except (ValueError, TypeError):
        raise InputError(
            f"the time column holds {times[0]!r}; pass numbers, datetimes or ISO 8601 text in one "
            "time zone, or read the file with shiftline.data.reading.read_recording"
        ) from None


def _ticks(times: Any, rows: Ints) -> Ints:
    """The tick of each of the sorted, distinct `times`."""
    if len(times) < 2:
        return np.arange(len(times))
    gaps = np.diff(_elapsed(times))
    usual = np.quantile(gaps, 0.25, method="lower")
    # Averaging the single steps gets the step right even when every reading is a little late.
    steps = gaps / gaps[gaps < 1.6 * usual].mean()
    whole = np.round(steps)
    off = (np.abs(steps - whole) > _JITTER) & (whole < 3) | (whole == 0)
    if off.mean() > _MOST_ODD_STEPS:
        after = int(np.argmax(off))
        raise InputError(
            f"the clock is uneven: from row {rows[after]} ({times[after]}) to the next is "
            f"{steps[after]:.2g} of its usual step; resample to one step, {_NO_CLOCK}"
        )
    if whole.sum() > _MOST_TICKS_PER_ROW * len(times):
        after = int(np.argmax(whole))
        raise InputError(
            f"the clock is uneven: it is mostly gaps, the longest after row {rows[after]} "
            f"({times[after]}); take one stretch at a time, {_NO_CLOCK}"
        )
    return np.concatenate(([0], np.cumsum(whole.clip(1)))).astype(np.int64)


def _elapsed(times: Any) -> Floats:
    """Time since the first reading, in months or working days where the clock keeps to those."""
    span = times - times[0]
    if times.dtype.kind not in "mM":
        return np.asarray(span, dtype=np.float64)
    days = np.asarray(span / pd.Timedelta(days=1), dtype=np.float64)
    if times.dtype.kind == "M":
        shortest = np.diff(days).min()
        if shortest > 27 and (times.day.nunique() == 1 or times.is_month_end.all()):
            return np.asarray(12 * times.year + times.month, dtype=np.float64)
        if 0.9 < shortest < 1.1 and days[-1] > 14 and (times.day_of_week < 5).all():
            dates = times.tz_localize(None).to_numpy().astype("datetime64[D]")
            return np.asarray(np.busday_count(dates[0], dates), dtype=np.float64)
    return days
