import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from shiftline import InputError, timeseries
from shiftline.latent.likelihoods import spectral_whittle


def timed(times):
    return timeseries(pd.DataFrame({"t": times, "x": np.arange(len(times)), "note": "a"}), "t")


def test_rows_are_sorted_and_skipped_ticks_are_missing():
    series = timed([30, 10, 20, 60, 70])
    assert_array_equal(series.values[:, 0], [1, 2, 0, np.nan, np.nan, 3, 4])
    assert list(series.clock) == [10, 20, 30, 40, 50, 60, 70]
    assert (list(series.ticks), series.columns, series.step) == ([2, 0, 1, 5, 6], ("x",), 10)


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2020-01-01", periods=60, freq="MS"),
        pd.date_range("2020-01-31", periods=60, freq="QE"),
        pd.date_range("2020-01-01", periods=60, freq="B"),
        pd.date_range("2020-03-01", periods=60, freq="D", tz="Europe/Paris"),
        pd.period_range("1950", periods=60, freq="Y"),
        pd.timedelta_range(0, periods=60, freq="250ms"),
        pd.date_range("2020-01-01", periods=60, freq="h").astype(str),
        np.arange(60) * 0.1,
        np.arange(60) + np.random.default_rng(0).uniform(-0.1, 0.1, 60),
    ],
    ids=["months", "quarters", "workdays", "summer", "years", "spans", "text", "floats", "jitter"],
)
def test_even_clocks(times):
    assert list(timed(times).ticks) == list(range(60))
    gappy = timed(times[np.arange(60) != 7])
    assert (len(gappy), np.flatnonzero(np.isnan(gappy.values)).tolist()) == (60, [7])


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        ([0, 1, 2, 2, 3], "rows 2 and 3 are both at 2"),
        (np.random.default_rng(0).exponential(size=200).cumsum(), "uneven"),
        ([0, 1, 2, 3.5, 4.5, 5.5, 6.5, 7.5], "from row 2"),
        ([0, 1, 2, 3, 10**12], "mostly gaps"),
        ([0, 1, np.nan], "row 2 has no time"),
        (["01/02/2024", "02/02/2024"], "ISO 8601"),
    ],
)
def test_uneven_clocks_are_named(times, cause):
    with pytest.raises(InputError, match=cause):
        timed(times)


def test_a_repeated_hour_keeps_its_first_readings():
    series = timed([*range(30), 28, 29, *range(31, 40)])
    assert list(series.ticks) == [*range(30), 28, 29, *range(31, 40)]
    assert list(series.clock) == list(range(40))
    assert_array_equal(series.values[27:33, 0], [27, 28, 29, np.nan, 32, 33])


@pytest.mark.parametrize("slip", [-0.9, 0.45])
def test_a_logger_may_lose_its_beat_once(slip):
    times = np.arange(300) + slip * (np.arange(300) >= 100)
    series = timed(times)
    assert (list(series.ticks), list(series.clock)) == (list(range(300)), list(times))


def test_a_target_of_the_wrong_kind_is_named():
    with pytest.raises(InputError, match="'note' is not numeric"):
        timed([0, 1]).select("note")
    with pytest.raises(InputError, match="model="):
        timed([0, 1]).select(spectral_whittle())


def test_other_containers():
    polars = pytest.importorskip("polars")
    dates = pd.date_range("2024-01-01", periods=3)
    table = polars.DataFrame({"day": dates.to_numpy(), "x": [1, None, 3]})
    for series in timeseries(table, "day"), timeseries(pd.Series([1, None, 3], dates, name="x")):
        assert list(series.clock) == list(dates)
        assert_array_equal(series.select("X").values[:, 0], [1, np.nan, 3])
    assert timeseries(np.ones((5, 2))).select([1]).columns == ("1",)
    with pytest.raises(InputError, match="no column 'when'"):
        timeseries(table, "when")
