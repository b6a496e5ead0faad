"""Which segments are the same regime come back."""

import math
from itertools import pairwise

import numpy as np

from shiftline.auto.column import Column
from shiftline.auto.smoothing import line, moments
from shiftline.core.kernel import vector_kernel
from shiftline.core.types import Floats

_LAGS = (1, 2, 3, 5, 8, 13, 21)
_TRAITS = 4 + len(_LAGS)
# A returning regime may differ from its first showing by this share of the change that led to it.
_LEEWAY = 0.3


@vector_kernel
def _traits(y: Floats, t: Floats, traits: Floats, errors: Floats) -> None:
    """Fill in a segment's mean, slope, spread, lopsidedness and memory, with their variances."""
    n = len(y)
    (onset, slope, _), spread = line(y, t), moments(t)[1] * n
    rest = np.empty(n)
    energy, moves, cubes = 1e-8 * n, 1e-8 * n, 0.0
    for i in range(n):
        rest[i] = y[i] - onset - slope * (t[i] - t[0])
        energy += rest[i] ** 2
    for i in range(1, n):
        moves += (rest[i] - rest[i - 1]) ** 2
        cubes += (rest[i] - rest[i - 1]) ** 3
    persistence = 1.0
    for k, lag in enumerate(_LAGS):
        product = 0.0
        for i in range(n - lag):
            product += rest[i] * rest[i + lag]
        traits[4 + k] = product / energy
        persistence += (lag - (_LAGS[k - 1] if k else 0)) * 2 * product / energy
    share = max(persistence, 1.0) / n
    traits[0], errors[0] = moments(y)[0], energy / n * share
    traits[1], errors[1] = slope, energy / spread * share
    traits[2], errors[2] = math.log(energy / n) / 2, 2 * share
    traits[3], errors[3] = math.tanh(cubes / n / (moves / n) ** 1.5), 10 / n
    for k in range(4, len(traits)):
        errors[k] = 2 * share


def regime_labels(columns: list[Column], edges: list[int]) -> list[str]:
    """A label for each segment. Neighbours differ, and a new regime takes the next letter."""
    count = len(edges) - 1
    if count < 3:
        return [_letters(k) for k in range(count)]
    traits, errors = np.zeros((2, count, len(columns), _TRAITS))
    for k, column in enumerate(columns):
        if column.levels is None:
            continue
        places = column.rows.searchsorted(edges)
        y = column.y if any(c.test != "level" for c in column.clues) else column.levels.search.y
        for i, (start, stop) in enumerate(pairwise(places.tolist())):
            if stop - start >= 3:
                _traits(y[start:stop], column.t[start:stop], traits[i, k], errors[i, k])
            else:  # Stuck, and so unlike anything alive; or missing, and so like anything.
                stuck = any(s.start < edges[i + 1] and edges[i] < s.stop for s in column.stuck)
                traits[i, k, 2], errors[i, k] = -12.0, 0.0 if stuck else 1e9
        noise = math.exp(np.median(traits[:, k, 2]))
        units = np.array([1.0, np.median(np.diff(places)) / 3]) / max(noise, 1e-3)
        traits[:, k, :2] *= units
        errors[:, k, :2] *= units**2
    traits, errors = traits.reshape(count, -1), errors.reshape(count, -1)
    labels, firsts = [0], [0]
    for i in range(1, count):
        apart = (traits[firsts] - traits[i]) ** 2 - 9 * (errors[firsts] + errors[i])
        distances = apart.clip(0).sum(axis=1)
        distances[labels[-1]] = np.inf
        change = ((traits[i] - traits[i - 1]) ** 2).clip(max=9).sum()
        if distances.min() > _LEEWAY**2 * change:
            firsts.append(i)
            labels.append(len(firsts) - 1)
        else:
            labels.append(int(distances.argmin()))
    return [_letters(label) for label in labels]


def _letters(number: int) -> str:
    """A to Z, then AA, AB and so on."""
    return (_letters(number // 26 - 1) if number >= 26 else "") + chr(ord("A") + number % 26)
