"""Several chains from the best mode, relabelled to agree, until they have converged."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from shiftline.core.parallel import parallel_map
from shiftline.core.types import Bools, Floats, Ints
from shiftline.latent.chain import logits_of, moves_of
from shiftline.latent.diagnostics import diagnose
from shiftline.latent.hamiltonian import ANCHOR, MEAN_LOG_STEP, SLOTS, STEP, Whitening, walk
from shiftline.latent.posterior import Posterior
from shiftline.latent.search import Mode

MOST_RHAT = 1.05
LEAST_EFFECTIVE = 100
MOST_DIVERGENT = 0.005
_MOST_RETRIES = 3
_LEAST_RETRY = 200
# A whitened posterior that needs shorter steps than this is too far from normal for plain arcs.
_EASY_STEP = 0.7
# Gradients times ticks times parameters in a retry, past which no longer one is tried.
_MOST_EFFORT = 5e9
# Ticks times draws between two returns to Python, where Ctrl-C is noticed.
_ROUND = 4_000_000


@dataclass(frozen=True, eq=False)
class Sample:
    """`(chains, draws, ...)` arrays: parameters as drawn and as relabelled, and what happened."""

    raw: Floats
    theta: Floats
    relabelled: Bools
    diverged: Bools
    gradients: Ints
    rhat: Floats
    effective: Floats

    @property
    def converged(self) -> bool:
        return bool(
            self.rhat.max() <= MOST_RHAT
            and self.effective.min() >= LEAST_EFFECTIVE
            and self.diverged.mean() <= MOST_DIVERGENT
        )


class _Walker:
    """One chain, which can be paused after any draw."""

    def __init__(self, mode: Mode, root: Floats, seed: np.random.SeedSequence) -> None:
        self.posterior, self.centre, self.root = mode.posterior.fork(), mode.theta, root
        self.rng = np.random.default_rng(seed)
        # Starts wider than the posterior give R-hat something to notice.
        self.x = 1.5 * self.rng.normal(size=len(root))
        for _ in range(20):
            height = self.posterior.heights(self.centre + root @ self.x)[0]
            if height - mode.floor > mode.rank - 5 * len(root):
                break
            self.x /= 2
        self.tuning = np.zeros(SLOTS)
        self.tuning[STEP], self.easy = len(root) ** -0.25, True

    def advance(self, count: int, guide: Floats | None) -> tuple[Floats, Floats, Floats]:
        """Whitened draws, their statistics and their overlaps with `guide`; without it, warm-up."""
        posterior, size, adapt = self.posterior, len(self.x), guide is None
        guide = np.empty((0, posterior.steps)) if guide is None else guide
        space = Whitening(self.centre, self.root, np.zeros(size), np.zeros(size))
        overlaps = np.empty((count, posterior.states, len(guide)))
        found = np.empty((count, size)), np.empty((count, 2)), overlaps
        posterior.run(walk, space, self.x, self.tuning, adapt, self.easy, self.rng, guide, *found)
        return found

    def restart_tuning(self) -> None:
        step = self.tuning[STEP]
        self.tuning[:] = 0
        self.tuning[[STEP, ANCHOR, MEAN_LOG_STEP]] = step, *[math.log(step)] * 2

    def settle_tuning(self) -> None:
        self.tuning[STEP] = math.exp(self.tuning[MEAN_LOG_STEP])


def _advance(walkers: list[_Walker], count: int, guide: Floats | None = None) -> list[Floats]:
    """What `_Walker.advance` gives, with an axis for the walkers in front."""
    size = max(_ROUND // int(walkers[0].posterior.design.edges[-1]), 1)
    rounds = [
        parallel_map(partial(_Walker.advance, count=min(size, count - done), guide=guide), walkers)
        for done in range(0, count, size)
    ]
    return [np.hstack([[chain[i] for chain in r] for r in rounds]) for i in range(3)]


def _rescale(walkers: list[_Walker], draws: Floats) -> None:
    """Centre each chain, and whiten by the covariance within them, shrunk toward the present."""
    size, means = draws.shape[2], draws.mean(axis=1)
    centred = (draws - means[:, None]).reshape(-1, size)
    covariance = (centred.T @ centred + 5 * size * np.eye(size)) / (len(centred) + 5 * size)
    factor: Any = np.linalg.cholesky(covariance)
    for walker, mean in zip(walkers, means, strict=True):
        walker.centre = walker.centre + walker.root @ mean
        walker.root, walker.x = walker.root @ factor, np.linalg.solve(factor, walker.x - mean)


def _use_trees(walkers: list[_Walker]) -> None:
    for walker in walkers:
        walker.easy = False


def _warm_up(walkers: list[_Walker], warmup: int) -> None:
    lengths = [warmup // 4, warmup // 2, warmup - warmup // 4 - warmup // 2]
    for stage, length in enumerate(lengths):
        if length:
            for walker in walkers:
                walker.restart_tuning()
            draws = _advance(walkers, length)[0]
            for walker in walkers:
                walker.settle_tuning()
            if stage and min(walker.tuning[STEP] for walker in walkers) < _EASY_STEP:
                _use_trees(walkers)
            if stage < 2 and length >= 20:
                _rescale(walkers, draws[:, length // 5 :])


def relabel(posterior: Posterior, theta: Floats, orders: Ints) -> Floats:
    """`(draws, parameters)` with state `orders[i, k]` of draw i renamed to k."""
    logits, own, shared = posterior.split(theta)
    rows = np.arange(len(theta))[:, None]
    moves = moves_of(logits, posterior.states)[rows[..., None], orders[..., None], orders[:, None]]
    return np.hstack([logits_of(moves), own[rows, orders].reshape(len(theta), -1), shared])


def _orders(overlaps: Floats) -> Ints:
    """For each draw, the naming of states whose path agrees best with the mode's."""
    overlaps = np.nan_to_num(overlaps).reshape(-1, *overlaps.shape[2:])
    orders = overlaps.argmax(axis=1)
    for i in np.flatnonzero((np.diff(np.sort(orders, axis=1), axis=1) == 0).any(axis=1)):
        orders[i] = linear_sum_assignment(overlaps[i].T, maximize=True)[1]
    return np.asarray(orders, dtype=np.int64)


def sample(mode: Mode, chains: int, draws: int, warmup: int, seed: int, insist: bool) -> Sample:
    """Draw from the posterior around `mode`. With `insist`, try harder until it converges."""
    posterior = mode.posterior
    root = posterior.root(mode.theta)
    guide = posterior.weights - posterior.weights.mean(axis=1, keepdims=True)
    walkers = [_Walker(mode, root, s) for s in np.random.SeedSequence(seed).spawn(chains)]
    _warm_up(walkers, warmup)
    for attempt in range(_MOST_RETRIES + 1):
        whitened, stats, overlaps = _advance(walkers, draws, guide)
        raw = np.array([w.centre + x @ w.root.T for w, x in zip(walkers, whitened, strict=True)])
        orders = _orders(overlaps)
        theta = relabel(posterior, raw.reshape(len(orders), -1), orders).reshape(raw.shape)
        relabelled = (orders != np.arange(posterior.states)).any(axis=1).reshape(chains, draws)
        counts = stats[..., 1].astype(np.int64)
        result = Sample(raw, theta, relabelled, stats[..., 0] > 0, counts, *diagnose(theta))
        effort = counts.sum() * posterior.design.edges[-1] * len(mode.theta)
        if result.converged or not insist or (attempt and effort > _MOST_EFFORT):
            break
        # The failed run becomes more warm-up for a longer one with shorter steps.
        _rescale(walkers, whitened)
        _use_trees(walkers)
        for walker in walkers:
            walker.tuning[STEP] *= 0.6 if result.diverged.mean() > MOST_DIVERGENT else 1.0
        draws = max(2 * draws, _LEAST_RETRY)
    return result
