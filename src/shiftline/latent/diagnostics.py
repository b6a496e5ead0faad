"""Rank-normalised split R-hat and bulk effective sample size, after Vehtari and others (2021)."""

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.special import ndtri

from shiftline.core.types import Floats


def diagnose(draws: Floats) -> tuple[Floats, Floats]:
    """R-hat and the effective sample size of each parameter of `(chains, draws, parameters)`."""
    half = draws.shape[1] // 2
    split = np.concatenate([draws[:, :half], draws[:, -half:]]).transpose(2, 0, 1)
    scores = _normal_scores(split)
    folded = _normal_scores(np.abs(split - np.median(split, axis=(1, 2), keepdims=True)))
    with np.errstate(divide="ignore", invalid="ignore"):
        stuck = (np.ptp(split, axis=2) == 0).all(axis=1)
        rhat = np.where(stuck, np.inf, np.maximum(_rhat(scores), _rhat(folded)))
        return rhat, np.where(stuck, 1.0, _effective_size(scores))


def _normal_scores(split: Floats) -> Floats:
    flat = split.reshape(len(split), -1)
    count = flat.shape[1]
    scores = np.empty(flat.shape)
    quantiles = ndtri((np.arange(1, count + 1) - 3 / 8) / (count + 1 / 4))
    np.put_along_axis(scores, flat.argsort(axis=1), quantiles, axis=1)
    return scores.reshape(split.shape)


def _rhat(split: Floats) -> Floats:
    length = split.shape[2]
    within = split.var(axis=2, ddof=1).mean(axis=1)
    between = split.mean(axis=2).var(axis=1, ddof=1)
    return np.asarray(np.sqrt((length - 1) / length + between / within))


def _effective_size(split: Floats) -> Floats:
    _, chains, length = split.shape
    means = split.mean(axis=2, keepdims=True)
    size = next_fast_len(2 * length, real=True)
    power = (np.abs(rfft(split - means, size)) ** 2).mean(axis=1)
    covariance = irfft(power, size)[:, : length - length % 2] / length
    within = covariance[:, :1] * length / (length - 1)
    correlation = 1 - (within - covariance) / (covariance[:, :1] + means.var(axis=1, ddof=1))
    correlation[:, 0] = 1
    # Geyer's rule: sum pairs of lags while they are positive, and never let them rise.
    pairs = np.minimum.accumulate(correlation[:, ::2] + correlation[:, 1::2], axis=1)
    time = 2 * np.maximum(pairs, 0).sum(axis=1) - 1
    # Draws that alternate would otherwise be overrated: the next even lag counts too.
    ends = (pairs <= 0).argmax(axis=1)
    time += (ends > 0) * np.maximum(correlation[np.arange(len(ends)), 2 * ends], 0)
    total = chains * length
    return np.asarray(total / np.maximum(time, 1 / np.log10(total)))
