"""The law transform and the classifier on the same awkward inputs, with time last."""

from functools import cache

import numpy as np
import pytest
from contract_inputs import (
    FORMS,
    UNITS,
    in_forked_child,
    in_threads,
    leaving_alone,
    refusal,
    replaced,
)
from contract_subjects import CHANGE, planted
from numpy.testing import assert_allclose, assert_array_equal

from shiftline.laws import ALT
from shiftline.sklearn import LawClassifier

# Twenty series, half from each rhythm.
X = planted("rhythm").reshape(20, 32)
LABELS = np.repeat([0, 1], CHANGE // 32)


def transform(train):
    model = ALT(train, LABELS[: len(train)], L=4)
    model.train()
    return lambda data: np.asarray(model.transform_set(data, [["mean_all"]]))


def classifier(train):
    return LawClassifier(n_laws=128).fit(train, LABELS[: len(train)]).predict_proba


def labels_of(fit, result):
    """The first class's laws leave less of its own series than of the others."""
    if fit is classifier:
        return result.argmax(axis=1)
    left = result.reshape(len(result), 2, -1)[:, 0].mean(axis=1)
    return left > np.median(left)


both = pytest.mark.parametrize("fit", [transform, classifier])


@cache
def plain(fit):
    return fit(X.copy())(X.copy())


@both
def test_the_plain_series_get_their_labels(fit):
    assert_array_equal(labels_of(fit, plain(fit)), LABELS)


@pytest.mark.parametrize("form", FORMS)
@both
def test_the_form_does_not_matter(fit, form):
    with leaving_alone(FORMS[form](X.copy())) as data:
        assert_allclose(fit(data)(data), plain(fit), rtol=1e-12)


@pytest.mark.parametrize("unit", UNITS)
def test_the_classifier_has_no_unit(unit):
    with leaving_alone(UNITS[unit](X)) as data:
        assert_allclose(classifier(data)(data), plain(classifier), atol=1e-3)


@pytest.mark.parametrize("scale", [1e-9, 1e-100, 1e100])
def test_features_are_in_the_squared_unit(scale):
    assert_allclose(transform(X * scale)(X * scale), plain(transform) * scale**2, rtol=1e-6)


@pytest.mark.parametrize("unit", ["magnitude 1e300", "magnitude 1e-300"])
def test_features_that_no_float_can_hold_are_refused(unit):
    with leaving_alone(UNITS[unit](X)) as data, refusal("large|small|beyond"):
        transform(data)(data)


def test_an_offset_leaves_the_classes_apart():
    """The transform is defined on raw windows, so its features do move with an offset."""
    data = UNITS["offset 1e9"](X)
    assert_array_equal(labels_of(transform, transform(data)(data)), LABELS)


@pytest.mark.parametrize(
    "data",
    [replaced(X, [0, 20], np.nan), planted("rhythm", 500).reshape(20, 32, 500).swapaxes(1, 2)],
    ids=["NaN", "500 channels"],
)
@both
def test_the_labels_are_still_found(fit, data):
    with leaving_alone(data):
        assert_array_equal(labels_of(fit, fit(data)(data)), LABELS)


@both
def test_constant_series_favour_no_class(fit):
    constant = np.full_like(X, 0.1)
    result = fit(constant)(constant)
    assert np.isfinite(result).all()
    assert_allclose(result[:, 0], result[:, 1], atol=1e-9)


REFUSED = {
    "no series": (X[:0], "empty|shape|no series"),
    "empty series": (X[:, :0], "empty|shape"),
    "only NaN": (X * np.nan, "gap|missing"),
    "infinity": (replaced(X, 7, np.inf), "inf"),
    "complex": (X + 1j, "real numbers|[Cc]omplex"),
}


@pytest.mark.parametrize("case", REFUSED)
@both
def test_refusals_in_training(fit, case):
    data, cause = REFUSED[case]
    with leaving_alone(data), refusal(cause):
        fit(data)


@pytest.mark.parametrize("case", [case for case in REFUSED if case != "only NaN"])
@both
def test_refusals_in_use(fit, case):
    data, cause = REFUSED[case]
    with leaving_alone(data), refusal(cause):
        fit(X)(data)


def test_one_sample_is_too_short_for_a_law():
    with refusal("no stretch|1 samples?"):
        transform(X[:, :1])
    with refusal("no stretch|1 samples?"):
        transform(X)(X[:, :1])


def test_the_classifier_tells_single_samples_by_their_level():
    levels = planted("level")[::32, None]
    assert_array_equal(labels_of(classifier, classifier(levels)(levels)), LABELS)


@both
def test_threads_and_a_forked_child_agree(fit, monkeypatch):
    expected, inputs = plain(fit), [X, X[::-1], X[:5], X[7:]]
    monkeypatch.setenv("SHIFTLINE_THREADS", "3")
    model = fit(X)
    for found, data in zip(in_threads(model, inputs), inputs, strict=True):
        assert_array_equal(found, model(data))
    assert_array_equal(in_threads(lambda x: fit(x)(x), [X] * 3), [expected] * 3)
    assert_array_equal(in_forked_child(lambda: fit(X)(X)), expected)
