import numpy as np
import pytest
from latent_cases import BUDGET, SWITCH, TIME, planted, red

from shiftline.latent import recover
from shiftline.latent.likelihoods import spectral_whittle, switching_ar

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
