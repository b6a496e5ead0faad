"""Forward and backward recursions, which sum the hidden path out. They know no emissions."""

import math

from shiftline.core.elementary import vector_exp
from shiftline.core.inline import inlined
from shiftline.core.kernel import vector_kernel
from shiftline.core.types import Floats

# The layers of a `(LAYERS, states, steps)` workspace.
EMISSION, WEIGHT, FORWARD, BACKWARD, LAYERS = range(5)
# Rescaling only when needed keeps a division out of the loop's chain of dependent steps.
_SMALL, _BOOST = 1e-60, 1e60
_LOWEST_LOG = -200.0


@inlined
def _two_states(work: Floats, moves: Floats, start: Floats) -> float:
    """Both passes in one loop, where each hides the other's latency."""
    e0, e1 = work[EMISSION, 0], work[EMISSION, 1]
    f0, f1, g0, g1 = work[FORWARD, 0], work[FORWARD, 1], work[BACKWARD, 0], work[BACKWARD, 1]
    p00, p01, p10, p11 = moves[0, 0], moves[0, 1], moves[1, 0], moves[1, 1]
    a0, a1, b0, b1 = start[0], start[1], 1.0, 1.0
    boosts, last = 0, len(e0) - 1
    for t in range(last + 1):
        f0[t], f1[t] = a0, a1
        a0, a1 = a0 * e0[t], a1 * e1[t]
        a0, a1 = a0 * p00 + a1 * p10, a0 * p01 + a1 * p11
        while a0 + a1 < _SMALL:
            a0, a1, boosts = a0 * _BOOST, a1 * _BOOST, boosts + 1
        b0, b1 = b0 * e0[last - t], b1 * e1[last - t]
        g0[last - t], g1[last - t] = b0, b1
        b0, b1 = p00 * b0 + p01 * b1, p10 * b0 + p11 * b1
        while b0 + b1 < _SMALL:
            b0, b1 = b0 * _BOOST, b1 * _BOOST
    return math.log(a0 + a1) - boosts * math.log(_BOOST)


@inlined
def _any_states(work: Floats, moves: Floats, start: Floats) -> float:
    emission, forward, backward = work[EMISSION], work[FORWARD], work[BACKWARD]
    states, last = len(start), work.shape[2] - 1
    boosts, ahead, behind = 0, 1.0, 1.0
    for k in range(states):
        forward[k, 0], backward[k, last] = start[k], emission[k, last]
    for t in range(last):
        s = last - t
        up, back_up = (_BOOST if ahead < _SMALL else 1.0), (_BOOST if behind < _SMALL else 1.0)
        boosts += ahead < _SMALL
        ahead = behind = 0.0
        for k in range(states):
            a = b = 0.0
            for j in range(states):
                a += forward[j, t] * emission[j, t] * moves[j, k]
                b += moves[k, j] * backward[j, s]
            forward[k, t + 1], backward[k, s - 1] = a * up, b * back_up * emission[k, s - 1]
            ahead += forward[k, t + 1]
            behind += backward[k, s - 1]
    total = 0.0
    for k in range(states):
        total += forward[k, last] * emission[k, last]
    return math.log(total) - boosts * math.log(_BOOST)


@vector_kernel
def smooth(work: Floats, moves: Floats, start: Floats, flows: Floats) -> float:
    """The log likelihood over all paths, from the log densities in `work[EMISSION]`.

    Fills `work[WEIGHT]` with each state's probability at each step, which is also the gradient
    by the log densities, and `flows` with the expected count of each move. No entry of `moves`
    may be below 1e-30.
    """
    states, steps = work.shape[1:]
    top, total = work[WEIGHT, 0], 0.0
    for t in range(steps):
        top[t] = -1e300
    for k in range(states):
        row = work[EMISSION, k]
        for t in range(steps):
            top[t] = max(top[t], row[t])
    for t in range(steps):
        total += top[t]
    if not abs(total) < 1e290:
        return -math.inf
    for k in range(states):
        row = work[EMISSION, k]
        for t in range(steps):
            row[t] = vector_exp(row[t] - top[t] if row[t] - top[t] > _LOWEST_LOG else _LOWEST_LOG)
    total += _two_states(work, moves, start) if states == 2 else _any_states(work, moves, start)

    # FORWARD holds the prediction before each step, and BACKWARD includes that step's emission.
    norm = work[WEIGHT, 0]
    for t in range(steps):
        norm[t] = 0.0
    for k in range(states):
        ahead, behind = work[FORWARD, k], work[BACKWARD, k]
        for t in range(steps):
            norm[t] += ahead[t] * behind[t]
    for t in range(steps):
        norm[t] = 1 / norm[t]
    for k in range(states - 1, -1, -1):
        ahead, behind, weight = work[FORWARD, k], work[BACKWARD, k], work[WEIGHT, k]
        for t in range(steps):
            weight[t] = ahead[t] * behind[t] * norm[t]
    for j in range(states):
        ahead, row = work[FORWARD, j], work[EMISSION, j]
        for t in range(steps):
            row[t] *= ahead[t]
    for k in range(states):
        # Given state k next, the state now is j in proportion to its filtered chance of moving.
        share, weight = work[BACKWARD, k], work[WEIGHT, k, 1:]
        for t in range(steps - 1):
            share[t] = 0.0
        for j in range(states):
            row, move = work[EMISSION, j], moves[j, k]
            for t in range(steps - 1):
                share[t] += row[t] * move
        for t in range(steps - 1):
            share[t] = weight[t] / share[t]
        for j in range(states):
            row, flow = work[EMISSION, j], 0.0
            for t in range(steps - 1):
                flow += row[t] * share[t]
            flows[j, k] = flow * moves[j, k]
    return float(total)
