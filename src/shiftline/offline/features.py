"""Coordinates in which dot products are the Gaussian kernel, so that its cost is a squared error.

They are the kernel matrix's Cholesky factor, pivoted and built a block of columns at a time.
One signal needs a few dozen of them at any length. Several may need one for each sample.
"""

import math
from typing import Literal

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.spatial.distance import cdist, pdist

from shiftline.core.errors import InputError
from shiftline.core.parallel import stop_if_cancelled
from shiftline.core.types import Floats
from shiftline.offline.noise import unstuck

_TOLERANCE = 1e-8  # The largest error in any value of the kernel.
_BLOCK = 64
_MOST_NUMBERS = 64_000_000
_MOST_PRODUCTS = 27_000_000_000
_PROBES = 150


def median_bandwidths(points: Floats) -> Floats:
    """One per column, in proportion to its spread, such that the median pair has kernel 1/e."""
    # Steps of the golden ratio, so that no season is sampled at a single phase.
    picks = (np.arange(_PROBES) * (math.sqrt(5) - 1) / 2 % 1 * len(points)).astype(np.int64)
    probes = points[picks] if len(points) > _PROBES else points
    spreads = np.array(
        [
            _median_distance(probes[:, [c]], "cityblock") or np.ptp(x) or 1
            for c, x in enumerate(points.T)
        ]
    )
    with np.errstate(over="ignore"):
        probes = ((probes - np.median(probes, axis=0)) / spreads).clip(-1e150, 1e150)
    widths: Floats = spreads * ((_median_distance(probes) or 1) / math.sqrt(2))
    return widths


def _median_distance(
    points: Floats, metric: Literal["euclidean", "cityblock"] = "euclidean"
) -> float:
    distances = pdist(points, metric)
    return float(np.median(distances[distances > 0])) if distances.any() else 0.0


def gaussian_features(points: Floats, rank: int | None) -> Floats:
    """`(T, r)` features of `points`, which are in bandwidths. Exact if `rank` is None."""
    samples = len(points)
    most = min(_MOST_NUMBERS // samples, math.isqrt(_MOST_PRODUCTS // samples))
    if rank is not None and min(rank, samples) <= most:
        return _factor(points, min(rank, samples))[0]
    # A part never needs more features than the whole, and says so sooner.
    few = most + most // 4 + _BLOCK
    parts = [points[np.arange(few) * samples // few]] if samples > 1.5 * few else []
    for part in [*parts, points]:
        features, exact = _factor(part, min(most, len(part)))
        if not exact:
            raise InputError(
                f"the kernel cost holds at most {most} features for {samples:,} samples, and this "
                f"series needs more; approximate it with Kernel(rank={min(most, 64)}), "
                "or use fewer columns or samples"
            )
    return features


def _factor(points: Floats, rank: int) -> tuple[Floats, bool]:
    """At most `rank` features, and whether they are exact."""
    factor, missed, used = np.empty((rank, len(points))), np.ones(len(points)), 0
    while used < rank and missed.max() > _TOLERANCE:
        # Try the worst-served point, and others in proportion to how badly they are served.
        mass = np.cumsum(np.where(missed > _TOLERANCE, missed, 0))
        tries = np.searchsorted(mass, (np.arange(_BLOCK) + 0.5) / _BLOCK * mass[-1])
        tries = np.unique(np.append(tries, missed.argmax()))
        known = factor[:used, tries]
        block = _kernel(points[tries], points[tries]) - known.T @ known
        root, order, count, _ = lapack.dpstrf(block, tol=1e-3 * missed.max(), lower=True)
        count = min(count, rank - used)
        chosen = order[:count] - 1
        inverse = solve_triangular(root[:count, :count], np.eye(count), lower=True)
        pivots, explained = points[tries[chosen]], known[:, chosen].T
        for start in range(0, len(points), 4096):
            stop_if_cancelled()
            part = slice(start, start + 4096)
            fresh = inverse @ (_kernel(pivots, points[part]) - explained @ factor[:used, part])
            factor[used : used + count, part] = fresh
            missed[part] -= np.einsum("ij,ij->j", fresh, fresh)
        used += count
    return factor[:used].T, bool(missed.max() <= _TOLERANCE)


def _kernel(left: Floats, right: Floats) -> Floats:
    # The cap keeps tiny values, on which processors crawl, out of the products.
    values: Floats = np.exp(-0.5 * np.minimum(cdist(left, right, "sqeuclidean"), 120))
    return values


def chance_gain(features: Floats, points: Floats) -> float:
    """What the best needless split rarely saves: a tail bound for a weighted sum of χ²."""
    starts = np.flatnonzero(unstuck(np.count_nonzero(np.diff(points, axis=0), axis=1) > 0))
    starts = starts[:: len(starts) // 1000 + 1]
    steps = features[starts + 1] - features[starts]
    products = steps.T @ steps if len(steps) > steps.shape[1] else steps @ steps.T
    products /= 2 * max(len(steps), 1)
    surprise, size = math.log(len(features)), float(np.linalg.norm(products))
    bound = float(np.trace(products)) + 2 * size * (math.sqrt(surprise) + surprise)
    return max(bound, 1e3 * _TOLERANCE)
