import warnings

import numpy as np
import pytest
from online_naive import Drift
from scipy.signal import lfilter

from shiftline import InputError, online
from shiftline.online import EWMA, OnlineResetDetector, PageTwoSidedCusum, calibrate_threshold
from shiftline.online.ladders import Ladders, rungs_of
from shiftline.online.running import run
from shiftline.scenarios import Autocorrelation, StudentTSpec

PAGE = PageTwoSidedCusum(30, 0.5)


def white(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape)


def red(seed, length):
    return lfilter([1], [1, -0.6], white(seed, length))


def run_length(detector, x):
    return len(x) / len(detector.detect(x).signal_change_points)


def test_a_ladder_gives_the_first_crossing_of_any_threshold():
    values = np.array([0, 2, 1, np.nan, 3, 5, 0, 1, 4, 2])
    marks = np.array([0, 0, 0, 8, 0, 1, 0, 0, 0, 0], np.uint8)
    ladders = Ladders([rungs_of(values, marks)], 0)
    assert ladders.at(1.5)[1:3] == ((2 + 3) / 2, 2)
    assert ladders.at(2.0)[1:3] == ((5 + 3) / 2, 2)
    assert ladders.at(4.5)[1:3] == (6 + 4, 1)


@pytest.mark.parametrize(
    "algorithm", [PAGE, online.ShewhartControlChart(30, 10), online.FOCuS(30, direction="up")]
)
def test_with_no_threshold_a_detector_aims_at_1000(algorithm):
    assert run_length(OnlineResetDetector(algorithm), white(1, 600_000)) == pytest.approx(1000, 0.2)


def test_the_threshold_follows_the_number_of_channels():
    detector = OnlineResetDetector(online.PerChannel(EWMA(30)), run_length=300)
    for channels in (1, 4):
        assert run_length(detector, white(1, 200_000, channels)) == pytest.approx(300, 0.2)


def test_a_users_algorithm_with_skipping_and_forcing():
    detector = OnlineResetDetector(Drift(), run_length=100, skip_period=20, max_runlength=60)
    assert run_length(detector, white(1, 60_000)) == pytest.approx(100, 0.2)


@pytest.mark.parametrize(
    ("noise", "fresh"),
    [
        (Autocorrelation(0.6), red(1, 400_000)),
        (StudentTSpec(df=4), np.random.default_rng(1).standard_t(4, 400_000)),
        (lambda rng, n: rng.poisson(3, n), np.random.default_rng(1).poisson(3, 400_000)),
        (1e6 + 40 * red(2, 10_000), red(1, 400_000)),
    ],
    ids=["effect", "distribution", "function", "quiet data"],
)
def test_the_run_length_holds_on_fresh_noise(noise, fresh):
    detector = OnlineResetDetector(PAGE, run_length=500, noise=noise)
    assert run_length(detector, fresh) == pytest.approx(500, 0.25)


def test_quiet_data_that_no_autoregression_fits_is_replayed():
    def bursts(seed, length):
        return white(seed, length) * np.repeat(np.exp(0.7 * white(seed + 9, length // 40)), 40)

    variance = online.VarianceTwoSidedCUSUM(30, 0.5)
    detector = OnlineResetDetector(variance, run_length=300, noise=bursts(2, 60_000))
    assert run_length(detector, bursts(1, 300_000)) == pytest.approx(300, 0.25)


def test_little_quiet_data_reports_an_interval():
    with pytest.warns(UserWarning, match=r"holds 1 of the 20 run.*every [\d,]+ to [\d,]+ samples"):
        detector = OnlineResetDetector(PAGE, run_length=500, noise=red(2, 500))
    low, high = detector.calibration.interval
    assert low < run_length(detector, red(1, 400_000)) < high
    assert high / low > 1.5


def test_wildly_varying_run_lengths_are_said_so():
    frozen = PageTwoSidedCusum(8, 0.5, adaptive_estimation=False)
    with pytest.warns(UserWarning, match="learn for longer|no threshold gives"):
        calibrate_threshold(frozen, 300, StudentTSpec(df=3))


@pytest.mark.parametrize("skip", [0, 100])
@pytest.mark.parametrize(
    "algorithm",
    [
        PageTwoSidedCusum(30, 0.5, adaptive_estimation=False),
        online.UnivariateGaussianConjugateBOCPD(cpf_type="drop", window=16),
    ],
)
def test_runs_that_go_deaf_relearn_and_so_hold_the_run_length(algorithm, skip, tmp_path):
    with warnings.catch_warnings(action="error"):
        detector = OnlineResetDetector(
            algorithm, run_length=500, noise=StudentTSpec(df=4), skip_period=skip
        )
    x = np.random.default_rng(1).standard_t(4, 400_000)
    assert run_length(detector, x) == pytest.approx(500, 0.2)
    found = detector.feed(x[:9000])
    detector.save(tmp_path / "state")
    resumed = OnlineResetDetector.load(tmp_path / "state")
    found += filter(None, map(resumed.update, x[9000:20_000]))
    assert [alarm.sample for alarm in found] == detector.detect(x[:20_000]).detected_change_points
    assert resumed.relearn_after == detector.calibration.relearn_after > 0
    assert detector.with_threshold(5).relearn_after is None


def test_a_probability_that_drifts_to_1_still_holds_a_long_run_length():
    algorithm = online.UnivariateGaussianConjugateBOCPD(hazard_lambda=3, window=8)
    detector = OnlineResetDetector(algorithm, run_length=1500)
    assert run_length(detector, white(1, 450_000)) == pytest.approx(1500, 0.2)
    assert detector.relearn_after < 1500


def test_sound_runs_never_relearn():
    assert OnlineResetDetector(PAGE, run_length=500, noise=StudentTSpec(df=3)).relearn_after is None


def test_the_thread_count_does_not_matter(monkeypatch):
    found = set()
    for threads in "13":
        monkeypatch.setenv("SHIFTLINE_THREADS", threads)
        found.add(calibrate_threshold(PAGE, 200).threshold)
    assert len(found) == 1


def test_a_run_length_out_of_reach_is_said_so_and_the_detector_still_fires():
    class Sign:
        def process(self, x):
            return float(x > 2)

        def reset(self):
            pass

    with pytest.warns(UserWarning, match="no threshold gives"):
        threshold = calibrate_threshold(Sign(), 100, precision=0.2).threshold
    assert run(Sign(), np.array([1.0, 3.0]), (threshold, 0, 99, 2))[1].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("length", "noise", "message"),
    [(20, None, "must exceed"), (1e9, None, "at most"), (100, np.ones(5000), "never moves")],
)
def test_what_cannot_be_calibrated_is_refused(length, noise, message):
    with pytest.raises(InputError, match=message):
        calibrate_threshold(PAGE, length, noise)
