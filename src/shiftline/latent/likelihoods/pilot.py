"""What the robust spectral model learns before any fit: weights, lags, tones, correlations."""

import math
from copy import copy

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft
from scipy.ndimage import median_filter, uniform_filter1d
from scipy.special import gammainccinv

from shiftline.core.autoregression import burg, shocks_of
from shiftline.core.types import Floats, Ints
from shiftline.latent.likelihoods.columns import Columns

_MOST_LAGS, _MOST_LAGS_BESIDE_TONE = 10, 3
_CAP = 3.0
_PADDING = 8
_SHARPEST_POLE = 0.8
_CLEAR_CORRELATION = 4.0  # In standard errors.


class Pilot:
    def __init__(self, columns: Columns, window: int, bins: range) -> None:
        self.window = window
        self.tones = [Tones(noise, window, bins) for noise in columns.noise]
        self.toned = np.array([len(tones.frequencies) > 0 for tones in self.tones], dtype=np.int64)
        # Every lag loses another tick to each gap.
        missing = np.isnan(columns.values)
        gaps_per_value = (np.diff(missing).sum(axis=1) / (~missing).sum(axis=1)).max() / 2
        affordable = max(int(0.6 / max(gaps_per_value, 1e-9)), 1)
        most = _MOST_LAGS_BESIDE_TONE if self.toned.any() else _MOST_LAGS
        most = min(most, affordable, window // 8)
        # In a long series, a lag must be more than detectable to be worth its time.
        price = max(4.0, missing.shape[1] / 400)
        self.order = max(min(2, most), *(len(burg(noise, most, price)) for noise in columns.noise))
        capped = [_weigh(values, window, min(8, affordable)) for values in columns.values]
        self.weights = np.array([weights for weights, _ in capped])
        self.temper = np.array([temper for _, temper in capped])
        self.correlations = _correlations(columns.noise, min(8, affordable))

    def without_tones(self) -> "Pilot":
        plain = copy(self)
        plain.toned = np.zeros_like(self.toned)
        return plain


def _weigh(values: Floats, window: int, most_lags: int) -> tuple[Floats, float]:
    """Weights that cap each shock by its neighbours' size, and how much a tick is then worth."""
    shocks = shocks_of(values, burg(values, most_lags, 4.0))
    known = ~np.isnan(shocks)
    size = np.where(known, np.abs(shocks), 0)
    share = np.maximum(uniform_filter1d(known.astype(np.float64), window), 1e-9)
    capped = size
    for _ in range(2):
        local = np.maximum(math.sqrt(math.pi / 2) * uniform_filter1d(capped, window) / share, 1e-12)
        capped = np.minimum(size, _CAP * local)
    square = (capped / local)[known] ** 2
    # A frame's variance scatters by (kurtosis - 1) / ticks, which is 2 / ticks for a Gaussian.
    scatter = square.var() / max(square.mean() ** 2, 1e-300)
    return 1 / np.maximum(size / (_CAP * local), 1) ** 2, 2 / min(max(float(scatter), 2.0), 8.0)


def _correlations(noise: Floats, most_lags: int) -> Floats:
    """Those of the columns' shocks. Zero on the diagonal, and where chance could explain one."""
    if len(noise) == 1:
        return np.zeros((1, 1))
    shocks = np.array([shocks_of(x, burg(x, most_lags, 4.0)) for x in noise])
    known, size = 1.0 - np.isnan(shocks), np.nan_to_num(np.abs(shocks))
    cap = _CAP * math.sqrt(math.pi / 2) * size.sum(axis=1) / np.maximum(known.sum(axis=1), 1)
    shocks = np.nan_to_num(shocks).clip(-cap[:, None], cap[:, None])
    energy = np.einsum("it,jt->ij", shocks**2, known)
    found = np.einsum("it,jt->ij", shocks, shocks) / np.sqrt(energy * energy.T + 1e-300)
    np.fill_diagonal(found, 0)
    return np.where(found**2 * (known @ known.T) > _CLEAR_CORRELATION**2, found, 0.0)


def _peaks(noise: Floats, window: int, bins: range) -> tuple[Floats, Floats]:
    """Frequencies that stand above the smooth part of the spectrum, and its height at each."""
    lags = burg(noise, 2, 0.0)
    if len(lags) == 2 and lags[1] < -(_SHARPEST_POLE**2):  # It would cancel the tone itself.
        lags *= (_SHARPEST_POLE / math.sqrt(-lags[1])) ** np.array([1, 2])
    white = np.nan_to_num(shocks_of(noise, lags))
    frames = sliding_window_view(white, 2 * window)[:: window // 2]
    frames = (frames - frames.mean(axis=1, keepdims=True))[np.ptp(frames, axis=1) > 0]
    inner = np.arange(_PADDING * bins.start, min(bins.stop, window // 2) * _PADDING)
    if not (len(frames) and len(inner)):
        return np.empty(0), np.empty(0)
    # Loud frames get no more say than quiet ones.
    frames /= np.linalg.norm(frames, axis=1, keepdims=True)
    mean = (np.abs(rfft(frames.astype(np.float32), _PADDING * window)) ** 2).mean(axis=0)
    floor = median_filter(mean, min(16, window // 4) * _PADDING + 1, mode="mirror") + 1e-12
    height = mean / floor
    peaks = inner[(height[inner] >= height[inner - 1]) & (height[inner] > height[inner + 1])]
    peaks = peaks[np.argsort(-height[peaks])]
    independent = 1 + len(frames) * 3 / 8
    limit = max(1.1 * gammainccinv(independent, 3e-3 / len(inner)) / independent, 1.6)
    # One clear tone vouches for fainter ones, which a switch of frequency would make.
    found = np.count_nonzero(height[peaks[:6]] > 0.6 * limit)
    peaks = peaks[: found if found and height[peaks[0]] > limit else 0]
    frequencies = peaks / (_PADDING * window)
    turns = np.exp(-2j * np.pi * np.outer(frequencies, np.arange(1, len(lags) + 1)))
    return frequencies, floor[peaks] / np.abs(1 - turns @ lags) ** 2


class Tones:
    """A column's tones, if it has any, and their `power` in each regular frame."""

    def __init__(self, noise: Floats, window: int, bins: range) -> None:
        self.frequencies, self._floors = _peaks(noise, window, bins)
        if not self.frequencies.size:
            return
        self._frames = noise[: len(noise) // window * window].reshape(-1, window)
        self._filled = np.nan_to_num(self._frames)
        self._filled -= self._filled.mean(axis=1, keepdims=True)
        self.power = np.column_stack([self._fit(f)[1] for f in self.frequencies])

    def _fit(self, frequency: float) -> tuple[Floats, Floats]:
        """The best wave of this frequency in each frame, and its squared amplitude."""
        angle = 2 * np.pi * frequency * np.arange(self._filled.shape[1])
        waves = np.array([np.cos(angle), np.sin(angle)])
        weights = np.linalg.solve(waves @ waves.T + 1e-6 * np.eye(2), waves @ self._filled.T)
        fitted = weights.T @ waves
        return fitted, 2 * (fitted**2).mean(axis=1)

    def strongest(self, frames: Ints | slice) -> tuple[float, float]:
        """The log frequency and log amplitude of the tone that stands highest in `frames`."""
        power = self.power[frames].mean(axis=0)
        best = np.argmax(power / self._floors)
        return math.log(self.frequencies[best]), math.log(power[best] + 1e-12) / 2

    def beneath(self, log_frequency: float) -> Floats:
        """The column without that tone."""
        return (self._frames - self._fit(math.exp(log_frequency))[0]).ravel()
