"""The sample at which a recording changes, given a rough place from the classifier's windows."""

import numpy as np
from scipy.special import gammaln

from shiftline.core.types import Floats

_LAGS = 4
# In squared ranks, which have variance 1: keeps a flat or a short side from fitting perfectly.
_PRIOR = 0.5
# The log-likelihood that it costs to move a cut by a whole window.
_PULL = 8.0


def sharpen(values: Floats, start: int, cut: int, end: int, window: int) -> int:
    """The best place within a `window` of `cut`, between the samples `start` and `end`.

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
    return int(places[gains.argmax()])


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
