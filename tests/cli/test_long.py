import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from long_cases import LENGTH, changing, parquet, seconds, shrink_chunks
from numpy.testing import assert_array_equal

from shiftline.cli.main import main
from shiftline.cli.watch_state import OPTIONS, WatchState
from shiftline.online import OnlineResetDetector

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
    monkeypatch.setattr("shiftline.data.table.MOST_BYTES", 4 * len(ROWS))  # Half a column.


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
    assert "scored only 'y', as tuned" in short[2].err
    assert "scored only 'y', as tuned" in outputs(capsys, "score", path, "--config", tuned).err
    assert "tuned on 'y'" in outputs(capsys, *commands[2], "--columns", "x").err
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


def test_plain_detect_refuses_a_long_file_unread(tmp_path, monkeypatch, capsys):
    path = parquet(tmp_path / "x.parquet", x=changing())
    only_in_chunks(monkeypatch)
    assert main(["detect", str(path)]) == 2
    assert "the automatic detect takes up to" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["score", "detect", "tune"])
def test_a_missing_gpu_is_refused_before_the_file_is_read(tmp_path, capsys, command):
    path = parquet(tmp_path / "x.parquet", x=changing())
    assert main([command, str(path), "--device", "cuda:99"]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert "is not there" in line or "shiftline[gpu]" in line


@pytest.mark.parametrize("command", [["score", *SETTINGS], ["detect", *SETTINGS], ["watch", *PAGE]])
def test_series_that_follow_each_other_are_not_one(tmp_path, monkeypatch, capsys, command):
    sensor = np.array(list("abcdef"))[ROWS // 1200]
    path = parquet(tmp_path / "x.parquet", time=seconds()[ROWS % 1200], sensor=sensor, x=changing())
    shrink_chunks(monkeypatch)
    assert main([*command, str(path)]) == 2
    assert "holds several series" in capsys.readouterr().err


def test_watch_reports_a_slow_algorithm_in_short_chunks(tmp_path, monkeypatch, capsys):
    np.save(path := tmp_path / "x.npy", changing())
    algorithm = "sst:window_length=20,scoring_step=20"
    command = "watch", path, "--algorithm", algorithm, "--threshold", 0.001
    at_once, sizes, feed = outputs(capsys, *command), [], OnlineResetDetector.feed
    monkeypatch.setattr("shiftline.cli.replaying._SLOW_ROWS", 1000)
    monkeypatch.setattr(
        OnlineResetDetector, "feed", lambda self, rows: sizes.append(len(rows)) or feed(self, rows)
    )
    assert outputs(capsys, *command) == at_once
    assert at_once.out
    assert sizes == [1000] * 7 + [13]


def test_a_saved_threshold_too_large_for_a_float_is_one_clear_error(tmp_path, capsys):
    np.save(path := tmp_path / "x.npy", changing())
    WatchState(dict.fromkeys(OPTIONS) | {"threshold": 10**400}).save(state := str(tmp_path / "s"))
    assert main(["watch", str(path), "--state", state]) == 2
    assert "must be a finite number" in capsys.readouterr().err


def test_tune_names_its_option_for_labels(tmp_path, capsys):
    path = parquet(tmp_path / "x.parquet", x=changing(), y=ROWS % 3)
    assert main(["tune", str(path), "--changes", "y"]) == 2
    assert "with --label if" in capsys.readouterr().err
