"""The log posterior and its gradient, for any likelihood.

The parameter vector is the chain's logits, then each state's own parameters, then the shared
ones. The same source runs compiled for the built-in likelihoods and as Python for a user's.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from shiftline.core.inline import dispatched
from shiftline.core.kernel import kernel
from shiftline.core.types import Floats
from shiftline.latent.chain import chain_prior, fill_moves
from shiftline.latent.recursions import EMISSION, WEIGHT, smooth

# The Laplace prior's corner is rounded over this share of its scale, for the sampler's sake.
ROUNDING = 0.25


class Model(NamedTuple):
    """All that one thread needs to evaluate a posterior. `data` has `emit` and `pull`."""

    data: Any
    priors: Floats  # A row of (mean, deviation, scale of differences) for each parameter.
    stay_alpha: float
    stay_beta: float
    own_count: int
    work: Floats
    moves: Floats
    flows: Floats
    start: Floats


Evaluate = Callable[[Model, Floats, Floats, bool], tuple[float, float]]


@dispatched
def emit(data: Any, own: Floats, shared: Floats, out: Floats) -> None:
    """Write the log density of each state at each step."""
    data.emit(own, shared, out)


@dispatched
def pull(
    data: Any, own: Floats, shared: Floats, weights: Floats, own_grad: Floats, shared_grad: Floats
) -> None:
    """Add the gradient of their weighted sum. It may rely on the `emit` just before it."""
    data.pull(own, shared, weights, own_grad, shared_grad)


@kernel
def parameter_prior(
    values: Floats, priors: Floats, own_count: int, states: int, grad: Floats
) -> float:
    """The log prior, which treats all states alike. Overwrites `grad`.

    The mean over states is normal, and differences between states are nearly Laplace.
    """
    total = 0.0
    for i in range(len(priors)):
        copies = states if i < own_count else 1
        first = i if i < own_count else i + (states - 1) * own_count
        stop = first + (copies - 1) * own_count + 1
        mean = 0.0
        for j in range(first, stop, own_count):
            mean += values[j] / copies
        z = (mean - priors[i, 0]) / priors[i, 1]
        total -= z * z / 2
        for j in range(first, stop, own_count):
            grad[j] = -z / (priors[i, 1] * copies)
            for k in range(first, j, own_count):
                gap = (values[j] - values[k]) / priors[i, 2]
                size = math.sqrt(gap * gap + ROUNDING * ROUNDING)
                total -= size * 2 / copies
                slope = gap / (size * priors[i, 2]) * 2 / copies
                grad[j] -= slope
                grad[k] += slope
    return total


@kernel
def _weighted_sum(work: Floats, flows: Floats) -> float:
    total = 0.0
    for k in range(work.shape[1]):
        for j in range(work.shape[1]):
            flows[k, j] = 0.0
        for t in range(work.shape[2]):
            total += work[WEIGHT, k, t] * work[EMISSION, k, t]
    return total


def evaluate(model: Model, theta: Floats, grad: Floats, known: bool) -> tuple[float, float]:
    """The log posterior and log likelihood. Fills `grad` and the state weights.

    If the path is `known`, the weights are read instead.
    """
    states = len(model.start)
    first = states * (states - 1)
    second = first + states * model.own_count
    if not fill_moves(theta, model.moves):
        return -math.inf, -math.inf
    own, shared = theta[first:second], theta[second:]
    emit(model.data, own, shared, model.work[EMISSION])
    if known:
        likelihood = _weighted_sum(model.work, model.flows)
    else:
        likelihood = smooth(model.work, model.moves, model.start, model.flows)
    if not abs(likelihood) < math.inf:
        return -math.inf, -math.inf
    prior = chain_prior(model.moves, model.flows, model.stay_alpha, model.stay_beta, grad)
    prior += parameter_prior(theta[first:], model.priors, model.own_count, states, grad[first:])
    pull(model.data, own, shared, model.work[WEIGHT], grad[first:second], grad[second:])
    return likelihood + prior, likelihood
