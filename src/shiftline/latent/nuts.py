"""The No-U-Turn sampler, multinomial and without recursion.

It moves in whitened coordinates x, where theta = centre + root @ x.
"""

import math

import numpy as np

from shiftline.core.kernel import kernel, vector_kernel
from shiftline.core.types import Floats
from shiftline.core.vectors import assign, dot
from shiftline.latent.density import Model, evaluate

MAX_DEPTH = 7
# The slots of the step size's state: dual averaging after Hoffman and Gelman.
STEP, ANCHOR, ERROR, MEAN_LOG_STEP, COUNT, SLOTS = range(6)
_TARGET_ACCEPTANCE = 0.85
_DIVERGENCE = 1000.0


@kernel
def _tune(tuning: Floats, acceptance: float) -> None:
    tuning[COUNT] += 1
    count = tuning[COUNT]
    tuning[ERROR] += (_TARGET_ACCEPTANCE - acceptance - tuning[ERROR]) / (count + 10)
    log_step = tuning[ANCHOR] - math.sqrt(count) / 0.2 * tuning[ERROR]
    tuning[MEAN_LOG_STEP] += (log_step - tuning[MEAN_LOG_STEP]) * count**-0.75
    tuning[STEP] = math.exp(log_step)


@vector_kernel
def _drift(point: Floats, step: float, centre: Floats, root: Floats, theta: Floats) -> None:
    """Half a kick and a whole drift of `point`: position, momentum and force, end to end."""
    size = len(theta)
    for i in range(size):
        point[size + i] += step / 2 * point[2 * size + i]
        point[i] += step * point[size + i]
    for i in range(size):
        total = centre[i]
        for j in range(size):
            total += root[i, j] * point[j]
        theta[i] = total


@vector_kernel
def _kick(point: Floats, step: float, root: Floats, grad: Floats) -> float:
    """The other half kick. Returns the kinetic energy."""
    size, energy = len(grad), 0.0
    for i in range(size):
        force = 0.0
        for j in range(size):
            force += root[j, i] * grad[j]
        point[2 * size + i] = force
        point[size + i] += step / 2 * force
        energy += point[size + i] * point[size + i] / 2
    return energy


@vector_kernel
def _turned(old: Floats, new: Floats, step: float) -> bool:
    size = len(old) // 3
    at_old = at_new = 0.0
    for i in range(size):
        at_old += (new[i] - old[i]) * old[size + i]
        at_new += (new[i] - old[i]) * new[size + i]
    return at_old * step < 0 or at_new * step < 0


@kernel
def _subtree_turned(marks: Floats, point: Floats, leaf: int, depth: int, step: float) -> bool:
    """Mark the subtrees that begin at this leaf, and test those that end at it."""
    for level in range(depth):
        width = 2 << level
        if leaf % width == 0:
            assign(marks[level], point)
        elif (leaf + 1) % width == 0 and _turned(marks[level], point, step):
            return True
    return False


@kernel
def walk(
    model: Model,
    centre: Floats,
    root: Floats,
    x: Floats,
    tuning: Floats,
    adapt: bool,
    rng: np.random.Generator,
    draws: Floats,
    stats: Floats,
) -> None:
    """Move `x` once for each row of `draws`. A row of `stats` is (diverged, gradients used)."""
    size = len(x)
    theta, grad = np.zeros(size), np.zeros(size)
    marks, points = np.zeros((MAX_DEPTH, 3 * size)), np.zeros((4, 3 * size))
    here, offer = points[2], points[3]  # The first two are the ends of the trajectory.
    assign(here[:size], x)
    _drift(here, 0.0, centre, root, theta)
    height = evaluate(model, theta, grad, False)[0]
    _kick(here, 0.0, root, grad)
    for draw in range(len(draws)):
        momentum = here[size : 2 * size]
        for i in range(size):
            momentum[i] = rng.standard_normal()
        energy = dot(momentum, momentum) / 2 - height
        assign(points[0], here)
        assign(points[1], here)
        mass, accepted, leaves, diverged = 1.0, 0.0, 0, False
        for depth in range(MAX_DEPTH):
            side = 1 if rng.random() < 0.5 else 0
            end, step = points[side], tuning[STEP] * (2 * side - 1)
            new_mass, offer_height, stopped = 0.0, height, False
            for leaf in range(1 << depth):
                _drift(end, step, centre, root, theta)
                end_height = evaluate(model, theta, grad, False)[0]
                error = _kick(end, step, root, grad) - end_height - energy
                leaves += 1
                if not error < _DIVERGENCE:
                    diverged = stopped = True
                    break
                weight = math.exp(min(-error, 600.0))
                accepted += min(weight, 1.0)
                new_mass += weight
                if rng.random() * new_mass < weight:
                    assign(offer, end)
                    offer_height = end_height
                if _subtree_turned(marks, end, leaf, depth, step):
                    stopped = True
                    break
            if stopped:
                break
            if rng.random() * mass < new_mass:
                assign(here, offer)
                height = offer_height
            mass += new_mass
            if _turned(points[0], points[1], 1.0):
                break
        if adapt:
            _tune(tuning, accepted / leaves)
        assign(draws[draw], here)
        stats[draw, 0], stats[draw, 1] = diverged, leaves
    assign(x, here)
