import numpy as np
import pandas as pd
import pytest

from shiftline.cli.main import main


@pytest.mark.parametrize(
    ("options", "advice"),
    [([], "nothing was saved; add --output"), (["-o", "mine.json"], "pass --config mine.json")],
)
def test_tune_says_how_to_use_its_result(options, advice, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.save("tone.npy", np.sin(np.cumsum(np.repeat([0.3, 0.5], 300))))
    assert main(["tune", "tone.npy", "--windows", "20", "--budget", "0.05", *options]) == 0
    assert advice in capsys.readouterr().err


def test_a_column_of_regimes_is_not_taken_for_changes(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    on = np.repeat([0, 1, 0], 200)
    pd.DataFrame({"x": np.sin(np.cumsum(0.3 + 0.2 * on)), "on": on}).to_csv("on.csv", index=False)
    assert main(["tune", "on.csv", "--changes", "on"]) == 2
    assert "--label" in capsys.readouterr().err
    assert main(["tune", "on.csv", "--label", "on", "--windows", "30", "--budget", "0.05"]) == 0
    assert "for 2 sought" in capsys.readouterr().out


def test_a_doubt_is_told_beside_the_json(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    clock = np.arange(600) + np.repeat([0, 5000], 300)
    x = 0.01 * clock + np.random.default_rng(0).normal(size=600)
    pd.DataFrame({"time": clock, "x": x}).to_csv("skip.csv", index=False)
    assert main(["tune", "skip.csv", "--windows", "20", "--budget", "0.05", "--json"]) == 0
    # A trend that goes on across a skip of the clock is no step.
    assert "no change to aim at" in capsys.readouterr().err
