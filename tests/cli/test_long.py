import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from long_cases import LENGTH, changing, parquet, seconds, shrink_chunks
from numpy.testing import assert_array_equal

from shiftline.cli.main import main

ROWS = np.arange(LENGTH)
SETTINGS = ["--window", "20", "--step", "10"]
PAGE = ["--algorithm", "page", "--threshold", "12"]
CLOCKS = {
    "seconds": seconds(),
    "one with milliseconds": seconds() + np.timedelta64(5, "ms") * (ROWS == 6000),
    "days, newest first": (np.datetime64("1990-01-01") + ROWS)[::-1],
    "numbers": ROWS / 8,
}


def only_in_chunks(monkeypatch):
    shrink_chunks(monkeypatch)
    monkeypatch.setattr("shiftline.data.table.MOST_BYTES", 0)


def outputs(capsys, *command):
    assert main(list(map(str, command))) == 0
    return capsys.readouterr()


@pytest.mark.parametrize("clock", CLOCKS)
def test_score_prints_the_same_for_a_long_file(tmp_path, monkeypatch, capsys, clock):
    signal = changing()
    signal[900] = np.nan
    path = parquet(tmp_path / "x.parquet", time=CLOCKS[clock], x=signal)
    short = outputs(capsys, "score", path, *SETTINGS)
    only_in_chunks(monkeypatch)
    assert outputs(capsys, "score", path, *SETTINGS) == short


def test_score_writes_parquet_and_npy(tmp_path, monkeypatch, capsys):
    path = parquet(tmp_path / "x.parquet", time=seconds(), x=changing())
    np.save(tmp_path / "x.npy", changing())
    outputs(capsys, "score", path, *SETTINGS, "-o", tmp_path / "short.parquet")
    only_in_chunks(monkeypatch)
    outputs(capsys, "score", path, *SETTINGS, "-o", tmp_path / "long.parquet")
    outputs(capsys, "score", tmp_path / "x.npy", *SETTINGS, "-o", tmp_path / "long.npy")
    table = pl.read_parquet(tmp_path / "long.parquet")
    assert table.equals(pl.read_parquet(tmp_path / "short.parquet"))
    assert_array_equal(table["time"], seconds())
    assert_array_equal(np.load(tmp_path / "long.npy"), table["score"])


def test_detect_and_tune_say_the_same_of_a_long_file(tmp_path, monkeypatch, capsys):
    path = parquet(tmp_path / "x.parquet", time=seconds(), x=changing(), y=changing()[::-1])
    tuned = tmp_path / "tuned.json"
    commands = [
        ("detect", path, *SETTINGS, "--json"),
        ("tune", path, "--columns", "y", "--windows", "20s", "--budget", "0.1", "-o", tuned),
        ("detect", path, "--config", tuned),
    ]
    short = [outputs(capsys, *command) for command in commands]
    assert json.loads(short[0].out)["changes"]
    only_in_chunks(monkeypatch)
    assert [outputs(capsys, *command) for command in commands] == short


def test_watch_gives_the_alarms_of_the_text_file(tmp_path, monkeypatch, capsys):
    table = pd.DataFrame({"time": seconds(), "x": changing()})
    table.to_csv(tmp_path / "x.csv", index=False)
    path = parquet(tmp_path / "x.parquet", time=seconds(), x=changing())
    text = outputs(capsys, "watch", tmp_path / "x.csv", "--once", *PAGE).out.splitlines()
    short = outputs(capsys, "watch", path, *PAGE)
    below_header = [alarm | {"line": alarm["line"] - 1} for alarm in map(json.loads, text)]
    assert list(map(json.loads, short.out.splitlines())) == below_header != []
    only_in_chunks(monkeypatch)
    assert outputs(capsys, "watch", path, *PAGE) == short


def test_watch_resumes_across_files(tmp_path, monkeypatch, capsys):
    def alarms(rows, *flags):
        np.save(tmp_path / "x.npy", changing()[rows])
        out = outputs(capsys, "watch", tmp_path / "x.npy", *PAGE, *flags).out
        return [json.loads(line)["index"] for line in out.splitlines()]

    shrink_chunks(monkeypatch)
    state = "--state", tmp_path / "state"
    parts = [slice(2000), slice(2000), slice(5000), slice(5000, None)]
    assert [alarm for rows in parts for alarm in alarms(rows, *state)] == alarms(slice(None))
    (tmp_path / "x.csv").write_text("1\n2\n")
    assert main(["watch", str(tmp_path / "x.csv"), "--once", *map(str, state)]) == 2
    assert "was started on a Parquet" in capsys.readouterr().err
