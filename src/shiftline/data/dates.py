"""Written dates, read in the order of day and month that gives an ordered, regular clock."""

import calendar
import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shiftline.core.errors import InputError
from shiftline.core.types import Ints
from shiftline.data.cells import shapes_of
from shiftline.data.fixed_width import padded_dates
from shiftline.data.table import DATE_ORDERS, Column, sample, sample_text

_ISO = re.compile(
    r"\d{4}[-/.]\d\d?(?:[-/.]\d\d?(?:[T ][\d:.]+ ?(?:Z|[+-][\d:]+)?)?)?|\d{8}T[\d:.]+Z?"
)
_PLAIN_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.]*(?:Z|[+-][\d:]+)?)?", re.ASCII)
_TIME_OF_DAY = re.compile(
    r"(?<![\d:])\d\d?(?:(?P<minutes>:\d\d?)|(?= ?[AP]M))"
    r"(?P<seconds>:\d\d?)?(?:(?P<mark>[.,:])\d+)?(?P<half> ?[AP]M)?"
    r"(?P<zone> ?(?:Z|[+-]\d\d(?::?\d\d)?))?",
    re.I,
)
_OFFSET = re.compile(r"[:T][\d.,]+(?: ?[AP]M)? ?(Z|[+-]\d\d:?(?:\d\d)?)\s*$")
_END_OF_DAY = re.compile(r"(?<=[T ])24(?=:00(?::00(?:[.,]0+)?)?(?![\d:.,]))")
_FIELD = re.compile(r"\d+|[A-Za-z]{3,}")
_WORDS = {
    word.lower(): code
    for code, words in {
        "%B": list(calendar.month_name),
        "%b": list(calendar.month_abbr),
        "%A": list(calendar.day_name),
        "%a": list(calendar.day_abbr),
    }.items()
    for word in words
}
_ZONE_NAME = re.compile(r"(?<=[\dMm]) ?\b(?:UTC|GMT|[A-Z]{2,3}T)$|(?<=\d)(?:UTC|GMT)$")
# Abbreviations that several places share, such as CST and IST, are left out.
_ZONE_HOURS = {"UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2}
_ZONE_HOURS |= {"EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11, "EST": -5, "EDT": -4, "MST": -7}
_ZONE_HOURS |= {"MDT": -6, "PST": -8, "PDT": -7}
_PLAINER = [
    (re.compile(r"[\xa0\u202f]| {2,}"), " "),
    (re.compile(r"([AP])\. ?M\.?", re.I), r"\1M"),
    (re.compile(r"(?<=/\d{4}):(?=\d\d:)"), " "),  # As web servers log it.
    (re.compile(r"(?<=\d\d) (\d\d?)\.(\d\d)\.(\d\d)$"), r" \1:\2:\3"),
    (re.compile(r"(?<=\d\d) (\d\d?)\.(\d\d)$"), r" \1:\2"),
    (re.compile(r"\bSept\b", re.I), "Sep"),
    (re.compile(r"(?:UTC|GMT)(?=[+-]\d\d)| ?\[?[A-Z][a-z]+/[A-Za-z_/]+\]?$"), ""),
]
_MOST_SPELLINGS = 12
_FIRST_UNLIKELY_YEAR = 2045  # For two digits. Recordings lie in the past.


def parse_dates(name: str, column: Column, order: str | None) -> tuple[pd.DatetimeIndex, str]:
    """The times in `column`, NaT where a cell has none, and how they were read if that was open."""
    written = sample_text(column, 1000)
    if all(map(_PLAIN_ISO.fullmatch, shapes_of(written))):  # Every order reads these alike.
        return _in_written_zone(_parse(column, order or "dmy"), written), ""
    column = _respell(column)
    probe = sample(column, 1000)
    readings = {o: _parse(probe, o) for o in DATE_ORDERS}
    most = max(len(clock.dropna()) for clock in readings.values())
    usable = {o: clock for o, clock in readings.items() if len(clock.dropna()) == most}
    numbered = any(re.match(r"\s*\d\d?[-/. ]+\d\d?[-/. ]+\d", cell) for cell in probe.iloc[:3])
    if order is None or not numbered:
        order = _choose(name, probe, usable)
    elif order not in usable:
        unread = probe[readings[order].isna()]
        raise InputError(
            f"{unread.iloc[0]!r} in column {name!r}, row {unread.index[0]}, is no date with the "
            f"{DATE_ORDERS[order]}; pass --date-order {next(iter(usable))}"
        )
    for other in readings.values():
        if len(unread := probe[np.logical_and(readings[order].isna(), other.notna())]) > 2:
            raise InputError(
                f"column {name!r} mixes orders of day and month: {unread.iloc[0]!r} in row "
                f"{unread.index[0]} cannot be {DATE_ORDERS[order]}; write one order, "
                "or pass --time none"
            )
    clock = readings[order] if len(probe) == len(column) else _parse(column, order)
    return _in_written_zone(clock, probe.tolist()), DATE_ORDERS[order] if numbered else ""


def _respell(column: Column) -> Column:
    """Rewrite what no format code covers: quarters, weeks, "p.m." and the names of zones."""
    probe = [cell.strip() for cell in sample_text(column, 200)]
    middle = probe[len(probe) // 2]
    if re.fullmatch(r"\d{4}[- ]?Q\d|Q\d[- ]\d{4}", middle, re.I):
        quarter = pd.to_numeric(column.str.extract(r"[Qq](\d)", expand=False)).astype("Int64")
        return column.str.extract(r"(\d{4})", expand=False) + "-" + (3 * quarter - 2).astype("str")
    if re.fullmatch(r"\d{4}-?W\d\d?", middle):
        mondays = column.str.replace("-", "") + "-1"
        return pd.to_datetime(mondays, format="%GW%V-%u", errors="coerce").astype("str")
    if re.fullmatch(r"\d{4}M\d\d?", middle):
        return column.str.replace("M", "-")
    shapes = shapes_of(probe)
    for pattern, plain in _PLAINER:
        if any(map(pattern.search, shapes)):
            column = column.astype(object).str.replace(pattern, plain, regex=True)
    zones = {found[0].strip() for shape in shapes if (found := _ZONE_NAME.search(shape))}
    if not zones:
        return column
    known = zones <= _ZONE_HOURS.keys()

    def offset(found: re.Match[str]) -> str:
        hours = _ZONE_HOURS.get(found[0].strip())
        return f"{hours:+03d}:00" if known and hours is not None else ""

    return column.astype(object).str.strip().str.replace(_ZONE_NAME, offset, regex=True)


def _parse(column: Column, order: str) -> pd.DatetimeIndex:
    """Times in UTC. One column may mix spellings, as when midnight is written as a bare date."""
    clock, pending, tried = None, column, set()
    for _ in range(_MOST_SPELLINGS):
        spellings = (_format_of(cell.strip(), order) for cell in sample_text(pending, 20))
        spelling = next((s for s in spellings if s and s not in tried), None)
        if spelling is None:
            break
        found = _in_spelling(np.asarray(pending), spelling)
        if clock is None and not found.hasnans:
            return found
        times = pd.Series(found, pending.index)
        if clock is not None:  # The first pass saw the cells before they were stripped.
            tried.add(spelling)
        clock = times if clock is None else _filled(clock, times)
        pending = pending[times.isna()].dropna().str.strip()
    if clock is None:
        return pd.DatetimeIndex([pd.NaT] * len(column), tz="UTC")
    ends: Column = pending[pending.str.contains(_END_OF_DAY)]
    if len(ends):
        midnights = _parse(ends.str.replace(_END_OF_DAY, "00", regex=True), order)
        clock = _filled(clock, pd.Series(midnights + pd.Timedelta(days=1), ends.index))
    return pd.DatetimeIndex(clock if clock.index.equals(column.index) else clock[column.index])


def _in_spelling(cells: NDArray[Any], spelling: str) -> pd.DatetimeIndex:
    """In UTC. pandas is quick only at ISO 8601, so it gets just the cells with an uneven width."""
    dates = padded_dates(cells, spelling)
    if (rest := np.isnat(dates)).all():
        return _by_pandas(cells, spelling)
    if rest.any():
        dates[rest] = _by_pandas(cells[rest], spelling).tz_localize(None)
    return pd.DatetimeIndex(dates, tz="UTC")


def _by_pandas(cells: NDArray[Any], spelling: str) -> pd.DatetimeIndex:
    repeats = len(set(first := cells[:200].tolist())) < len(first) / 2
    times = pd.to_datetime(cells, format=spelling, errors="coerce", utc=True, cache=repeats)
    if "%y" in spelling and (late := times.year >= _FIRST_UNLIKELY_YEAR).any():
        return times.where(~late, times - pd.DateOffset(years=100))
    return times


def _filled(clock: Column, more: Column) -> Column:
    """Nanoseconds span few centuries, so beside them a placeholder like the year 1 is no time."""
    if "ns" in (clock.dt.unit, more.dt.unit):
        clock, more = (times.where(times.dt.year.between(1678, 2261)) for times in (clock, more))
    return clock.combine_first(more)


def _format_of(cell: str, order: str) -> str | None:
    """The `strptime` format of `cell`, if its fields can stand in this order."""
    if _ISO.fullmatch(cell):
        return "ISO8601"
    if re.fullmatch(r"\d{8}[ _]\d{6}", cell):
        return f"%Y%m%d{cell[8]}%H%M%S"
    time = _TIME_OF_DAY.search(cell)
    date = (cell if time is None else cell.replace(time[0], "\0", 1)).replace("%", "%%")
    fields = _FIELD.findall(date)
    codes = [_WORDS.get(field.lower(), "") for field in fields]
    dated = [i for i, code in enumerate(codes) if code not in ("%a", "%A")]
    roles = order if len(dated) == 3 else order.replace("d", "")
    if len(dated) != len(roles):
        return None
    for i, role in zip(dated, roles, strict=True):
        field = fields[i]
        if role == "y" and field.isdecimal() and len(field) in (2, 4):
            codes[i] = "%Y" if len(field) == 4 else "%y"
        elif role != "y" and field.isdecimal() and len(field) <= 2:
            codes[i] = f"%{role}"
        elif role != "m" or not codes[i]:
            return None
    if order == "ymd" and "%y" in codes and not re.search(r"\d[-/]\d\d[-/]\d\d", date):
        return None  # 01.03.24 and 01-Mar-24 never start with the year.
    if re.search(
        "[A-Za-z]", re.sub(r"(?<=\d)(?:st|nd|rd|th|T)|\bat\b|" + _FIELD.pattern, "", date)
    ):
        return None  # Letters that are not understood may change the time.
    date = _FIELD.sub(lambda _: codes.pop(0), date)
    return date if time is None else date.replace("\0", _time_format(time))


def _time_format(time: re.Match[str]) -> str:
    spelling = ("%I" if time["half"] else "%H") + ":%M" * bool(time["minutes"])
    spelling += ":%S" * bool(time["seconds"])
    if time["mark"]:
        spelling += time["mark"] + "%f"
    for part, code in (("half", "%p"), ("zone", "%z")):
        if time[part]:
            spelling += " " * time[part].startswith(" ") + code
    return spelling


def _choose(name: str, probe: Column, readings: dict[str, pd.DatetimeIndex]) -> str:
    """Of readings that parse equally many cells, the most ordered, and then far the most even."""
    flaws = {order: _flaws(clock) for order, clock in readings.items()}
    least = min(disorder for disorder, _ in flaws.values())
    sparseness = {order: s for order, (disorder, s) in flaws.items() if disorder <= 1.5 * least}
    best = min(sparseness, key=lambda order: sparseness[order])
    for order in sparseness:
        clock, as_good = readings[order], sparseness[order] < 4 * sparseness[best]
        known = np.logical_and(clock.notna(), readings[best].notna())
        differ = np.flatnonzero(known & (_ticks(clock) != _ticks(readings[best])))
        if as_good and len(differ):
            at = differ[0]
            raise InputError(
                f"{probe.iloc[at]!r} in column {name!r}, row {probe.index[at]}, could be "
                f"{readings[best][at]:%d %B %Y} or {clock[at]:%d %B %Y}, and the other rows fit "
                f"both; pass --date-order {best} or --date-order {order}"
            )
    return best


def _ticks(clock: pd.DatetimeIndex) -> Ints:
    return clock.to_numpy("M8[us]").view(np.int64)


def _flaws(clock: pd.DatetimeIndex) -> tuple[int, float]:
    """Steps against the clock's direction, and its span over what its usual step would fill."""
    ticks = _ticks(clock.dropna()).astype(float)
    steps, sizes = np.diff(ticks), np.diff(np.unique(ticks))
    if not len(sizes):
        return 0, 1.0
    filled = np.minimum(sizes, 1.5 * np.median(sizes)).sum()
    return int(min((steps > 0).sum(), (steps < 0).sum())), float(sizes.sum() / filled)


def _in_written_zone(clock: pd.DatetimeIndex, probe: list[str]) -> pd.DatetimeIndex:
    """Without a zone if none was written, at the offset if there is one, and otherwise in UTC."""
    zoned = probe if any(map(_OFFSET.search, shapes_of(probe))) else []
    endings = {cell.rstrip()[-6:]: cell for cell in zoned}  # Each holds its whole offset.
    offsets = {found[1] for found in map(_OFFSET.search, endings.values()) if found}
    if not offsets:
        return clock.tz_localize(None)
    zone = pd.to_datetime([f"2000-01-01T00:00{min(offsets)}"], errors="coerce").tz
    return clock.tz_convert(zone) if len(offsets) == 1 and zone else clock
