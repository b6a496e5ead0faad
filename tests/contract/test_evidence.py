"""`certify` and `calibrate` on the same awkward inputs, with each null model."""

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
from contract_subjects import SUBJECTS, planted

from shiftline import calibrate, certify, evidence
from shiftline.offline import Pelt

NULLS = {
    "autoregressive": evidence.AutoregressiveNull,
    "blocks": evidence.BlockBootstrap,
    "phases": evidence.PhaseRandomisation,
}
WORLDS = 4
X = planted("level")
every = pytest.mark.parametrize("null", NULLS)


def certified(data, null):
    result = certify(data, model=Pelt(), n_null=WORLDS, null=NULLS[null]())
    return [result.p_value, result.observed, *result.null]


def calibrated(data, null):
    # A penalty so low that some worlds fire, or any answer would be zero.
    return [calibrate(Pelt(penalty=10), data, n_controls=12, null=NULLS[null]()).fires]


both = pytest.mark.parametrize("run", [certified, calibrated])


@cache
def plain(run, null):
    return run(X.copy(), null)


@every
def test_the_plain_change_is_certified_and_some_worlds_fire(null):
    assert plain(certified, null)[0] == 1 / (1 + WORLDS)
    assert 0 < plain(calibrated, null)[0] < 12


@pytest.mark.parametrize("case", FORMS | UNITS)
@every
@both
def test_forms_and_units_give_the_same_worlds(run, null, case):
    with leaving_alone((FORMS | UNITS)[case](X.copy())) as data:
        assert run(data, null) == pytest.approx(plain(run, null), rel=0 if case in FORMS else 1e-4)


@every
@pytest.mark.parametrize(
    "data",
    [replaced(X, [0, 77, 78, 500], np.nan), planted("level", 500)],
    ids=["NaN", "500 channels"],
)
def test_the_change_is_still_certified(data, null):
    with leaving_alone(data):
        p_value, *statistics = certified(data, null)
    assert p_value == 1 / (1 + WORLDS)
    assert np.isfinite(statistics).all()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        pytest.param(X[:0], "empty|no rows|no samples", id="empty"),
        pytest.param(X[:1], "short|few|at least", id="one sample"),
        pytest.param(X * np.nan, "missing|short|few|at least", id="only NaN"),
        pytest.param(replaced(X, 77, np.inf), "infinite", id="infinity"),
        pytest.param(X + 1j, "real numbers|complex", id="complex"),
    ],
)
@every
@both
def test_refusals(run, null, data, cause):
    with leaving_alone(data), refusal(cause):
        run(data, null)


@every
def test_a_constant_is_no_evidence(null):
    constant = np.full_like(X, 0.1)
    assert certified(constant, null)[0] == 1
    assert calibrated(constant, null) == [0]


@pytest.mark.parametrize("name", SUBJECTS)
def test_every_detector_can_be_certified_and_calibrated(name):
    subject = SUBJECTS[name]
    with leaving_alone(planted(subject.signal).copy()) as data:
        result = certify(data, model=subject.build(), n_null=2)
        report = calibrate(subject.build(), data, n_controls=2)
    assert result.observed == pytest.approx(subject.build().detect(data).statistic)
    assert np.isfinite(result.null).all()
    assert report.n == 2
    if subject.signal == "level":  # The null models can imitate a change of rhythm.
        assert result.p_value == 1 / 3


@every
@both
def test_threads_and_a_forked_child_agree(run, null, monkeypatch):
    inputs = [X, X[64:], X, X[:-64]]
    expected = [run(x, null) for x in inputs]
    monkeypatch.setenv("SHIFTLINE_THREADS", "3")
    assert in_threads(lambda x: run(x, null), inputs) == expected
    assert in_forked_child(lambda: run(X, null)) == expected[0]
