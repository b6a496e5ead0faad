"""Hamiltonian Monte Carlo: short arcs for an easy posterior, and No-U-Turn trees for any other.

It moves in whitened coordinates x, where theta = centre + root @ x and the posterior is near a
standard normal. That part of the motion is a rotation, which is followed exactly, and only the
rest of the force is applied in kicks. Steps can then be much longer than leapfrog's.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from shiftline.core.inline import inlined
from shiftline.core.kernel import kernel, vector_kernel
from shiftline.core.types import Floats
from shiftline.core.vectors import assign, dot, product
from shiftline.latent.density import Evaluate, Model
from shiftline.latent.recursions import WEIGHT

# The slots of the step size's state: dual averaging after Hoffman and Gelman.
STEP, ANCHOR, ERROR, MEAN_LOG_STEP, COUNT, SLOTS = range(6)
_TARGET_ACCEPTANCE = 0.85
_DIVERGENCE = 1000.0
_LONGEST_STEP = 1.0
# In radians. A quarter of a turn forgets the start, and a little more makes errors of means cancel.
_SHORTEST_ARC, _LONGEST_ARC = 1.5, 2.5
_MOST_ARC_STEPS = 16
_DEEPEST = 7
# The rows of the points after the first two, which are the ends of a trajectory.
_HERE, _OFFER, _MARKS = 2, 3, 4

Start = tuple[float, float, float]  # The log posterior, the total energy and the step size.
# The new log posterior, the mean acceptance, the steps taken, and whether it diverged and moved.
Move = tuple[float, float, int, bool, bool]


class Whitening(NamedTuple):
    """The map to the parameters, and room for them and their gradient."""

    centre: Floats
    root: Floats
    theta: Floats
    grad: Floats


@kernel
def _tune(tuning: Floats, acceptance: float) -> None:
    tuning[COUNT] += 1
    count = tuning[COUNT]
    tuning[ERROR] += (_TARGET_ACCEPTANCE - acceptance - tuning[ERROR]) / (count + 10)
    log_step = tuning[ANCHOR] - math.sqrt(count) / 0.2 * tuning[ERROR]
    log_step = min(log_step, math.log(_LONGEST_STEP))
    tuning[MEAN_LOG_STEP] += (log_step - tuning[MEAN_LOG_STEP]) * count**-0.75
    tuning[STEP] = math.exp(log_step)


@vector_kernel
def _drift(point: Floats, step: float, centre: Floats, root: Floats, theta: Floats) -> None:
    """Half a kick and a whole drift of `point`: position, momentum and force, end to end."""
    size, cosine, sine = len(theta), math.cos(step), math.sin(step)
    for i in range(size):
        momentum = point[size + i] + step / 2 * point[2 * size + i]
        point[size + i] = cosine * momentum - sine * point[i]
        point[i] = cosine * point[i] + sine * momentum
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
        force = point[i]  # The rotation already pulls by -x.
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


@inlined
def _step(
    evaluate: Evaluate, model: Model, space: Whitening, point: Floats, step: float
) -> tuple[float, float]:
    """Move `point`. Returns its log posterior and its total energy."""
    _drift(point, step, space.centre, space.root, space.theta)
    height = evaluate(model, space.theta, space.grad, False)[0]
    return height, _kick(point, step, space.root, space.grad) - height


@inlined
def _arc(
    evaluate: Evaluate, model: Model, space: Whitening, points: Floats, start: Start, rng: Generator
) -> Move:
    """Offer the end of one arc. If it is taken, the model's weights are those of the draw."""
    height, energy, longest = start
    arc = _SHORTEST_ARC + (_LONGEST_ARC - _SHORTEST_ARC) * rng.random()
    count = math.ceil(min(arc / longest, _MOST_ARC_STEPS))
    steps, error, end_height = 0, 0.0, height
    while steps < count and error < _DIVERGENCE:
        end_height, end_energy = _step(evaluate, model, space, points[0], min(arc / count, longest))
        steps, error = steps + 1, end_energy - energy
    diverged = not error < _DIVERGENCE
    acceptance = 0.0 if diverged else math.exp(-max(error, 0.0))
    moved = rng.random() < acceptance
    if moved:
        assign(points[_HERE], points[0])
    return end_height if moved else height, acceptance, steps, diverged, moved


@inlined
def _tree(
    evaluate: Evaluate, model: Model, space: Whitening, points: Floats, start: Start, rng: Generator
) -> Move:
    """Double a trajectory until it turns back, and choose among its points."""
    height, energy, length = start
    mass, accepted, steps, diverged, moved = 1.0, 0.0, 0, False, False
    for depth in range(_DEEPEST):
        side = 1 if rng.random() < 0.5 else 0
        end, step = points[side], length * (2 * side - 1)
        new_mass, offer_height, stopped = 0.0, height, False
        for leaf in range(1 << depth):
            end_height, end_energy = _step(evaluate, model, space, end, step)
            steps, error = steps + 1, end_energy - energy
            if not error < _DIVERGENCE:
                diverged = stopped = True
                break
            weight = math.exp(min(-error, 600.0))
            accepted += min(weight, 1.0)
            new_mass += weight
            if rng.random() * new_mass < weight:
                assign(points[_OFFER], end)
                offer_height = end_height
            if _subtree_turned(points[_MARKS:], end, leaf, depth, step):
                stopped = True
                break
        if stopped:
            break
        if rng.random() * mass < new_mass:
            assign(points[_HERE], points[_OFFER])
            height, moved = offer_height, True
        mass += new_mass
        if _turned(points[0], points[1], 1.0):
            break
    return height, accepted / steps, steps, diverged, moved


@kernel
def _overlap(work: Floats, guide: Floats, out: Floats) -> None:
    for k in range(len(out)):
        product(guide, work[WEIGHT, k], out[k])


@kernel
def walk(
    evaluate: Evaluate,
    model: Model,
    space: Whitening,
    x: Floats,
    tuning: Floats,
    adapt: bool,
    easy: bool,
    rng: Generator,
    guide: Floats,
    draws: Floats,
    stats: Floats,
    overlaps: Floats,
) -> None:
    """Move `x` once for each row of `draws`, along arcs if `easy`.

    A row of `stats` is (diverged, steps taken). Unless it is to `adapt` the step size, one of
    `overlaps` gets each state's weights times each row of `guide`.
    """
    size = len(x)
    points = np.zeros((_MARKS + _DEEPEST, 3 * size))
    here = points[_HERE]
    assign(here[:size], x)
    height = _step(evaluate, model, space, here, 0.0)[0]
    _overlap(model.work, guide, overlaps[0])
    for draw in range(len(draws)):
        momentum = here[size : 2 * size]
        for i in range(size):
            momentum[i] = rng.standard_normal()
        energy = dot(momentum, momentum) / 2 - height
        assign(points[0], here)
        assign(points[1], here)
        start = height, energy, tuning[STEP]
        if easy:
            move = _arc(evaluate, model, space, points, start, rng)
        else:
            move = _tree(evaluate, model, space, points, start, rng)
        height, acceptance, steps, diverged, moved = move
        if adapt:
            _tune(tuning, acceptance)
        elif moved:
            if not easy:
                _step(evaluate, model, space, here, 0.0)
            _overlap(model.work, guide, overlaps[draw])
        else:
            for k in range(overlaps.shape[1]):
                assign(overlaps[draw, k], overlaps[max(draw - 1, 0), k])
        assign(draws[draw], here)
        stats[draw, 0], stats[draw, 1] = diverged, steps
    assign(x, here)
