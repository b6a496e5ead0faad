"""Flags, q-values and the tables of the Python interface."""

from threading import Lock
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from fleet_cases import SHIFTED, long_frame, sensors, timed
from latent_cases import SWITCH, red
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import false_discovery_control

import shiftline
from shiftline import InputError, fleet
from shiftline.fleet import modes
from shiftline.fleet.analysis import Entry, Outcome
from shiftline.fleet.ranking import q_values
from shiftline.offline import Pelt
from shiftline.subspace import SST


def test_q_values_are_scipys():
    for seed in range(20):
        p = (np.random.default_rng(seed).random(seed + 1) ** 4).round(2)
        assert_allclose(q_values(p), false_discovery_control(p))


def test_planted_shifts_lead_the_ranking_and_match_each_series_alone():
    series = sensors(60)
    result = fleet.detect(series)
    table = result.to_frame().set_index("series")
    alone = {name: shiftline.detect(x) for name, x in series.items()}
    assert result.flagged == list(table.index[table["flagged"]]) == SHIFTED[::-1]
    assert table["p_value"].is_monotonic_increasing
    assert list(table["rank"]) == list(range(1, 61))
    assert table["p_value"].to_dict() == {name: one.p_value for name, one in alone.items()}
    assert_allclose(table["q_value"], false_discovery_control(table["p_value"]))
    changes = result.to_frame("changes").groupby("series")["index"].agg(tuple).to_dict()
    assert changes == {name: alone[name].change_points for name in SHIFTED}
    assert repr(result).startswith("2 of 60 series flagged, at a false discovery rate of 0.05.")


def test_changes_are_reported_exactly_for_flagged_series():
    series = sensors(60)
    alone = {name for name, x in series.items() if shiftline.detect(x, 0.5).changes}
    table = fleet.detect(series, 0.5).to_frame()
    assert_array_equal(table["changes"] > 0, table["flagged"])
    assert_array_equal(table["q_value"] <= 0.5, table["flagged"])
    assert set(table["series"][table["flagged"]]) < alone
    assert set(fleet.detect(series, 0.5, corrected=False).flagged) == alone


def test_a_method_without_p_values_claims_no_rate():
    result = fleet.detect(sensors(), detector=Pelt())
    assert result.flagged == SHIFTED[::-1]
    assert result.to_frame()[["p_value", "q_value"]].isna().all(axis=None)
    assert "not controlled" in result.headline


def test_a_bad_series_is_a_row_with_its_error():
    result = fleet.detect(sensors(3) | {"short": [1, 2, 3], "words": ["a"] * 20})
    assert list(result.failed) == ["short", "words"]
    last = result.to_frame().iloc[-2]
    assert "has 3 samples" in last["error"]
    assert (last["flagged"], last["rank"]) == (False, pd.NA)


def test_names_and_times_come_back_as_they_went_in():
    series = dict(enumerate(sensors(3).values()))
    frame = long_frame(series).assign(time=lambda t: t["time"].dt.tz_localize("UTC"))
    before = frame.copy()
    for result in (
        fleet.detect(frame, by="sensor"),
        fleet.detect(frame.set_index("time"), by="sensor"),
        fleet.detect([one.drop(columns="sensor") for _, one in frame.groupby("sensor")]),
    ):
        assert result.flagged == [2]
        assert result.to_frame().iloc[0, 0] == 2
        assert result.to_frame()["time"][0] == pd.Timestamp("2024-03-05 04:00", tz="UTC")
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (np.zeros((5, 50)), {}, "list\\(array\\)"),
        (timed(np.zeros(50)), {}, "by="),
        ({}, {}, "no series"),
        (sensors(2), {"by": "sensor"}, "apart already"),
        (sensors(2), {"alpha": 2}, "at most 1"),
        (sensors(2), {"detector": Pelt}, "an object"),
        (sensors(2), {"detector": SimpleNamespace(detect=Lock())}, "open files and locks"),
        (sensors(2), {"client": "tcp://127.0.0.1:1"}, "must be a dask"),
        (sensors(2), {"output": "absent/out.csv"}, "folder does not exist"),
        ({"a": [1], "b": [2]}, {}, "no group could be analysed"),
    ],
)
def test_refusals(data, options, cause):
    with pytest.raises(InputError, match=cause):
        fleet.detect(data, **options)


@pytest.mark.parametrize("name", ["scores.csv", "scores.parquet"])
def test_scores_in_memory_and_in_a_file(tmp_path, name, monkeypatch):
    import polars as pl

    monkeypatch.setattr("shiftline.fleet.samples.ROWS_A_PIECE", 1)
    series = {"short": timed([1.0] * 12)} | {k: timed(x) for k, x in sensors(3).items()}
    scores = fleet.score(series, SST(20)).to_frame("scores")
    assert_array_equal(scores["score"][-200:], SST(20).transform(series["s2"]["value"]))
    assert_array_equal(scores["time"][-200:], series["s2"]["time"])
    assert list(scores["series"][scores["error"].notna()]) == ["short"]
    fleet.score(series, SST(20), output=tmp_path / name)
    written = (pl.read_csv if name.endswith("csv") else pl.read_parquet)(tmp_path / name)
    assert written.columns == list(scores)
    assert_array_equal(written["aligned_score"], scores["aligned_score"])


def test_scores_of_series_with_different_clocks():
    a, b, c = sensors(3).values()
    zoned = pd.Series(c, pd.date_range("2024-03-30", periods=200, freq="h", tz="Europe/Berlin"))
    times = fleet.score({"a": a, "b": timed(b), "c": zoned}, SST(20)).to_frame("scores")["time"]
    assert list(times.fillna("")[[0, 200, 599]]) == [
        "",
        "2024-03-01 00:00:00",
        str(zoned.index[-1]),
    ]


def test_regimes_draw_enough_worlds_to_pass_their_floor():
    series = {"on": (red() + 30 * SWITCH)[:400], "off": red(n=150)}
    result = fleet.regimes(series, model="ar", nulls=19, controls=0)
    table = result.to_frame().set_index("series")
    assert (result.flagged, list(table["answer"])) == (["on"], ["yes", "no"])
    assert table["q_value"]["on"] <= 0.05 < table["q_value"]["off"]
    assert table["n_null"]["on"] > 190
    states = result.to_frame("states").groupby("series")["state"]
    assert_array_equal(states.get_group("on"), SWITCH[:400])


@pytest.mark.parametrize("seed", range(5))
def test_drawing_on_demand_flags_what_unlimited_worlds_would(seed):
    rng = np.random.default_rng(seed)
    observed = rng.normal(size=40) + np.repeat([0, 3], [32, 8])
    worlds = rng.normal(size=(40, 10_000))
    entries = [Entry(k, 0, {}, statistic=value) for k, value in enumerate(observed)]

    def follow_up(jobs):
        parts = (worlds[entry.piece, job.first : job.stop] for entry, job in jobs)
        return [SimpleNamespace(error=None, null=part) for part in parts]

    def outcome(entry):
        null = worlds[entry.piece, :19] if isinstance(entry, Entry) else entry.null
        return Outcome({"null": null}, extra={"null": null})

    simulated = SimpleNamespace(follow_up=follow_up, journal=SimpleNamespace(outcome=outcome))
    modes.Modes(modes.Search()).refine(simulated, entries, 0.05)
    matches = (worlds >= observed[:, None]).cumsum(axis=1)
    unlimited = 5 / ((matches < 5).sum(axis=1) + 1)
    flags = q_values([entry.p_value for entry in entries]) <= 0.05
    assert_array_equal(flags, false_discovery_control(unlimited) <= 0.05)
    assert sum(entry.worlds for entry in entries) < 40 * 300
