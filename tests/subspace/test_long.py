import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from long_cases import LENGTH, changing, mapped, parquet, seconds, shrink_chunks
from numpy.testing import assert_array_equal

from shiftline import InputError, open_recording
from shiftline.core.chunks import is_long
from shiftline.subspace import ESST, MESST, MSST, SST, PeakDetector, base, pieces
from shiftline.subspace.cpu import CPU
from shiftline.subspace.engine import score_positions


@pytest.fixture(autouse=True)
def many_tasks(monkeypatch):
    monkeypatch.setattr(base, "CPU", replace(base.CPU, budget=1 << 14))
    monkeypatch.setattr(pieces, "_TASKS_AHEAD", 1)


@pytest.mark.parametrize(
    ("scorer", "channels", "dtype"),
    [
        (SST(20), 1, "f8"),
        (SST(method="weighted", scoring_step=9), 1, "f4"),
        (ESST(20, scoring_step=900), 1, "i2"),
        (MSST(24, scoring_step=3, scale=False), 2, "f8"),
        (MESST(16, scoring_step=2, mitigate_offset=True), 3, ">f8"),
    ],
)
def test_a_map_scores_as_memory_does(tmp_path, monkeypatch, scorer, channels, dtype):
    signal = 100 * changing(channels)
    signal[6000] = 999  # The scaling depends on a late sample.
    if "f" in dtype:
        signal[[700, 701, 3500]] = np.nan
    signal = signal.astype(dtype)
    scores, found = scorer.transform(signal), PeakDetector(scorer).detect(signal)
    shrink_chunks(monkeypatch)
    on_disk = mapped(tmp_path / "x.npy", signal)
    long_scores = scorer.transform(on_disk)
    assert is_long(long_scores)
    assert_array_equal(long_scores, scores)
    again = PeakDetector(scorer).detect(on_disk)
    assert (again.change_points, again.statistic) == (found.change_points, found.statistic)
    assert is_long(again.scores)
    assert_array_equal(again.scores, found.scores)


def test_every_way_out(tmp_path, monkeypatch):
    signal, scorer = changing(), SST(20, scoring_step=10)
    signal[2000] = np.nan
    scores = scorer.transform(signal)
    shrink_chunks(monkeypatch)
    path = parquet(tmp_path / "x.parquet", time=seconds(), x=signal)
    readers = {
        "s.npy": np.load,
        "s.parquet": lambda out: pl.read_parquet(out)["score"],
        "s.csv": lambda out: pd.read_csv(out)["score"],
    }
    for name, reader in readers.items():
        assert_array_equal(reader(scorer.transform(path, out=tmp_path / name)), scores)
    assert_array_equal(np.concat(list(scorer.transform_chunks(path))), scores)
    out = mapped(tmp_path / "out.npy", np.ones(LENGTH), "r+")
    assert scorer.transform(signal, out=out) is out
    assert_array_equal(out, scores)
    found = PeakDetector(scorer).detect(open_recording(path))
    assert found.change_points == PeakDetector(scorer).detect(str(path)).change_points != ()
    assert list(found.times) == list(seconds()[list(found.change_points)])


def test_the_signal_is_never_overwritten(tmp_path):
    signal = mapped(path := tmp_path / "x.npy", changing(), "r+")
    for source, out in [(signal, path), (path, path), (signal, signal), (signal, np.ones(3))]:
        with pytest.raises(InputError, match=r"being read|overwrite|shape"):
            SST(20).transform(source, out=out)
    assert_array_equal(np.load(path), changing())


def test_changes_to_a_private_map_survive(tmp_path, monkeypatch):
    shrink_chunks(monkeypatch)
    signal = mapped(tmp_path / "x.npy", changing(), "c")
    signal[3000:] *= 5
    before, scorer = np.array(signal), SST(20, scoring_step=20)
    assert_array_equal(scorer.transform(signal), scorer.transform(before))
    assert_array_equal(signal, before)


def test_many_threads_hold_few_tasks_at_once(monkeypatch):
    workers = set()

    def watched(*arguments):
        workers.add(threading.get_ident())
        return score_positions(*arguments)

    signal = np.random.default_rng(0).normal(size=20_000)
    monkeypatch.setattr(SST, "_backend", lambda _: replace(CPU, budget=1 << 14))
    monkeypatch.setenv("SHIFTLINE_THREADS", "1")
    expected = SST(30).transform(signal)
    monkeypatch.setattr("shiftline.subspace.engine.score_positions", watched)
    monkeypatch.setenv("SHIFTLINE_THREADS", "16")
    assert np.array_equal(SST(30).transform(signal), expected)
    assert 1 < len(workers) <= 5
