"""Exact ridge fits and their leave-one-out errors, for many penalties at the price of one."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dorgqr, dptsv, dsytrd

from shiftline.core.kernel import kernel
from shiftline.core.types import Floats

_LAPACK_BLOCK = 32


class Tridiagonal(NamedTuple):
    """A matrix as `axes.T @ T @ axes`. It takes half the time of eigenvectors to find."""

    diagonal: Floats
    beside: Floats
    axes: Floats


def tridiagonal(gram: Floats) -> Tridiagonal:
    room, axes = _LAPACK_BLOCK * len(gram), np.eye(len(gram))
    reflections, diagonal, beside, scales, _ = dsytrd(gram.T, lower=True, lwork=room)
    axes[1:, 1:] = dorgqr(reflections[1:, :-1], scales, room)[0].T
    return Tridiagonal(diagonal, beside, axes)


def best_fit(gram: Tridiagonal, targets: Floats, penalties: Floats) -> tuple[float, Floats, Floats]:
    """The penalty with the least leave-one-out error, its dual weights, and those errors."""
    rotated, fits = gram.axes @ targets, []
    for penalty in penalties:
        pivots, factors, solved, failed = dptsv(gram.diagonal + penalty, gram.beside, rotated)
        if not failed:  # It does if the penalty is lost in the Gram matrix's rounding.
            row, inverse = np.zeros((2, len(targets)))
            _inverse_diagonal(gram.axes, pivots, factors, row, inverse)
            fits.append((penalty, solved.T, inverse))
    kept, solutions, inverses = map(np.array, zip(*fits, strict=True))
    duals = np.tensordot(solutions, gram.axes, 1)
    errors = duals / inverses[:, None]
    best = (errors**2).sum(axis=(1, 2)).argmin()
    return float(kept[best]), duals[best].T, errors[best].T


@kernel
def _inverse_diagonal(
    axes: Floats, pivots: Floats, factors: Floats, row: Floats, out: Floats
) -> None:
    """Add the diagonal of `axes.T @ inv(L D L.T) @ axes`, by rows of `inv(L) @ axes`."""
    for j in range(len(axes)):
        factor, weight = factors[j - 1] if j else 0.0, 1 / pivots[j]
        for i in range(len(out)):
            row[i] = axes[j, i] - factor * row[i]
            out[i] += weight * row[i] * row[i]
