"""Whatever the user passed, as columns of numbers with a clock."""

import math
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from shiftline.auto.records import Gap
from shiftline.core.columns import refuse_infinity
from shiftline.core.containers import as_floats, as_series, is_a
from shiftline.core.errors import InputError
from shiftline.core.types import Bools, Floats, Ints
from shiftline.data.cells import names_a_clock
from shiftline.data.recording import Recording
from shiftline.data.series import TimeSeries, as_frame, as_times
from shiftline.data.table import check_examinable, find_name

FEWEST_SAMPLES = 10
_SKIP = 5  # A clock has skipped if a step is this many times those around it.
_DAYS = {"year": 365.25, "day": 1.0, "hour": 1 / 24, "minute": 1 / 1440, "second": 1 / 86400}


@dataclass(frozen=True, eq=False)
class Signals:
    """`(T, d)` values with their names and clock. `steps` is the time in usual steps from 0.

    One step lasts `step` days, or units of a numeric clock. `left_out` names the columns that
    hold no numbers.
    """

    values: Floats
    columns: tuple[str, ...]
    clock: Any
    steps: Floats
    step: float
    left_out: tuple[str, ...]

    def time_at(self, index: int) -> Any:
        if self.clock is None:
            return index
        time = self.clock[index]
        return None if pd.isna(time) else time.item() if isinstance(time, np.number) else time

    def slope_unit(self) -> tuple[str, float]:
        """The time that slopes are given per, and how much of it one step lasts.

        On a dated clock it is the longest unit that fits five times into the recording.
        """
        if self.clock is None or self.clock.dtype.kind in "iuf":
            return "sample" if self.clock is None else "unit of time", self.step
        span = self.step * self.steps[-1]
        unit = next((unit for unit, days in _DAYS.items() if span >= 5 * days), "second")
        return unit, self.step / _DAYS[unit]

    def gaps(self) -> tuple[Gap, ...]:
        missing: dict[tuple[int, int], list[str]] = {}
        for name, column in zip(self.columns, np.isnan(self.values).T, strict=True):
            for start, stop in runs(column).tolist() if column.any() else ():
                missing.setdefault((start, stop), []).append(name)
        found = [
            Gap(start, stop, self.time_at(start), self.time_at(stop - 1), tuple(names))
            for (start, stop), names in missing.items()
        ]
        if self.clock is not None:
            strides = np.pad(np.diff(self.steps), 1, constant_values=1)
            skips = strides[1:-1] > _SKIP * np.maximum(strides[:-2], strides[2:]).clip(1)
            for at in (np.flatnonzero(skips) + 1).tolist():
                found.append(Gap(at, at, self.time_at(at - 1), self.time_at(at), self.columns))
        return tuple(sorted(found, key=lambda gap: (gap.start, gap.stop)))


def runs(flags: Bools) -> Ints:
    """The start and stop of each run of true flags, as rows."""
    padded = np.zeros(len(flags) + 2, bool)
    padded[1:-1] = flags
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)


def as_signals(data: Any, time: Any = None) -> Signals:
    """See `detect` for what is accepted."""
    if isinstance(data, str | PathLike):
        raise InputError(
            "detect takes data, not a file name; read it with shiftline.data.reading.read_recording"
        )
    # Before anything is copied.
    shape = getattr(data.values if isinstance(data, Recording | TimeSeries) else data, "shape", ())
    if shape:
        check_examinable(shape[0], math.prod(shape[1:]))
    values, columns, clock, left_out = _parts(data, time)
    if len(values) < FEWEST_SAMPLES:
        raise InputError(
            f"the signal has {len(values)} samples, and at least {FEWEST_SAMPLES} are needed; "
            "time must run down the rows"
        )
    if not np.isfinite(values).all():
        refuse_infinity(values, columns)
        if (np.isfinite(values).sum(axis=0) < FEWEST_SAMPLES).all():
            raise InputError(f"no column has {FEWEST_SAMPLES} known values; pass more data")
    if clock is None:
        steps = np.arange(len(values), dtype=np.float64)
        return Signals(values, columns, None, steps, 1.0, left_out)
    if len(clock) != len(values):
        raise InputError(f"time has {len(clock)} entries for {len(values)} samples; give one each")
    return Signals(values, columns, clock, *_steps(clock), left_out)


def _parts(data: Any, time: Any) -> tuple[Floats, tuple[str, ...], Any, tuple[str, ...]]:
    named = time is not None and np.ndim(time) == 0
    clock = (
        None
        if time is None or named
        else as_times(pd.Index(np.asarray(time) if is_a(time, "polars", "Series") else time))
    )
    if isinstance(data, Recording | TimeSeries):
        if named:
            raise InputError("this data has its clock already; leave out time")
        return data.values, data.columns, _own_clock(data) if clock is None else clock, ()
    if not any(is_a(data, library, "Series", "DataFrame") for library in ("pandas", "polars")):
        if named:
            raise InputError(f"an array has no column {time!r}; pass the times themselves as time")
        values = as_series(data).copy()
        return values, tuple(map(str, range(values.shape[1]))), clock, ()
    frame = as_frame(data).infer_objects()
    frame = frame.set_axis([str(name) for name in frame.columns], axis="columns")
    if frame.columns.has_duplicates:
        raise InputError("two columns have the same name; rename one")
    if named and (time != frame.index.name or str(time) in frame):
        name = find_name(str(time), list(frame.columns))
        clock, frame = as_times(pd.Index(frame[name])), frame.drop(columns=name)
    elif clock is None:
        clock, frame = _found_clock(frame)
    numbers = frame.select_dtypes(["number", "bool"], exclude="timedelta")
    if numbers.columns.empty:
        raise InputError(
            "the table has no column of numbers besides its clock; add a signal, or convert text "
            "with pandas.to_numeric"
        )
    left_out = tuple(name for name in frame.columns if name not in numbers)
    return as_series(numbers), tuple(numbers.columns), clock, left_out


def _own_clock(data: Recording | TimeSeries) -> Any:
    if isinstance(data, TimeSeries):
        return None if isinstance(data.clock, pd.RangeIndex) else data.clock
    return data.time_axis


def _found_clock(frame: pd.DataFrame) -> tuple[Any, pd.DataFrame]:
    """An index of times, else a column of them, else an ascending index of numbers."""
    index = frame.index
    if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex | pd.PeriodIndex):
        return as_times(index), frame
    for name in frame.columns if frame.shape[1] > 1 else ():
        column = frame[name]
        if column.dtype.kind == "M" or names_a_clock(name) or name == "t":
            try:
                times = as_times(pd.Index(column))
            except InputError:
                continue
            if times.dtype.kind == "M" or times.is_monotonic_increasing:
                return times, frame.drop(columns=name)
    counts_rows = index.equals(pd.RangeIndex(len(index)))
    usable = index.dtype.kind in "iuf" and index.is_monotonic_increasing and not counts_rows
    return index if usable else None, frame


def _steps(clock: Any) -> tuple[Floats, float]:
    """Rows keep their order: where the clock repeats, steps back or is blank, one step passes."""
    if clock.dtype.kind in "mM":
        strides = np.asarray((clock[1:] - clock[:-1]) / pd.Timedelta(days=1), dtype=np.float64)
    else:
        strides = np.diff(as_floats(clock, "time"))
    forward = (strides > 0) & np.isfinite(strides)
    if (strides < 0).sum() > max(0.1 * len(strides), 1):
        raise InputError("the clock often runs backward; sort the rows by time, oldest first")
    step = float(np.median(strides[forward])) if forward.any() else 1.0
    strides = np.where(forward, strides / step, 1.0)
    if (np.abs(strides - np.round(strides)) < 0.15).all() and strides.min() > 0.5:
        strides = np.round(strides)  # Months, or readings that come a little late.
    return np.concatenate(([0.0], np.cumsum(strides))), step
