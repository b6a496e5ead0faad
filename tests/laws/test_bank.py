from dataclasses import replace

import numpy as np
import pytest
from laws_naive import naive_summaries
from numpy.testing import assert_allclose

from shiftline.laws.backend import backend_for
from shiftline.laws.bank import draw_bank
from shiftline.laws.batch import read_batch

CPU = backend_for("cpu")


def summaries(bank, series):
    batch = bank.standard(read_batch(series, CPU, "X"))
    found = np.empty((len(series), len(bank.groups), 5, 32))
    for block in bank.blocks(batch, CPU):
        found[block] = bank.summaries(batch, block, CPU)
    return found


def drawn(series, budget=512):
    return draw_bank(read_batch(series, CPU, "X"), budget, np.random.default_rng(0))


@pytest.mark.parametrize(("precision", "tolerance"), [(np.float64, 1e-6), (np.float32, 1e-5)])
def test_summaries_match_their_definition(precision, tolerance):
    rng = np.random.default_rng(0)
    bank = drawn(rng.normal(size=(12, 3, 200)))[0]
    bank = replace(bank, laws=bank.laws.astype(precision))
    series = [rng.normal(size=(3, n)) for n in (1, 2, 9, 40, 41, 42, 43, 2100)]
    series[3][0, 7] = series[4][1] = series[-1][2, 2040:2050] = np.nan
    expected = [naive_summaries(bank, x) for x in series]
    assert_allclose(summaries(bank, series), expected, atol=tolerance)


def test_strides_far_beyond_the_series_cost_nothing_and_change_nothing():
    rng = np.random.default_rng(0)
    bank, short = drawn(rng.normal(size=(12, 900)))[0], [rng.normal(size=(1, n)) for n in (9, 20)]
    wide, widest = (replace(bank, groups=bank.groups * (1, 1, k, 1)) for k in (100, 1 << 22))
    assert_allclose(summaries(widest, short), [naive_summaries(wide, x) for x in short], atol=1e-5)


@pytest.mark.parametrize("count", [10, 45])
def test_a_law_comes_from_the_series_that_owns_it(count):
    tones = np.sin(np.linspace(0.2, 1.2, count)[:, None] * np.arange(60))
    bank, owners = drawn(tones, 2048)
    assert np.ptp(np.bincount(owners.ravel())) <= 1
    # A pure tone has a law that leaves nothing of it, so its projections are flat.
    found = summaries(bank, tones)[owners[0], 0, :, np.arange(32)]
    assert_allclose(found[:, 3], found[:, 4], atol=1e-5)


def test_rounding_does_not_decide_a_flat_stretch_far_from_the_mean():
    x = np.zeros((12, 4000))
    x[0] = 7.3
    x = [x[0, :40], *x[1:]]
    bank, owners = drawn(x)
    inside = (bank.groups[:, 3] == 0) & (bank.groups[:, 2] < 4)
    assert not summaries(bank, x[:1])[0, :, 0][(owners == 0) & inside[:, None]].any()
