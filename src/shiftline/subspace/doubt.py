"""Which positions of a block its shared basis may not serve."""

import numpy as np

from shiftline.core.types import Bools
from shiftline.subspace.backend import Array
from shiftline.subspace.formulas import Influence
from shiftline.subspace.hankel import Hankel
from shiftline.subspace.plan import Plan
from shiftline.subspace.projection import NONZERO, Ritz

_FLAT_FROM = 5  # Fewer singular values can be nearly equal without any noise: tones come in pairs.


def doubtful(plan: Plan, ritz: Ritz, influence: Influence, middle: Hankel, widened: bool) -> Bools:
    """`(K, positions)`, judged by residuals at the `middle` of each block.

    A vector with residual `r` is off by about `r`, and mixes with its neighbour by about
    `r² / gap`. Only the span matters to the SST scores, so only the last gap counts there.
    ESST feels every gap.
    """
    backend, values, weights = middle.backend, ritz.values, influence.weights
    squared = _squared_residual(ritz, weights, middle)
    doubt = squared > plan.residual_limit**2
    rank = weights.shape[2]
    if values.shape[2] > rank:
        # An error that is spread evenly moves both vectors of a pair alike, without mixing them.
        # It is so in a widened basis, and in noise, which shows in nearly equal singular values.
        evenness: Array = 12 if widened else 1
        if plan.kind != "esst":
            weights = backend.xp.sign(values[..., :rank])
            squared = _squared_residual(ritz, weights, middle)
        elif rank >= _FLAT_FROM:
            evenness = evenness + 40 * (values[..., -1] / (values[..., 1] + NONZERO)) ** 6
        mixing = (squared / evenness)[..., None] * weights / middle.stretches.shape[2] ** 0.5
        allowed = plan.mixing_limit * (1 - values[..., 1:] / (values[..., :-1] + NONZERO))
        # At the last gap, one direction gives way to another and the score jumps.
        stake = influence.stake * (influence.stake > 0.001)
        doubt |= 5 * stake * mixing[..., -1] > allowed[..., -1]
        if plan.kind == "esst":
            doubt |= (mixing > allowed).any(2)
    return np.asarray(backend.to_host(doubt))


def swamped(ritz: Ritz) -> Bools:
    """Positions whose sliding Gram matrix keeps the rounding errors of far larger values."""
    backend, largest = ritz.projection.backend, ritz.values[..., 0]
    return np.asarray(backend.to_host(largest < 1e-3 * backend.xp.amax(largest, 1)[:, None]))


def _squared_residual(ritz: Ritz, weights: Array, middle: Hankel) -> Array:
    """An estimate at each position, for the weighted sum of the singular vectors."""
    xp, (_, size, rank) = middle.backend.xp, weights.shape
    values, vectors = ritz.values[:, size // 2, :rank], ritz.vectors[:, size // 2, :rank]
    weights = xp.amax(weights, 1) * xp.sign(values)
    # If each vector were exact, AᵀA would take the first of these sums to the second.
    mix = xp.stack([weights / xp.where(values > 0, values, 1.0), weights], 1)
    probes = mix @ vectors @ ritz.projection.basis
    squared = ((middle.normal(probes[:, 0]) - probes[:, 1]) ** 2).sum(1)
    # Rows enter and leave like the steps of a random walk that is pinned at both keys.
    phase = np.arange(size) / size
    return squared[:, None] * middle.backend.put(4 * phase * (1 - phase))
