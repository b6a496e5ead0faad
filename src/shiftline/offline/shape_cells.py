"""What the links between cells of time say: the score's noise, where to look, and how abruptly."""

import math

import numpy as np

from shiftline.core.kernel import vector_kernel
from shiftline.core.types import Floats


@vector_kernel
def centre(cells: Floats) -> None:
    """Leave in each pair of `cells` how far its links, both ways, exceed what its totals imply."""
    size, whole = len(cells), 0.0
    totals = np.zeros(size)
    for i in range(size):
        cells[i, i] = 0.0
        for j in range(size):
            totals[i] += cells[i, j] + cells[j, i]
        whole += totals[i]
    for i in range(size):
        for j in range(i):
            expected = (totals[i] + totals[j] - whole / (size - 1)) / (size - 2)
            cells[i, j] = cells[j, i] = cells[i, j] + cells[j, i] - expected


@vector_kernel
def score_noise(cells: Floats, share: float) -> float:
    """The score's deviation if centred `cells` were shuffled, less the split at `share`."""
    size = len(cells)
    left = int(share * size + 0.5)
    energy = explained = contrast = 0.0
    for i in range(size):
        for j in range(i):
            alike = ((i < left) - left / size) * ((j < left) - left / size)
            energy += cells[i, j] ** 2
            explained += cells[i, j] * alike
            contrast += alike * alike
    return math.sqrt(max(energy - explained**2 / max(contrast, 1e-9), 0.0) * size / (size - 3))


@vector_kernel
def best_stretch(cells: Floats, fewest: int) -> tuple[float, int, int]:
    """The run of centred `cells` that parts best in two of `fewest` or more: its z, start, stop."""
    size, energy = len(cells), 1e-300
    inside = np.zeros((size + 1, size + 1))  # The sum over the pairs in each run.
    for stop in range(2, size + 1):
        added = 0.0
        for start in range(stop - 2, -1, -1):
            added += cells[start, stop - 1]
            energy += cells[start, stop - 1] ** 2
            inside[start, stop] = inside[start, stop - 1] + added
    best, first, last = 0.0, 0, size
    for start in range(size):
        for cut in range(start + fewest, size):
            left = (cut - start) * (cut - start - 1) / 2
            for stop in range(cut + fewest, size + 1):
                right, both = (stop - cut) * (stop - cut - 1) / 2, (cut - start) * (stop - cut)
                across = inside[start, stop] - inside[start, cut] - inside[cut, stop]
                gap = inside[start, cut] / left + inside[cut, stop] / right - 2 * across / both
                strength = gap * abs(gap) / (1 / left + 1 / right + 4 / both)
                if strength > best:
                    best, first, last = strength, start, stop
    return math.sqrt(best / energy * size * (size - 3) / 2), first, last


def abruptness(cells: Floats, share: float) -> float:
    """How much of a split at `share` remains among pairs of `cells` equally far apart.

    It is about 1 for a sudden change. A shape that drifts makes near cells alike wherever they
    lie, and gives about 0.
    """
    places = np.arange(len(cells))
    side, apart = np.clip(share * len(cells) - places, 0, 1), np.abs(places[:, None] - places)
    split = side[:, None] * side / 2
    centre(split)
    rest, pairs = split, np.bincount(apart.ravel())
    for _ in range(4):
        rest = (rest - (np.bincount(apart.ravel(), rest.ravel()) / pairs)[apart]) / 2
        centre(rest)
    whole, part = ((cells * v).sum() / ((v * v).sum() + 1e-300) for v in (split, rest))
    return float(part / whole) if whole > 0 else 0.0
