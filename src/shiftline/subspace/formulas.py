"""The change scores, from the singular vectors at each position of K blocks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shiftline.subspace.backend import Array, Backend
from shiftline.subspace.plan import Plan
from shiftline.subspace.projection import NONZERO, Ritz

# A score under this is rounding error, in which a peak would mean nothing.
_ROUNDING = 1e-13


@dataclass(frozen=True)
class Influence:
    """How much a score leans on the singular vectors of one side.

    Attributes:
        weights: `(K, positions, rank)`: about the score's relative error per unit of error in
            each right singular vector.
        stake: From 0 to 1, how much it matters if the last vector mixes with the next.
    """

    weights: Array
    stake: Array = 1.0


def block_scores(plan: Plan, sides: Sequence[Ritz]) -> tuple[Array, list[Influence]]:
    """The scores `(K, positions)`, and each side's influence on them."""
    scores, influences = _imbalance(plan, *sides) if plan.kind == "esst" else _novelty(plan, *sides)
    return scores * (scores >= _ROUNDING) + 0.0, influences


def halves(backend: Backend, columns: int) -> Array:
    """Two rows of signs: for the sum of the past's and the future's columns, and the difference."""
    return backend.put(np.repeat([[1.0, 1.0], [1.0, -1.0]], columns // 2, axis=1))


def _novelty(plan: Plan, past: Ritz, future: Ritz) -> tuple[Array, list[Influence]]:
    """How far the future's left singular vectors lie outside the span of the past's."""
    xp, rank = past.projection.backend.xp, plan.sides[0].rank
    values, vectors = future.top(plan.sides[1].rank)
    before, after = (xp.where(v > 0, xp.sqrt(v), np.inf) for v in (past.values, values))
    overlap = past.vectors @ (past.projection.products(future.projection) @ vectors.mT)
    overlap = overlap / (before[..., None] * after[..., None, :])
    shared = overlap**2
    outside = 1 - shared[:, :, :rank].sum(2)
    share = values / (values.sum(2)[..., None] + NONZERO)
    if plan.kind == "weighted":
        score = (outside * share).sum(2)
    elif plan.kind == "symmetric":
        score = (outside[..., 0] + 1 - shared[:, :, 0].sum(2)) / 2
        share = shared[:, :, 0] + 0
        share[..., 0] = 1
    elif plan.kind == "naive":
        score = 1 - xp.linalg.matrix_norm(overlap[:, :, :rank], ord=2)
    else:
        score = outside[..., 0]
    # Two stretches of zeros have no directions, and do not differ.
    score = score * (values[..., 0] + past.values[..., 0] > 0)

    # An error in a right vector reaches the left one in proportion to the singular values that
    # are left out, and the score is the square of a length.
    peak = xp.amax(score, 1)[:, None, None].clip(min=1e3 * _ROUNDING)
    leak = xp.sqrt(past.values[..., -1:] / peak)
    leaning = (shared * share[:, :, None]).sum(3)
    past_stake = (leaning[..., rank - 1 :].sum(2) / peak[..., 0]).clip(max=1.0) / 6
    future_stake = (3 * share[..., -1] / peak[..., 0]).clip(max=1.0)
    return score, [
        Influence((leak * xp.sqrt(leaning) / before)[..., :rank], past_stake),
        Influence(leak * xp.sqrt(share) / after, future_stake),
    ]


def _imbalance(plan: Plan, joint: Ritz) -> tuple[Array, list[Influence]]:
    """How unevenly the right singular vectors weigh the past's columns and the future's."""
    backend, basis, rank = joint.projection.backend, joint.projection.basis, plan.sides[0].rank
    xp, columns = backend.xp, joint.projection.layout.columns
    values, vectors = joint.top(rank)
    vectors = vectors.reshape(len(vectors), -1, vectors.shape[-1])
    signs = halves(backend, columns).mT
    sums = vectors @ (signs if basis is None else basis @ signs)
    total, difference = sums[..., 0], sums[..., 1]
    lowest, highest = backend.extremes(vectors, basis)
    both_signs = 1 / (columns * (1 - lowest) + total) + 1 / (columns * (1 + highest) - total)
    imbalance = (xp.abs(difference) * both_signs / columns).reshape(values.shape)
    weights = xp.sqrt(values)
    score = (imbalance * weights).sum(2) / (weights.sum(2) + NONZERO)
    # The first vector is mostly the offset, which is alike on both halves.
    second = weights[..., min(1, rank - 1), None]
    return score, [Influence((weights / (second + NONZERO)).clip(max=1.0))]
