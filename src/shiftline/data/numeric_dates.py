"""Dates written as numbers: years, 20240131, epoch times and spreadsheet days."""

import re
from typing import Literal

import numpy as np
import pandas as pd

from shiftline.core.types import Floats
from shiftline.data.table import Column, floats_of

_TIMES_OF_DAY = ((1e2, 1e4), (1e4, 1e2), (1e6, 1))  # HH, HHMM and HHMMSS, and what pads them.
_EPOCH_UNITS: tuple[Literal["s", "ms", "us", "ns"], ...] = ("s", "ms", "us", "ns")


def is_packed_date(values: Floats) -> bool:
    """Numbers such as 20240131."""
    known = values[np.isfinite(values)][:1000]
    month, day = known // 100 % 100, known % 100
    fits = (
        (known > 1.5e7) & (known < 2.2e7) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    )
    return bool(len(known) and fits.all() and not (known % 1).any())


def dates_from_numbers(name: str, column: Column) -> tuple[pd.DatetimeIndex | None, str]:
    """Numbers as dates, if their size and the column's name show that they are."""
    values = floats_of(column)
    known = values[np.isfinite(values)]
    if not len(known):
        return None, ""
    low, high, whole = known.min(), known.max(), not (known % 1).any()
    first_year = 1000 if re.search("year|jahr", name, re.I) else 1500
    elapsed = re.search(r"elapsed|sec|[(\[_ ][mnu]?s\b", name, re.I) and high < 1e9
    if elapsed:
        return None, ""
    for spelling, scale in (("%Y", 1), ("%Y%m", 1e2), ("%Y%m%d", 1e4)):
        if whole and first_year * scale <= low and high < 2200 * scale:
            times = _packed_dates(values, spelling)
            if len(times.dropna()) == len(known):
                return times, "years" if scale == 1 else ""
    for scale, padding in _TIMES_OF_DAY:
        # Today's seconds since 1970 look like hours of the 1700s and 1800s.
        if whole and (1.9e7 if scale == 1e2 else 1.5e7) * scale <= low and high < 2.2e7 * scale:
            times = _packed_times(np.where(np.isfinite(values), values, 0) * padding)
            if len(times.dropna()) == len(known):
                return times, ""
    finite = column.where(np.isfinite(values))
    for power, unit in enumerate(_EPOCH_UNITS):
        if low / 1000**power >= 1e8 and high / 1000**power < 4.2e9:
            times = pd.DatetimeIndex(pd.to_datetime(finite, unit=unit, utc=True))
            return times if whole else times.round("us"), f"{unit} since 1970"
    if re.search("date|datum|stamp", name, re.I) and low > 10_000 and high < 80_000:
        days = pd.DatetimeIndex(pd.to_datetime(finite, unit="D", origin="1899-12-30"))
        # Sheets round these numbers, by up to half a second at five decimals.
        coarse = np.median(np.abs(np.diff(known))) * 86400 >= 0.99 if len(known) > 1 else True
        return days.round("s" if coarse else "ms"), "spreadsheet days"
    return None, ""


def _packed_dates(values: Floats, spelling: str) -> pd.DatetimeIndex:
    digits = pd.Series(np.where(np.isfinite(values), values, 0).astype(np.int64)).astype("str")
    return pd.DatetimeIndex(pd.to_datetime(digits, format=spelling, errors="coerce"))


def _packed_times(values: Floats) -> pd.DatetimeIndex:
    """Numbers such as 20240131143000, in which a day may end at 240000."""
    days, time = np.divmod(values, 1e6)
    hours, minutes, seconds = time // 1e4, time // 100 % 100, time % 100
    fits = (time <= 24e4) & (minutes < 60) & (seconds < 60)
    elapsed = pd.to_timedelta((3600 * hours + 60 * minutes + seconds).astype(np.int64), unit="s")
    return pd.DatetimeIndex(_packed_dates(np.where(fits, days, 0), "%Y%m%d") + elapsed)
