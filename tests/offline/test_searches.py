"""What users may expect of either search with any cost."""

from concurrent.futures import CancelledError
from itertools import product

import numpy as np
import pytest
from offline_definitions import COSTS, example

from shiftline import Detection, InputError
from shiftline.core.protocols import Detector
from shiftline.offline import (
    Autoregressive,
    Kernel,
    Mean,
    Pelt,
    SeededBinseg,
    bundles,
    effort,
    problem,
)

pytestmark = pytest.mark.parametrize("search", [Pelt, SeededBinseg])
every_cost = pytest.mark.parametrize("name", COSTS)


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


@every_cost
@pytest.mark.parametrize("columns", [1, 3])
def test_defaults_find_the_changes(search, name, columns):
    x, truth = example(name, np.random.default_rng(0), 800, columns, strength=2.5)
    kept = x.copy()
    for detector in search(name), search(name, n_changes=3):
        found = detector.detect(x)
        assert isinstance(detector, Detector) and isinstance(found, Detection)
        np.testing.assert_allclose(found.change_points, truth, atol=10)
    np.testing.assert_array_equal(x, kept)


@every_cost
def test_defaults_are_quiet_without_change(search, name):
    rng = np.random.default_rng(0)
    found = [search(name).detect(example(name, rng, 500, changes=0)[0]) for _ in range(20)]
    assert sum(bool(result.change_points) for result in found) <= 3
    assert all(result.statistic > 0 for result in found)


@pytest.mark.parametrize("name", sorted(set(COSTS) - {"count"}))
def test_unit_and_offset_do_not_matter(search, name):
    x, _ = example(name, np.random.default_rng(1), 400, 2)
    plain = search(name).detect(x)
    for moved in x * 1e-9, x + 1e9, x * [1e100, -1e-100], np.asfortranarray(x):
        found = search(name).detect(moved)
        assert found.change_points == plain.change_points
        assert found.statistic == pytest.approx(plain.statistic, rel=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", sorted(set(COSTS) - {"count"}))
@pytest.mark.parametrize("size", [1.7e308, 1e160, 1e-160, 1e-310])
def test_extreme_sizes_do_not_matter(search, name, size):
    x, _ = example(name, np.random.default_rng(1), 400, 2)
    x /= abs(x).max()
    assert search(name).detect(x * [size, 1]).change_points == search(name).detect(x).change_points


@pytest.mark.parametrize("cost", [Mean, Kernel])
@pytest.mark.parametrize("size", [1e300, 1e-300])
def test_a_setting_as_extreme_as_the_data(search, cost, size):
    x = normal(200) + np.repeat([0, 5], 100)
    found, plain = search(cost(size)).detect(x * size), search(cost(1)).detect(x)
    assert found.change_points == (100,) and found.statistic == pytest.approx(plain.statistic)


def test_a_constant_column_does_not_raise_the_penalty(search):
    x = np.c_[normal(200) + np.repeat([0, 5], 100), np.full(200, 1e6)]
    assert search(Mean(1)).detect(x).change_points == (100,)


@pytest.mark.parametrize(
    ("name", "top"), [("count", 1e9), *product(["mean", "linear", "variance"], [1e15, 1e100])]
)
def test_a_huge_clean_step_does_not_hide_a_small_one(search, name, top):
    assert search(name).detect(np.repeat([1, 5, top], 100)).change_points == (100, 200)


def test_an_outlier_does_not_take_a_change_for_its_far_side(search):
    x, truth = example("variance", np.random.default_rng(1), 400, strength=3)
    x[50] = 1e9
    np.testing.assert_allclose(search("variance").detect(x).change_points[2:], truth, atol=5)


@every_cost
def test_missing_values_keep_positions(search, name):
    rng = np.random.default_rng(2)
    x, truth = example(name, rng, 900, 3, changes=2, strength=3)
    x[rng.random(x.shape) < 0.05] = x[:20] = x[400:450] = x[:, 2] = np.nan
    np.testing.assert_allclose(search(name).detect(x).change_points, truth, atol=10)


@every_cost
def test_constant_and_short_series_have_no_change(search, name):
    for x in np.zeros(100), np.full((100, 2), 0.1), [3.0], [1.0, 1.0, 1.0]:
        assert search(name).detect(x).change_points == ()


@every_cost
def test_minimum_length(search, name):
    x, _ = example(name, np.random.default_rng(3), 500, changes=19)
    points = search(name, penalty=0.1, min_size=37).detect(x).change_points
    assert points and np.diff([0, *points, 500]).min() >= 37


@pytest.mark.parametrize("name", ["mean", "linear", "variance", "count", "kernel"])
def test_noiseless_step(search, name):
    assert search(name).detect(np.repeat([0.0, 9], [23, 27])).change_points == (23,)


@pytest.mark.parametrize("name", ["mean", "linear"])
def test_huge_values_do_not_hide_small_changes(search, name):
    assert search(name).detect(np.repeat([0, 1e4, 1e4 + 1], 100)).change_points == (100, 200)
    x = normal(600) + np.repeat([0, 1e10, 1e10 + 5], 200)
    assert search(name).detect(x).change_points == (200, 400)


def test_a_fill_value_is_a_segment_of_its_own(search):
    x = normal(600) + np.repeat([0, 5], 300)
    x[100] = 1e20
    assert search().detect(x).change_points == (100, 101, 300)


def test_outliers_do_not_pass_for_noise(search):
    short = normal(40) + np.repeat([0, 8], 20)
    short[8] = 1e12
    assert search().detect(short).change_points == (8, 9, 20)
    x = normal(600) + np.repeat([0, 5], 300)
    x[7::30] = 9999
    expected = sorted([*range(7, 600, 30), *range(8, 600, 30), 300])
    assert list(search().detect(x).change_points) == expected


@pytest.mark.parametrize("name", ["mean", "linear", "kernel"])
def test_a_flat_stretch_does_not_lower_the_noise_level(search, name):
    x = np.r_[np.full(4000, 8.0), normal(300)]
    assert search(name).detect(x).change_points == (4000,)
    x = np.r_[x[:4100], x[:4000]]
    assert search(name).detect(x).change_points == (4000, 4100)


def test_counts_that_are_huge_and_steady(search):
    x = 10**9 + np.repeat([0, 3], 100)
    for data in x, x + normal(200).round() / 2:
        assert search("count").detect(data).change_points == (100,)


@pytest.mark.parametrize("cost", [Mean, Kernel])
def test_settings_for_each_column_allow_for_an_empty_one(search, cost):
    x = normal(200, 3) + np.repeat([0, 5], 100)[:, None]
    x[:, 1] = np.nan
    found, plain = search(cost([1, 50, 2])).detect(x), search(cost([1, 2])).detect(x[:, ::2])
    assert (found.change_points, found.statistic) == ((100,), plain.statistic)


def test_a_number_of_changes_uses_the_room_that_is_left(search):
    x = np.repeat([0.0, 9, 3, 4, 20], [15, 10, 10, 10, 15])
    assert search(n_changes=4, min_size=10).detect(x).change_points == (15, 25, 35, 45)


def test_lines(search):
    (point,) = search("linear").detect(abs(np.arange(200.0) - 120) + normal(200)).change_points
    assert abs(point - 120) <= 3
    line = 0.1 * np.arange(5000) - 77.7
    line[1000:2000] = np.nan
    assert search("linear").detect(line).change_points == ()


def test_stuck_and_rounded_sensors(search):
    x = normal(300)
    x[100:200] = 0
    assert search("variance").detect(x).change_points == (100, 200)
    assert search("variance").detect(normal(2000).round()).change_points == ()


def test_gaps_do_not_pass_for_quiet_segments(search):
    x = normal(2000, 6)
    x[np.arange(2000) % 10 > 0, 1:] = np.nan
    assert search("variance").detect(x).change_points == ()
    x = x[:, 0]
    x[np.random.default_rng(1).random(2000) < 0.4] = np.nan
    assert search(Autoregressive(3)).detect(x).change_points == ()


@every_cost
def test_more_changes_than_there_are(search, name):
    points = search(name, n_changes=5).detect(np.repeat([0.0, 9, 4], 300)).change_points
    assert len(points) == 5
    assert name == "autoregressive" or {300, 600} <= set(points)


def test_counts_may_be_overdispersed_or_rare(search):
    rng = np.random.default_rng(0)
    for x in rng.negative_binomial(10, 0.1, 2000), rng.poisson(0.02, 5000):
        assert search("count").detect(x).change_points == ()


def test_kernel_sees_dependence(search):
    x = normal(600, 2)
    x[:, 1] = np.repeat([1, -1], 300) * x[:, 0] + 0.2 * x[:, 1]
    for cost in Kernel(), Kernel(rank=20):
        np.testing.assert_allclose(search(cost).detect(x).change_points, [300], atol=5)


def test_threads_do_not_change_the_result(search, monkeypatch):
    x, _ = example("mean", np.random.default_rng(0), 60_000, 2, changes=20)
    found = set()
    for threads in "13":
        monkeypatch.setenv("SHIFTLINE_THREADS", threads)
        result = search().detect(x)
        found.add((result.change_points, result.statistic))
    assert len(found) == 1


@every_cost
def test_pausing_does_not_change_the_result(search, name, monkeypatch):
    x, _ = example(name, np.random.default_rng(0), 300)
    whole = search(name).detect(x)
    for module in effort, problem:
        monkeypatch.setattr(module, "UPDATES_PER_CALL", 500)
    paused = search(name).detect(x)
    assert (paused.change_points, paused.statistic) == (whole.change_points, whole.statistic)


def test_a_cancelled_search_stops(search, monkeypatch):
    def cancel():
        raise CancelledError

    for module in effort, problem:
        monkeypatch.setattr(module, "stop_if_cancelled", cancel)
    with pytest.raises(CancelledError):
        search().detect(normal(100))


def test_limits_name_a_route_that_works(search, monkeypatch):
    monkeypatch.setattr(effort, "_UPDATES_PER_SEARCH", 1)
    monkeypatch.setattr(effort, "_OVERDRAFT", 1)
    monkeypatch.setattr(effort, "UPDATES_PER_CALL", 100_000)
    monkeypatch.setattr(bundles, "_MOST_NUMBERS", 1000)
    ramp = np.arange(20_000.0)
    for x in ramp, np.c_[ramp, ramp]:
        if search is Pelt:
            with pytest.raises(InputError, match="use SeededBinseg"):
                search(Mean(1), penalty=2e11).detect(x)
        else:
            assert search(Mean(1), penalty=2e11).detect(x).change_points


@pytest.mark.parametrize(
    ("settings", "data", "message"),
    [
        ({"cost": "l2"}, [1, 2], "one of 'mean'"),
        ({"penalty": -1}, [1, 2], "at least 0"),
        ({"penalty": 1, "n_changes": 1}, [1, 2], "only one"),
        ({"n_changes": 1.5}, [1, 2], "whole number"),
        ({"min_size": 0}, [1, 2], "min_size"),
        ({"n_changes": 2, "min_size": 2}, [1, 2, 3, 4, 5], "at most 1"),
        ({}, [1, np.inf], "infinite at index 1"),
        ({}, np.r_[normal(99), 1e300], "set them to NaN"),
        ({}, np.r_[normal(99), -1.7e308], "set them to NaN"),
        ({}, np.repeat([1, 5, 1e300], 20), "set them to NaN"),
        ({"cost": "count"}, np.r_[np.arange(99) % 3, 1e20], "set them to NaN"),
        ({"cost": "count"}, [1e-300, 3e-300], "between 1e-100 and 1e.100"),
        ({"cost": Mean(1e-200)}, normal(50), "raise scale"),
        ({"cost": Mean(1e-120)}, normal(50), "below the noise level"),
        ({"cost": Mean(1e200)}, normal(50), "above the noise level"),
        ({"cost": Kernel(1e-320)}, normal(50), "raise bandwidth"),
        ({}, [np.nan] * 5, "every value is missing"),
        ({}, [], "not empty"),
        ({"cost": "count"}, [1, -1], "negative"),
        ({"cost": Mean([1, 2])}, [1, 2], "one for each"),
        ({"cost": Mean(0)}, [1, 2], "above zero"),
        ({"cost": Autoregressive()}, [1, np.nan] * 30, "fill the gaps"),
        ({"cost": "kernel"}, [[1, np.nan], [np.nan, 1]] * 5, "without gaps"),
        ({"cost": "kernel"}, normal(200_000, 6), r"Kernel\(rank=64\)"),
    ],
)
def test_bad_input(search, settings, data, message):
    with pytest.raises(InputError, match=message):
        search(**settings).detect(data)


def test_a_signal_lying_on_its_side_is_refused(search):
    with pytest.raises(InputError, match=r"signal\.T"):
        search().detect(np.ones((1, 50)))
