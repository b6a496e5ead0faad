"""The hidden chain: its prior, and its place in the parameter vector."""

import math
from dataclasses import dataclass

import numpy as np

from shiftline.core.checks import positive
from shiftline.core.kernel import kernel
from shiftline.core.types import Floats, Ints

_WIDEST_LOGIT = 30.0


@dataclass(frozen=True)
class MarkovChain:
    """The prior on how long states last.

    Each state stays for another step with a Beta(`stay_alpha`, `stay_beta`) probability, so the
    default expects about 60 steps. The next state, and the first, are equally likely to be any.
    """

    stay_alpha: float = 60.0
    stay_beta: float = 1.0

    def __post_init__(self) -> None:
        positive("stay_alpha", self.stay_alpha)
        positive("stay_beta", self.stay_beta)

    @property
    def shortest_dwell(self) -> float:
        """States that last fewer steps than this describe the noise's shape, and are no regime."""
        return (self.stay_alpha + self.stay_beta) / self.stay_beta / 12

    def counts(self, labels: Ints, states: int) -> Floats:
        """Internal: how often a path makes each move, plus the prior's share."""
        seen = np.bincount(labels[:-1] * states + labels[1:], minlength=states * states)
        prior = np.where(np.eye(states), self.stay_alpha, self.stay_beta / max(states - 1, 1))
        return np.asarray(seen.reshape(states, states) + prior, dtype=np.float64)


def logits_of(moves: Floats) -> Floats:
    """`(..., K, K)` chances or counts as the `K (K - 1)` log odds of each move against staying."""
    stay = np.diagonal(moves, axis1=-2, axis2=-1)[..., None]
    return np.log(moves / stay)[..., ~np.eye(moves.shape[-1], dtype=bool)]


def moves_of(logits: Floats, states: int) -> Floats:
    """The reverse of `logits_of`."""
    odds = np.ones((*logits.shape[:-1], states, states))
    odds[..., ~np.eye(states, dtype=bool)] = np.exp(logits)
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True), dtype=np.float64)


@kernel
def fill_moves(theta: Floats, moves: Floats) -> bool:
    """`moves_of` for the head of `theta`. False if the odds are too extreme to use."""
    states, at = len(moves), 0
    for j in range(states):
        total = 0.0
        for k in range(states):
            if j != k and not abs(theta[at]) < _WIDEST_LOGIT:
                return False
            moves[j, k] = 1.0 if j == k else math.exp(theta[at])
            total += moves[j, k]
            at += j != k
        for k in range(states):
            moves[j, k] /= total
    return True


@kernel
def chain_prior(moves: Floats, flows: Floats, alpha: float, beta: float, grad: Floats) -> float:
    """The log prior of the logits. Their gradient, `flows` included, goes to the head of `grad`."""
    states, at, total = len(moves), 0, 0.0
    extra = beta - (states - 1)
    for j in range(states if states > 1 else 0):
        leave = visits = 0.0
        for k in range(states):
            leave += moves[j, k] if k != j else 0.0
            visits += flows[j, k]
        total += alpha * math.log(moves[j, j]) + extra * math.log(leave)
        for k in range(states):
            if k != j:
                total += math.log(moves[j, k])
                grad[at] = flows[j, k] + 1 + moves[j, k] * (extra / leave - alpha - beta - visits)
                at += 1
    return total
