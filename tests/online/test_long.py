import numpy as np
import pytest
from long_cases import changing, mapped, parquet, seconds, shrink_chunks
from numpy.testing import assert_array_equal
from online_naive import Drift

from shiftline import InputError, online
from shiftline.core.chunks import is_long
from shiftline.online import calibration, tracing
from shiftline.subspace import SST

PAGE = online.PageTwoSidedCusum(30, 0.5)
MEMBERS = (
    "change_points",
    "statistic",
    "signal_change_points",
    "forced_change_points",
    "skip_periods",
    "learning_periods",
)


def resetting(algorithm, threshold, **settings):
    return online.OnlineResetDetector(algorithm, threshold=threshold, **settings)


@pytest.mark.parametrize(
    ("detector", "channels", "dtype"),
    [
        (resetting(PAGE, 9, skip_period=400, max_runlength=500), 1, "f8"),
        (resetting(PAGE, 1e9, relearn_after=690), 1, "i2"),
        (resetting(online.PerChannel(PAGE), 9), 3, "f4"),
        (resetting(online.OnlineScorer(SST(12, scoring_step=40), 100), 1e-4), 1, "f8"),
        (resetting(Drift(), 50), 1, "f8"),
        (online.NoResetOnlineDetector(PAGE, bisegment_cut=online.BisegmentCut(900, 5)), 1, "f8"),
    ],
)
def test_a_map_gives_the_trace_that_memory_does(tmp_path, monkeypatch, detector, channels, dtype):
    signal = 100 * changing(channels)
    if "f" in dtype:
        signal[[10, 700, 701, 3500]] = np.nan
    signal = signal.astype(dtype)
    wanted = detector.detect(signal)
    members = [getattr(wanted, name) for name in MEMBERS]
    shrink_chunks(monkeypatch)
    on_disk = mapped(tmp_path / "x.npy", signal, "r+")
    trace = detector.detect(on_disk)
    if detector.resets:
        assert detector.clone().feed(on_disk) == detector.clone().feed(signal)
    on_disk[:] = 0  # `statistic` is computed later, from the data as it was.
    assert is_long(trace.detection_function)
    assert_array_equal(trace.detection_function, wanted.detection_function)
    assert [getattr(trace, name) for name in MEMBERS] == members


def test_a_file_gives_alarms_with_their_times(tmp_path, monkeypatch):
    detector = resetting(PAGE, 20)
    alarms = detector.detect(changing()).detected_change_points
    shrink_chunks(monkeypatch)
    trace = detector.detect(parquet(tmp_path / "x.parquet", time=seconds(), x=changing()))
    assert trace.detected_change_points == alarms != []
    assert_array_equal(trace.times, seconds()[alarms])


def test_what_needs_memory_states_its_limit(tmp_path, monkeypatch):
    shrink_chunks(monkeypatch)
    signal = mapped(tmp_path / "x.npy", changing())
    doubled = resetting(PAGE, 9, data_transformer=np.cumsum)
    assert doubled.detect(signal).change_points == doubled.detect(changing()).change_points
    monkeypatch.setattr(tracing, "MOST_TRANSFORMED", 5000)
    monkeypatch.setattr(tracing, "MOST_STATES", 5000)
    monkeypatch.setattr(calibration, "MOST_QUIET", 5000)
    for call in (
        doubled.detect,
        resetting(PAGE, 9, collect_states=True).detect,
        lambda quiet: online.OnlineResetDetector(PAGE, noise=quiet),
    ):
        with pytest.raises(InputError, match=r"up to 5,000 .* a part"):
            call(signal)


def test_crosier_refuses_a_covariance_that_it_cannot_learn():
    signal = np.random.default_rng(0).normal(size=(40, 12))
    with pytest.raises(InputError, match="covariance of 12 channels"):
        online.CrosierCusum(12).transform(signal)
    assert online.CrosierCusum(12, cov_reg=0.5).transform(signal).max() < 50
    with pytest.raises(InputError, match="up to 256 channels"):
        online.CrosierCusum(2000).transform(np.ones((5, 300)))


@pytest.mark.parametrize("algorithm", [PAGE, online.OnlineScorer(SST(12, scoring_step=40), 100)])
def test_an_algorithm_transforms_a_map(tmp_path, monkeypatch, algorithm):
    shrink_chunks(monkeypatch)
    statistics = algorithm.recreate().transform(mapped(tmp_path / "x.npy", changing()))
    assert is_long(statistics)
    assert_array_equal(statistics, algorithm.recreate().transform(changing()))


@pytest.mark.parametrize("settings", [{"max_runlength": 31}, {"relearn_after": 32}])
@pytest.mark.parametrize("algorithm", [PAGE, online.CrosierCusum(30), online.PerChannel(PAGE)])
def test_a_short_series_gives_the_start_of_a_longer_ones_trace(algorithm, settings):
    detector = resetting(algorithm, 0.5, **settings)
    whole, short = detector.detect(changing()).cut(0, 1999), detector.detect(changing()[:2000])
    assert_array_equal(short.detection_function, whole.detection_function)
    marks = detector.detect(changing())
    for name in ("signal_change_points", "forced_change_points", "detected_change_points"):
        assert getattr(short, name) == [at for at in getattr(marks, name) if at < 2000]
    assert short.statistic == algorithm.recreate().transform(changing()[:2000]).max()
