import numpy as np
import pytest
from laws_naive import KINDS, check_search, naive_laws
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import hankel

from shiftline.laws.backend import backend_for
from shiftline.laws.cpu import quantiles
from shiftline.laws.finding import laws_of

CPU = backend_for("cpu")
LEVELS = [0, 0.001, 0.05, 1 / 3, 0.5, 0.99, 1]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("laws", [1, 2, 13, 64, 65, 700, quantiles.SAMPLE, 40_001])
def test_quantiles_are_exact(kind, laws):
    check_search(CPU, kind, laws, LEVELS)


def test_quantiles_are_exact_at_random_sizes():
    rng = np.random.default_rng(0)
    for seed in range(150):
        shape = {"dimension": rng.integers(2, 30), "windows": rng.integers(3, 40), "seed": seed}
        check_search(CPU, rng.choice(KINDS), int(rng.integers(1, 900)), rng.random(2), **shape)


def test_a_misleading_sample_costs_no_exactness(monkeypatch):
    monkeypatch.setattr(quantiles, "_shuffling_step", lambda size: 1)
    angles = np.linspace(0, np.pi / 2, 50_000)
    laws, z = np.column_stack([np.sin(angles), np.cos(angles)]), np.eye(2)
    search = CPU.quantiles(laws, np.array([0, len(laws)]))
    found = search(z[None], np.array([0]), slice(0, 1), np.array(LEVELS))[0]
    assert_allclose(found, np.quantile((z @ laws.T) ** 2, LEVELS, axis=1), rtol=1e-12)


@pytest.mark.parametrize("dimension", [2, 3, 5, 12, 30])
def test_laws_are_lapacks(dimension):
    samples = np.random.default_rng(dimension).normal(size=(21, 2 * dimension - 1)).cumsum(axis=1)
    expected = [naive_laws(x, len(x), dimension, 1)[0] for x in samples]
    laws = laws_of(samples, CPU)
    signs = np.sign((laws * expected).sum(axis=1, keepdims=True))
    assert_allclose(laws * signs, expected, atol=1e-10)
    assert_array_equal(laws_of(samples[5:6], CPU), laws[5:6])


@pytest.mark.parametrize(
    "window",
    [np.zeros(9), np.ones(9), np.arange(9.0), np.sin(np.arange(9)), np.array([1, 2, -1.0])],
)
def test_a_tied_law_is_an_eigenvector_that_rounding_does_not_move(window):
    laws = laws_of(window * np.array([[1], [0.1], [3e7], [1e-200]]), CPU)
    assert_allclose(laws, laws[[0] * 4], atol=1e-12)
    size = laws.shape[1]
    matrix = hankel(window[:size], window[size - 1 :])
    least = np.abs(np.linalg.eigvalsh(matrix)).min()
    assert_allclose(matrix @ laws[0], least * laws[0], atol=1e-12)
