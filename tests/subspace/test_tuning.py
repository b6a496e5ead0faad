import json

import numpy as np
import pandas as pd
import pytest

from shiftline import InputError, detect
from shiftline.cli.main import main
from shiftline.subspace import ESST, load_detector, tune

CHANGES = (600, 1300, 1900)


def rhythms(seed=0):
    speed = np.repeat([0.3, 0.5, 0.2, 0.4], np.diff([0, *CHANGES, 2500]))
    return np.sin(speed.cumsum()) + 0.3 * np.random.default_rng(seed).normal(size=2500)


@pytest.mark.parametrize("labels", [None, CHANGES])
def test_the_tuned_detector_finds_the_changes_in_a_fresh_signal(labels, tmp_path):
    tuning = tune(rhythms(), labels)
    stages = list(dict.fromkeys(tuning.to_frame()["stage"]))
    assert stages == ["window", "n_windows", "lag", "rank", "step"]
    tuning.save(tmp_path / "tuned.json")
    detector = load_detector(tmp_path / "tuned.json")
    assert detector == tuning.detector == tune(rhythms(), labels).detector
    assert detector.detect(rhythms()).change_points == tuning.best.change_points
    assert detector.detect(rhythms(1)).change_points == pytest.approx(CHANGES, abs=50)


@pytest.mark.parametrize("kind", ["tone", "amplitude"])
def test_without_labels_it_learns_regimes_that_return(kind):
    on = np.repeat([0, 1, 0, 1], np.diff([0, *CHANGES, 2500]))
    speed, size = (0.35 + 0.55 * on, 1) if kind == "tone" else (np.full(2500, 0.35), 1 + 2 * on)
    first, second = size * np.sin(speed.cumsum()) + np.random.default_rng(3).normal(
        0, 0.3, (2, 2500)
    )
    tuning = tune(first, budget=2)
    assert tuning.labels is None
    assert tuning.targets == detect(first).change_points == pytest.approx(CHANGES, abs=25)
    assert tuning.detector.detect(second).change_points == pytest.approx(CHANGES, abs=50)
    assert "changes found: 3, for 3 sought" in str(tuning)
    assert tuning.doubt is None


@pytest.mark.parametrize("seed", range(3))
def test_labels_in_pure_noise_are_doubted(seed):
    tuning = tune(np.random.default_rng(seed).normal(size=2500), CHANGES, budget=1)
    assert "shows the changes poorly" in tuning.doubt
    assert str(tuning).endswith(tuning.doubt)


@pytest.mark.parametrize("signal", [np.random.default_rng(0).normal(size=(900, 2)), np.ones(300)])
def test_nothing_is_found_where_nothing_changes(signal):
    tuning = tune(signal, budget=1)
    assert tuning.best.change_points == tuning.targets == ()
    assert "no change to aim at" in str(tuning)


def test_durations_and_gaps():
    signal = pd.Series(rhythms(), pd.date_range("2024", periods=2500, freq="5min"))
    signal.iloc[200:210] = np.nan
    assert list(tune(signal, windows=["2h", 60], scorer=ESST(), budget=1).scales()) == [24, 60]
    assert list(tune(rhythms(), windows=["1min"], interval="2s", budget=0.5).scales()) == [30]


def test_a_small_budget_uses_the_start_of_a_long_signal():
    tuning = tune(np.tile(rhythms(), 100), windows=[40, 80], budget=0.5)
    assert 2500 < len(tuning.values) < 50_000
    assert "budget allows) of 250,000" in str(tuning)


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"windows": ["2h"]}, "needs a clock"),
        ({"windows": ["soon"], "interval": "1s"}, "such as '90s'"),
        ({"windows": [2000]}, "longer signal"),
        ({"changes": [9000]}, "from 1 to 2499"),
        ({"windows": "2h", "interval": 60}, "has no unit"),
        ({"budget": 0}, "above zero"),
    ],
)
def test_errors(options, remedy):
    with pytest.raises(InputError, match=remedy):
        tune(rhythms(), **options)


def test_the_command_feeds_detect_and_score(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame({"time": pd.date_range("2024", periods=2500, freq="min"), "x": rhythms()})
    frame.to_csv("plain.csv", index=False)
    frame.assign(known=frame.index.isin(CHANGES).astype(int)).to_csv("known.csv", index=False)
    command = "tune known.csv --changes known --windows 30min,1h -o tuned.json --plot scales.png"
    assert main(command.split()) == 0
    assert "agreement with the labels" in capsys.readouterr().out
    assert (tmp_path / "scales.png").stat().st_size > 10_000
    detector = load_detector("tuned.json")

    assert main(["detect", "known.csv", "--config", "tuned.json", "--json"]) == 0
    found = [change["index"] for change in json.loads(capsys.readouterr().out)["changes"]]
    assert tuple(found) == detector.detect(rhythms()).change_points
    assert main(["score", "plain.csv", "--config", "tuned.json", "-o", "scores.csv"]) == 0
    np.testing.assert_allclose(
        pd.read_csv("scores.csv")["score"], detector.scorer.transform(rhythms())
    )
    saved = json.loads((tmp_path / "tuned.json").read_text())
    (tmp_path / "odd.json").write_text(json.dumps(saved | {"columns": [1]}))
    for config in "plain.csv", "odd.json":
        assert main(["score", "plain.csv", "--config", config]) == 2
        assert "no tuned configuration" in capsys.readouterr().err


def test_format_1_still_opens(tmp_path):
    settings = {"window_length": 40, "n_windows": 20, "lag": 9, "rank": 3, "method": "rsvd"}
    saved = {"version": 1, "scorer": "ESST", "settings": settings, "threshold": 2.5}
    (tmp_path / "old.json").write_text(json.dumps(saved))
    detector = load_detector(tmp_path / "old.json")
    assert (detector.scorer, detector.threshold) == (ESST(40, 20, 9, 3, method="rsvd"), 2.5)
