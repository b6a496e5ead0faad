"""Simulation-based calibration: the truth must rank uniformly among the posterior's draws.

Each world draws its parameters from the prior. The designs are built directly, because
standardising a series or moving its frames would change the model from world to world.
"""

from types import SimpleNamespace

import numpy as np
from harness import print_header, print_row
from scipy.stats import chisquare

from shiftline.latent import MarkovChain
from shiftline.latent.chain import logits_of
from shiftline.latent.density import ROUNDING
from shiftline.latent.likelihoods.autoregressive import TickDesign
from shiftline.latent.likelihoods.columns import Columns
from shiftline.latent.likelihoods.frames import FrameDesign
from shiftline.latent.sampling import sample
from shiftline.latent.search import find_modes

KEPT = 39


class FixedFrames(FrameDesign):
    def cut_at(self, switches):
        return None

    def variants(self):
        return iter(())


def columns(x):
    one = np.ones(1)
    return Columns(x[None], x[None], (), np.empty((0, len(x))), 0 * one, one, one, 0 * one)


def ticks(x):
    return TickDesign(columns(x), 1, heavy=True)


def frames(x):
    weights, toned = np.ones((1, len(x))), np.zeros(1, np.int64)
    pilot = SimpleNamespace(window=16, order=1, weights=weights, temper=np.ones(1), toned=toned)
    return FixedFrames(columns(x), pilot)


def rounded_laplace(rng):
    while True:
        gap = rng.laplace()
        if rng.random() < np.exp(abs(gap) - np.hypot(gap, ROUNDING)):
            return gap


def world(rng, design, chain):
    """Parameters from the prior, and a series from them."""
    leave = rng.beta(chain.stay_beta, chain.stay_alpha, 2)
    own = np.transpose(
        [
            rng.normal(mean, sd) + np.array([-0.5, 0.5]) * delta * rounded_laplace(rng)
            for mean, sd, delta in design.own_priors
        ]
    )
    shared = rng.normal(*design.shared_priors[:, :2].T)
    x, state = np.zeros(design.edges[-1]), rng.integers(2)
    for start, stop in zip(design.edges, design.edges[1:], strict=False):
        for t in range(max(start, 1), stop):
            if isinstance(design, TickDesign):
                lag, shock = own[state, 2], rng.standard_t(1 + np.exp(shared[0]))
            else:
                lag, shock = shared[0], rng.normal()
            x[t] = own[state, 0] + lag * x[t - 1] + np.exp(own[state, 1]) * shock
        state ^= rng.random() < leave[state]
    moves = np.array([[1 - leave[0], leave[0]], [leave[1], 1 - leave[1]]])
    return np.concatenate([logits_of(moves), own.ravel(), shared]), x


def summaries(posterior, theta):
    """Functions of the parameters that do not depend on the states' names."""
    logits, own, shared = posterior.split(theta)
    return np.concatenate([np.sort(logits), own.mean(axis=-2), np.ptp(own, axis=-2), shared], -1)


def rank_table(count, seed):
    print_header("Likelihood", "Worlds", "Quantities", "90% intervals cover", "Least uniformity p")
    for name, make, chain in ("spectral", frames, (4, 2)), ("AR", ticks, (60, 1)):
        rng, chain, ranks = np.random.default_rng(seed), MarkovChain(*chain), []
        template = make(rng.normal(size=160))
        while len(ranks) < count:
            truth, x = world(rng, template, chain)
            if np.abs(x).max() > 50:  # A choice made on the data leaves the ranks uniform.
                continue
            mode = find_modes([make(x)], chain, 2).mode
            draws = sample(mode, 1, 10 * KEPT, 200, len(ranks), insist=False).raw[0, ::10]
            below = summaries(mode.posterior, draws) < summaries(mode.posterior, truth)
            ranks.append(below.sum(axis=0))
        ranks = np.array(ranks)
        p = [chisquare(np.bincount(column // 5, minlength=8)).pvalue for column in ranks.T]
        covered = np.mean((ranks >= 2) & (ranks <= KEPT - 2))
        print_row(name, count, ranks.shape[1], f"{covered:.1%}", f"{min(p):.3f}")
