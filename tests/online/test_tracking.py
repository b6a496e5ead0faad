"""The default of `watch`, on signals as sensors give them."""

import numpy as np
import online_naive as naive
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

from shiftline import InputError
from shiftline.online import OnlineResetDetector, PerChannel, TrackingCUSUM, calibrate_threshold

# The threshold for a false alarm every 10,000 samples of Gaussian noise.
DETECTOR = OnlineResetDetector(TrackingCUSUM(50), threshold=7.62)


def cycle(rng, n):
    return 50 + 3 * np.sin(2 * np.pi * np.arange(n) / 1440) + rng.normal(size=n)


def wander(rng, n, memory=0.9):
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=n))


def rounded(rng, n):
    return np.round(50 + 0.3 * wander(rng, n))


SENSORS = {
    "cycle": (cycle, 4),
    "rounded": (rounded, 3),
    "wander": (lambda rng, n: wander(rng, n, 0.999) + rng.normal(size=n), 4),
    "rare counts": (lambda rng, n: 1.0 * rng.poisson(0.02, n), 3),
    "heavy tails": (lambda rng, n: rng.standard_t(3, n), 7),
    "held": (lambda rng, n: np.repeat(wander(rng, n, 0.8), 5)[:n], 5),
}


def is_caught(x, size, detector=DETECTOR):
    """Whether a step in the last 20 samples raises an alarm."""
    at = len(x) - 20
    alarms = detector.detect(x + size * (np.arange(len(x)) >= at)).change_points
    return max(alarms, default=0) >= at


@pytest.mark.parametrize("name", ["cycle", "heavy tails", "held"])
def test_it_equals_refitting(name):
    x = SENSORS[name][0](np.random.default_rng(0), 1700)
    x[800] += 100
    x[1600:] += 6
    assert_allclose(TrackingCUSUM(30, 0.4).transform(x), naive.tracking(x, 30, 0.4), 1e-6, 1e-7)


@pytest.mark.parametrize("direction", ["up", "down"])
def test_it_equals_refitting_through_a_wild_start_and_steps_that_are_not_watched(direction):
    x = np.random.default_rng(0).normal(size=1000)
    x[[3, 18]] = 500
    x[250:] -= 8
    x[900:] += 8
    found = TrackingCUSUM(30, direction=direction).transform(x)
    assert_allclose(
        found, naive.tracking(x, 30, 0.5, (direction == "up", direction == "down")), 1e-6, 1e-7
    )


def test_an_old_run_is_the_same_sample_by_sample_and_after_a_restart(tmp_path):
    x = cycle(np.random.default_rng(0), 2100) + 5 * (np.arange(2100) >= 2000)
    x[0] = 0
    assert_array_equal(list(map(TrackingCUSUM(50).process, x)), TrackingCUSUM(50).transform(x))
    trace, stream, found = DETECTOR.detect(x), DETECTOR.clone(), []
    for chunk in np.split(x, [10, 30, 1600, 2002]):
        found += stream.feed(chunk)
        stream.save(tmp_path / "state")
        stream = OnlineResetDetector.load(tmp_path / "state")
    assert found == [(2003, trace.detection_function[2003], False)]


@pytest.mark.parametrize("name", SENSORS)
def test_a_gaussian_threshold_carries_over_and_plain_steps_are_caught(name):
    (draw, size), rng = SENSORS[name], np.random.default_rng(1)
    assert len(DETECTOR.detect(draw(rng, 500_000)).change_points) < 100  # 50 are due.
    assert sum(is_caught(draw(rng, 2000 + 37 * k), size * (-1) ** k) for k in range(40)) >= 37


@pytest.mark.parametrize("draw", [cycle, rounded])
def test_a_quiet_recording_gives_the_run_length_and_does_not_blind_it(draw):
    rng = np.random.default_rng(2)
    detector = OnlineResetDetector(TrackingCUSUM(50), run_length=1000, noise=draw(rng, 20_000))
    assert 300 < len(detector.detect(draw(rng, 500_000)).change_points) < 750
    assert sum(is_caught(draw(rng, 3000 + 99 * k), 4, detector) for k in range(20)) >= 17


def test_a_coarse_recording_may_have_gaps_and_other_channels():
    rng = np.random.default_rng(3)
    x = np.column_stack([rounded(rng, 220_000), wander(rng, 220_000), np.ones(220_000)])
    x[rng.random(x.shape) < 0.02] = np.nan
    algorithm = PerChannel(TrackingCUSUM(50))
    threshold = calibrate_threshold(algorithm, 500, x[:20_000]).threshold
    alarms = OnlineResetDetector(algorithm, threshold=threshold).detect(x[20_000:]).change_points
    assert 270 < len(alarms) < 600


@pytest.mark.parametrize("at", [0, 3, 11, 12, 13, 30, 400])
def test_a_wild_sample_neither_raises_an_alarm_nor_deafens_it(at):
    series = np.random.default_rng(4).normal(size=(40, 600))
    series[:, at] = -99_999
    assert sum(len(DETECTOR.detect(x).change_points) for x in series) <= 8  # 4 are due.
    assert sum(is_caught(x, 4) for x in series) >= 38


@pytest.mark.parametrize("noise", [0, 1])
@pytest.mark.parametrize("rows", [5, 16, 17, 30, 53, 54, 100])
def test_it_hears_again_after_a_dropout(rows, noise):
    series = np.random.default_rng(4).normal(size=(40, 900))
    series[:, 300 : 300 + rows] = noise * series[:, 300 : 300 + rows] - 1000
    assert sum(is_caught(x, 4) for x in series) >= 38


@pytest.mark.parametrize("name", ["cycle", "rounded", "wander", "held"])
@pytest.mark.parametrize("drop", [20, 230, 9999])
def test_it_hears_again_after_learning_inside_a_flickering_dropout(name, drop):
    (draw, size), rng = SENSORS[name], np.random.default_rng(6)
    series = np.array([draw(rng, 3000) for _ in range(40)])
    series[:, 500:600] -= drop * (rng.random((40, 100)) < 0.5)
    assert sum(is_caught(x, size) for x in series) >= 37


@pytest.mark.parametrize("rows", [[3, 18], [3, 30], range(0, 60, 3)])
def test_it_hears_again_after_several_wild_values_at_the_start(rows):
    series = np.random.default_rng(6).normal(size=(40, 300))
    series[:, rows] = 9999
    assert sum(is_caught(x, 4) for x in series) >= 38


def test_a_rounded_sensor_hears_again_after_a_dropout():
    x = rounded(np.random.default_rng(4), 3000)
    x[300:320] = 0
    assert is_caught(x, 3)


def test_a_step_that_is_not_watched_becomes_the_new_level():
    x = np.random.default_rng(5).normal(size=900) - 100 * (np.arange(900) >= 300)
    detector = OnlineResetDetector(TrackingCUSUM(50, direction="up"), threshold=7.62)
    assert detector.detect(x).change_points == ()
    assert is_caught(x, 4, detector)


@pytest.mark.parametrize("gap", [5, 10, 11, 20, 40, 55])
@pytest.mark.parametrize("direction", ["up", "down"])
def test_it_stays_awake_after_a_step_that_is_not_watched(direction, gap):
    sign = 1 if direction == "up" else -1
    detector = OnlineResetDetector(TrackingCUSUM(50, direction=direction), threshold=7.62)
    series = np.random.default_rng(7).normal(size=(40, 1020 + gap))
    series[:, 1000:] -= 6 * sign
    assert sum(is_caught(x, 20 * sign, detector) for x in series) >= 39


@pytest.mark.parametrize("name", ["cycle", "rounded"])
def test_many_steps_that_are_not_watched_neither_raise_alarms_nor_deafen_it(name):
    (draw, size), rng = SENSORS[name], np.random.default_rng(8)
    detector = OnlineResetDetector(TrackingCUSUM(50, direction="up"), threshold=7.62)
    series = [draw(rng, 5000) - 50 * (np.arange(5000) // 300) for _ in range(40)]
    assert sum(len(detector.detect(x).change_points) for x in series) <= 20  # 10 are due.
    assert sum(is_caught(x, size, detector) for x in series) >= 38


@pytest.mark.parametrize("name", SENSORS)
def test_one_sample_adds_at_most_three(name):
    x = SENSORS[name][0](np.random.default_rng(9), 3000) + 1000 * (np.arange(3000) >= 2900)
    assert 2.499 < np.diff(TrackingCUSUM(50).transform(x)).max() <= 3


def test_slack_that_no_error_can_exceed_is_refused():
    with pytest.raises(InputError, match="delta must be below 3"):
        TrackingCUSUM(50, 3)
