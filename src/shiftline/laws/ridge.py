"""Ridge regression on class indicators, at a cost linear in the number of series."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import eigh_tridiagonal
from scipy.special import log_softmax

from shiftline.core.parallel import one_blas_thread, parallel_map
from shiftline.core.types import Floats, Ints, Singles
from shiftline.laws.backend import even_parts
from shiftline.laws.penalties import Tridiagonal, best_fit, tridiagonal

_EXACT = 1000
_PENALTIES = np.logspace(-3, 1, 13)
_SHARPNESSES = np.geomspace(0.1, 100, 61)
_MOST_STEPS = 100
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
        shares, damping = _strongest(reduced)
        weights = _refine(features, targets.T, penalty, weights, mixed(shares), damping)
    return np.ascontiguousarray(weights.T), _sharpness(targets[rows] - errors, targets[rows])


def _strongest(gram: Tridiagonal) -> tuple[Floats, Floats]:
    """What mixes the rows into their stronger half of unit directions, and how to damp each."""
    spectrum, vectors = eigh_tridiagonal(gram.diagonal, gram.beside)
    strong = spectrum > max(spectrum[len(spectrum) // 2], 1e-6 * spectrum[-1])
    spectrum = spectrum[strong]
    damping = 1 - np.maximum(spectrum.min(initial=np.inf) / spectrum, 1 / _MOST_DAMPING)
    return gram.axes.T @ (vectors[:, strong] / np.sqrt(spectrum)), damping


def _refine(
    features: Singles,
    targets: Floats,
    penalty: float,
    weights: Floats,
    basis: Singles,
    damping: Floats,
) -> Floats:
    """Conjugate gradients on all series, with the sample's strongest directions damped.

    `targets` and `weights` have a row for each class.
    """
    direction, previous = np.zeros_like(weights), np.ones((len(weights), 1))
    residual = _through(features, weights, lambda rows, scores: targets[:, rows] - scores)
    residual -= penalty * weights
    enough = None
    for _ in range(_MOST_STEPS):
        eased = residual - _through(basis, residual, lambda rows, along: damping[rows] * along)
        size = (residual * eased).sum(axis=1, keepdims=True)
        enough = 1e-5 * size.sum() if enough is None else enough
        if size.sum() <= enough:
            break
        direction = eased + size / (previous + 1e-300) * direction
        moved = _through(features, direction, lambda _, scores: scores) + penalty * direction
        step = size / ((direction * moved).sum(axis=1, keepdims=True) + 1e-300)
        weights, residual, previous = weights + step * direction, residual - step * moved, size
    return weights


def _through(table: Singles, vectors: Floats, change: Callable[[slice, Singles], Any]) -> Floats:
    """`change(rows, vectors @ table.T) @ table`, in one pass over the table's rows."""
    singles = vectors.astype(np.float32)

    def add_up(task: slice) -> Singles:
        total = np.zeros_like(singles)
        for first in range(task.start, task.stop, _CACHED_ROWS):
            rows = slice(first, min(first + _CACHED_ROWS, task.stop))
            total += change(rows, singles @ table[rows].T).astype(np.float32) @ table[rows]
        return total

    totals = parallel_map(add_up, even_parts(len(table), _TASK_ROWS))
    return np.asarray(np.sum(totals, axis=0, dtype=np.float64))


def _sharpness(scores: Floats, targets: Floats) -> float:
    """Targets are softened as by Platt, so that a perfect record does not give certainty."""
    soft = (len(targets) * targets + 1 / targets.shape[1]) / (len(targets) + 1)
    sharpened = _SHARPNESSES[:, None, None] * np.ascontiguousarray(scores.T)
    fits = (soft.T * log_softmax(sharpened, axis=1)).sum(axis=(1, 2))
    return float(_SHARPNESSES[fits.argmax()])
