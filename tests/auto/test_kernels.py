"""The compiled pieces against their plain definitions."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import solve_discrete_lyapunov, toeplitz

from shiftline.auto.contest import BEND, LIGHT_TAIL, STEP, contest, whiten
from shiftline.auto.placing import profile
from shiftline.auto.proposals import best_step, best_tilted
from shiftline.auto.pulse import pulse
from shiftline.auto.sketch import _partition
from shiftline.auto.smoothing import baseline, median_of_five
from shiftline.core.vectors import running_mean


@pytest.fixture
def r():
    return np.random.default_rng(0)


def left_by(y, *regressors):
    design = np.column_stack([np.ones(len(y)), *regressors])
    return np.sum((y - design @ np.linalg.lstsq(design, y)[0]) ** 2)


def test_whitening_is_the_exact_gaussian_likelihood(r):
    lags, y = np.array([0.9, -0.5, 0.2]), r.normal(size=(1, 12))
    step = np.vstack([lags, np.eye(3)[:2]])
    state = solve_discrete_lyapunov(step, np.diag([1.0, 0, 0]))
    covariance = toeplitz([(np.linalg.matrix_power(step, k) @ state)[0, 0] for k in range(12)])
    shocks = np.empty_like(y)
    assert_allclose(whiten(y, lags, np.ones(12), shocks), np.linalg.slogdet(covariance)[1])
    assert_allclose(np.sum(shocks**2), y[0] @ np.linalg.solve(covariance, y[0]))


@pytest.mark.parametrize("form", [STEP, BEND])
def test_profile_is_the_likelihood_ratio_at_every_place(r, form):
    t = np.arange(80.0)

    def term(at):
        return t >= at if form == STEP else np.maximum(t - at + 0.5, 0)

    y = r.normal(size=80) + 2 * term(30)
    naive = [40 * np.log(left_by(y, t) / left_by(y, t, term(at))) for at in range(3, 78)]
    assert_allclose(profile(y - y.mean(), t, 30, form, 1)[3:78], naive, rtol=1e-6)


def test_a_weak_step_gains_its_likelihood_ratio():
    t = np.arange(100.0)
    y = np.random.default_rng(1).normal(size=100) + 0.4 * (t >= 50)
    gain = contest(
        y - y.mean(), t, np.ones(100), 50, np.empty(0), 0, False, 5.0, 1e-9, LIGHT_TAIL, 0.0
    )[0]
    assert 0 < gain < 10
    assert_allclose(gain, 99 * np.log(left_by(y) / left_by(y, t >= 50)) * 100 / 103, rtol=0.01)


def test_best_cuts_equal_brute_force(r):
    for _ in range(10):
        y, t, cuts = r.normal(size=40).cumsum(), r.uniform(0.5, 2, 40).cumsum(), range(4, 37)
        after = np.arange(40) >= np.arange(41)[:, None]
        assert best_step(np.r_[0, y.cumsum()], 0, 40, 4) == min(
            cuts, key=lambda c: left_by(y, after[c])
        )
        assert best_tilted(y, t, 4) == (
            min(cuts, key=lambda c: left_by(y, t, after[c])),
            min(cuts, key=lambda c: left_by(y, t, after[c], t * after[c])),
        )


def test_sketch_equals_brute_force(r):
    y, t = r.normal(size=14).cumsum(), np.arange(14.0)

    def cost(edges):
        parts = [slice(a, b) for a, b in pairwise(edges)]
        return sum(1 + min(left_by(y[s]), left_by(y[s], t[s]) + 0.5) for s in parts)

    options = [(0, *cuts, 14) for k in range(4) for cuts in combinations(range(3, 12), k)]
    starts, edges = _partition(y[None], t, 1.0, 0.5, 3), [14]
    while edges[0]:
        edges.insert(0, starts[edges[0]])
    assert tuple(edges) == min((e for e in options if min(np.diff(e)) >= 3), key=cost)


def test_smoothers_match_numpy(r):
    y, t = r.normal(size=9000), r.uniform(0.5, 2, 9000).cumsum()
    fits = [np.polynomial.Legendre.fit(t[s], y[s], 3)(t[s]) for s in (slice(200), slice(200, None))]
    assert_allclose(
        baseline(y, t, np.array([0, 200, 9000]), 3, 30), np.concatenate(fits), atol=1e-8
    )
    windows = np.lib.stride_tricks.sliding_window_view(y, 5)
    assert_allclose(median_of_five(y)[2:-2], np.median(windows, axis=1))
    assert_allclose(running_mean(y, 2)[2:-2], windows.mean(axis=1), atol=1e-10)


def test_the_running_median_follows_a_line_to_its_ends_but_not_a_spike():
    line = np.arange(20.0)
    assert_allclose(median_of_five(line), line)
    assert median_of_five(np.r_[line, 1e3])[-1] < 25


def test_a_whole_turn_through_two_faint_cycles_is_no_burst_of_speed():
    t, sizes, phases = np.arange(4800.0), np.ones(400), np.zeros(400)
    sizes[20:22], phases[20:22] = 0.2, [2 * np.pi / 3, 4 * np.pi / 3]
    y = np.repeat(sizes, 12) * np.cos(2 * np.pi * t / 12 - np.repeat(phases, 12))
    assert pulse(y, t + 1e-9, 1 / 12)[2].sum() == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("gain", [0.03, 0.1, -0.5, 1.5])
@pytest.mark.parametrize("cycles", [20, 400])
def test_a_steady_gain_in_phase_is_the_pace(gain, cycles):
    t = np.arange(12.0 * cycles)
    gains = np.where(np.arange(cycles) < cycles // 2, 0, gain)
    y = np.cos(2 * np.pi * t / 12 - np.repeat(gains.cumsum(), 12))
    assert_allclose(pulse(y, t + 1e-9, 1 / 12)[2], gains[1:], atol=1e-6)
