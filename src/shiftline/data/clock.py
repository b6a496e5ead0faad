"""Which column is the clock, and which only number the rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shiftline.core.errors import InputError
from shiftline.core.types import Floats
from shiftline.data.cells import Kind, mentions_time, names_a_clock, usual_kind
from shiftline.data.dates import parse_dates
from shiftline.data.instants import stamps_of
from shiftline.data.numeric_dates import dates_from_numbers, is_packed_date
from shiftline.data.table import Column, floats_of, listing, matching, sample_text

_DATE_PARTS = ("year", "month", "day", "hour", "minute", "second")
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d[\d:.,]*(?: ?[AP]M)?(?: ?(?:Z|[+-][\d:]+|[A-Z]{3,4}))?", re.I)
_PAST_MIDNIGHT = re.compile(r":(?!00\b)|[1-9]0?:")
_HOUR = re.compile(r"(?:hour|hr)(?:[ _]?(?:ending|beginning|of[ _]day))?|stunde", re.I)
_COUNTER = re.compile(r"\d+|unnamed.*|index|idx|id|row|no\.?|nr\.?|n|#|record|sample|step", re.I)


@dataclass(frozen=True, eq=False)
class Clock:
    """The time of each row.

    Attributes:
        columns: Where it was read from.
        times: Dates, or None for elapsed time, a time of day or a spelling that is not known.
        ticks: Numbers in the order of time, NaN where a row has none. Seconds, for dates.
        reading: How the cells were understood, where there was a choice.
    """

    columns: tuple[str, ...]
    times: pd.DatetimeIndex | None
    ticks: Floats | None
    reading: str = ""

    def of_rows(self, rows: slice) -> "Clock":
        times = None if self.times is None else self.times[rows]
        ticks = None if self.ticks is None else self.ticks[rows]
        return Clock(self.columns, times, ticks, self.reading)


def named_clock(cells: pd.DataFrame, names: Sequence[str], order: str | None) -> Clock:
    """The clock in the column, or the date and time columns, that the user named."""
    if len(names) == 1:
        clock = _from_column(cells, names[0], order)
    elif {name.lower() for name in names} <= set(_DATE_PARTS) and _parts_in(cells[list(names)]):
        clock = _from_parts(cells, _parts_in(cells[list(names)]))
    else:
        of_day = [n for n in names if _is_time_of_day(cells[n]) or _is_hour(cells[n])]
        date, time = names[1::-1] if names[0] in of_day else names[:2]
        joined = len(names) == 2 and time in of_day
        clock = _from_pair(cells, date, time, order) if joined else None
    if clock is None or clock.ticks is None:
        example = " ".join(str(cells[name].iloc[0]) for name in names)
        raise InputError(
            f"cannot read times such as {example!r} in {listing(names)}; "
            "write them like 2024-01-31 14:30, or name another column with --time"
        )
    return clock


def find_clock(cells: pd.DataFrame, free: Sequence[str], order: str | None) -> Clock | None:
    """The likeliest clock among the `free` columns: the first that runs one way."""
    fallback, offered = None, cells if list(free) == cells.columns.tolist() else cells[list(free)]
    for clock in _candidates(offered, cells.shape[1] > 1, order):
        if clock is None:
            continue
        fallback = fallback or clock
        outranked = clock.times is None and fallback.times is not None
        if clock.ticks is not None and runs_one_way(clock.ticks) and not outranked:
            return clock
    return fallback


def runs_one_way(ticks: Floats) -> bool:
    steps = np.diff(ticks)
    up, down = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(max(up, down) > 10 * min(up, down))


def is_counter(name: str, column: Column) -> bool:
    """Whether a column of numbers only counts the rows or the time."""
    if len(column) < 3:
        return False
    if names_a_clock(name) and runs_one_way(floats_of(column)):
        return True
    first, second = np.asarray(column.array[:2], np.float64).tolist()
    if abs(step := second - first) == 1 and (np.diff(floats_of(column)) == step).all():
        return True
    if not (_COUNTER.fullmatch(name) and column.dtype.kind in "iu" and len(column) > 9):
        return False
    steps = np.diff(np.sort(floats_of(column)))  # The rows may have been filtered or sorted since.
    return bool(steps.min() > 0 and np.median(steps) == 1)


def _candidates(cells: pd.DataFrame, has_others: bool, order: str | None) -> Iterator[Clock | None]:
    columns = {str(name): column for name, column in cells.items()}
    numeric = [name for name, column in columns.items() if column.dtype.kind in "iuf"]
    others = [name for name, column in columns.items() if column.dtype.kind not in "iuf"]
    timed = [name for name in others if _holds_times(columns[name])]
    of_day = [name for name in timed if _is_time_of_day(columns[name])]
    dated = [name for name in timed if name not in of_day]
    hours = [name for name in numeric if _HOUR.fullmatch(name) and _is_hour(columns[name])]
    dated += [n for n in numeric if (of_day or hours) and is_packed_date(floats_of(columns[n]))]
    for name in sorted(dated, key=lambda name: not mentions_time(name)):
        # Beside dates that never repeat, an hour is a measurement.
        within = of_day or [hour for hour in hours if not cells[name].is_unique]
        if within and not any(map(_PAST_MIDNIGHT.search, sample_text(cells[name], 50))):
            yield _from_pair(cells, name, max(within, key=names_a_clock), order)
        yield _from_column(cells, name, order)
    if parts := _parts_in(cells):
        yield _from_parts(cells, parts)
    likely = [name for name in numeric if name in numeric[:2] or mentions_time(name)]
    clocks = [_numeric_clock(cells, name) for name in likely if has_others]
    yield from sorted(filter(None, clocks), key=lambda clock: clock.times is None)
    yield from (_from_column(cells, name, order) for name in of_day)
    for name in others:
        if names_a_clock(name):
            yield Clock((name,), None, None)


def _numeric_clock(cells: pd.DataFrame, name: str) -> Clock | None:
    """A column of numbers is a clock by its name, or by an evenness that measurements lack."""
    values = floats_of(cells[name])
    if not (names_a_clock(name) or runs_one_way(values[:1000])):
        return None
    clock = _from_column(cells, name, None)
    if clock is None:
        return None
    steps = np.diff(values[np.isfinite(values)][:1000])
    usual = np.median(steps) if len(steps) > 2 else 0
    even = usual != 0 and np.mean(np.abs(steps - usual) <= 1e-3 * abs(usual)) >= 0.8
    if clock.times is not None:
        unnamed_epoch = name.isdecimal() and values[0] > 1e9
        fits = even or mentions_time(name) or unnamed_epoch or is_packed_date(values)
    elif names_a_clock(name):
        fits = runs_one_way(values)
    else:
        leads = name == cells.columns[0] or mentions_time(name)
        fits = even and usual > 0 and leads and not is_counter(name, cells[name])
    return clock if fits else None


def _holds_times(column: Column) -> bool:
    if column.dtype.kind in "Mm":
        return True
    return usual_kind(sample_text(column, 20)) is Kind.TIME


def _is_time_of_day(column: Column) -> bool:
    if column.dtype.kind == "M":
        return False
    found = [bool(_TIME_OF_DAY.fullmatch(cell.strip())) for cell in sample_text(column, 20)]
    return 2 * sum(found) > len(found)


def _is_hour(column: Column) -> bool:
    return column.dtype.kind in "iuf" and bool(column.dropna().isin(range(25)).all())


def _dated(columns: Sequence[str], times: pd.DatetimeIndex, reading: str = "") -> Clock | None:
    stamps = stamps_of(times)
    untimed = np.isnat(stamps)
    if len(times) - np.count_nonzero(untimed) < min(2, len(times)):
        return None
    # Unsigned, since three centuries of nanoseconds overflow a signed difference.
    elapsed = stamps.view(np.uint64) - np.fmin.reduce(stamps).view(np.uint64)
    ticks = elapsed / (np.timedelta64(1, "s") / np.timedelta64(1, times.unit))
    ticks[untimed] = np.nan
    return Clock(tuple(columns), times, ticks, reading)


def _from_column(cells: pd.DataFrame, name: str, order: str | None) -> Clock | None:
    column = cells[name]
    if column.dtype.kind == "M":
        return _dated([name], pd.DatetimeIndex(column.array))
    if not sample_text(column, 2):
        return None
    if column.dtype.kind == "m":
        return Clock((name,), None, floats_of(column.dt.total_seconds()))
    if column.dtype.kind in "iuf":
        times, reading = dates_from_numbers(name, column)
        return (
            Clock((name,), None, floats_of(column))
            if times is None
            else _dated([name], times.rename(None), reading)
        )
    if _is_time_of_day(column):
        day = _dated([name], parse_dates(name, "2000-01-01 " + column.astype("str"), order)[0])
        if day is None or day.ticks is None:
            return None
        ticks, known = day.ticks.copy(), np.isfinite(day.ticks)
        ticks[known] = np.unwrap(ticks[known], period=86400)  # Past midnight.
        return Clock((name,), None, ticks)
    is_text = pd.api.types.infer_dtype(column) == "string"
    return _dated([name], *parse_dates(name, column if is_text else column.astype("str"), order))


def _from_pair(cells: pd.DataFrame, date: str, time: str, order: str | None) -> Clock | None:
    days = cells[date]
    if days.dtype.kind in "iuf":
        days = pd.Series(dates_from_numbers(date, days)[0], days.index, "M8[s]")
    codes, distinct = pd.factorize(days)
    written = pd.array(
        [re.sub(r"[ T]00:00.*", "", str(day)).strip() + " " for day in distinct], "str"
    )
    of_day, used = _times_of_day(cells, time)
    joined = pd.Series(written.take(codes, allow_fill=True), days.index) + of_day
    if joined.isna().all():
        return None
    return _dated([date, *used], *parse_dates(date, joined, order))


def _times_of_day(cells: pd.DataFrame, name: str) -> tuple[Column, list[str]]:
    """Such as "14:30", and the columns that say so. An hour may have its minute beside it."""
    if cells[name].dtype.kind not in "iuf":
        return cells[name].astype("str"), [name]
    beside = matching("minute", list(cells.select_dtypes("number").columns))[:1]
    hours, *minutes = (
        cells[part].map("{:02.0f}".format, "ignore").astype("str") for part in (name, *beside)
    )
    return hours + ":" + (minutes[0] if minutes else "00"), [name, *beside]


def _parts_in(cells: pd.DataFrame) -> dict[str, str]:
    """The columns named year, month and so on, as far as they go without a break."""
    parts = {}
    for part in _DATE_PARTS:
        found = matching(part, list(cells.columns))
        if not found or cells[found[0]].dtype.kind not in "iuf":
            break
        parts[part] = found[0]
    return parts if len(parts) > 1 else {}


def _from_parts(cells: pd.DataFrame, parts: dict[str, str]) -> Clock | None:
    fields = pd.DataFrame({"day": 1} | {part: cells[name] for part, name in parts.items()})
    return _dated(list(parts.values()), pd.DatetimeIndex(pd.to_datetime(fields, errors="coerce")))
