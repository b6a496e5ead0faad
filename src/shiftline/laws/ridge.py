"""Ridge regression on class indicators, at a cost linear in the number of series."""

import numpy as np
from scipy.special import log_softmax

from shiftline.core.types import Floats, Ints, Singles

_EXACT = 1000
_PENALTIES = np.logspace(-3, 1, 13)
_SHARPNESSES = np.geomspace(0.1, 100, 61)
_MOST_STEPS = 100
_CACHED_ROWS = 128


def fit_ridge(features: Singles, codes: Ints, rng: np.random.Generator) -> tuple[Floats, float]:
    """Weights `(features, classes)`, and the factor that turns scores into log-probabilities.

    Leave-one-out error on at most 1,000 series chooses both the penalty and the factor. Rows
    should have a length near 1.
    """
    targets = np.eye(codes.max() + 1)[codes]
    rows = np.sort(rng.permutation(len(codes))[:_EXACT])
    sample, wanted = features[rows].astype(np.float64), targets[rows]
    spectrum, axes = np.linalg.eigh(sample @ sample.T)
    spectrum, rotated = np.maximum(spectrum, 0), axes.T @ wanted

    def solve(penalty: float) -> tuple[Floats, Floats]:
        inverse = 1 / (spectrum + penalty)
        duals = axes @ (inverse[:, None] * rotated)
        return duals, duals / (axes**2 @ inverse)[:, None]

    penalty = min(_PENALTIES, key=lambda penalty: (solve(penalty)[1] ** 2).sum())
    duals, errors = solve(penalty)
    weights = sample.T @ duals
    if len(rows) < len(codes):
        strong = spectrum > max(spectrum[len(rows) // 2], 1e-6 * spectrum[-1])
        basis = sample.T @ (axes[:, strong] / np.sqrt(spectrum[strong]))
        share = spectrum[strong] / spectrum[strong].min(initial=np.inf)
        weights = _refine(features, targets, penalty, weights, basis, 1 / share - 1)
    return weights, _sharpness(wanted - errors, wanted)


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
    return float(max(_SHARPNESSES, key=lambda s: (soft * log_softmax(s * scores, axis=1)).sum()))
