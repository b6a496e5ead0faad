import json

import numpy as np
import pandas as pd
import pytest
from latent_cases import SWITCH, planted, red, wave

from shiftline.cli.main import main

CLOCK = pd.date_range("2024-05-01", periods=len(SWITCH), freq="min")


@pytest.fixture
def regimes(tmp_path, capsys):
    def run(columns, *options, clock=CLOCK):
        path = tmp_path / "meter.csv"
        pd.DataFrame({"time": clock} | columns).to_csv(path, index=False)
        status = main(["regimes", str(path), "--nulls", "19", "--controls", "3", *options])
        return status, *capsys.readouterr()

    return run


@pytest.mark.filterwarnings("ignore:Glyph 27")
def test_answers_in_words_with_a_plot_and_each_rows_state(regimes, tmp_path):
    outputs = "--plot", str(tmp_path / "a.png"), "--output", str(tmp_path / "a.csv")
    status, out, err = regimes({"$k\x1bW$": 100 + red() + 30 * SWITCH, "idle": 1}, *outputs)
    assert status == 0
    assert "Yes. p = 0.05" in out
    assert "false alarm on 0 of 3" in out
    assert "level: the mean of $k\\x1bW$ is 1" in out
    assert "2024-05-01T03:25:00 to 2024-05-01T08:54:00 (5.5 hours)" in out
    assert "left out as constant: idle" in err
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert pd.read_csv(tmp_path / "a.csv")["state"].tolist() == SWITCH.tolist()


def test_json_and_the_choice_of_model(regimes):
    found = json.loads(regimes({"x": planted("rhythm")}, "--json")[1])
    assert (found["answer"], found["likelihood"], found["states"]) == ("yes", "ar", 2)
    assert found["verdicts"] == {"level": False, "rhythm": True, "spread": False}
    assert found["episodes"][0]["start"] == "2024-05-01T00:00:00"
    assert sum(episode["duration"] for episode in found["episodes"]) == 86400


def test_noise_has_no_modes(regimes):
    out = regimes({"x": red()}, "--model", "Spectral")[1]
    assert "No sign of one." in out
    assert "State 1" not in out


def test_three_levels_are_told_in_plain_words(tmp_path, capsys):
    x = 0.3 * red() + 5 * np.repeat([0, 1, 2, 0, 2, 1], 240)
    pd.DataFrame({"x": x}).to_csv(tmp_path / "a.csv", index=False)
    main(["regimes", str(tmp_path / "a.csv"), "--nulls", "19", "--controls", "0"])
    out = capsys.readouterr().out
    assert "State 2: 33% of the time, 240 samples at a time" in out
    assert "more than 3 modes, add --states auto" in out


def test_tones_in_turn_get_one_story(regimes, tmp_path):
    x = 3 * wave(np.where(SWITCH, 0.12, 0.05)) + red(lags=())
    out = regimes({"x": x}, "--model", "spectral", "--report", str(tmp_path / "a.html"))[1]
    headline, controls = out.splitlines()[1:3]
    assert "Yes." in headline
    assert "false alarm on 3 of 3" not in controls
    assert controls.strip() in (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "the cycle length in samples of x is 8.3" in out


def test_states_that_noise_explains_are_not_told(regimes, tmp_path):
    x = np.exp(0.36 * red(lags=(0.8,)))
    files = "--report", str(tmp_path / "a.html"), "--plot", str(tmp_path / "a.svg")
    out = regimes({"x": x}, *files)[1]
    assert "Not proven" in out
    assert "State 1" not in out
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "not proven" in page
    assert "State 0 to state 1" not in page
    assert "Not proven" in (tmp_path / "a.svg").read_text(encoding="utf-8")


def test_a_clock_that_goes_back_an_hour_gets_an_answer(regimes, tmp_path):
    clock = CLOCK.where(np.arange(len(CLOCK)) < 840, CLOCK - pd.Timedelta(hours=1))
    options = "--model", "spectral", "--output", str(tmp_path / "a.csv")
    _, out, err = regimes({"x": red() + 30 * SWITCH}, *options, clock=clock)
    assert "Yes." in out
    assert "passed over 60 more" in err
    assert pd.read_csv(tmp_path / "a.csv")["state"].tolist() == SWITCH.tolist()


def test_too_few_readings_for_frames_go_to_the_tick_model(regimes):
    x = red() + 30 * SWITCH
    x[300:-50] = np.nan
    assert json.loads(regimes({"x": x}, "--json")[1])["likelihood"] == "ar"


def test_many_columns_get_fewer_worlds(tmp_path, capsys):
    noise = np.random.default_rng(0).normal(size=(1440, 4))
    pd.DataFrame(noise + 3 * SWITCH[:, None], columns=list("abcd")).to_csv(
        tmp_path / "wide.csv", index=False
    )
    main(["regimes", str(tmp_path / "wide.csv"), "--model", "spectral", "--json"])
    found = json.loads(capsys.readouterr().out)
    assert (found["answer"], found["n_null"], found["false_alarms"]) == ("yes", 19, None)


def test_a_short_series_on_a_numeric_clock(regimes):
    x = red(lags=(), n=100) + 8 * (pd.RangeIndex(100) >= 30)
    found = json.loads(regimes({"x": x}, "--json", clock=range(0, 500, 5))[1])
    assert [(e["start"], e["end"]) for e in found["episodes"]] == [(0, 145), (150, 495)]


@pytest.mark.parametrize(
    ("columns", "options", "clock", "cause"),
    [
        ({"x": 2.5}, (), CLOCK, "constant"),
        ({"x": red(n=20)}, (), CLOCK[:20], "too short"),
        ({"x": red()}, ("--columns", "y"), CLOCK, "no column 'y'"),
        ({"x": red()}, (), CLOCK.floor("2min"), "--time none"),
        ({"x": red()}, ("--plot", "a.xyz"), CLOCK, "format"),
    ],
)
def test_errors_name_the_cause(regimes, columns, options, clock, cause):
    status, out, err = regimes(columns, *options, clock=clock)
    assert (status, out) == (2, "")
    assert cause in err
