"""The sample at which a recording changes, given a rough place from the classifier's windows."""

from itertools import pairwise

import numpy as np
from scipy.special import gammaln

from shiftline.core.types import Floats
from shiftline.laws.classifier import SHORTEST_WINDOW

_LAGS = 4
# In squared ranks, which have variance 1: keeps a flat or a short side from fitting perfectly.
_PRIOR = 0.5
# The log-likelihood that it costs to move a cut by a whole window.
_PULL = 8.0
# The gain in log-likelihood that shows a change.
_SURE = 10.0


def sharpen(values: Floats, start: int, rough: list[int], end: int, window: int) -> list[int]:
    """The changes in `values`, between the samples `start` and `end`, near the `rough` cuts."""
    found: list[tuple[float, int]] = []
    for cut, following in pairwise([*rough, end]):
        gain, place = _best_place(values, found[-1][1] if found else start, cut, following, window)
        if found and (apart := place - found[-1][1]) < window:
            weaker, stronger = sorted([found[-1][0], gain])
            # Windows across one change may vote for a third class, and so cut it twice.
            if apart < SHORTEST_WINDOW or weaker < _SURE < stronger:
                rough_place = max(found.pop(), (gain, place))[1]
                before = found[-1][1] if found else start
                gain, place = _best_place(values, before, rough_place, following, window)
        found.append((gain, place))
    return [place for _, place in found]


def _best_place(values: Floats, start: int, cut: int, end: int, window: int) -> tuple[float, int]:
    """The greatest gain from a change within a `window` of `cut`, and its place.

    Each channel has an autoregression on either side. A change that none shows leaves `cut` as
    it is. Ranks keep a spike from drawing the cut to itself.
    """
    start, end = max(start, cut - 2 * window), min(end, cut + 2 * window)
    places = np.arange(max(start + 1, cut - window), min(end, cut + window + 1))
    gains, beside = -_PULL * ((places - cut) / window) ** 2, np.zeros(end - start)
    for channel in values[:, start:end]:
        present, times = ~np.isnan(channel), np.arange(len(channel))
        held = _ranks(channel)[np.maximum.accumulate(times * present)]
        past = [held[(times - lag).clip(0)] for lag in range(1, _LAGS + 1)]
        terms = (np.array([np.ones(len(held)), *past, beside, held]) * present).T
        sums = (terms[:, None] * terms[..., None]).cumsum(axis=0)
        left, both = sums[places - start - 1], sums[-1]
        gains += np.maximum(_evidence(left) + _evidence(both - left) - _evidence(both), 0)
        beside = held
    return float(gains.max()), int(places[gains.argmax()])


def _ranks(samples: Floats) -> Floats:
    """With mean 0 and, without ties, variance 1. A gap is 0."""
    order = np.sort(samples[~np.isnan(samples)])
    doubled = order.searchsorted(samples) + order.searchsorted(samples, side="right")
    return np.where(np.isnan(samples), 0, (doubled / max(len(order), 1) - 1) * 3**0.5)


def _evidence(sums: Floats) -> Floats:
    """The log marginal likelihood of regressing the last term on the others, the first being 1."""
    roots = np.linalg.cholesky(sums + _PRIOR * np.eye(sums.shape[-1]))
    logs, counts = np.log(roots.diagonal(0, -2, -1) / _PRIOR**0.5), sums[..., 0, 0] + 1
    return np.asarray(gammaln(counts / 2) - counts * logs[..., -1] - logs[..., :-1].sum(axis=-1))
