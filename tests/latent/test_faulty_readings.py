import numpy as np
import pytest
from latent_cases import SWITCH, red

from shiftline import InputError, certify
from shiftline.latent import recover
from shiftline.latent.likelihoods import spectral_whittle, switching_ar

BUDGET = {"chains": 2, "draws": 300, "warmup": 200}
MODELS = pytest.mark.parametrize("model", [spectral_whittle(), switching_ar()], ids=["frame", "ar"])


@MODELS
@pytest.mark.parametrize(("shift", "fired"), [(0, ()), (4, ("level",))])
def test_a_glitch_is_no_regime(model, shift, fired):
    x = red() / red().std() + shift * SWITCH
    x[650] = 9999
    assert recover(x, model=model, **BUDGET).fired() == fired
    assert x[650] == 9999


@MODELS
def test_a_machine_that_reads_zero_when_off(model):
    result = recover(SWITCH * (4 + red() / red().std()), model=model, **BUDGET)
    assert {"level", "spread"} <= set(result.fired())
    assert np.mean(result.tick_path() == SWITCH) > 0.99


def test_certify_says_what_it_lacks_and_what_it_cannot_use():
    with pytest.raises(InputError, match="needs model="):
        certify(red(), spectral_whittle())
    with pytest.raises(InputError, match="no sampler, so it has no 'refit_draws'"):
        certify(red(), model=spectral_whittle(), refit_draws=200)
