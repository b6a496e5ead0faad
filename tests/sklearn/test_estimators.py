import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from laws_naive import naive_features
from numpy.testing import assert_allclose, assert_array_equal

from shiftline import InputError
from shiftline.laws import classifier, ridge
from shiftline.laws.batch import Batch
from shiftline.laws.penalties import best_fit, tridiagonal

pytest.importorskip("sklearn")

from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from shiftline.sklearn import LawClassifier, LawTransformer


def tones(count, seed, channels=1, length=60):
    rng, labels = np.random.default_rng(seed), np.arange(count) % 2
    phases = (0.3 + 0.5 * labels)[:, None, None] * np.arange(length)
    x = np.sin(phases + rng.uniform(0, 6, (count, channels, 1)))
    return x + rng.normal(0, 0.2, x.shape), np.array(["slow", "fast"])[labels]


@parametrize_with_checks([LawClassifier(n_laws=128), LawTransformer()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_transformer_in_a_grid_search_with_named_output():
    x, y = tones(20, 0, channels=2)
    steps = make_pipeline(LawTransformer(), StandardScaler(), RidgeClassifier())
    search = GridSearchCV(steps.set_output(transform="pandas"), {"lawtransformer__L": [3, 4]}, cv=2)
    assert search.fit(x, y).score(*tones(20, 1, channels=2)) == 1
    frame = LawTransformer(L=3).set_output(transform="pandas").fit_transform(x, y)
    assert isinstance(frame, pd.DataFrame)
    assert frame.columns[1] == "RLK(5, 3, 1)|Cfast|Fmean(q0.05)|m1"


def test_transformer_leaves_out_a_series_own_laws_and_its_copys():
    x = np.random.default_rng(0).normal(size=(7, 2, 30))
    x[5], y, methods = x[1], np.array([0, 1, 0, 1, 2, 1]), [["mean", 0.05], ["mean_all"]]
    x[0, 1, 7] = np.nan
    features = LawTransformer(L=3, extr_methods=methods).fit(x[:6], y).transform(x)
    for row, kept in {0: [1, 2, 3, 4, 5], 1: [0, 2, 3, 4], 6: list(range(6))}.items():
        assert_allclose(
            features[row], naive_features(x[kept], y[kept], [(5, 3, 1)], x[row], methods)
        )
    others = x[[0, 1, 2, 3, 5]]
    assert_allclose(features[4, 8:], naive_features(others, [0] * 5, [(5, 3, 1)], x[4], methods))


@pytest.mark.parametrize(("count", "hop"), [(12, 60), (36, 20)])
def test_classifier_trains_on_no_laws_of_a_series_own_samples(count, hop, monkeypatch):
    seen = {}

    def spy(name):
        original = getattr(classifier, name)
        return lambda *args: seen.setdefault(name, (args, original(*args)))[1]

    for name in ("draw_bank", "fit_ridge"):
        monkeypatch.setattr(classifier, name, spy(name))
    recording, rows = np.random.default_rng(0).normal(size=(1, 800)), np.arange(count)
    classifier.fit_classifier(Batch(recording, rows * hop, np.full(count, 60)), rows % 2, 256)
    owners, features = seen["draw_bank"][1][1], seen["fit_ridge"][0][0][:, :-1]
    used = features.reshape(count, len(owners), -1, owners.shape[1]).any(axis=2)
    assert_array_equal(used, abs(owners - rows[:, None, None]) * hop >= 60)


@pytest.mark.parametrize("code", [1e12, -9.9e37])
def test_an_overload_code_spoils_neither_training_nor_other_series(code):
    (x, y), (z, truth) = tones(16, 0), tones(10, 1)
    x[3, 0, 7] = code
    model = LawClassifier(256).fit(x, y)
    assert model.score(z, truth) == 1
    usual = model.decision_function(z)
    z[0, 0, 7] = code
    assert_allclose(model.decision_function(z)[1:], usual[1:], atol=1e-6)


def test_rare_pulses_far_above_the_noise_keep_their_heights():
    x, y = np.random.default_rng(0).normal(0, 1e-6, (40, 300)), np.arange(40) % 2
    x[:, 150] = 1 + y
    assert LawClassifier(256).fit(x[:20], y[:20]).score(x[20:], y[20:]) == 1


@pytest.mark.parametrize("count", [2, 12])
def test_classifier_learns_from_ragged_series_with_gaps(count):
    def spoiled(x, y):
        x[::2, 0, 20:23] = x[1::5, 1] = np.nan
        return [series[:, : 50 + 7 * i % 30] for i, series in enumerate(x)], y

    model = LawClassifier().fit(*spoiled(*tones(count, 0, 3, 80)))
    assert model.score(*spoiled(*tones(30, 1, 3, 80))) == 1


def test_classifier_ignores_units_offsets_and_threads(monkeypatch):
    (x, y), (z, _) = tones(16, 0, 3), tones(10, 1, 3)
    x, z = x.round(1), z.round(1)
    x[:, 2] = 0.1

    def scores(gain, offset, threads):
        monkeypatch.setenv("SHIFTLINE_THREADS", threads)
        return LawClassifier(512).fit(x * gain + offset, y).decision_function(z * gain + offset)

    usual = scores(1, 0, "1")
    assert_array_equal(scores(1, 0, "3"), usual)
    assert_allclose(scores(np.c_[[1e-9, 1e6, 7]], np.c_[[3e-7, -1e9, 2]], "1"), usual, atol=1e-4)


def test_probabilities_admit_when_labels_are_noise():
    x = np.random.default_rng(0).normal(size=(160, 40))
    model = LawClassifier(512).fit(x[:80], np.arange(80) % 2)
    assert model.predict_proba(x[80:]).max(axis=1).mean() < 0.65


def test_ridge_on_many_series_reaches_the_exact_solution(monkeypatch):
    monkeypatch.setattr(ridge, "_EXACT", 60)
    monkeypatch.setattr(ridge, "_PENALTIES", [0.1])
    rng = np.random.default_rng(0)
    x, codes = rng.normal(size=(300, 100)) / np.arange(1, 101), rng.integers(3, size=300)
    weights, _ = ridge.fit_ridge(x.astype(np.float32), codes, rng)
    exact = np.linalg.solve(x.T @ x + 0.1 * np.eye(100), x.T @ np.eye(3)[codes])
    assert_allclose(x @ weights, x @ exact, atol=0.01)


@pytest.mark.parametrize("count", [2, 3, 40])
def test_the_penalty_has_the_least_error_on_series_left_out(count):
    rng = np.random.default_rng(count)
    x, grid = rng.normal(size=(count, 50)), np.array([0.01, 3, 30, 1e4])
    y = x[:, :2] + rng.normal(0, 0.5, (count, 2))

    def weights(rows, penalty):
        return np.linalg.solve(x[rows].T @ x[rows] + penalty * np.eye(50), x[rows].T @ y[rows])

    rows = np.arange(count)
    errors = np.array([[y[i] - x[i] @ weights(rows != i, p) for i in rows] for p in grid])
    best = (errors**2).sum(axis=(1, 2)).argmin()
    penalty, duals, found = best_fit(tridiagonal(x @ x.T), y, np.append(-1e6, grid))
    assert penalty == grid[best]
    assert_allclose(found, errors[best], atol=1e-9)
    assert_allclose(x.T @ duals, weights(rows, penalty), atol=1e-9)


def test_a_saved_classifier_predicts_alike(tmp_path):
    x, y = tones(12, 0)
    model = LawClassifier(256).fit(x[:, 0], y)
    model.save(tmp_path / "model")
    loaded = LawClassifier.load(tmp_path / "model")
    assert loaded.get_params() == model.get_params()
    assert_array_equal(loaded.predict_proba(x[:, 0]), model.predict_proba(x[:, 0]))
    with pytest.raises(InputError, match=r"pass list\(X\)"):
        loaded.predict(x[:, 0, :50])
    assert_array_equal(loaded.predict(list(x[:, 0, :50])), y)
    with pytest.raises(InputError, match="nothing but gaps"):
        loaded.predict(x * np.nan)


def test_without_scikit_learn_the_error_names_the_install():
    script = "import sys; sys.modules['sklearn'] = None; import shiftline.sklearn"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install 'shiftline[sklearn]'" in result.stderr.splitlines()[-1]
