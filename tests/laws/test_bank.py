from dataclasses import replace

import numpy as np
from numpy.testing import assert_allclose

from shiftline.laws.backend import backend_for
from shiftline.laws.bank import draw_bank
from shiftline.laws.batch import read_batch


def test_strides_far_beyond_the_series_cost_nothing_and_change_nothing():
    rng, cpu = np.random.default_rng(0), backend_for("cpu")
    bank = draw_bank(read_batch(rng.normal(size=(12, 900)), cpu, "X"), 512, rng)[0]
    short = read_batch([rng.normal(size=n) for n in (9, 20, 14)], cpu, "X")
    assert_allclose(bank.summaries(short, cpu), bank._summaries(short, cpu), atol=1e-6)
    wide, widest = (replace(bank, groups=bank.groups * (1, 1, k, 1)) for k in (100, 1 << 22))
    assert_allclose(widest.summaries(short, cpu), wide._summaries(short, cpu), atol=1e-6)
