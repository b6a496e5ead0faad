"""Tick by tick: an autoregression whose intercept, spread and lags all switch.

A column's own parameters are (intercept, log spread, lags). Its shared ones are the drift
weights and, for Student-t shocks, log(degrees of freedom - 1).
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from shiftline.core.elementary import vector_log
from shiftline.core.kernel import kernel
from shiftline.core.types import Floats
from shiftline.core.vectors import add_scaled, assign, dot
from shiftline.latent.terms import Term


@kernel
def _student_constant(freedom: float) -> float:
    ratio = math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)
    return ratio - math.log(freedom * math.pi) / 2


def _emit(record: Sequence["Ticks"], own: Floats, shared: Floats, out: Floats) -> None:
    data = record[0]
    states, steps = out.shape
    columns, terms, order = len(data.values), len(data.basis), data.values.shape[1] - steps
    for c in range(columns):
        flat, usable = data.flat[c], data.usable[c]
        common = shared[c * (terms + data.heavy) :]
        assign(flat, data.values[c])
        for j in range(terms):
            add_scaled(flat, -common[j], data.basis[j])
        for k in range(states):
            mine = own[(k * columns + c) * (order + 2) :]
            shocks, tails, row, now = data.shocks[c, k], data.tails[c, k], out[k], flat[order:]
            intercept, log_spread, lags = mine[0], mine[1], mine[2 : 2 + order]
            grain = data.grain[c] * (1 + dot(lags, lags))
            for t in range(steps):
                shocks[t] = now[t] - intercept
            for j in range(order):
                add_scaled(shocks, -lags[j], flat[order - 1 - j :])
            precision = math.exp(-2 * log_spread)
            if data.heavy:
                freedom = 1 + math.exp(common[terms])
                base, power = _student_constant(freedom) - log_spread, (freedom + 1) / 2
                precision /= freedom
                for t in range(steps):
                    tails[t] = vector_log(1 + (shocks[t] * shocks[t] + grain) * precision)
                for t in range(steps):
                    row[t] += usable[t] * (base - power * tails[t])
            else:
                base = -log_spread - math.log(2 * math.pi) / 2
                for t in range(steps):
                    row[t] += usable[t] * (base - (shocks[t] * shocks[t] + grain) * precision / 2)


def _pull(
    record: Sequence["Ticks"],
    own: Floats,
    shared: Floats,
    weights: Floats,
    own_grad: Floats,
    shared_grad: Floats,
) -> None:
    data = record[0]
    states, steps = weights.shape
    columns, terms, order = len(data.values), len(data.basis), data.values.shape[1] - steps
    for c in range(columns):
        flat, usable, back = data.flat[c], data.usable[c], data.flat[columns]
        first = c * (terms + data.heavy)
        for t in range(len(back) if terms else 0):
            back[t] = 0.0
        for k in range(states):
            at = (k * columns + c) * (order + 2)
            shocks, tails, weight = data.shocks[c, k], data.tails[c, k], weights[k]
            variance, lags = math.exp(2 * own[at + 1]), own[at + 2 : at + 2 + order]
            grain = data.grain[c] * (1 + dot(lags, lags))
            freedom = 1 + math.exp(shared[first + terms]) if data.heavy else 1.0
            # A shock pulls by top / (floor + bend * its square), and a Gaussian has no bend.
            top, floor, bend = (
                (freedom + 1, freedom * variance, 1.0) if data.heavy else (1.0, variance, 0.0)
            )
            count = energy = total = tail = forces = 0.0
            for t in range(steps):
                share, square = weight[t] * usable[t], shocks[t] * shocks[t] + grain
                force = share * top / (floor + bend * square)
                count += share
                forces += force
                tail += share * tails[t]
                energy += force * square
                total += force * shocks[t]
                shocks[t] *= force
            own_grad[at] += total
            own_grad[at + 1] += energy - count
            for j in range(order):
                own_grad[at + 2 + j] += dot(shocks, flat[order - 1 - j :])
                own_grad[at + 2 + j] -= forces * data.grain[c] * lags[j]
            for j in range(order + 1 if terms else 0):
                target = back[order - j : order - j + steps]
                add_scaled(target, -own[at + 1 + j] if j else 1.0, shocks)
            if data.heavy:
                rise = _student_constant(freedom * 1.0001) - _student_constant(freedom * 0.9999)
                slope = (count * rise / 0.0002 + energy / 2) / freedom - tail / 2
                shared_grad[first + terms] += slope * (freedom - 1)
        for j in range(terms):
            shared_grad[first + j] += dot(back, data.basis[j])


class Ticks(NamedTuple):
    values: Floats  # (d, n), zero where missing.
    usable: Floats  # (d, steps): 1 where a value and its lags are known.
    basis: Floats
    grain: Floats
    heavy: int
    flat: Floats  # Scratch from here on.
    shocks: Floats
    tails: Floats

    def terms(self) -> list[Term]:
        return [Term(self, _emit, _pull)]
