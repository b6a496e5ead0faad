"""Which positions of a block its shared basis may not serve."""

import numpy as np

from shiftline.core.types import Bools
from shiftline.subspace.backend import Array
from shiftline.subspace.hankel import Hankel
from shiftline.subspace.plan import Plan, Side
from shiftline.subspace.projection import NONZERO, Ritz


def doubtful(plan: Plan, side: Side, ritz: Ritz, middle: Hankel, stake: Array | float) -> Bools:
    """`(K, positions)`, judged by one residual at the `middle` of each block.

    A vector with residual `r` is off by about `r`, and mixes with its neighbour by about
    `r² / gap`. Only the span matters to the SST scores, so only the last gap counts. ESST weighs
    each vector by its singular value, and feels every gap. `stake` is from `block_scores`.
    """
    backend, values = middle.backend, ritz.values
    xp, size, rank = backend.xp, values.shape[1], side.rank
    weights = xp.sign(values[..., :rank])
    if plan.kind == "esst":
        second = values[..., min(1, rank - 1), None]
        weights = xp.sqrt(values[..., :rank] / (second + NONZERO)).clip(max=1.0)

    # If each v were exact, AᵀA would take the first of these sums to the second.
    at, chosen = size // 2, values[:, size // 2, :rank]
    mix = xp.stack([weights[:, at] / xp.where(chosen > 0, chosen, 1.0), weights[:, at]], 1)
    probes = mix @ ritz.vectors[:, at, :rank] @ ritz.projection.basis
    squared = ((middle.normal(probes[:, 0]) - probes[:, 1]) ** 2).sum(1)
    # Rows enter and leave like the steps of a random walk that is pinned at both keys.
    phase = np.arange(size) / size
    squared = squared[:, None] * backend.put(4 * phase * (1 - phase))

    doubt = squared > plan.residual_limit**2
    if values.shape[2] > rank:
        gaps = 1 - values[..., 1:] / (values[..., :-1] + NONZERO)
        mixing = squared[..., None] * weights
        # At the last gap, one direction gives way to another and the score jumps.
        jump = 5 * mixing[..., -1] * stake * (stake > 0.005)
        doubt |= jump > plan.mixing_limit * gaps[..., -1]
        if plan.kind == "esst":
            doubt |= (mixing > plan.mixing_limit * gaps).any(2)
    # A sliding Gram matrix keeps the rounding errors of its largest values.
    doubt |= values[..., 0] < 1e-3 * xp.amax(values[..., 0], 1)[:, None]
    return np.asarray(backend.to_host(doubt))
