import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from shiftline.latent.likelihoods.spectra import read_spectra, spectra_of

ROWS = np.random.default_rng(0).normal(size=(2, 3, 700))
EDGES = np.array([0, 2, 98, 241, 300, 301, 350, 446, 500, 611, 700])


def read(spectra, cycles):
    out = np.empty((2, 4, spectra.table.shape[-1]))
    read_spectra(spectra, 1, 1, cycles, out)
    return out[..., : len(EDGES) - 1]


@pytest.mark.parametrize("cycles", [0.0, 1e-4, 10 / 286, 0.0457, 0.499, 0.5, 0.93, 7.31])
def test_sums_and_slopes_match_their_definition(cycles):
    time = np.arange(700) - np.repeat(EDGES[:-1], np.diff(EDGES)) - 143 // 2
    terms = ROWS[1, 1:] * ROWS[1, -1] * np.exp(2j * np.pi * cycles * time)
    sums, slopes = (np.add.reduceat(x, EDGES[:-1], 1) for x in (terms, 2j * np.pi * time * terms))
    found = read(spectra_of(ROWS, EDGES), cycles)
    assert_allclose(found[:, 0] + 1j * found[:, 1], sums, atol=1e-10)
    assert_allclose(found[:, 2] + 1j * found[:, 3], slopes, atol=1e-7)


def test_earlier_readings_change_nothing():
    used = spectra_of(ROWS, EDGES)
    for cycles in 0.03, 0.96, np.inf:
        read(used, cycles)
    assert_array_equal(read(used, 0.041), read(spectra_of(ROWS, EDGES), 0.041))
