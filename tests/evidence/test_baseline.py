import numpy as np
import pytest
from scipy.signal import lfilter

from shiftline.evidence.baseline import fit_baseline


@pytest.mark.parametrize("seed", range(3))
def test_switches_under_a_daily_cycle_are_not_taken_for_a_second_cycle(seed):
    stays = [300, 200, 410, 260, 350, 180, 420, 310, 250, 200]
    noise = lfilter([1], [1, -0.6], np.random.default_rng(seed).normal(0, 0.6, 2880))
    x = noise + np.repeat([0, 2] * 5, stays) + 4 * np.sin(2 * np.pi * np.arange(2880) / 288)
    found = fit_baseline((x - x.mean()) / x.std())
    assert found.drift.frequencies == pytest.approx([1 / 288], rel=0.01)
    assert found.edges[1:] == pytest.approx(np.cumsum(stays), abs=20)
