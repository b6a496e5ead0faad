"""Series that move without a switch, and the switches that their null worlds must not swallow."""

import numpy as np
import pytest
from latent_cases import SWITCH, TIME, red, wave
from numpy.testing import assert_allclose, assert_array_equal

from shiftline import certify
from shiftline.evidence import AutoregressiveNull
from shiftline.evidence.warps import Warp, fit_warp
from shiftline.latent.likelihoods import spectral_whittle, switching_ar


def unit(seed, memory):
    return red(seed, lags=(memory,)) * np.sqrt(1 - memory**2)


def walk(seed):
    return 0.1 * unit(seed + 100, 0).cumsum() + unit(seed, 0)


QUIET = {
    "log-normal": lambda seed: np.exp(0.6 * unit(seed, 0.8)),
    "walk under noise": walk,
    "warm-up": lambda seed: 80 - 60 * np.exp(-TIME / 200) + 0.5 * unit(seed, 0.5),
    "quick cooling": lambda seed: 60 * np.exp(-TIME / 80) + unit(seed, 0.3),
}
SWITCHING = {
    "shift": lambda seed: unit(seed, 0.7) + 2 * SWITCH,
    "one switch": lambda seed: unit(seed, 0.7) + 3 * (TIME > 600),
    "log-normal": lambda seed: np.exp(0.4 * unit(seed, 0.7) + 1.2 * SWITCH),
    "on a walk": lambda seed: walk(seed) + 8 * SWITCH,
}


def rejections(world, model, count):
    found = (
        certify(world(i), model=model, n_null=19, stop_after=1, seed=i).p_value
        for i in range(count)
    )
    return sum(p <= 0.05 for p in found)


@pytest.mark.parametrize("model", [spectral_whittle(), switching_ar()], ids=["spectral", "ar"])
@pytest.mark.parametrize("kind", QUIET)
def test_movement_without_a_switch_is_seldom_certified(kind, model):
    assert rejections(QUIET[kind], model, 6) <= 1


@pytest.mark.parametrize("kind", SWITCHING)
def test_a_switch_is_not_swallowed(kind):
    assert rejections(SWITCHING[kind], spectral_whittle(), 3) == 3


def test_a_walk_is_redrawn_at_its_own_speed_around_gaps():
    x = walk(0)
    x[300:340] = np.nan
    fitted = AutoregressiveNull(season=False).fit(x)
    assert fitted.baselines[0].wander == pytest.approx(0.095, rel=0.4)
    assert_array_equal(np.isnan(fitted.draw(np.random.default_rng(0))), np.isnan(x))


def test_without_trend_and_steps_nothing_curves_or_wanders():
    for x in walk(0), QUIET["warm-up"](0):
        (baseline,) = AutoregressiveNull(trend=False, steps=False).fit(x).baselines
        assert (baseline.wander, baseline.drift.bends) == (0, 0)


def test_worlds_do_not_repeat_the_turns_of_two_tones():
    x = 3 * wave(np.where(SWITCH, 0.12, 0.05)) + unit(0, 0)
    curve = AutoregressiveNull().fit(x).baselines[0].curve()
    for frequency in 0.05, 0.12:
        mixed = curve * np.exp(2j * np.pi * frequency * TIME)
        sizes = np.abs(mixed.reshape(-1, 120).mean(axis=1))
        assert np.ptp(sizes) < 0.3  # In the series itself, each goes from 0 to 1.5.


@pytest.mark.parametrize("sign", [1, -1])
def test_a_warp_evens_out_noise_that_follows_the_level(sign):
    hidden = unit(0, 0.8)
    x = sign * np.exp(0.6 * hidden)
    x = (x - x.mean()) / x.std()
    warp = fit_warp(x)
    assert abs(np.corrcoef(warp(x), hidden)[0, 1]) > 0.99
    assert_allclose(warp.undo(warp(x)), x, atol=1e-12)
    assert fit_warp(hidden) == Warp()
