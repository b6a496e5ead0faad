import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from reading_samples import FRAME, NAMES, TIMES, VALUES, as_text, assert_clean, read_text

from shiftline import InputError

SIGNALS = FRAME[list(NAMES)]


def timed(**columns):
    frame = pd.DataFrame(columns)
    return as_text(frame.join(SIGNALS[: len(frame)]))


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%S.%f",
        "%Y/%m/%d %H:%M",
        "%Y%m%dT%H%M%S",
        "%Y%m%d %H%M%S",
        "%Y%m%d%H%M%S",
        "%Y-%m-%d %I:%M %p",
        "%Y-%m-%d %H:%M:%S,%f",
        "%Y-%m-%d_%H:%M",
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %H:%M",
        "%d.%m.%Y %H:%M:%S",
        "%d.%m.%Y, %H:%M",
        "%d-%m-%y %H:%M",
        "%m/%d/%y %I:%M:%S %p",
        "%m/%d/%Y %I %p",
        "%y-%m-%d %H:%M",
        "%d %b %Y %H:%M",
        "%d-%b-%y %H:%M",
        "%B %d, %Y %I:%M%p",
        "%a %b %d %H:%M:%S %Y",
        "%H:%M %d/%m/%Y",
    ],
)
@pytest.mark.parametrize("step", [1, -1])
def test_spellings_of_dates(tmp_path, spelling, step):
    frame = FRAME.assign(timestamp=TIMES.strftime(spelling))[::step]
    assert_clean(read_text(tmp_path, as_text(frame)))


@pytest.mark.parametrize("half", [" {}.m.", "\u202f{}m", " {}. m."])
def test_spellings_of_afternoon(tmp_path, half):
    cells = [f"{t:%m/%d/%Y %I:%M}" + half.format("ap"[t.hour // 12]) for t in TIMES]
    assert_clean(read_text(tmp_path, timed(time=cells)))


def test_unknown_letters_give_no_dates_rather_than_wrong_ones(tmp_path):
    cells = [f"{t:%d/%m/%Y %I:%M} " + ("fm", "em")[t.hour // 12] for t in TIMES]
    recording = read_text(tmp_path, timed(time=cells))
    assert_array_equal(recording.values, VALUES)
    assert recording.clock is None


def test_mixed_orders_are_refused(tmp_path):
    cells = [f"{d}/03/2024" for d in range(13, 20)] + [f"03/{d}/2024" for d in range(20, 25)]
    with pytest.raises(InputError, match="mixes orders"):
        read_text(tmp_path, timed(time=cells))


def test_unpadded_dates_with_bare_midnights(tmp_path):
    cells = [f"{t.month}/{t.day}/{t.year}" + (f" {t.hour}:00" if t.hour else "") for t in TIMES]
    assert_clean(read_text(tmp_path, timed(when=cells)))


@pytest.mark.parametrize("date", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%Y%m%d", "%F 00:00:00"])
@pytest.mark.parametrize("time", ["%H:%M:%S", "%I:%M %p"])
@pytest.mark.parametrize("flag", [None, "time,date"])
def test_separate_date_and_time(tmp_path, date, time, flag):
    text = timed(Date=TIMES.strftime(date), Time=TIMES.strftime(time))
    assert_clean(read_text(tmp_path, text, flag))


def test_year_month_day_columns(tmp_path):
    text = timed(Year=TIMES.year, Month=TIMES.month, Day=TIMES.day, Hour=TIMES.hour)
    assert_clean(read_text(tmp_path, text))


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
@pytest.mark.parametrize("name", ["time", "at"])
def test_epoch(tmp_path, unit, name):
    text = timed(**{name: TIMES.as_unit(unit).asi8})
    assert_clean(read_text(tmp_path, text), times=TIMES.tz_localize("UTC"))


def test_spreadsheet_days(tmp_path):
    days = (TIMES - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)
    assert_clean(read_text(tmp_path, timed(date=np.round(days, 5))))


@pytest.mark.parametrize(
    ("cells", "second"),
    [
        (range(1601, 1621), "1602-01-01"),
        ([f"2020-{m:02}" for m in range(1, 13)], "2020-02-01"),
        ([f"{m:02}/2020" for m in range(1, 13)], "2020-02-01"),
        (range(202001, 202013), "2020-02-01"),
        (["Jan 2020", "Feb 2020", "Mar 2020"], "2020-02-01"),
        (["Jan-20", "Feb-20", "Mar-20"], "2020-02-01"),
        (["April 2020", "May 2020", "June 2020"], "2020-05-01"),
        (["2020Q1", "2020Q2", "2020Q3"], "2020-04-01"),
        (["2020-W01", "2020-W02", "2020-W03"], "2020-01-06"),
        ([f"01/{m:02}/{y}" for y in (2020, 2021) for m in range(1, 13)], "2020-02-01"),
        ([f"{m:02}/01/{y}" for y in (2020, 2021) for m in range(1, 13)], "2020-02-01"),
        ([f"01/01/{y}" for y in range(2000, 2020)], "2001-01-01"),
        ([f"01/01/{y % 100:02}" for y in range(1950, 2020)], "1951-01-01"),
    ],
)
def test_coarse_clocks(tmp_path, cells, second):
    recording = read_text(tmp_path, timed(time=cells))
    assert recording.time_at(1) == f"{second}T00:00:00"
    assert_array_equal(recording.values, VALUES[: len(cells)])


@pytest.mark.parametrize(
    ("cells", "day_first", "month_first"),
    [
        ([f"{d:02}/03/2024" for d in range(1, 13)], "2024-03-01", "2024-01-03"),
        ([f"04/03/2024 10:{m:02}" for m in range(60)], "2024-03-04", "2024-04-03"),
    ],
)
def test_two_regular_readings_stop(tmp_path, cells, day_first, month_first):
    with pytest.raises(InputError, match="--date-order dmy or --date-order mdy"):
        read_text(tmp_path, timed(time=cells))
    for order, first in [("dmy", day_first), ("mdy", month_first)]:
        assert read_text(tmp_path, timed(time=cells), date_order=order).time_at(0)[:10] == first


def test_impossible_order_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"'13/03/2024'.*row 3.*--date-order dmy"):
        read_text(tmp_path, timed(time=["12/03/2024", "13/03/2024"]), date_order="mdy")


def test_random_clocks_are_read_right_or_refused(tmp_path):
    rng = np.random.default_rng(0)
    read = 0
    for _ in range(60):
        start = pd.Timestamp("2019-01-01") + pd.Timedelta(hours=int(rng.integers(20_000)))
        times = pd.date_range(start, periods=120, freq=rng.choice(["7min", "h", "D", "B", "MS"]))
        spelling = rng.choice(["%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m-%d-%y"]) + " %H:%M"
        try:
            recording = read_text(tmp_path, timed(time=times.strftime(spelling)))
        except InputError as error:
            assert "--date-order" in str(error)
        else:
            assert_clean(recording, times=times)
            read += 1
    assert read >= 45


@pytest.mark.parametrize("spelling", ["%Y-%m-%dT%H:%M:%S%z", "%d.%m.%Y %H:%M %z", "%F %T %Z"])
@pytest.mark.parametrize("start", ["2024-03-28", "2024-10-24"])
def test_daylight_saving_with_zones_is_regular(tmp_path, spelling, start):
    times = pd.date_range(start, periods=120, freq="h", tz="Europe/Berlin")
    recording = read_text(tmp_path, timed(time=times.strftime(spelling)))
    assert_clean(recording, times=times)
    assert ";" not in recording.note


@pytest.mark.parametrize(
    ("zone", "offset"), [("+05:30", "+05:30"), ("Z", "+00:00"), (" GMT-0300", "-03:00")]
)
def test_one_offset_is_kept(tmp_path, zone, offset):
    recording = read_text(tmp_path, timed(time=TIMES.strftime("%FT%T") + zone))
    assert recording.time_at(1) == f"2024-03-01T02:00:00{offset}"


@pytest.mark.parametrize(
    ("start", "said"), [("2024-03-30", "1 unfilled gap"), ("2024-10-26", "steps back 30 min")]
)
def test_daylight_saving_without_zones_keeps_the_order(tmp_path, start, said):
    times = pd.date_range(start, periods=120, freq="30min", tz="Europe/Berlin").tz_localize(None)
    recording = read_text(tmp_path, timed(time=times))
    assert_clean(recording, times=times)
    assert said in recording.note


def test_repeats_and_unreadable_times_keep_their_rows(tmp_path):
    cells = list(TIMES.astype(str))
    cells[10], cells[30], cells[40] = cells[9], "unknown", ""
    recording = read_text(tmp_path, timed(time=cells))
    assert_array_equal(recording.values, VALUES)
    assert recording.time_at(30) is None
    assert "1 repeated time (row 12)" in recording.note
    assert "2 rows (first at row 32) with no readable time" in recording.note


@pytest.mark.parametrize("spelling", ["%F %T", "%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"])
def test_shuffled_rows_are_sorted_and_traced(tmp_path, spelling):
    frame = FRAME.assign(timestamp=TIMES.strftime(spelling)).sample(frac=1, random_state=0)
    recording = read_text(tmp_path, as_text(frame, index=True))
    assert_clean(recording)
    assert frame.index[recording.row_at(17) - 2] == 17
    assert "sorted" in recording.note
    assert_array_equal(read_text(tmp_path, as_text(frame), "none").values, frame[list(NAMES)])


@pytest.mark.parametrize(
    "column",
    [
        {"t": np.arange(120) / 10},
        {"Time (s)": np.cumsum(np.arange(120) % 3 + 1)},
        {"x": np.arange(120) / 4},
        {"time": pd.date_range("2024-01-01 23:00", periods=120, freq="min").strftime("%H:%M")},
    ],
)
def test_time_without_dates_is_no_signal(tmp_path, column):
    recording = read_text(tmp_path, timed(**column))
    assert_array_equal(recording.values, VALUES)
    assert recording.clock is None
    assert recording.time_column in column


@pytest.mark.parametrize(
    "column",
    [
        {"response_time": np.random.default_rng(0).gamma(2, size=120)},
        {"T": np.sqrt(np.arange(120.0))},
        {"population": 10**9 + np.cumsum(np.random.default_rng(0).integers(1, 10**6, 120))},
        {"kWh per day": np.sqrt(np.arange(120.0))},
        {"total_time": np.sqrt(np.arange(120.0))[::-1]},
    ],
)
def test_signals_that_resemble_a_clock(tmp_path, column):
    recording = read_text(tmp_path, timed(**column))
    assert recording.columns == (*column, *NAMES)
    assert_array_equal(recording.values[:, 1:], VALUES)


def test_the_clock_is_the_date_that_runs(tmp_path):
    text = timed(export_date=["2024-05-01"] * 120, seen=TIMES, elapsed=np.arange(120) * 2)
    assert_clean(read_text(tmp_path, text))


def test_named_time_must_be_readable(tmp_path):
    with pytest.raises(InputError, match="cannot read times such as 'soon'"):
        read_text(tmp_path, timed(when=["soon"] * 5), time="when")
