"""A window's law: the eigenvector of its Hankel matrix with the eigenvalue nearest zero."""

from functools import cache

import numpy as np

from shiftline.core.types import Floats
from shiftline.laws.backend import Array, Backend

# Eigenvalues this close, relative to the sum of the window's sizes, differ by rounding alone.
_TIE = 1e-13


def laws_of(samples: Array, backend: Backend) -> Array:
    """The `(n, L)` unit laws of `(n, 2L-1)` windows; NaN for a window that holds one.

    Among tied eigenvectors a solver's pick is an accident of rounding. The law is therefore
    the projection of one fixed vector on the tied space, which also settles its sign.
    """
    xp = backend.xp
    size = xp.einsum("ni->n", xp.abs(samples))[:, None]
    complete = ~xp.isnan(size)
    values, vectors = backend.eigh(xp.where(complete, samples / xp.where(size > 0, size, 1), 0))
    dimension = values.shape[1]
    # Of two opposite eigenvalues the positive one wins, since a mix of both is no eigenvector.
    least = xp.argmin(xp.abs(values - _TIE), axis=1)
    chosen = values[xp.arange(len(values), device=backend.device), least]
    tied = xp.abs(values - chosen[:, None]) <= _TIE
    weights = xp.einsum("i,nij->nj", backend.put(_probe(dimension)), vectors)
    weights = xp.where(xp.abs(weights) < 1e-9, 1e-9, weights) * tied
    laws = xp.einsum("nij,nj->ni", vectors, weights)
    # Term by term: einsum would add in another order for a lone window than for several.
    norms = xp.sqrt(sum(terms * terms for terms in laws.T))[:, None]
    return xp.where(complete, laws / norms, np.nan)


@cache
def _probe(dimension: int) -> Floats:
    """Summing to zero, it is itself the law of every flat window, whatever its level."""
    probe = np.cos(2.4 * np.arange(1, dimension + 1) ** 1.5)
    return np.asarray(probe - probe.mean())
