"""Meters and counters."""

import numpy as np
import pytest
from pytest import approx

from shiftline import detect

HOUR = np.arange(2000)


@pytest.fixture(params=range(2))
def rng(request):
    return np.random.default_rng(request.param)


def meter(rng, rate=1):
    return np.cumsum(rng.gamma(9, 1, 2000) * rate)


@pytest.mark.parametrize("reading", [0, -9999, 1e6])
def test_a_misreading_is_an_outlier(rng, reading):
    total = 50_000 + meter(rng)
    usual, total[900] = total[900], reading
    found = detect(total)
    assert found.changes == ()
    ((start, kind, value),) = [(event.start, event.kind, event.value) for event in found.events]
    assert (start, kind, value) == (900, "outlier", approx(reading, abs=1e-6))
    assert found.events[0].usual == approx(usual, abs=30)


def test_nights_and_weekends_are_no_stuck_sensor(rng):
    working = (HOUR % 24 >= 6) & (HOUR % 24 < 22) & (HOUR // 24 % 7 < 5)
    found = detect(np.cumsum(working * rng.poisson(40, 2000)))
    assert found.changes == found.events == ()


def test_a_standstill_is_all_that_is_reported(rng):
    found = detect(meter(rng, (HOUR < 1000) | (HOUR >= 1300)))
    assert found.change_points == approx([1000, 1300], abs=1)


def test_a_new_rate_and_then_a_reset(rng):
    total = meter(rng, np.where(HOUR < 600, 1, 1.5))
    total[1400:] -= total[1399]
    faster, reset = detect(total).changes
    assert (faster.index, faster.kind) == (approx(600, abs=10), "slope")
    assert (reset.index, reset.kind) == (1400, "level")


def test_a_counter_of_rare_faults(rng):
    assert detect(rng.poisson(0.02, 2000).cumsum()).changes == ()
    (change,) = detect(rng.poisson(np.where(HOUR < 1200, 0.1, 0.5)).cumsum()).changes
    assert (change.index, change.kind) == (approx(1200, abs=30), "slope")


def test_a_leak_is_as_large_as_what_it_lost():
    rate = np.where((HOUR >= 1000) & (HOUR < 1060), 4, 1)
    (change,) = detect(meter(np.random.default_rng(1), rate)).changes
    assert change.after - change.before == approx(60 * 27, rel=0.15)


@pytest.mark.parametrize("length", [500, 10_000])
def test_a_reset_stands_out_of_skewed_increments(rng, length):
    total, at = rng.exponential(size=length).cumsum(), length * 3 // 5
    total[at:] -= total[at - 1]
    assert detect(total).change_points == (at,)


def test_a_few_readings_of_zero_are_an_event(rng):
    total = 10_000 + meter(rng)
    total[500:503] = 0
    found = detect(total)
    assert found.changes == ()
    assert [(event.start, event.stop) for event in found.events] == [(500, 503)]


def test_the_trips_of_an_odometer_are_no_changes(rng):
    driving = np.repeat(np.arange(200) % 2, rng.integers(np.resize([10, 5], 200), [100, 30] * 100))
    assert detect(meter(rng, driving[:2000])).changes == ()


def test_a_total_that_starts_again_each_day_changes_only_with_its_rate(rng):
    days = rng.gamma(4, 1, (14, 288))
    assert detect(days.cumsum(axis=1).ravel()).changes == ()
    days.ravel()[2400:] *= 1.5
    (change,) = detect(days.cumsum(axis=1).ravel()).changes
    assert (change.index, change.kind) == (approx(2400, abs=25), "slope")
    assert (change.before, change.after) == approx((4, 6), rel=0.05)
