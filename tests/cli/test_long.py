import numpy as np
import polars as pl
import pytest
from long_cases import LENGTH, changing, parquet, seconds, shrink_chunks
from numpy.testing import assert_array_equal

from shiftline.cli.main import main
from shiftline.data import formats

ROWS = np.arange(LENGTH)
SETTINGS = ["--window", "20", "--step", "10"]
CLOCKS = {
    "seconds": seconds(),
    "one with milliseconds": seconds() + np.timedelta64(5, "ms") * (ROWS == 6000),
    "days, newest first": (np.datetime64("1990-01-01") + ROWS)[::-1],
    "numbers": ROWS / 8,
}


def only_in_chunks(monkeypatch):
    shrink_chunks(monkeypatch)
    monkeypatch.setattr(formats, "MOST_BYTES", 0)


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
