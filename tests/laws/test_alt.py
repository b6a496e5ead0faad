import copy
import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from laws_naive import METHODS, naive_features
from numpy.testing import assert_allclose, assert_array_equal

from shiftline import InputError
from shiftline.core.archives import load_archive, save_archive
from shiftline.laws import ALT, ExtractMethods
from shiftline.laws.cpu.backend import CpuBackend

X = np.random.default_rng(0).normal(size=(6, 2, 40))
Y = ["b", "a", "=c"] * 2
MEAN = [["mean", 0.05]]


@pytest.fixture
def model():
    model = ALT(X, Y, L=3)
    model.train()
    return model


@pytest.mark.parametrize("cells", [None, 100])
def test_ragged_series_with_gaps_match_the_definition(cells, monkeypatch):
    if cells:
        monkeypatch.setattr(CpuBackend, "cells", cells)
        monkeypatch.setattr(CpuBackend, "task_cells", cells)
    rng = np.random.default_rng(1)
    train = [rng.normal(size=(2, n)) for n in (30, 55, 4, 41, 60, 38)]
    test = [rng.normal(size=(2, n)) for n in (25, 300, 70, 60)]
    train[1][0, 17] = train[3][1, 5] = test[1][1, 100] = np.nan
    model = ALT(train, Y, R=[5, 13], L=3, K=[1, 2])
    model.train()
    expected = [naive_features(train, Y, [(5, 3, 1), (13, 3, 2)], z) for z in test]
    assert_allclose(model.transform_set(test, METHODS), expected, rtol=1e-8)
    assert_allclose(model.transform(test[1], METHODS), expected[1], rtol=1e-8)
    classes, laws = model.Ps[5, 3, 1]
    assert laws.shape == (3, len(classes), 2)
    assert np.isnan(laws[0]).sum(axis=0).tolist() == [5, 5]


def test_padding_past_the_stated_lengths_is_never_read():
    lengths, padded = [40, 20, 30, 25, 40, 33], X.copy()
    for x, n in zip(padded, lengths, strict=True):
        x[:, n:] = np.inf
    cut = [x[:, :n] for x, n in zip(X, lengths, strict=True)]
    models = ALT(padded, Y, lengths), ALT(cut, Y)
    for model in models:
        model.train()
    found = models[0].transform_set(padded, METHODS, test_length=lengths)
    assert_array_equal(found, models[1].transform_set(cut, METHODS))


def test_threads_change_nothing(monkeypatch):
    x, results = np.random.default_rng(0).normal(size=(24, 400)).round(1), []
    for threads in "13":
        monkeypatch.setenv("SHIFTLINE_THREADS", threads)
        model = ALT(x, np.arange(24) % 2)
        model.train()
        results.append(model.transform_set(x, METHODS))
    assert_array_equal(*results)


def test_each_channel_stands_alone(model):
    flat, dead = X[0].copy(), X[0].copy()
    flat[0], dead[0] = 0.1, np.nan
    usual, flat, dead = model.transform_set([X[0], flat, dead], METHODS).reshape(3, 3, -1, 2)
    assert_array_equal(flat[..., 1], usual[..., 1])
    assert_array_equal(dead[..., 1], usual[..., 1])
    assert not flat[:, 1:4, 0].any()
    assert np.isnan(dead[..., 0]).all()


def test_arguments_are_left_as_they_were(model):
    methods, x = [["mean_all"], ["var"], "mean"], X.copy()
    before = copy.deepcopy(methods)
    found = model.transform_set(x, methods)
    assert methods == before
    assert_array_equal(x, X)
    assert_array_equal(found, model.transform_set(x, [["mean_all", None], ["var", 0.05], *MEAN]))


def test_a_mean_at_no_quantile_is_the_mean_of_all(model):
    assert_array_equal(model.transform(X[0], [["mean", None]]), model.transform(X[0], ["mean_all"]))


def test_containers_come_back_as_they_went_in():
    whole = (X[:, 0] * 10).astype(int)
    model = ALT(pd.DataFrame(whole), pd.Series(Y, dtype="category"), L=3)
    model.train()
    expected = model.transform_set(whole.astype(float))
    frame = model.transform_set(pd.DataFrame(whole, index=list("uvwxyz")))
    assert_array_equal(frame.loc["w"], expected[2])
    assert frame.columns[1] == "RLK(5, 3, 1)|Ca|Fmean(q0.05)|m0"
    polars, torch = pytest.importorskip("polars"), pytest.importorskip("torch")
    assert_array_equal(model.transform_set(polars.DataFrame(whole, orient="row")).rows(), expected)
    for dtype in (torch.float32, torch.float64):
        found = model.transform_set(torch.tensor(whole, dtype=dtype, requires_grad=True))
        assert found.dtype == dtype
        assert_allclose(found, expected, rtol=1e-6)


def test_fresh_and_cached_kernels_agree_and_never_import_torch(tmp_path):
    script = """
import sys, numpy
from shiftline.laws import ALT, backend, batch, classifier
x, y = numpy.random.default_rng(0).normal(size=(12, 60)).cumsum(1), numpy.arange(12) % 2
model, series = ALT(x, y), batch.read_batch(x, backend.backend_for("cpu"), "x")
model.train(), model.print_number_of_laws()
print(model.Ps[9, 5, 1][1].tolist(), model.transform_set(x, ["mean", "mean_all"]).tolist())
print(classifier.fit_classifier(series, y, 128).scores(series).tolist())
assert "torch" not in sys.modules and "sklearn" not in sys.modules
"""
    command, settings = [sys.executable, "-c", script], {"NUMBA_CACHE_DIR": str(tmp_path)}
    fresh, cached = (subprocess.check_output(command, env=os.environ | settings) for _ in range(2))
    assert fresh == cached


def test_extraction_leaves_out_windows_with_gaps():
    scores = np.random.default_rng(0).normal(size=(9, 20, 2))
    expected = ExtractMethods.extract(scores[1:], METHODS)
    scores[0, 3] = np.nan
    assert_allclose(ExtractMethods.extract(scores, METHODS), expected)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"R": 10, "L": 3}, "are 9 and 13"),
        ({"R": 3, "L": 3}, "is 5"),
        ({"R": [5, 9], "L": [3, 3, 3]}, "lists of one length"),
        ({"L": 1}, "at least 2"),
        ({"K": 0}, "at least 1"),
        ({"R": 41}, "class '=c' has no stretch"),
        ({"train_length": [41] * 6}, "stored length"),
        ({"train_classes": Y[1:]}, "each of 6"),
        ({"train_classes": [*Y[1:], None]}, "mixes text"),
        ({"train_classes": [1, 2, 1, 2, 1, np.nan]}, "for every series"),
        ({"train_set": X * np.inf}, "holds inf"),
        ({"train_set": X[0, 0]}, "has shape"),
        ({"train_set": [*X[1:], X[0, 0]]}, "differ in their channels"),
    ],
)
def test_bad_training_input_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        ALT(**({"train_set": X, "train_classes": Y} | settings)).train()


def test_bad_transform_input_is_named(model):
    for z, methods, message in [
        (X[0].T, MEAN, "trained on 2 channel"),
        (X[0, :, :2], MEAN, "needs 3"),
        (X, MEAN, "transform_set"),
        (X[0], [["median", 0.5]], "not an extraction method"),
        (X[0], [["mean", 5]], "from 0 to 1"),
        (X[0], ["mean", 0.05], "pairs"),
        (X[0], [["var", None]], "needs a quantile"),
    ]:
        with pytest.raises(InputError, match=message):
            model.transform(z, methods)
    with pytest.raises(InputError, match="call train"):
        ALT(X, Y).transform(X[0])


def test_a_cleaned_or_loaded_model_transforms_but_cannot_train(model, tmp_path):
    expected = model.transform_set(X, METHODS)
    model.train(cleanup=True)
    assert not hasattr(model, "train_set")
    model.save(tmp_path / "model.pkl")
    for other in (model, ALT.load(tmp_path / "model.pkl"), copy.deepcopy(model)):
        assert_array_equal(other.transform_set(X, METHODS), expected)
        assert (other.tau, other.m, other.noc, other.RLK) == (6, 2, 3, ((5, 3, 1),))
        assert other.class_labels.tolist() == ["=c", "a", "b"]
        with pytest.raises(InputError, match="training data"):
            other.train()


def test_broken_model_files_are_refused(model, tmp_path):
    path = tmp_path / "model"
    model.save(path)
    whole = path.read_bytes()
    settings, arrays = load_archive(path, "law transform", 1)
    save_archive(path, "law transform", 1, settings | {"device": "cuda:99"}, arrays)
    assert ALT.load(path).device == "cpu"
    save_archive(path, "law transform", 1, settings, arrays | {"sizes0": arrays["sizes0"] + 1})
    for content in (path.read_bytes(), whole[:-50], b"", pickle.dumps({"Ps": {}})):
        path.write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            ALT.load(path)


def test_a_label_is_written_alike_as_float_and_as_integer(model, tmp_path):
    path = tmp_path / "features.csv"
    model.transform_set(X, MEAN, np.arange(6.0), path)
    model.transform_set(X, [["var"]], np.arange(6), path, "Append feature")
    assert pd.read_csv(path, dtype=str)["Class"].tolist() == list("012345")


def test_the_three_csv_modes(model, tmp_path):
    path = tmp_path / "features.csv"
    model.transform_set(X[:4], MEAN, Y[:4], path, "New file")
    model.transform_set(X[4:], MEAN, Y[4:], path, "Append instance")
    model.transform_set(X, [["var", 0.1]], Y, path, "Append feature")
    table = pd.read_csv(path)
    assert list(table) == [
        *model.feature_names(MEAN),
        *model.feature_names([["var", 0.1]]),
        "Class",
    ]
    assert table["Class"].tolist() == ["b", "a", "'=c"] * 2
    expected = [model.transform_set(X, methods) for methods in (MEAN, [["var", 0.1]])]
    assert_array_equal(
        pd.read_csv(path, dtype=str).to_numpy()[:, :-1].astype(float), np.hstack(expected)
    )

    before = path.read_bytes()
    for rows, methods, labels, mode in [
        (X, MEAN, Y, "Append instance"),
        (X[:5], [["mean_all"]], Y[:5], "Append feature"),
        (X, [["mean_all"]], Y[::-1], "Append feature"),
        (X, MEAN, Y, "Append feature"),
        (X, MEAN, Y, "Append"),
    ]:
        with pytest.raises(InputError, match=r"unchanged|must be one of"):
            model.transform_set(rows, methods, labels, path, mode)
        assert path.read_bytes() == before
