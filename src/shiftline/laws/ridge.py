"""Ridge regression on class indicators, at a cost linear in the number of series."""

from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import eigh_tridiagonal, helmert
from scipy.special import log_softmax

from shiftline.core.kernel import vector_kernel
from shiftline.core.parallel import one_blas_thread, parallel_map
from shiftline.core.types import Floats, Ints, Singles
from shiftline.laws.backend import even_parts
from shiftline.laws.penalties import Tridiagonal, best_fit, tridiagonal

_EXACT = 1000
_PENALTIES = np.logspace(-3, 1, 13)
_SHARPNESSES = np.geomspace(0.1, 100, 61)
_MOST_STEPS, _TOLERANCE = 100, 1e-5
# A damped direction repays its price by saving steps, and a step's cost grows with the series.
_SERIES_PER_DAMPED = 25
# BLAS copies the table for each product, which costs more than multiplying by this many vectors.
_FEW_VECTORS = 7
_CACHED_ROWS, _TASK_ROWS = 128, 256
_TASK_PRODUCTS = 1 << 30
# Any stronger, and float32's rounding could turn a damped direction around.
_MOST_DAMPING = 1e4


@one_blas_thread()
def fit_ridge(features: Singles, codes: Ints, rng: np.random.Generator) -> tuple[Floats, float]:
    """Weights `(features, classes)`, and the factor that turns scores into log-probabilities.

    Leave-one-out error on at most 1,000 series chooses both the penalty and the factor. Rows
    should have a length near 1.
    """
    targets = np.eye(codes.max() + 1)[codes]
    rows = np.sort(rng.permutation(len(codes))[:_EXACT])
    sample = features[rows] if len(rows) < len(codes) else features
    pieces = [
        sample[:, part] for part in even_parts(sample.shape[1], _TASK_PRODUCTS // len(rows) ** 2)
    ]
    products = parallel_map(lambda x: x @ x.T, pieces)
    gram: Any = sum(products, np.zeros(products[0].shape))
    reduced = tridiagonal(gram)
    penalty, duals, errors = best_fit(reduced, targets[rows], _PENALTIES)

    def mixed(shares: Floats) -> Singles:
        """A weighted sum of the sample's rows for each column of `shares`."""
        return np.hstack(parallel_map(partial(np.matmul, shares.T.astype(np.float32)), pieces))

    weights = mixed(duals).astype(np.float64)
    if len(rows) < len(codes):
        damped = min(len(codes) // _SERIES_PER_DAMPED, len(rows) // 2)
        damper = mixed(_strongest(reduced, damped))
        # The classes add up to a constant, which the sample has fitted: only contrasts need steps.
        turn = helmert(len(weights), full=True)
        weights = turn.T @ _refine(features, targets @ turn.T, penalty, turn @ weights, damper)
    return np.ascontiguousarray(weights.T), _sharpness(targets[rows] - errors, targets[rows])


def _strongest(gram: Tridiagonal, count: int) -> Floats:
    """What mixes the rows into their `count` strongest directions.

    A direction's squared length is the share to take off it, to leave it level with the weakest.
    """
    spectrum, vectors = eigh_tridiagonal(gram.diagonal, gram.beside)
    strong = spectrum > max(spectrum[-count - 1], 1e-6 * spectrum[-1])
    spectrum = spectrum[strong]
    damping = 1 - np.maximum(spectrum.min(initial=np.inf) / spectrum, 1 / _MOST_DAMPING)
    return np.asarray(gram.axes.T @ (vectors[:, strong] * np.sqrt(damping / spectrum)))


def _refine(
    features: Singles, targets: Floats, penalty: float, start: Floats, damper: Singles
) -> Floats:
    """Conjugate gradients on all series, with the directions in `damper` damped.

    `start` has a row of weights for each column of `targets`, and each stops once it fits.
    """
    weights, unfit, enough = start.copy(), np.arange(len(start)), None
    residual = -_through(features, weights, targets) - penalty * weights
    direction, previous = np.zeros_like(weights), np.ones((len(weights), 1))
    for _ in range(_MOST_STEPS):
        eased = residual - _through(damper, residual)
        size = (residual * eased).sum(axis=1, keepdims=True)
        enough = _TOLERANCE * size.mean() if enough is None else enough
        if not (going := size[:, 0] > enough).any():
            break
        direction = (eased + size / previous * direction)[going]
        unfit, residual, previous = unfit[going], residual[going], size[going]
        moved = _through(features, direction) + penalty * direction
        step = previous / (direction * moved).sum(axis=1, keepdims=True)
        weights[unfit] += step * direction
        residual -= step * moved
    return weights


def _through(table: Singles, vectors: Floats, targets: Floats | float = 0.0) -> Floats:
    """`(table @ vectors.T - targets).T @ table`, in one pass over the table's rows."""
    count = len(vectors)
    spare = 0 if count <= _FEW_VECTORS else -count % 4  # BLAS is slower on 11 vectors than on 12.
    singles = np.pad(vectors.astype(np.float32), ((0, spare), (0, 0)))
    goals = np.zeros((len(table), len(singles)), np.float32)
    goals[:, :count] = targets

    def add_up(task: slice) -> Singles:
        total, start = np.zeros_like(singles), task.start
        if count <= _FEW_VECTORS:
            start += _add_by_fours(table[task], singles, goals[task], total)
        for first in range(start, task.stop, _CACHED_ROWS):
            rows = slice(first, min(first + _CACHED_ROWS, task.stop))
            total += (singles @ table[rows].T - goals[rows].T) @ table[rows]
        return total

    totals = parallel_map(add_up, even_parts(len(table), _TASK_ROWS))
    return np.asarray(np.sum(totals, axis=0, dtype=np.float64))[:count]


@vector_kernel
def _add_by_fours(table: Singles, vectors: Singles, goals: Singles, total: Singles) -> int:
    """Add `_through`'s sum over the whole fours of rows to `total`. Returns how many rows."""
    stop = len(table) // 4 * 4
    for i in range(0, stop, 4):
        a, b, c, d = table[i], table[i + 1], table[i + 2], table[i + 3]
        for k in range(len(vectors)):
            v, out = vectors[k], total[k]
            p, q, r, s = -goals[i, k], -goals[i + 1, k], -goals[i + 2, k], -goals[i + 3, k]
            for j in range(len(v)):
                p, q, r, s = p + a[j] * v[j], q + b[j] * v[j], r + c[j] * v[j], s + d[j] * v[j]
            for j in range(len(v)):
                out[j] += p * a[j] + q * b[j] + r * c[j] + s * d[j]
    return stop


def _sharpness(scores: Floats, targets: Floats) -> float:
    """Targets are softened as by Platt, so that a perfect record does not give certainty."""
    soft = (len(targets) * targets + 1 / targets.shape[1]) / (len(targets) + 1)
    sharpened = _SHARPNESSES[:, None, None] * np.ascontiguousarray(scores.T)
    fits = (soft.T * log_softmax(sharpened, axis=1)).sum(axis=(1, 2))
    return float(_SHARPNESSES[fits.argmax()])
