import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from report_pages import Page

import shiftline
from shiftline import Detection, InputError
from shiftline.report import write_report
from shiftline.report.thinning import kept, stride


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


STEP = noise(400) + np.repeat([0, 6], 200)


@pytest.fixture
def report(tmp_path):
    def write(result, data=None, **options):
        write_report(result, tmp_path / "r.html", data, **options)
        assert (tmp_path / "r.html").stat().st_size < 10_000_000
        return Page(tmp_path / "r.html")

    return write


@pytest.mark.parametrize("seed", range(20))
def test_thinning_keeps_every_extreme_within_its_budget(seed):
    rng = np.random.default_rng(seed)
    y, budget = rng.standard_cauchy(rng.integers(1, 30_000)), rng.integers(100, 5000)
    y[rng.random(len(y)) < rng.choice([0, 0.3, 0.99])] = np.nan
    indices, size = kept(y, budget, rng.integers(len(y), size=50)), stride(len(y), budget)
    assert len(indices) <= budget + 4
    thinned = pd.Series(y[indices]).groupby(indices // size).agg(["min", "max"])
    assert thinned.equals(pd.Series(y).groupby(np.arange(len(y)) // size).agg(["min", "max"]))


def test_a_million_rows_with_many_signals_and_changes_stay_under_ten_megabytes(report):
    values = noise(1_000_000, 14)
    values[765_432, 3], values[123_457, 11] = 50, -60
    clock = pd.date_range("2024-01-01", periods=len(values), freq="s")
    table = pd.DataFrame(values, clock, [f"{'<&é' * 80}{k}" for k in range(14)])
    page = report(Detection(tuple(range(50, len(values), 50)), 1.0), table)
    x, y = page.points(3)
    assert (y.max(), x[y.argmax()]) == (50, clock[765_432].timestamp() * 1000)
    assert page.points(11)[1].min() == -60
    for omission in ("12 of 14 signals", "8,000 of 19,999 findings", "200 first of 19,999"):
        assert omission in page.text


def test_samples_near_a_change_are_all_kept(report):
    x, y = report(Detection((400_000,), 1.0), noise(500_000)).points()
    assert len(x) < 200_000
    assert_array_equal(y[abs(x - 400_000) < 100], noise(500_000)[399_901:400_100])


def test_a_short_series_is_stored_exactly(report):
    values = 1e9 + STEP * 1e-3
    values[7] = np.nan
    assert_array_equal(report(shiftline.detect(values)).points(), [np.arange(400), values])


def test_before_and_after_are_the_segments_figures(report):
    page = report(Detection((3, 9), 1.0), pd.Series([1.0] * 3 + [4, 6] * 3 + [9] * 3, name="v"))
    assert "v, mean 1 5 v, standard deviation 0 1 Samples 3 6" in page.text
    assert [side["means"] for side in page.outline()["sides"]] == [[1, 5], [5, 9]]


def test_gaps_come_after_the_close_ups(report):
    text = report(shiftline.detect(np.where(np.arange(400) // 10 == 5, np.nan, STEP))).text
    assert text.index("Changes") < text.index("Before and after") < text.index("Gaps")


def test_signals_with_findings_are_among_those_drawn(report):
    values = noise(400, 15)
    values[200:, 14] += 8
    assert report(shiftline.detect(values)).outline()["names"][-1] == "14"


@pytest.mark.parametrize(
    ("clock", "when", "dated"),
    [
        (None, "index 200", False),
        (pd.date_range("2024-01-01", periods=400), "2024-07-19.", True),
        (pd.date_range("1500-01-01", periods=400, freq="YS", unit="s"), "1700-01-01", True),
        (
            pd.date_range("2024-01-01", periods=400, freq="h", tz="Asia/Tokyo"),
            "2024-01-09 08",
            True,
        ),
        (pd.date_range("2024-01-01", periods=400, freq="10us"), "2024-01-01 00:00:00.002", False),
        (pd.timedelta_range(0, periods=400, freq="s"), "0 days 00:03:20", False),
        (pd.Index(np.arange(400) / 8, name="depth"), "depth 25", False),
    ],
)
def test_every_kind_of_clock(report, clock, when, dated):
    page = report(shiftline.detect(pd.Series(STEP, clock)))
    assert f"changed once, at {when}" in page.text
    assert page.outline()["axis"]["dated"] == dated
    assert (np.diff(page.points()[0]) > 0).all()


def test_rows_without_a_time_or_any_value(report):
    clock = pd.date_range("2024-01-01", periods=400).where(~np.isin(np.arange(400), [0, 200]))
    page = report(Detection((200,), 1.0), pd.DataFrame({"a": STEP, "b": np.nan}, clock))
    assert "It is at index 200" in page.text
    assert np.isfinite(page.points()[0]).all()


def test_no_change(report):
    page = report(shiftline.detect(noise(300)))
    assert "No lasting change was found. Noise alone could explain the data" in page.text
    assert "Before and after" not in page.text


def test_of_many_groups_the_strongest_are_told_in_full(report):
    results = {f"g{k}": Detection((200,) * (k % 2), float(k)) for k in range(60)}
    page = report(results, dict.fromkeys(results, STEP), failures={"odd": "too short"})
    assert "30 of 60 groups changed. The evidence is strongest in g59, g57 and g55." in page.text
    assert "Not analysed: too short." in page.text
    assert "g0 No change was found." in page.text
    assert len(page.data["outlines"]) == 20


def test_same_result_same_bytes(tmp_path):
    for name in "ab":
        write_report(shiftline.detect(STEP), tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize(
    ("result", "data", "cause"),
    [
        ([1, 2], None, "no report for a list"),
        ({}, None, "at least one"),
        (Detection((5,), 1.0), None, "pass them as data"),
        (Detection((500,), 1.0), STEP, "not of 400 samples"),
    ],
)
def test_refusals_write_nothing(tmp_path, result, data, cause):
    with pytest.raises(InputError, match=cause):
        write_report(result, tmp_path / "r.html", data)
    assert not list(tmp_path.iterdir())
