"""The robust spectral design: weighted frames whose edges can move onto the switches."""

import math
from collections.abc import Iterator
from copy import copy
from itertools import pairwise

import numpy as np
from scipy.fft import rfft
from scipy.ndimage import median_filter, uniform_filter1d
from scipy.special import gammainccinv

from shiftline.core.types import Floats, Ints
from shiftline.evidence.autoregression import burg, shocks_of
from shiftline.latent.design import Design, Gate, Reading, prior_rows
from shiftline.latent.likelihoods.base import (
    DRIFT_PRIOR,
    Columns,
    check_usable,
    lagged,
    persistence,
)
from shiftline.latent.likelihoods.frame_kernels import Frames, ToneFrames, fill_grams
from shiftline.latent.likelihoods.switch_times import place_switches, tone_power

FREQ_SCALE, AMP_SCALE = 0.3, 0.5
_MOST_LAGS, _MOST_LAGS_BESIDE_TONE = 10, 3
_CAP = 3.0
_PADDING = 4


class Noise:
    """What is learnt once from the noise of a series: tick weights, lags and tones."""

    def __init__(self, columns: Columns, window: int, bins: range) -> None:
        self.window = window
        self.tones = [_Tones(noise, window, bins) for noise in columns.noise]
        self.toned = np.array([tones.present for tones in self.tones], dtype=np.int64)
        # Every lag loses another tick to each gap.
        gaps = float(np.isnan(columns.values).mean(axis=1).max())
        scattered = float(np.diff(np.isnan(columns.values), axis=1).mean(axis=1).max()) / 2
        affordable = max(int(0.6 * (1 - gaps) / max(scattered, 1e-9)), 1)
        most = min(
            _MOST_LAGS_BESIDE_TONE if self.toned.any() else _MOST_LAGS, affordable, window // 8
        )
        self.lags = [burg(noise, most, 4.0) for noise in columns.noise]
        self.order = max(min(2, most), *map(len, self.lags))
        capped = [_weigh(values, window, min(8, affordable)) for values in columns.values]
        self.weights = np.array([weights for weights, _ in capped])
        self.temper = np.array([temper for _, temper in capped])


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


class _Tones:
    """Peaks that stand above the smooth part of a column's spectrum."""

    def __init__(self, noise: Floats, window: int, bins: range) -> None:
        self.lags = burg(noise, 2, 0.0)
        white = np.nan_to_num(shocks_of(noise, self.lags))
        frames = white[: len(white) // window * window].reshape(-1, window)
        frames = frames - frames.mean(axis=1, keepdims=True)
        self.power = np.abs(rfft(frames, _PADDING * window)) ** 2 / window
        energy = self.power.mean(axis=1)
        used = energy > 0
        # Loud frames get no more say than quiet ones.
        mean = (self.power[used] / energy[used, None]).sum(axis=0) / max(used.sum(), 1)
        self.floor = median_filter(mean, min(16, window // 4) * _PADDING + 1, mode="mirror") + 1e-12
        height = mean / self.floor
        inner = np.arange(_PADDING * bins.start, min(_PADDING * (bins.stop - 1) + 1, len(mean) - 1))
        peaks = inner[(height[inner] >= height[inner - 1]) & (height[inner] > height[inner + 1])]
        count = max(int(used.sum()), 1)
        limit = max(gammainccinv(count, 1e-3 / len(inner)) / count, 1.6) if len(inner) else 0.0
        peaks = peaks[np.argsort(-height[peaks])]
        self.present = bool(len(peaks)) and bool(height[peaks[0]] > limit)
        self.peaks = peaks[: 1 + np.count_nonzero(height[peaks[1:6]] > (1 + limit) / 2)]
        self.window = window

    def strongest(self, frames: Ints) -> tuple[float, float]:
        """The log frequency and log amplitude of the peak that stands highest in `frames`."""
        power = self.power[frames][:, self.peaks].mean(axis=0)
        best = np.argmax(power / self.floor[self.peaks])
        frequency = self.peaks[best] / (_PADDING * self.window)
        unit = tone_power(np.array(1.0), np.array(2 * np.pi * frequency), self.lags)
        return math.log(frequency), math.log(1.5 * power[best] / (self.window * unit) + 1e-12) / 2


class FrameDesign(Design):
    def __init__(self, columns: Columns, noise: Noise) -> None:
        self.columns, self.noise, self.price = columns, noise, columns.price
        (count, n), order, terms = columns.values.shape, noise.order, len(columns.basis)
        self.rows = np.zeros((count, order + terms + 2, n))
        self.rows[:, : order + 1, order:] = lagged(columns.values, order)
        self.rows[:, order + 1 : -1], self.rows[:, -1, order:] = columns.basis, 1
        usable = ~np.isnan(self.rows[:, : order + 1]).any(axis=1) & (np.arange(n) >= order)
        check_usable(usable.astype(np.float64), noise.window, order)
        np.nan_to_num(self.rows, copy=False)
        self.rows *= (usable * np.sqrt(noise.weights))[:, None]
        self._seen = np.concatenate([np.zeros((count, 1)), usable.cumsum(axis=1)], axis=1)
        self._frame(np.append(np.arange(n // noise.window) * noise.window, n))

        self.width = 4 if noise.toned.any() else 2
        own = [(0.0, 1.0, 0.3), (-1.0, 1.0, 0.3), (-2.5, 1.5, FREQ_SCALE), (-0.5, 1.5, AMP_SCALE)]
        shared = [(0.0, 1.0, 1.0)] * order + [DRIFT_PRIOR] * terms
        self.own_priors = prior_rows(own[: self.width] * count)
        self.shared_priors = prior_rows(shared * count)
        self.own_names = ("intercept", "log_spread", "log_freq", "log_amp")[: self.width]
        lag_names = [f"lag_{j + 1}" for j in range(order)]
        self.shared_names = (*lag_names, *(f"drift_{j}" for j in range(terms)))
        self.guess = self._least_squares()

    def _frame(self, edges: Ints) -> None:
        self.edges, self.counts = edges, np.ascontiguousarray(np.diff(self._seen[:, edges]))
        size = self.rows.shape[1]
        self.grams = np.empty((len(self.rows), len(edges) - 1, size, size))
        fill_grams(self.rows, edges, self.grams)

    def _least_squares(self) -> Floats:
        own, shared = self.own_priors[:, 0].reshape(-1, self.width).copy(), []
        for c, gram in enumerate(self.grams.sum(axis=1)):
            fit = np.linalg.solve(gram[1:, 1:] + 1e-6 * np.eye(len(gram) - 1), gram[0, 1:])
            variance = max(gram[0, 0] - fit @ gram[0, 1:], 0) / self.counts[c].sum()
            own[c, :2] = fit[-1], math.log(variance + self.columns.grain[c]) / 2
            if self.noise.toned[c]:
                tones = self.noise.tones[c]
                own[c, 2:] = tones.strongest(np.arange(len(tones.power)))
            shared.append(fit[:-1])
        return np.concatenate([own.ravel(), *shared])

    def data(self, states: int) -> Frames | ToneFrames:
        count, frames, size, _ = self.grams.shape
        pushed = np.empty((count, frames, size + 1))
        plain = Frames(self.grams, self.counts, self.noise.temper, self.columns.grain, pushed)
        if self.width == 2:
            return plain
        longest = int(np.diff(self.edges).max())
        return ToneFrames(
            *plain,
            self.rows,
            self.edges,
            self.noise.toned,
            self.noise.order,
            np.arange(longest, dtype=np.float64),
            np.empty((count + 1, self.rows.shape[2])),
            np.empty((count, states, 2, longest)),
            np.empty((count, states, frames, 4)),
        )

    def _regular_frames(self) -> Ints:
        middles = (self.edges[:-1] + self.edges[1:]) // 2
        return np.minimum(middles // self.noise.window, len(self.noise.tones[0].power) - 1)

    def clues(self, own: Floats, shared: Floats) -> Iterator[Floats]:
        for c, common in enumerate(shared.reshape(len(self.rows), -1)):
            grams, mass = self.grams[c], self.grams[c, :, -1, -1] + 1e-3
            yield grams[:, 0, -1] / mass
            mix = np.concatenate([[1], -common, [0]])
            energy = grams @ mix @ mix - (grams[:, -1] @ mix) ** 2 / mass
            yield np.log(
                (np.abs(energy) + 1e-3 * np.abs(energy).sum() / mass.sum()) / mass + 1e-300
            )
            if self.noise.toned[c]:
                tones = self.noise.tones[c]
                heights = np.sqrt(tones.power[self._regular_frames()][:, tones.peaks])
                yield heights[:, 0]
                for other in heights.T[1:]:
                    yield heights[:, 0] - other

    def variants(self) -> Iterator[Design]:
        steps = np.unique(np.concatenate(self.columns.steps))
        steps = steps[np.diff(steps, prepend=0) >= self.noise.window // 8]
        if steps.size:
            yield self.cut_at(steps)

    def seed(self, own: Floats, labels: Ints) -> None:
        frames = self._regular_frames()
        for state in np.unique(labels):
            for c in np.flatnonzero(self.noise.toned):
                own[state, 4 * c + 2 : 4 * c + 4] = self.noise.tones[c].strongest(
                    frames[labels == state]
                )

    def cut_at(self, switches: Ints) -> "FrameDesign":
        bounds = [0, *switches.tolist(), self.rows.shape[2]]
        edges = [0]
        for start, stop in pairwise(bounds):
            parts = max(round((stop - start) / self.noise.window), 1)
            edges += [start + (stop - start) * part // parts for part in range(1, parts + 1)]
        design = copy(self)
        design._frame(np.array(edges))
        return design

    def switches(self, own: Floats, shared: Floats, labels: Ints) -> tuple[Ints, float]:
        count = len(self.rows)
        own, shared = own.reshape(len(own), count, -1), shared.reshape(count, -1)
        residual = self.rows[:, 0] - (shared[:, None] @ self.rows[:, 1:-1])[:, 0]
        table = np.zeros((len(own), count, 5))
        table[..., :2], table[..., 4] = own[..., :2], self.noise.temper
        if self.width == 4:
            table[..., 2] = angle = 2 * np.pi * np.exp(own[..., 2])
            power = tone_power(np.exp(own[..., 3]), angle, shared[:, : self.noise.order])
            table[..., 3] = power * self.noise.toned
        root = np.ascontiguousarray(self.rows[:, -1])
        return place_switches(residual, root, table, self.edges, labels, self.noise.window)

    def _by_column(self, own: Floats, shared: Floats) -> Iterator[tuple[int, Floats, Floats]]:
        count = len(self.rows)
        parts = zip(np.split(own, count, axis=2), np.split(shared, count, axis=1), strict=True)
        for c, (mine, common) in enumerate(parts):
            yield c, mine, common[:, None, : self.noise.order]

    def readings(self, own: Floats, shared: Floats) -> list[Reading]:
        found, columns = [], self.columns
        for c, mine, lags in self._by_column(own, shared):
            mean, scale = mine[..., 0] / persistence(lags), columns.scale[c]
            found += [
                Reading(
                    "level", c, "mean", mean * columns.unit[c], columns.centre[c] + scale * mean
                ),
                Reading("spread", c, "shock size", mine[..., 1], scale * np.exp(mine[..., 1])),
            ]
            if self.noise.toned[c]:
                # Frequencies above a half are aliases of those below.
                frequency = np.abs((np.exp(mine[..., 2]) + 0.5) % 1 - 0.5)
                found += [
                    Reading("freq", c, "period in ticks", np.log(frequency), 1 / frequency),
                    Reading("amp", c, "amplitude", mine[..., 3], scale * np.exp(mine[..., 3])),
                ]
        if self.width == 2:  # With no tone in the data, their posterior is their prior.
            rng = np.random.default_rng(0)
            for block, scale in ("freq", FREQ_SCALE), ("amp", AMP_SCALE):
                prior = rng.laplace(0, scale / math.sqrt(2), own.shape[:2])
                found.append(Reading(block, None, block, prior, None))
        return found

    def gates(self, own: Floats, shared: Floats) -> list[Gate]:
        value = -math.inf
        for c, mine, lags in self._by_column(own, shared):
            if self.noise.toned[c]:
                power = tone_power(np.exp(mine[..., 3]), 2 * np.pi * np.exp(mine[..., 2]), lags)
                heights = np.log(power * self.noise.window / 2) - 2 * mine[..., 1]
                value = max(value, float(np.quantile(heights.max(axis=1), 0.03)))
        return [Gate("wave_present", ("freq", "amp"), value, value > 0)]
