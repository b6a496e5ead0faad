from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import i0e, i1e, logsumexp

from shiftline.core.elementary import vector_exp, vector_log
from shiftline.latent.chain import logits_of, moves_of
from shiftline.latent.likelihoods.tone import bessel
from shiftline.latent.recursions import EMISSION, LAYERS, WEIGHT, smooth


def smoothed(logs, moves, start):
    work, flows = np.zeros((LAYERS, *logs.shape)), np.empty(moves.shape)
    work[EMISSION] = logs
    return smooth(work, moves, start, flows), work[WEIGHT], flows


@pytest.mark.parametrize(("states", "steps"), [(1, 4), (2, 1), (2, 9), (3, 6), (6, 4)])
@pytest.mark.parametrize("sharpness", [1, 300])
def test_recursions_match_every_path_written_out(states, steps, sharpness):
    rng = np.random.default_rng(states)
    logs = sharpness * rng.normal(size=(states, steps))
    start, *moves = rng.dirichlet(np.ones(states), states + 1)
    moves = np.array(moves)
    paths = np.array(list(product(range(states), repeat=steps)))
    joint = np.log(start[paths[:, 0]]) + logs[paths, range(steps)].sum(axis=1)
    joint += np.log(moves[paths[:, :-1], paths[:, 1:]]).sum(axis=1)
    chances = np.exp(joint - logsumexp(joint))
    weights, flows = np.zeros((states, steps)), np.zeros((states, states))
    np.add.at(weights, (paths, range(steps)), chances[:, None])
    np.add.at(flows, (paths[:, :-1], paths[:, 1:]), chances[:, None])

    found = smoothed(logs, moves, start)
    assert found[0] == pytest.approx(logsumexp(joint), rel=1e-12)
    assert_allclose(found[1], weights, atol=1e-11)
    assert_allclose(found[2], flows, atol=1e-11)


@pytest.mark.parametrize("states", [2, 3])
def test_a_long_sharp_series_with_rare_moves_does_not_underflow(states):
    logs = 80 * np.random.default_rng(0).normal(size=(states, 3000))
    moves = moves_of(np.full(states * (states - 1), -29.0), states)
    forward = logs[:, 0] - np.log(states)
    for column in logs.T[1:]:
        forward = logsumexp(forward[:, None] + np.log(moves), axis=0) + column
    total, weights, flows = smoothed(logs, moves, np.full(states, 1 / states))
    assert total == pytest.approx(logsumexp(forward), rel=1e-12)
    assert_allclose(weights.sum(axis=0), 1)
    assert flows.sum() == pytest.approx(2999)


def test_logits_round_trip():
    moves = np.random.default_rng(0).dirichlet(np.ones(4), (5, 4))
    assert_allclose(moves_of(logits_of(moves), 4), moves)


def test_special_functions():
    z = np.geomspace(1e-3, 1e5, 200)
    assert_allclose([bessel(v) for v in z], np.c_[z + np.log(i0e(z)), i1e(z) / i0e(z) / z], 1e-7)
    assert_allclose([vector_log(1 + v) for v in z], np.log1p(z), 1e-12)
    assert_allclose([vector_exp(-v) for v in z[z < 600]], np.exp(-z[z < 600]), 1e-12)
