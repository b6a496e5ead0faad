"""`classify` on recordings whose columns tell the time, and where it puts its cuts."""

import json

import numpy as np
import pandas as pd
import pytest
from saved_files import FIXTURES, SIGNALS
from scipy.signal import lfilter

from shiftline.cli.main import main
from shiftline.laws.batch import Batch
from shiftline.laws.cuts import sharpen
from shiftline.laws.rates import rates
from shiftline.laws.screening import Use, screen
from shiftline.sklearn import LawClassifier

STATES = np.array(["idle", "run", "fault"])
ORDER, LENGTH = [1, 0, 2, 1, 2, 0], 400


def plant(order, length, seed, first=0):
    rng, state = np.random.default_rng(seed), np.repeat(order, length)
    minutes, noise = first + np.arange(len(state)), rng.normal(size=(5, len(state)))
    amps = np.array([2, 10, 14])[state] + 0.5 * noise[0]
    wander = lfilter([0.31], [1, -0.95], np.random.default_rng([seed, 1]).normal(size=len(state)))
    columns = {
        "amps": amps,
        "run_hours": np.round(1000 + minutes / 60, 1),
        "ambient": 20 + 0.2 * noise[1].cumsum(),
        "supply": rng.normal(230, 5) + 0.3 * noise[2],
        "energy": 5e4 + first + amps.cumsum() / 60,
        "running": 8.0 * (state > 0) + noise[3],
        "casing": 30 + lfilter([0.005], [1, -0.995], 20.0 * state) + 0.1 * noise[4],
        "flow": 50 + 4.0 * state + wander,
        "bypass": 50 + 4.0 * (state == 1) + wander,
        "rattle": np.array([1, 1, 3])[state] * noise[3],
        "stray": noise[4],
        "hopper": np.array([4, 2, 2.9])[state].cumsum() % 100,
        "smooth": np.round(40 + lfilter([0.03], [1, -0.97], 10.0 * state), 1),
        "meter": np.round(
            5000 + 3 * first + (np.array([1, 3, 6])[state] + 0.3 * noise[0]).cumsum(), 1
        ),
    }
    return pd.DataFrame(columns | {"state": STATES[state]})


@pytest.fixture
def classify(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(step, table, *flags):
        table.to_csv("table.csv", index=False)
        assert main(["classify", step, "table.csv", "-m", "model", *flags]) == 0
        printed = capsys.readouterr()
        return printed.err if step == "train" else json.loads(printed.out)

    return run


def assert_right(found, within=3):
    assert [stretch["label"] for stretch in found] == STATES[ORDER].tolist()
    np.testing.assert_allclose([s["start"] for s in found], LENGTH * np.arange(6), atol=within)


def uses(table, names, labelled=slice(None)):
    """With stretches of 500 rows, of which the part `labelled` counts."""
    first, last, _ = labelled.indices(500)
    starts = np.arange(first, len(table), 500)
    stretches = Batch(table[names].to_numpy().T, starts, np.full(len(starts), last - first))
    return screen(stretches, table["state"].to_numpy(str)[starts], (last - first) // 3)[0].tolist()


def test_columns_that_tell_the_time_are_left_out_and_named(classify):
    names = ["run_hours", "amps", "ambient", "supply"]
    notes = classify("train", plant([0, 1, 2], 500, 0)[[*names, "state"]])
    assert "left out 'run_hours': a counter" in notes
    assert "left out 'ambient': drifts" in notes
    assert "left out 'supply': does not clearly follow" in notes
    new = plant(ORDER, LENGTH, 1, 9000)[names]
    found = classify("predict", new, "--json")
    assert_right(found)
    assert classify("predict", new[["amps"]], "--json") == found
    assert classify("predict", new, "--json", "--columns", ",".join(names)) == found
    series = new.to_numpy().reshape(6, LENGTH, -1)[:, :166].swapaxes(1, 2)
    assert LawClassifier.load("model").predict(series).tolist() == STATES[ORDER].tolist()


def test_named_columns_are_all_read(classify):
    assert "left out '" not in classify(
        "train", plant([0, 1, 2], 100, 0), "--columns", "amps,ambient,energy"
    )
    assert LawClassifier.load("model").model_.bank.mixes.any(axis=0).all()


def test_a_running_total_is_read_by_its_rate(classify):
    notes = classify("train", plant([0, 1, 2], 500, 0)[["energy", "ambient", "state"]])
    assert "only the changes of 'energy'" in notes
    assert_right(classify("predict", plant(ORDER, LENGTH, 1, 10**6), "--json"))


@pytest.mark.parametrize("seed", range(6))
def test_a_meter_keeps_every_class(classify, seed):
    classify("train", plant([0, 1, 2], 250 + 60 * seed, seed), "--columns", "meter")
    new = plant(ORDER, LENGTH, 100 + seed, 9000)
    assert_right(classify("predict", new, "--json"))
    series = new["meter"].to_numpy().reshape(6, LENGTH)[:, : (250 + 60 * seed) // 3]
    assert LawClassifier.load("model").predict(list(series)).tolist() == STATES[ORDER].tolist()


@pytest.mark.parametrize(
    "logged",
    [
        lambda x: x.where(x.index % 5 == 0),
        lambda x: x[x.index // 15 * 15].array,
        lambda x: x % 1500,
    ],
    ids=["polled", "held", "wrapping"],
)
def test_a_meter_is_read_however_it_is_logged(classify, logged):
    old, new = (
        table[["ambient", "state"]].assign(meter=logged(table["meter"]))
        for table in (plant([0, 1, 2], 500, 0), plant(ORDER, LENGTH, 1, 9000))
    )
    assert "only the changes of 'meter'" in classify("train", old)
    assert_right(classify("predict", new, "--json"), within=15)


def test_rates_bridge_waits_and_resets_but_not_an_outage():
    total = 2.0 * np.arange(200)
    for logged in (total % 70, total // 30 * 30, np.where(total % 10, np.nan, total)):
        np.testing.assert_array_equal(rates(logged), np.full(200, 2))
    total[50:90] = np.nan
    np.testing.assert_array_equal(rates(total), 2 + 0 * total)
    assert np.ptp(rates(1000 + np.arange(500) / 60)) == 0
    assert not rates(np.ones(9)).any()
    assert np.isnan(rates(np.array([np.nan, 1]))).all()


@pytest.mark.parametrize(
    "names", [["flow", "stray"], ["bypass", "rattle"], ["hopper", "stray"], ["smooth", "stray"]]
)
def test_a_signal_that_nothing_replaces_is_read_whole(names):
    for seed in range(10):
        assert uses(plant([0, 1, 2], 500, seed), names)[0] in (Use.WHOLE, Use.DOUBTFUL)


def test_training_on_noise_gives_a_warning(classify):
    table = plant([0, 1, 2], 500, 0)
    assert "no signal clearly follows" in classify("train", table[["stray", "run_hours", "state"]])
    assert "no signal" not in classify("train", table[["stray", "amps", "state"]])


def test_named_columns_are_matched_by_name_or_else_by_place(classify):
    classify("train", plant([0, 1, 2], 500, 0)[["running", "run_hours", "amps", "state"]])
    new = plant(ORDER, LENGTH, 1, 9000)
    assert_right(found := classify("predict", new, "--json"))
    for names in ("Amps,running", "run_hours,amps,running"):
        assert classify("predict", new, "--json", "--columns", names) == found
    renamed = new.rename(columns={"running": "z", "amps": "a"})
    assert classify("predict", renamed, "--json", "--columns", "z,a") == found


def test_a_lone_counter_is_kept_with_a_warning(classify):
    notes = classify("train", plant([0, 1, 2], 100, 0)[["run_hours", "state"]])
    assert "may only tell the time" in notes


@pytest.mark.parametrize("labelled", [slice(None), slice(200, 320)], ids=["whole", "brief"])
def test_a_level_that_marks_the_class_is_told_from_one_that_wanders(labelled):
    for seed in range(10):
        found = uses(plant([0, 1, 2], 500, seed), ["amps", "run_hours", "ambient"], labelled)
        assert found[:2] == [Use.WHOLE, Use.COUNTER]
        assert found[2] in (Use.DRIFT, Use.SPARE)


def test_a_level_that_settles_slowly_is_kept():
    assert uses(plant([0, 1, 2], 500, 0), ["running", "casing"]) == [Use.WHOLE, Use.WHOLE]


def test_a_column_stays_while_the_others_leave_two_classes_alike():
    assert uses(plant([0, 1, 2], 500, 0), ["running", "supply"]) == [Use.WHOLE, Use.WHOLE]


def test_screening_copes_with_gaps_spikes_and_flat_columns():
    table = plant([0, 1, 2], 500, 0).assign(flat=1.0, empty=np.nan)
    table.loc[::3, ["amps", "run_hours", "ambient"]] = np.nan
    table.loc[[499, 1001], "ambient"] = 9999
    found = uses(table, ["amps", "run_hours", "ambient", "flat", "empty"])
    assert found == [Use.WHOLE, Use.COUNTER, Use.DRIFT, Use.SPARE, Use.SPARE]


def test_a_cut_moves_to_the_step_past_a_spike_and_is_made_once():
    x = np.random.default_rng(0).normal(size=(2, 900))
    assert abs(sharpen(x, 0, [400], 900, 150)[0] - 400) <= 1
    x[0, 450:] += 10
    x[0, 380], x[1, 300:500] = 1e6, np.nan
    for rough in ([374], [520], [400, 500], [380, 430]):
        np.testing.assert_allclose(sharpen(x, 0, rough, 900, 150), [450], atol=1)


def test_a_level_that_settles_is_cut_where_it_starts_to_move():
    x = np.round(55 - 20 * np.exp(-(np.arange(900.0) - 450).clip(0) / 40))
    np.testing.assert_allclose(sharpen(x[None], 0, [510], 900, 150), [450], atol=2)


def test_a_cut_is_found_in_the_last_of_many_channels():
    x = np.random.default_rng(0).normal(size=(12, 900))
    x[-1, 450:] += 6
    assert sharpen(x, 0, [380], 900, 150) == [450]


@pytest.mark.parametrize("version", [1, 2])
def test_released_models_get_sharp_cuts(version, capsys):
    model = FIXTURES / f"law-classifier-command-v{version}.npz"
    assert main(["classify", "predict", str(SIGNALS), "-m", str(model), "--json"]) == 0
    slow, fast = json.loads(capsys.readouterr().out)
    assert (slow["label"], fast["label"]) == ("slow", "fast")
    assert abs(fast["start"] - 320) <= 3
