import json

import numpy as np
import pytest
from latent_cases import SWITCH, TIME, planted, red, wave
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logit, logsumexp
from shared import shared_path

from shiftline import InputError, timeseries
from shiftline.latent import MarkovChain
from shiftline.latent.likelihoods import Prior, custom_likelihood, spectral_whittle, switching_ar
from shiftline.latent.posterior import Posterior

ONE_STATE = {"moves": [[1.0]], "start": [1.0]}


def reference_series(level_shift, n, seed):
    rng = np.random.default_rng(seed)
    dwells = []
    while sum(dwells) < n:
        dwells.append(rng.negative_binomial(240**2 / (80**2 - 240), 240 / 80**2) + 1)
    switch = np.repeat(np.arange(len(dwells)) % 2, dwells)[:n]
    shocks = 0.1 * rng.normal(size=n) + 0.3 * level_shift * switch
    shocks[0] = 0
    return 100 + red(shocks=shocks)


@pytest.mark.parametrize("name", ["reading", "control"])
@pytest.mark.parametrize("point", [0, 1])
def test_gaussian_likelihoods_match_the_reference(name, point):
    reference = json.loads(shared_path("reference/latent.json").read_text())
    case = reference["series"][name]
    x = reference_series(**case["simulate_args"])
    assert x.mean() == pytest.approx(case["check"]["mean"], rel=1e-12)

    def check(key, model, base, delta, shared=()):
        p = reference["points"][key][point]
        moves = [[p["stay"][0], 1 - p["stay"][0]], [1 - p["stay"][1], p["stay"][1]]]
        own = [base, np.add(base, delta)]
        found = model.log_likelihood(x, own=own, shared=shared, moves=moves, start=p["pi0"])
        assert found == pytest.approx(case[key]["loglik"][point], rel=1e-9)

    p = reference["points"]["spectral_whittle"][point]
    check(
        "spectral_whittle",
        spectral_whittle(noise="gaussian"),
        [p["mu0"], p["log_s0"], p["log_f0"], p["log_L0"] / 2],
        [p["d_level"], p["d_spread"], p["d_freq"], p["d_amp"]],
        [logit(p["phi"]), np.log(p["tau"])],
    )
    p = reference["points"]["switching_ar"][point]
    base, delta = [p["c0"], p["log_s0"], *p["a0"]], [p["d_level"], p["d_spread"], *p["d_rhythm"]]
    check("switching_ar", switching_ar(noise="gaussian"), base, delta)


def test_student_likelihood_is_its_definition_and_skips_gaps():
    x = red(n=300)
    x[[50, 51, 200]] = np.nan
    z = (x - np.nanmean(x)) / np.nanstd(x)
    shocks = z[2:] - 0.1 - 0.6 * z[1:-1] + 0.1 * z[:-2]
    found = switching_ar(2, trend=False, season=False).log_likelihood(
        x, own=[[0.1, -0.3, 0.6, -0.1]], shared=[np.log(4)], **ONE_STATE
    )
    assert found == pytest.approx(np.nansum(stats.t(5, scale=np.exp(-0.3)).logpdf(shocks)))


@pytest.mark.parametrize("amplitude", [1.5, 30])
def test_tone_likelihood_follows_a_sum_over_phases(amplitude):
    x = red() + amplitude * wave(0.047)
    model = spectral_whittle(trend=False, season=False)
    design = model.designs(timeseries(x))[0]
    order, weights = design.pilot.order, design.pilot.weights[0]
    taps = np.array([1, -0.7, 0, 0])[: order + 1]
    z, spread = (x - x.mean()) / x.std(), 1 / x.std()
    phases = np.linspace(0, 2 * np.pi, 4000, endpoint=False)[:, None]
    total = 0.0
    for frame in np.split(TIME, 15):
        ticks = frame[frame >= order]
        shocks = sum(
            tap
            * (z[ticks - j] - amplitude * spread * np.sin(2 * np.pi * 0.047 * (ticks - j) + phases))
            for j, tap in enumerate(taps)
        )
        logs = -(weights[ticks] * (shocks + x.mean() / x.std() * 0.3) ** 2).sum(axis=1) / spread**2
        total += logsumexp(logs / 2) - np.log(len(phases)) - len(ticks) * np.log(spread)
    own = [[-0.3 * x.mean() / x.std(), *np.log([spread, 0.047, amplitude * spread])]]
    found = model.log_likelihood(x, own=own, shared=-taps[1:], **ONE_STATE)
    assert found / design.pilot.temper[0] == pytest.approx(total, abs=0.5)


@pytest.mark.parametrize(
    ("moves", "start"),
    [
        ([[0.9, 0.1], [0, 1]], [0.5, 0.5]),
        ([[0.9, 0.3], [0.1, 0.7]], [0.5, 0.5]),
        ([[0.9, 0.1], [0.3, 0.7]], [1, 1]),
        ([[0.9, 0.1], [0.3, 0.7]], [2, -1]),
    ],
)
def test_a_chain_that_cannot_be_scored_is_refused(moves, start):
    model = switching_ar(1, noise="gaussian")
    with pytest.raises(InputError, match="add up to 1"):
        model.log_likelihood(red(), own=np.zeros((2, 3)), moves=moves, start=start)


def normal(x, mean, log_sd):
    return (-log_sd - (x - mean) ** 2 / 2 * np.exp(-2 * log_sd)).sum(axis=1)


@pytest.mark.parametrize("states", [2, 3])
@pytest.mark.parametrize(
    ("model", "block"),
    [
        (spectral_whittle(), "level"),
        (spectral_whittle(), "freq"),
        (spectral_whittle(noise="gaussian"), "freq"),
        (switching_ar(2), "level"),
        (switching_ar(2, noise="gaussian"), "level"),
        (custom_likelihood(normal, {"mean": Prior()}, shared={"log_sd": Prior(1)}), "level"),
    ],
)
def test_gradients_match_finite_differences(model, block, states):
    x = np.column_stack([planted(block) + TIME / 200, red(1) + SWITCH])
    x[[7, 400, 401], 0] = np.nan
    design = model.designs(timeseries(x))[0]
    posterior = Posterior(design, MarkovChain(5, 3), states)
    own, shared = np.split(design.guess, [len(design.own_priors)])
    theta = np.concatenate([np.full(posterior.logit_count, -2), np.tile(own, states), shared])
    theta += 0.03 * np.random.default_rng(0).normal(size=len(theta))

    def height(point):
        return posterior.heights(point)[0]

    slopes = [(height(theta + h) - height(theta - h)) / 2e-6 for h in 1e-6 * np.eye(len(theta))]
    assert_allclose(posterior.survey(theta[None])[0], slopes, rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: spectral_whittle(8), "window"),
        (lambda: spectral_whittle(48, bin_hi=41), "bin_hi <= 25"),
        (lambda: spectral_whittle(noise="t"), "'robust', 'gaussian'"),
        (lambda: switching_ar(0), "p must"),
        (lambda: switching_ar(season=1), "season"),
        (lambda: MarkovChain(0, 1), "stay_alpha"),
        (lambda: custom_likelihood(normal, {"mean": (0, 1)}), "Prior"),
        (lambda: custom_likelihood(normal, {}), "at least one block"),
    ],
)
def test_bad_settings_are_named(make, cause):
    with pytest.raises(InputError, match=cause):
        make()
