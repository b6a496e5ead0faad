"""The change scores, from the singular vectors at each position of K blocks."""

from collections.abc import Sequence

import numpy as np

from shiftline.subspace.backend import Array, Backend
from shiftline.subspace.plan import Plan
from shiftline.subspace.projection import NONZERO, Ritz


def block_scores(plan: Plan, sides: Sequence[Ritz]) -> tuple[Array, Array | float]:
    """The scores `(K, positions)`, and the share of each that is at stake if the first side's
    last direction gives way to the next."""
    return (_imbalance(plan, *sides), 1.0) if plan.kind == "esst" else _novelty(plan, *sides)


def halves(backend: Backend, columns: int) -> Array:
    """Two rows of signs: for the sum of the past's and the future's columns, and the difference."""
    return backend.put(np.repeat([[1.0, 1.0], [1.0, -1.0]], columns // 2, axis=1))


def _novelty(plan: Plan, past: Ritz, future: Ritz) -> tuple[Array, Array | float]:
    """How far the future's left singular vectors lie outside the span of the past's."""
    xp = past.projection.backend.xp
    rank, past_values, past_vectors = plan.sides[0].rank, past.values, past.vectors
    values, vectors = future.top(plan.sides[1].rank)
    overlap = past_vectors @ (past.projection.products(future.projection) @ vectors.mT)
    sizes = xp.sqrt(past_values)[..., None] * xp.sqrt(values)[..., None, :]
    overlap = overlap / xp.where(sizes > 0, sizes, xp.inf)
    at_the_cut = (overlap[:, :, rank - 1 :, 0] ** 2).sum(2)
    overlap = overlap[:, :, :rank]
    outside = 1 - (overlap**2).sum(2)
    if plan.kind == "weighted":
        score = (outside * values).sum(2) / (values.sum(2) + NONZERO)
    elif plan.kind == "symmetric":
        score = (outside[..., 0] + 1 - (overlap[:, :, 0] ** 2).sum(2)) / 2
    elif plan.kind == "naive":
        score = 1 - xp.linalg.matrix_norm(overlap, ord=2)
    else:
        score = outside[..., 0]
    # Two stretches of zeros have no directions, and do not differ.
    score = xp.where((score > 0) & (values[..., 0] + past_values[..., 0] > 0), score, 0.0)
    return score, (at_the_cut / (score + NONZERO)).clip(max=1.0) if plan.kind == "sst" else 1.0


def _imbalance(plan: Plan, joint: Ritz) -> Array:
    """How unevenly the right singular vectors weigh the past's columns and the future's."""
    backend, basis = joint.projection.backend, joint.projection.basis
    xp, columns = backend.xp, joint.projection.layout.columns
    values, vectors = joint.top(plan.sides[0].rank)
    vectors = vectors.reshape(len(vectors), -1, vectors.shape[-1])
    signs = halves(backend, columns).mT
    sums = vectors @ (signs if basis is None else basis @ signs)
    total, difference = sums[..., 0], sums[..., 1]
    lowest, highest = backend.extremes(vectors, basis)
    both_signs = 1 / (columns * (1 - lowest) + total) + 1 / (columns * (1 + highest) - total)
    imbalance = (xp.abs(difference) * both_signs / columns).reshape(values.shape)
    weights = xp.sqrt(values)
    return (imbalance * weights).sum(2) / (weights.sum(2) + NONZERO)
