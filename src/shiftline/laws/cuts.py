"""The sample at which a recording changes, given a rough place from the classifier's windows."""

from itertools import pairwise

import numpy as np
from scipy.special import gammaln

from shiftline.core.types import Floats
from shiftline.laws.classifier import SHORTEST_WINDOW
from shiftline.laws.scaling import without_spikes

_LAGS = 4
_CHANNELS = 4
# As a share of the variance: keeps a flat or a short side from fitting perfectly.
_PRIOR = 0.02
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
    it is.
    """
    start, end = max(start, cut - 2 * window), min(end, cut + 2 * window)
    places = np.arange(max(start + 1, cut - window), min(end, cut + window + 1))
    terms, splits = _terms(values[:, start:end]), places - start
    if len(terms) > _CHANNELS:
        # A few places are enough to find the channels that change most.
        parts = np.split(terms, splits[:: len(splits) // 8 + 1], axis=1)
        sums = np.cumsum([part.mT @ part for part in parts], axis=0)
        terms = terms[np.argsort(-_gains(sums[:-1], sums[-1]).max(axis=0), kind="stable")]
    gains = -_PULL * ((places - cut) / window) ** 2
    for own in terms[:_CHANNELS]:
        sums = (own[:, None] * own[..., None]).cumsum(axis=0)
        gains += _gains(sums[splits - 1], sums[-1])
    return float(gains.max()), int(places[gains.argmax()])


def _terms(values: Floats) -> Floats:
    """`(channels, samples, terms)`: 1, the past, the channel before, the sample; 0 in a gap."""
    present, times = ~np.isnan(values), np.arange(values.shape[1])
    latest = np.maximum.accumulate(times * present, axis=1)
    held = np.take_along_axis(np.array([_standard(x) for x in values]), latest, axis=1)
    past = [held[:, (times - lag).clip(0)] for lag in range(1, _LAGS + 1)]
    beside = np.vstack([np.zeros(len(times)), held[:-1]])
    terms = np.stack([np.ones_like(held), *past, beside, held], axis=-1)
    return np.where(present[..., None], terms, 0)


def _standard(samples: Floats) -> Floats:
    """With variance 1, and without the spikes that would draw a cut. A gap is 0."""
    shares, reach = without_spikes(samples, [samples])
    if not reach:
        return shares
    return np.where(np.isnan(shares), 0, (shares - np.nanmean(shares)) / np.nanstd(shares))


def _gains(left: Floats, both: Floats) -> Floats:
    """What a change adds to the evidence, if anything, from the sums of products of terms."""
    return np.maximum(_evidence(left) + _evidence(both - left) - _evidence(both), 0)


def _evidence(sums: Floats) -> Floats:
    """The log marginal likelihood of regressing the last term on the others, the first being 1."""
    roots = np.linalg.cholesky(sums + _PRIOR * np.eye(sums.shape[-1]))
    logs, counts = np.log(roots.diagonal(0, -2, -1) / _PRIOR**0.5), sums[..., 0, 0] + 1
    return np.asarray(gammaln(counts / 2) - counts * logs[..., -1] - logs[..., :-1].sum(axis=-1))
