"""The Bayesian detector's hypotheses about how long the current run has lasted.

They are the columns of a table, oldest first. The newest has seen nothing and holds the prior.
"""

import math

from shiftline.core.elementary import vector_exp, vector_log
from shiftline.core.kernel import kernel, vector_kernel
from shiftline.core.types import Floats

# GAMMA is gamma(alpha + 1/2) / gamma(alpha), and WORK is scratch space.
LENGTH, CENTRE, BETA, GAMMA, WEIGHT, WORK, ROWS = range(7)
_LEAST_WEIGHT = 1e-200


@vector_kernel
def update(table: Floats, count: int, x: float, k0: float, alpha0: float, hazard: float) -> None:
    """Show `x` to the first `count` hypotheses, and add a new one after them."""
    length, centre, beta = table[LENGTH], table[CENTRE], table[BETA]
    gamma, weight, work = table[GAMMA], table[WEIGHT], table[WORK]
    newest = count - 1
    for row in range(WEIGHT):
        table[row, count] = table[row, newest]
    for i in range(count):
        k = k0 + length[i]
        pull = (x - centre[i]) / (k + 1)
        grown = beta[i] + 0.5 * k * pull * (x - centre[i])
        work[i] = grown / beta[i]
        centre[i] += pull
        beta[i] = grown
    for i in range(count):
        work[i] = -(alpha0 + 0.5 * length[i]) * vector_log(work[i])
    # Student-t densities, each relative to the prior's so that they cannot all underflow.
    reference, unit = work[newest], beta[newest]
    for i in range(count):
        k = k0 + length[i]
        work[i] = vector_exp(work[i] - reference) * math.sqrt(k * unit / ((k + 1) * beta[i]))
    total = weight[count] = hazard * gamma[newest] * work[newest]
    for i in range(count):
        weight[i] *= (1 - hazard) * gamma[i] * work[i]
        total += weight[i]
    for i in range(count):
        gamma[i] = (alpha0 + 0.5 * length[i]) / gamma[i]
        length[i] += 1
    for i in range(count + 1):
        weight[i] = max(weight[i] / total, _LEAST_WEIGHT)


@kernel
def merge(table: Floats, count: int) -> int:
    """Merge half of the neighbouring pairs: those that are lightest and most alike.

    The heavier of a pair takes the other's weight. The oldest and newest always stay.
    """
    length, weight, cost = table[LENGTH], table[WEIGHT], table[WORK]
    pairs = (count - 2) // 2
    for pair in range(pairs):
        i = 2 * pair + 1
        gap = (length[i] - length[i + 1]) / min(length[i + 1], length[0] - length[i])
        cost[pair] = gap * min(weight[i], weight[i + 1])
    limit = math.inf
    for pair in range(pairs):
        if cost[pair] < limit:
            cheaper = 0
            for other in range(pairs):
                cheaper += cost[other] <= cost[pair]
            if 2 * cheaper >= pairs:
                limit = cost[pair]
    kept = i = 1
    while i < count:
        source, total = i, weight[i]
        if i % 2 and i // 2 < pairs and cost[i // 2] <= limit:
            i += 1
            source = i if weight[i] > total else source
            total += weight[i]
        for row in range(WEIGHT):
            table[row, kept] = table[row, source]
        weight[kept] = total
        kept, i = kept + 1, i + 1
    return kept
