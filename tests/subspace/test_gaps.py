import json

import numpy as np
import pandas as pd
import pytest
from long_cases import mapped, shrink_chunks
from numpy.testing import assert_allclose, assert_array_equal
from subspace_definition import make_signal

from shiftline import InputError
from shiftline.cli.main import main
from shiftline.subspace import ESST, MSST, SST, PeakDetector, tune

TIME = np.arange(1500)
NOISE = make_signal("noise", 1500)
CLEAN = {
    "tone": np.sin(0.9 * TIME),
    "two tones on a ramp": np.sin(0.31 * TIME) + 0.4 * np.sin(0.83 * TIME) + TIME / 500,
    "sawtooth": TIME % 40 / 40,
    "square": (TIME % 20 < 10) * 1.0,
    "constant": np.full(1500, 7.0),
}
NOISY = {
    "faint noise": np.sin(0.9 * TIME) + 1e-3 * NOISE,
    "noisy tone": np.sin(0.9 * TIME) + 0.1 * NOISE,
    "whole numbers": np.round(3 * np.sin(0.4 * TIME) + 0.2 * NOISE),
    "noise": NOISE,
}
WEIGHTED = SST(40, method="weighted", scoring_step=4)


def patchy(signal, share, seed=1):
    missing = np.random.default_rng(seed).random(signal.shape) < share
    missing[0] = missing[-1] = False
    return np.where(missing, np.nan, signal)


@pytest.mark.parametrize("share", [0.01, 0.1])
@pytest.mark.parametrize(
    ("scorer", "kind", "channels"),
    [(SST(method="weighted"), "tone", 1), (ESST(40), "level", 1), (MSST(40), "level", 3)],
)
def test_scattered_missing_values_hide_no_change(scorer, kind, channels, share):
    whole = make_signal(kind, 1500, channels)
    (expected,) = PeakDetector(scorer).detect(whole).change_points
    signal = patchy(whole, share)
    signal.flags.writeable = False
    found = PeakDetector(scorer).detect(signal)
    assert found.change_points == pytest.approx((expected,), abs=5)
    assert np.isnan(found.scores).mean() < 0.01


@pytest.mark.parametrize("name", CLEAN | NOISY)
def test_bridging_raises_no_peak(name):
    signal = (CLEAN | NOISY)[name]
    runs = signal.copy()
    runs[[300, *range(700, 704), *range(1100, 1110)]] = np.nan
    for gappy in runs, patchy(signal, 0.01), patchy(signal, 0.08):
        assert PeakDetector(WEIGHTED).detect(gappy).change_points == ()


@pytest.mark.parametrize("name", CLEAN)
def test_a_clean_signal_is_restored(name):
    signal = patchy(CLEAN[name], 0.05)
    signal[600:630] = np.nan
    assert_allclose(SST(130).bridge(signal)[:, 0], CLEAN[name], atol=1e-6)


def test_long_gaps_and_the_ends_stay_missing():
    signal = CLEAN["tone"].copy()
    signal[[0, *range(400, 410), *range(800, 811), 1499]] = np.nan
    assert_array_equal(np.isnan(SST(40).bridge(signal)).nonzero()[0], [0, *range(800, 811), 1499])


def test_an_outlier_is_not_copied():
    signal = CLEAN["sawtooth"].copy()
    signal[700], signal[[540, 860]] = -999, np.nan
    assert_allclose(SST(40).bridge(signal)[[540, 860], 0], 0.5, atol=1e-6)


@pytest.mark.parametrize(("factor", "shift"), [(1e-9, 0), (1, 1e9), (1e300, 0)])
def test_unit_and_offset_do_not_matter(factor, shift):
    signal = patchy(NOISY["whole numbers"], 0.05)
    moved = (SST(40).bridge(signal * factor + shift) - shift) / factor
    assert_allclose(moved, SST(40).bridge(signal), atol=1e-5)


def test_chunks_and_threads_do_not_matter(tmp_path, monkeypatch):
    signal = patchy(make_signal("tone", 5000, 2), 0.02)
    signal[2000:2020] = np.nan
    expected = MSST(80).bridge(signal)
    shrink_chunks(monkeypatch)
    monkeypatch.setenv("SHIFTLINE_THREADS", "3")
    assert_array_equal(MSST(80).bridge(mapped(tmp_path / "x.npy", signal)), expected)


@pytest.mark.parametrize(
    ("missing", "said"),
    [
        (TIME % 80 < 20, "no sample"),
        ((TIME % 80 < 20) & (TIME > 200), r"only \d+ samples"),
    ],
)
def test_gaps_that_leave_little_to_score_are_not_taken_for_calm(missing, said):
    with pytest.raises(InputError, match=f"{said} with a score"):
        PeakDetector(SST(40)).detect(np.where(missing, np.nan, NOISE))


def test_an_infinity_beside_a_gap_is_refused():
    with pytest.raises(InputError, match="infinite at index 101"):
        PeakDetector(SST(40)).detect(np.r_[NOISE[:100], np.nan, np.inf, NOISE])


def test_one_long_outage_is_no_error_but_one_dead_channel_is():
    signal = np.r_[make_signal("level", 800, 2), np.full((4000, 2), np.nan)]
    assert PeakDetector(MSST(40)).detect(signal).change_points == pytest.approx((400,), abs=15)
    signal[800:, 0] = 1
    with pytest.raises(InputError, match="leave out patchy channels"):
        PeakDetector(MSST(40)).detect(signal)


def test_tune_and_the_command_see_past_gaps(tmp_path, capsys):
    signal = patchy(make_signal("tone", 1500), 0.03)
    tuning = tune(signal, budget=1)
    assert tuning.best.change_points == pytest.approx((750,), abs=20)
    assert tuning.detector.detect(signal).change_points == tuning.best.change_points
    pd.DataFrame({"time": TIME, "x": signal}).to_csv(tmp_path / "x.csv", index=False)
    assert main(["detect", str(tmp_path / "x.csv"), "--window", "40", "--json"]) == 0
    found = [change["index"] for change in json.loads(capsys.readouterr().out)["changes"]]
    assert found == pytest.approx([750], abs=15)


@pytest.mark.parametrize("missing", [TIME % 2 == 1, TIME % 3 == 1, 0.3, 0.5])
def test_every_short_gap_is_filled_so_that_no_change_hides_in_one(missing):
    whole = np.sin(np.cumsum(np.repeat([0.3, 0.5], 750))) + 0.1 * NOISE
    signal = patchy(whole, missing) if np.isscalar(missing) else np.where(missing, np.nan, whole)
    scorer = SST(60, method="weighted", scoring_step=4)
    assert not np.isnan(scorer.bridge(signal)[:-1]).any()
    assert PeakDetector(scorer).detect(signal).change_points == pytest.approx((760,), abs=15)


def test_with_nothing_to_regress_on_the_fill_is_a_straight_line():
    signal = CLEAN["tone"][:1499].copy()
    signal[2::2] = np.nan
    expected = (signal[1:-2:2] + signal[3::2]) / 2
    assert_allclose(SST(60).bridge(signal)[2:-1:2, 0], expected, atol=1e-12)


@pytest.mark.parametrize("period", [70, 100, 160, 500])
@pytest.mark.parametrize("width", [0.1, 2])
@pytest.mark.parametrize("noise", [0, 0.02])
def test_a_missing_pulse_is_restored_and_none_is_invented(period, width, noise):
    time, peak = np.arange(4000), 2000 // period * period + 35
    whole = np.exp(-(((time % period - 35) / width) ** 2)) + noise * np.resize(NOISE, 4000)
    for gap in [0], [-1, 0, 1], range(-6, 0), [period // 2]:
        signal = whole.copy()
        signal[peak + np.array(gap)] = np.nan
        assert_allclose(SST(60).bridge(signal)[:, 0], whole, atol=1e-6 + 10 * noise)


def test_a_rest_is_not_filled_with_the_rhythm_around_it():
    signal = np.where(abs(TIME - 725) < 70, 0, np.sin(TIME * np.pi / 50))
    signal[725] = np.nan
    assert SST(60).bridge(signal)[725, 0] == 0


@pytest.mark.parametrize("share", [0, 0.01])
def test_the_bridged_signal_cannot_change_the_callers(share):
    signal = patchy(NOISE, share)
    assert not SST(40).bridge(signal).flags.writeable
    assert signal.flags.writeable


def test_a_bridged_tensor_is_a_copy():
    signal = pytest.importorskip("torch").tensor(NOISE)
    SST(40).bridge(signal)[:] = 0
    assert_array_equal(signal, NOISE)
