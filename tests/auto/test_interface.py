import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx

from shiftline import InputError, detect, timeseries
from shiftline.auto import AutoDetector
from shiftline.core.protocols import Detector

VALUES = np.random.default_rng(1).normal(size=400) + np.repeat([10, 15], 200)
CLOCK = pd.date_range("2024-03-30", periods=400, freq="h", tz="Europe/Berlin")
NAIVE = CLOCK.tz_convert(None)


@pytest.mark.parametrize(
    ("data", "time", "clock"),
    [
        (list(VALUES), None, range(400)),
        (VALUES.astype(np.float32)[:, None], None, range(400)),
        (VALUES, CLOCK, CLOCK),
        (pd.Series(VALUES, CLOCK), None, CLOCK),
        (
            pd.Series(VALUES, pd.period_range("1990", periods=400, freq="M")),
            None,
            pd.date_range("1990", periods=400, freq="MS"),
        ),
        (pd.DataFrame({"x": VALUES, "when": CLOCK}), None, CLOCK),
        (pd.DataFrame({"date": NAIVE.astype(str), "x": VALUES}), None, NAIVE),
        (pd.DataFrame({"km": np.arange(400) / 2, "x": VALUES}), "KM", np.arange(400) / 2),
        (pl.DataFrame({"when": NAIVE.to_numpy(), "x": VALUES}), None, NAIVE),
        (pl.Series("x", VALUES), None, range(400)),
        (timeseries(pd.Series(VALUES, CLOCK)), None, CLOCK),
    ],
)
def test_every_container_gives_the_change_its_time(data, time, clock):
    found = detect(data, time=time)
    (change,) = found.changes
    assert (change.index, change.time, len(found.columns)) == (200, clock[200], 1)
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["changes"][0]["index"] == 200
    assert "level rose from" in str(found)


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (VALUES[:9], {}, "at least 10"),
        (VALUES.reshape(2, 200), {}, "down the rows"),
        (np.r_[VALUES, np.inf], {}, "infinite at index 400"),
        (np.full(50, np.nan), {}, "known values"),
        ("pump.csv", {}, "read_recording"),
        (["a"] * 20, {}, "real numbers"),
        (pd.DataFrame({"a": ["x"] * 20}), {}, "no column of numbers"),
        (pd.Series(VALUES, CLOCK[::-1]), {}, "sort the rows"),
        (VALUES, {"time": CLOCK[:10]}, "10 entries"),
        (VALUES, {"time": "when"}, "no column"),
        (VALUES, {"alpha": 0}, "above zero"),
        (VALUES, {"alpha": 5}, "at most 1"),
    ],
)
def test_bad_input_names_its_cause(data, options, cause):
    with pytest.raises(InputError, match=cause):
        detect(data, **options)


@pytest.mark.parametrize(
    ("step", "unit", "slope"),
    [
        ("100ms", "second", 10),
        ("3s", "minute", 20),
        ("2min", "hour", 30),
        ("h", "day", 24),
        ("7D", "year", 365.25 / 7),
    ],
)
def test_slope_is_per_a_time_that_suits_the_recording(step, unit, slope):
    clock = pd.date_range("2024", periods=400, freq=step)
    (change,) = detect(pd.Series(VALUES % 1 + np.maximum(np.arange(400) - 250, 0), clock)).changes
    assert (change.measure, change.after) == (f"slope per {unit}", approx(slope, rel=0.01))


def test_summary_lists_changes_in_order_of_time_and_the_largest_event_first():
    x = np.random.default_rng(0).normal(size=1200) + np.repeat([0, 5, 25], 400)
    x[[100, 1000]] += 15, 400
    places = [line.split(":")[0] for line in str(detect(x)).splitlines() if "index" in line]
    assert places == [f"  index {index}" for index in (400, 800, 1000, 100)]


def test_summary_of_many_gaps_shows_the_longest():
    x = VALUES.copy()
    x[5:100:5] = x[6:100:5] = x[300:330] = np.nan
    assert "index 300: 30 values missing\n  and 5 more" in str(detect(x))


def test_summary_names_numbered_columns_and_keeps_fractions_of_a_second():
    text = str(detect(np.c_[np.ones(400), VALUES], time=1.7e9 + 0.125 + np.arange(400)))
    assert "1700000200.125 (index 200): column 1: level rose" in text


def test_columns_of_text_are_not_left_out_in_silence():
    found = detect(pd.DataFrame({"time": CLOCK, "on": 1, "flow": [*VALUES[:-1], "ERR"]}))
    assert found.to_dict()["left_out"] == ["flow"]
    assert str(found).endswith("Left out, as not numbers: flow")


def test_tables_hold_every_part():
    found = detect(pd.DataFrame({"x": VALUES}, CLOCK))
    row = found.to_frame().iloc[0]
    assert (row["index"], row["time_low"], row["kind"], row["columns"]) == (
        200,
        CLOCK[200],
        "level",
        "x",
    )
    assert list(found.to_frame("segments")["mean x"]) == approx(VALUES.reshape(2, -1).mean(axis=1))
    assert list(found.to_frame("segments")["std x"]) == approx(VALUES.reshape(2, -1).std(axis=1))
    assert found.to_frame("events").empty
    assert "start" in found.to_frame("events")


def test_plot_marks_the_change_and_the_regimes():
    figure = detect(pd.DataFrame({"$\\x$": VALUES}, CLOCK)).plot()
    figure.draw_without_rendering()
    assert figure.axes[0].texts[0].get_text().startswith("level")
    assert [text.get_text() for text in figure.axes[-1].texts] == ["A", "B"]


def test_it_is_a_detector_and_alpha_decides():
    x = np.random.default_rng(0).normal(size=1000) + np.repeat([0, 0.6], 500)
    found = AutoDetector().detect(x)
    assert isinstance(AutoDetector(), Detector)
    assert found.p_values == (found.p_value,)
    assert found.statistic == approx(-np.log10(found.p_value))
    strict = detect(x, found.p_value / 100)
    assert not strict.changes
    assert strict.p_value > strict.alpha


def test_result_does_not_depend_on_threads_and_input_is_untouched(monkeypatch):
    r = np.random.default_rng(2)
    x = np.sin(np.cumsum(np.repeat([0.3, 0.4], 15_000))) + r.normal(size=30_000)
    for data in (x, np.c_[x, r.normal(size=30_000)][::10]):
        copy, results = data.copy(), []
        for threads in "13":
            monkeypatch.setenv("SHIFTLINE_THREADS", threads)
            results.append(detect(data).to_dict())
        assert results[0] == results[1]
        assert results[0]["changes"]
        assert np.array_equal(data, copy)


def awkward(r):
    """A short table of ties, spikes, holes, flat stretches and steps, on a ragged clock."""
    n = int(r.choice([10, 11, 14, 25, 31, 61, 120, 400]))
    x = r.normal(size=(n, r.integers(1, 4))) * r.choice([0, 1e-3, 1])
    x = x.cumsum(axis=0) if r.random() < 0.3 else x
    x += r.choice([0, 3]) * np.sin(np.arange(n) * r.uniform(0.1, 3.2))[:, None]
    for _ in range(r.integers(5)):
        a, b, k = *np.sort(r.integers(n + 1, size=2)), r.integers(x.shape[1])
        options = x[a:b, k] + 10, x[a:b, k] * 10, 2.0, np.nan, np.round(x[a:b, k])
        x[a:b, k] = options[r.integers(5)]
        x[r.integers(n), k] = r.choice([0, 1e6])
    return x, r.choice([0, 1, 1, 1, 3, 50], n).cumsum() if r.random() < 0.3 else None


@pytest.mark.parametrize("seed", range(4))
def test_awkward_input_gives_a_consistent_result(seed):
    r = np.random.default_rng(seed)
    for _ in range(150):
        (x, time), alpha = awkward(r), r.choice([0.05, 0.5, 1])
        if (np.isfinite(x).sum(axis=0) < 10).all():
            continue
        found = detect(x, alpha, time=time)
        edges = [0, *found.change_points, len(x)]
        assert (np.diff(edges) > 0).all()
        assert [segment.start for segment in found.segments] == edges[:-1]
        assert alpha == 1 or bool(found.changes) == (found.p_value <= alpha)
        for change in (*found.changes, *found.drift):
            assert 0 < change.interval[0] <= change.index <= change.interval[1] < len(x)
            assert (change.p_value <= alpha) == (change in found.changes)
        json.dumps(found.to_dict(), allow_nan=False)
        assert str(found).startswith(found.headline)


def test_lone_missing_values_do_not_crowd_out_a_skip_of_the_clock():
    x = np.random.default_rng(0).normal(size=600)
    x[5:500:20] = np.nan
    text = str(detect(x, time=np.r_[0:550, 700:750]))
    assert "25 lone values missing" in text
    assert "no readings since 549" in text
