import numpy as np
import pytest
from latent_cases import BUDGET, SWITCH, planted

from shiftline.latent import recover
from shiftline.latent.likelihoods import spectral_whittle, switching_ar


@pytest.mark.parametrize("model", [spectral_whittle(), switching_ar()], ids=["frames", "ticks"])
def test_a_clear_switch_has_an_interval_far_shorter_than_a_frame(model):
    result = recover(planted("level"), model=model, **BUDGET)
    low, high = result.switch_intervals().T
    found, true = np.array(result.change_points), np.flatnonzero(np.diff(SWITCH)) + 1
    assert ((low <= found) & (found <= high) & (high - low < 48)).all()
    assert ((low <= true) & (true <= high)).sum() >= 4
