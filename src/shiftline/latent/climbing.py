"""BFGS to the nearest mode of a posterior."""

import math

import numpy as np

from shiftline.core.kernel import kernel, vector_kernel
from shiftline.core.types import Floats
from shiftline.core.vectors import add_scaled, assign, dot, product
from shiftline.latent.density import Evaluate, Model


@vector_kernel
def _learn(inverse: Floats, step: Floats, change: Floats, pushed: Floats) -> None:
    curve = dot(step, change)
    if curve > 1e-14:
        product(inverse, change, pushed)
        factor = 1 + dot(change, pushed) / curve
        for i in range(len(step)):
            for j in range(len(step)):
                cross = pushed[i] * step[j] + step[i] * pushed[j]
                inverse[i, j] += (factor * step[i] * step[j] - cross) / curve


@kernel
def climb(
    evaluate: Evaluate,
    model: Model,
    theta: Floats,
    inverse: Floats,
    known: bool,
    rounds: int,
    tolerance: float,
) -> tuple[float, float]:
    """Move `theta` uphill, refining `inverse`, the guess at the posterior covariance.

    Stops once about `tolerance` is left to gain. Returns what `evaluate` does at the end.
    """
    space = np.empty((5, len(theta)))
    grad, trial, trial_grad, step, pushed = space[0], space[1], space[2], space[3], space[4]
    height = evaluate(model, theta, grad, known)[0]
    for _ in range(rounds if height > -math.inf else 0):
        product(inverse, grad, step)
        slope = dot(step, grad)
        if not slope > 2 * tolerance:
            break
        # A leap could land in the basin of another mode, which has its own start.
        length = min(1.0, 2 / math.sqrt(dot(step, step)))
        gain = -1.0
        for _ in range(30):
            assign(trial, theta)
            add_scaled(trial, length, step)
            gain = evaluate(model, trial, trial_grad, known)[0] - height
            if gain > 1e-4 * length * slope:
                break
            length *= max(0.1, length * slope / (2 * (length * slope - gain)))
        if not gain > 0:
            break
        height += gain
        assign(theta, trial)
        for i in range(len(theta)):
            step[i] *= length
            grad[i] -= trial_grad[i]
        _learn(inverse, step, grad, pushed)
        assign(grad, trial_grad)
    result: tuple[float, float] = evaluate(model, theta, grad, known)
    return result


@kernel
def survey(evaluate: Evaluate, model: Model, thetas: Floats, known: bool, grads: Floats) -> None:
    """The gradient at each of `thetas`."""
    for i in range(len(thetas)):
        evaluate(model, thetas[i], grads[i], known)
