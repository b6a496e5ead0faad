import numpy as np
import pytest
from latent_cases import BUDGET, SWITCH, TIME, planted, red

from shiftline.latent import recover
from shiftline.latent.likelihoods import spectral_whittle, switching_ar
from shiftline.latent.likelihoods.columns import drifting_columns
from shiftline.latent.likelihoods.levels import plain_levels

THREE = np.repeat([2, 0, 1, 2, 1, 0], [200, 290, 180, 310, 230, 230])
both = pytest.mark.parametrize("model", [spectral_whittle(), switching_ar()], ids=["frames", "ar"])


@both
@pytest.mark.parametrize("gap", [6, 100])
@pytest.mark.parametrize("path", [SWITCH, THREE], ids=["two", "three"])
def test_each_plain_level_gets_a_state_however_far_apart(model, gap, path):
    result = recover(red(lags=(0.5,)) + gap * path, model=model, states="levels", **BUDGET)
    assert result.n_states == path.max() + 1
    assert "level" in result.fired()
    assert (result.tick_path() == path).mean() > 0.99


def test_levels_are_found_in_any_column_and_through_gaps():
    x = np.column_stack([red(1), red() + 20 * THREE])
    x[100:160, 0] = x[500:530, 1] = np.nan
    assert (recover(x, states="levels", **BUDGET).tick_path() == THREE).mean() > 0.99


@pytest.mark.parametrize("x", [red(), planted("spread"), red() + TIME / 20, red().cumsum()])
def test_other_series_keep_two_states(x):
    assert recover(x, states="levels", **BUDGET).n_states == 2


def ramping(seed):
    on = np.repeat([0, 1] * 3, np.random.default_rng(seed).integers(200, 280, 6))
    age = np.concatenate(
        [np.arange(len(run)) for run in np.split(on, np.diff(on).nonzero()[0] + 1)]
    )
    return on * (15 + 0.05 * age) + red(seed, n=len(on))


def flag(seed):
    return np.repeat([0.0, 1.0] * 3, np.random.default_rng(seed).integers(120, 360, 6))


@pytest.mark.parametrize("make", [ramping, flag])
def test_neither_a_wrong_drift_nor_rounding_error_makes_a_third_level(make):
    for seed in range(8):
        found = plain_levels(drifting_columns(make(seed)[:, None], True, True, 2.0)[0], 2)
        assert found is None or len(found.own) == 2
