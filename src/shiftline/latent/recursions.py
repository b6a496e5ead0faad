"""Forward and backward recursions, which sum the hidden path out. They know no emissions."""

import math

from shiftline.core.elementary import vector_exp
from shiftline.core.kernel import vector_kernel
from shiftline.core.types import Floats

# The layers of a `(LAYERS, states, steps)` workspace.
EMISSION, WEIGHT, FORWARD, BACKWARD, LAYERS = range(5)
# Rescaling only when needed keeps a division out of the loop's chain of dependent steps.
_SMALL, _BOOST = 1e-60, 1e60
_LOWEST_LOG = -200.0


@vector_kernel
def _scaled(log_ratio: float) -> float:
    return vector_exp(log_ratio if log_ratio > _LOWEST_LOG else _LOWEST_LOG)


@vector_kernel
def _two_states(work: Floats, moves: Floats, start: Floats, flows: Floats) -> float:
    """Both passes in one loop, where each hides the other's latency."""
    e0, e1, w0, w1 = work[EMISSION, 0], work[EMISSION, 1], work[WEIGHT, 0], work[WEIGHT, 1]
    f0, f1, g0, g1 = work[FORWARD, 0], work[FORWARD, 1], work[BACKWARD, 0], work[BACKWARD, 1]
    p00, p01, p10, p11 = moves[0, 0], moves[0, 1], moves[1, 0], moves[1, 1]
    total, last = 0.0, len(e0) - 1
    for t in range(last + 1):
        lead = e0[t] - e1[t]
        total += e0[t] if lead > 0 else e1[t]
        lesser = _scaled(-abs(lead))
        e0[t], e1[t] = (1.0 if lead > 0 else lesser), (lesser if lead > 0 else 1.0)
    a0, a1, b0, b1 = start[0], start[1], 1.0, 1.0
    for t in range(last + 1):
        f0[t], f1[t] = a0, a1
        a0, a1 = a0 * e0[t], a1 * e1[t]
        a0, a1 = a0 * p00 + a1 * p10, a0 * p01 + a1 * p11
        if a0 + a1 < _SMALL:
            a0, a1, total = a0 * _BOOST, a1 * _BOOST, total - math.log(_BOOST)
        b0, b1 = b0 * e0[last - t], b1 * e1[last - t]
        g0[last - t], g1[last - t] = b0, b1
        b0, b1 = p00 * b0 + p01 * b1, p10 * b0 + p11 * b1
        if b0 + b1 < _SMALL:
            b0, b1 = b0 * _BOOST, b1 * _BOOST
    s00 = s01 = s10 = s11 = 0.0
    for t in range(last):
        now0, now1, next0, next1 = f0[t] * e0[t], f1[t] * e1[t], g0[t + 1], g1[t + 1]
        stay0, leave0, leave1, stay1 = now0 * next0, now0 * next1, now1 * next0, now1 * next1
        from0, from1 = stay0 * p00 + leave0 * p01, leave1 * p10 + stay1 * p11
        scale = 1 / (from0 + from1)
        w0[t], w1[t] = from0 * scale, from1 * scale
        s00, s01 = s00 + stay0 * scale, s01 + leave0 * scale
        s10, s11 = s10 + leave1 * scale, s11 + stay1 * scale
    flows[0, 0], flows[0, 1], flows[1, 0], flows[1, 1] = s00 * p00, s01 * p01, s10 * p10, s11 * p11
    end0, end1 = f0[last] * e0[last], f1[last] * e1[last]
    w0[last], w1[last] = end0 / (end0 + end1), end1 / (end0 + end1)
    return total + math.log(a0 + a1)


@vector_kernel
def _any_states(work: Floats, moves: Floats, start: Floats, flows: Floats) -> float:
    emission, weight, forward = work[EMISSION], work[WEIGHT], work[FORWARD]
    states, steps = emission.shape
    total = 0.0
    for t in range(steps):
        top, mass = -math.inf, 0.0
        for k in range(states):
            top = max(top, emission[k, t])
        for k in range(states):
            chance = 0.0 if t else start[k]
            for j in range(states if t else 0):
                chance += weight[j, t - 1] * moves[j, k]
            forward[k, t], weight[k, t] = chance, chance * _scaled(emission[k, t] - top)
            mass += weight[k, t]
        for k in range(states):
            weight[k, t] /= mass
        total += top + math.log(mass)
    for j in range(states):
        for k in range(states):
            flows[j, k] = 0.0
    for t in range(steps - 1, 0, -1):
        for k in range(states):
            forward[k, t] = weight[k, t] / forward[k, t]
        for j in range(states):
            filtered, smoothed = weight[j, t - 1], 0.0
            for k in range(states):
                flow = filtered * moves[j, k] * forward[k, t]
                flows[j, k] += flow
                smoothed += flow
            weight[j, t - 1] = smoothed
    return total


@vector_kernel
def smooth(work: Floats, moves: Floats, start: Floats, flows: Floats) -> float:
    """The log likelihood over all paths, from the log densities in `work[EMISSION]`.

    Fills `work[WEIGHT]` with each state's probability at each step, which is also the gradient
    by the log densities, and `flows` with the expected count of each move. No entry of `moves`
    may be below 1e-30.
    """
    if len(start) == 2:
        return _two_states(work, moves, start, flows)
    return _any_states(work, moves, start, flows)
