import numpy as np
import pytest
from latent_cases import BUDGET, planted, red
from numpy.testing import assert_allclose, assert_array_equal

from shiftline import timeseries
from shiftline.latent import ConvergenceWarning, recover, sampling
from shiftline.latent.diagnostics import diagnose
from shiftline.latent.hamiltonian import STEP
from shiftline.latent.likelihoods import switching_ar
from shiftline.latent.search import find_modes


@pytest.mark.parametrize(("easy_step", "steps"), [(0, (2, 3)), (np.inf, (3, 8))])
def test_arcs_and_trees_match_importance_sampling(easy_step, steps, monkeypatch):
    monkeypatch.setattr(sampling, "_EASY_STEP", easy_step)
    result = recover(planted("spread")[:800], draws=3000, warmup=300)
    assert steps[0] < result._sample.gradients.mean() < steps[1]
    draws, posterior = result._theta, result._posterior
    size, rng = draws.shape[1], np.random.default_rng(0)
    steps = rng.standard_t(6, (30_000, size))
    points = draws.mean(axis=0) + 1.1 * steps @ np.linalg.cholesky(np.cov(draws.T)).T
    logs = np.array([posterior.heights(point)[0] for point in points])
    logs += 3.5 * np.log1p(steps**2 / 6).sum(axis=1)
    weights = np.exp(logs - logs.max())
    mean = np.average(points, axis=0, weights=weights)
    deviation = np.sqrt(np.average((points - mean) ** 2, axis=0, weights=weights))
    assert_allclose((draws.mean(axis=0) - mean) / deviation, 0, atol=0.06)
    assert_allclose(draws.std(axis=0), deviation, rtol=0.05)


@pytest.mark.parametrize("easy", [True, False])
def test_overlaps_are_those_of_each_draw(easy):
    model = switching_ar(1)
    mode = find_modes(model.designs(timeseries(planted("rhythm"))), model.chain, 2).mode
    posterior, guide = mode.posterior, mode.posterior.weights.copy()
    walker = sampling._Walker(mode, posterior.root(mode.theta), np.random.SeedSequence(0))
    walker.easy, walker.tuning[STEP] = easy, 1.5
    draws, _, overlaps = walker.advance(60, guide)
    assert 10 < len(np.unique(draws[:, 0])) < 60
    for x, overlap in zip(draws, overlaps, strict=True):
        posterior.survey((walker.centre + walker.root @ x)[None])
        assert_allclose(overlap, posterior.weights @ guide.T, rtol=1e-9)


def test_diagnostics_see_memory_and_disagreement():
    chains = np.array([[red(seed, (a,), n=4000) for a in (0, 0.8, 0)] for seed in range(4)])
    chains[0, 2] += 1
    rhat, effective = diagnose(chains.transpose(0, 2, 1))
    assert_allclose(effective[:2], [16_000, 16_000 / 9], rtol=0.15)
    assert rhat[:2].max() < 1.01 < 1.08 < rhat[2]
    assert diagnose(np.ones((2, 50, 1)))[0][0] == np.inf


def test_export_to_arviz_agrees_on_the_diagnostics():
    arviz = pytest.importorskip("arviz")
    result = recover(planted("level"), **BUDGET)
    data, ours = result.to_arviz(), result.diagnostics().loc["delta_level"]
    assert data.posterior["intercept"].dims == ("chain", "draw", "state")
    assert float(arviz.rhat(data)["delta_level"]) == pytest.approx(ours["rhat"], abs=2e-3)
    assert float(arviz.ess(data)["delta_level"]) == pytest.approx(ours["ess"], rel=0.1)


def test_a_small_budget_is_extended_until_it_converges():
    result = recover(planted("level"), chains=2, draws=10, warmup=10)
    assert result.n_draws > 20
    assert result.converged
    assert result.fired() == ("level",)


def test_no_verdict_without_convergence(monkeypatch):
    monkeypatch.setattr(sampling, "LEAST_EFFECTIVE", 1e9)
    with pytest.warns(ConvergenceWarning, match="not converged"):
        result = recover(planted("level"), **BUDGET)
    assert not result.converged
    assert not any(result.verdicts().values())


def test_threads_do_not_change_the_draws(monkeypatch):
    found = []
    for threads in "13":
        monkeypatch.setenv("SHIFTLINE_THREADS", threads)
        found.append(recover(planted("level"), model=switching_ar(1), **BUDGET)._theta)
    assert_array_equal(*found)
