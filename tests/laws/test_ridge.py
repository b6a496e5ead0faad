import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from shiftline.laws import ridge


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(ridge, "_EXACT", 100)
    monkeypatch.setattr(ridge, "_PENALTIES", [0.02])


def table(kinds, classes):
    """603 rows as the classifier makes them, with `kinds` different ones, and their classes."""
    rng = np.random.default_rng(classes)
    x = rng.normal(size=(kinds, 700)) / np.sqrt(7 * np.arange(1, 701))
    x[:, -1] = 3
    return x[np.arange(603) % kinds].astype(np.float32), rng.integers(classes, size=603)


@pytest.mark.parametrize(("kinds", "classes"), [(603, 2), (603, 5), (603, 12), (7, 3), (1, 2)])
def test_steps_end_at_the_exact_scores(kinds, classes):
    x, codes = table(kinds, classes)
    weights, _ = ridge.fit_ridge(x, codes, np.random.default_rng(0))
    gram = x @ x.astype(float).T
    exact = gram @ np.linalg.solve(gram + 0.02 * np.eye(603), np.eye(classes)[codes])
    assert_allclose(x @ weights, exact, atol=0.01)


def test_threads_do_not_change_the_steps(monkeypatch):
    found = []
    for threads in "13":
        monkeypatch.setenv("SHIFTLINE_THREADS", threads)
        found.append(ridge.fit_ridge(*table(603, 3), np.random.default_rng(0))[0])
    assert_array_equal(*found)
