"""Ridge regression on class indicators, at a cost linear in the number of series."""

from functools import partial

import numpy as np
from scipy.special import log_softmax

from shiftline.core.parallel import parallel_map
from shiftline.core.types import Floats, Ints, Singles
from shiftline.laws.backend import even_parts

_EXACT = 1000
_PENALTIES = np.logspace(-3, 1, 13)
_SHARPNESSES = np.geomspace(0.1, 100, 61)
_MOST_STEPS = 100
_CACHED_ROWS = 128
_TASK_PRODUCTS = 1 << 30


def fit_ridge(features: Singles, codes: Ints, rng: np.random.Generator) -> tuple[Floats, float]:
    """Weights `(features, classes)`, and the factor that turns scores into log-probabilities.

    Leave-one-out error on at most 1,000 series chooses both the penalty and the factor. Rows
    should have a length near 1.
    """
    rows = np.sort(rng.permutation(len(codes))[:_EXACT])
    sample = features[rows] if len(rows) < len(codes) else features
    pieces = even_parts(sample.shape[1], _TASK_PRODUCTS // len(rows) ** 2)
    products = parallel_map(lambda piece: sample[:, piece] @ sample[:, piece].T, pieces)
    gram = sum(products, np.zeros(products[0].shape))
    # As a task, it has one BLAS thread, and so the same rounding on any count of cores.
    return parallel_map(partial(_solve, features, codes, rows, sample), [gram])[0]


def _solve(
    features: Singles, codes: Ints, rows: Ints, sample: Singles, gram: Floats
) -> tuple[Floats, float]:
    targets = np.eye(codes.max() + 1)[codes]
    wanted = targets[rows]
    spectrum, axes = np.linalg.eigh(gram)
    spectrum, rotated = np.maximum(spectrum, 0), axes.T @ wanted
    inverses = 1 / np.add.outer(spectrum, _PENALTIES)
    duals = np.tensordot(axes, inverses[:, :, None] * rotated[:, None], 1)
    errors = duals / (axes**2 @ inverses)[:, :, None]
    best = int((errors**2).sum(axis=(0, 2)).argmin())
    weights = (duals[:, best].T.astype(np.float32) @ sample).T.astype(np.float64, order="C")
    if len(rows) < len(codes):
        strong = spectrum > max(spectrum[len(rows) // 2], 1e-6 * spectrum[-1])
        basis = sample.T @ (axes[:, strong] / np.sqrt(spectrum[strong]))
        share = spectrum[strong] / spectrum[strong].min(initial=np.inf)
        weights = _refine(features, targets, _PENALTIES[best], weights, basis, 1 / share - 1)
    return weights, _sharpness(wanted - errors[:, best], wanted)


def _refine(
    features: Singles,
    targets: Floats,
    penalty: float,
    start: Floats,
    basis: Floats,
    damping: Floats,
) -> Floats:
    """Conjugate gradients on all series, preconditioned by the sample's strongest directions."""

    def apply(weights: Floats) -> Floats:
        single, product = weights.astype(np.float32), penalty * weights
        for first in range(0, len(features), _CACHED_ROWS):
            block = features[first : first + _CACHED_ROWS]
            product += ((block @ single).T @ block).T
        return product

    weights, direction, previous = start, np.zeros_like(start), np.ones(start.shape[1])
    residual = features.T @ targets.astype(np.float32) - apply(start)
    enough = None
    for _ in range(_MOST_STEPS):
        eased = residual + basis @ (damping[:, None] * (basis.T @ residual))
        size = (residual * eased).sum(axis=0)
        enough = 1e-5 * size.sum() if enough is None else enough
        if size.sum() <= enough:
            break
        direction = eased + size / (previous + 1e-300) * direction
        moved = apply(direction)
        step = size / ((direction * moved).sum(axis=0) + 1e-300)
        weights, residual, previous = weights + step * direction, residual - step * moved, size
    return weights


def _sharpness(scores: Floats, targets: Floats) -> float:
    """Targets are softened as by Platt, so that a perfect record does not give certainty."""
    soft = (len(targets) * targets + 1 / targets.shape[1]) / (len(targets) + 1)
    fits = (soft * log_softmax(_SHARPNESSES[:, None, None] * scores, axis=2)).sum(axis=(1, 2))
    return float(_SHARPNESSES[fits.argmax()])
