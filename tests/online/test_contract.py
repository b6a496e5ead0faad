"""What every algorithm promises."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from online_naive import CASES, shifted

from shiftline.online import CrosierCusum, OnlineResetDetector

X = shifted()
every = pytest.mark.parametrize("name", CASES)


def detector(name, direction="both", **settings):
    build, threshold = CASES[name]
    return OnlineResetDetector(build(direction=direction), threshold=threshold, **settings)


def alarms(name, x, **settings):
    return detector(name, **settings).detect(x).detected_change_points


@every
def test_process_equals_transform_bit_for_bit(name):
    build = CASES[name][0]
    assert_array_equal(list(map(build().process, X)), build().transform(X))


@every
def test_batches_chunks_samples_and_restarts_give_the_same_alarms(name, tmp_path):
    rng = np.random.default_rng(1)
    x = np.where(rng.random(720) < 0.05, np.nan, np.tile(X, 3))
    watcher = detector(name, skip_period=3, max_runlength=70)
    trace = watcher.detect(x)
    assert trace.signal_change_points
    assert trace.forced_change_points
    expected = [
        (i, trace.detection_function[i], i in trace.forced_change_points)
        for i in trace.change_points
    ]
    assert [alarm for alarm in map(watcher.update, x) if alarm] == expected
    watcher.reset()
    found = []
    for chunk in np.split(x, np.sort(rng.integers(len(x), size=25))):
        found += watcher.feed(chunk)
        watcher.save(tmp_path / "state")
        watcher = OnlineResetDetector.load(tmp_path / "state")
    assert found == expected
    slowly = detector(name, skip_period=3, max_runlength=70, collect_states=True).detect(x)
    assert_array_equal(slowly.detection_function, trace.detection_function)


@every
@pytest.mark.parametrize(("unit", "offset"), [(1e-30, 0), (1e30, 0), (1, 1e8), (-1, 0)])
def test_units_and_offsets_do_not_matter(name, unit, offset):
    build = CASES[name][0]
    assert_allclose(build().transform(X * unit + offset), build().transform(X), 1e-5, 1e-5)


@every
@pytest.mark.parametrize("hole", [np.nan, np.inf, -1.7e308])
def test_missing_samples_are_as_if_absent(name, hole):
    holes = [0, 5, 5, *[50] * 40, 90]
    x = np.insert(X, holes, hole)
    place = np.flatnonzero(np.insert(np.ones(len(X)), holes, 0))
    assert alarms(name, x) == place[alarms(name, X)].tolist() != []
    algorithm = CASES[name][0]()
    assert algorithm.transform(X)[-1] == algorithm.process(hole) == algorithm.process(None)


@every
@pytest.mark.parametrize("step", [1e-9, 1e9])
def test_a_constant_is_calm_and_its_end_is_noticed(name, step):
    x = np.repeat([0.1 * step, 1.1 * step], [500, 30])
    assert 500 <= alarms(name, x)[0] <= 505


@every
def test_detection_goes_on_after_a_constant_stretch(name):
    x = np.concatenate([X[:60], np.zeros(300), X])
    assert any(alarm >= 440 for alarm in alarms(name, x))
    assert np.isfinite(CASES[name][0]().transform(x)).all()


@every
@pytest.mark.parametrize(("wanted", "other"), [("up", "down"), ("down", "up")])
def test_alarms_can_be_limited_to_one_direction(name, wanted, other):
    x = np.random.default_rng(2).normal(size=130)
    if name == "variance":
        x[100:] *= 6 if wanted == "up" else 0.05
    else:
        x[100:] += 5 if wanted == "up" else -5
    assert 100 <= alarms(name, x, direction=wanted)[0] < 115
    assert alarms(name, x[:115], direction=other) == []


@pytest.mark.parametrize("adaptive", [True, False])
@pytest.mark.parametrize("fault", ["missing", "constant", "dies", "copy"])
def test_crosier_goes_on_beside_a_useless_channel(fault, adaptive):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 3)) + 3 * rng.normal(size=(400, 1))
    x[300:, 0] += 4
    start = 200 if fault == "dies" else 0
    x[start:, 2] = {"constant": 7.0, "copy": 2 * x[:, 1]}.get(fault, np.nan)
    watcher = OnlineResetDetector(CrosierCusum(100, 1, 1e-6, adaptive), threshold=9)
    assert 300 <= watcher.detect(x).change_points[0] < 310


def test_crosier_copes_with_channels_in_far_apart_units(tmp_path):
    x = np.column_stack([shifted(seed) for seed in range(3)])
    frozen = CrosierCusum(30, 0.5, adaptive_estimation=False)
    expected = frozen.recreate().transform(x)
    assert_allclose(frozen.transform(x * [1e-12, 1, 1e12]), expected, rtol=1e-7)
    watcher = OnlineResetDetector(CrosierCusum(30, 1), threshold=9)
    found = watcher.feed(x[:70])
    watcher.save(tmp_path / "state")
    found += filter(None, map(OnlineResetDetector.load(tmp_path / "state").update, x[70:]))
    assert [alarm.sample for alarm in found] == watcher.detect(x).detected_change_points != []
