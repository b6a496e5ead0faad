"""The Gaussian spectral design: Whittle's likelihood of tapered periodograms on fixed frames.

A column's own parameters are (mean, log spread, log frequency, half the log of the peak's
height). Its shared ones are the logit of the AR(1) coefficient and the log scatter of means.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.fft import rfft
from scipy.special import expit

from shiftline.core.autoregression import shocks_of
from shiftline.core.columns import bridged
from shiftline.core.elementary import vector_exp, vector_log
from shiftline.core.errors import InputError
from shiftline.core.types import Floats, Ints
from shiftline.latent.design import Design, Gate, Reading, Switches, prior_rows
from shiftline.latent.likelihoods.columns import Columns
from shiftline.latent.likelihoods.switch_times import place_switches
from shiftline.latent.likelihoods.tone import AMP_SCALE, FREQ_SCALE, tone_gate, tone_power
from shiftline.latent.terms import Term

# Tapering makes neighbouring bins share their information.
_BIN_WORTH = 2 / 3
_PEAK_BINS = 1.5
_MOST_BRIDGED = 0.05
_LIFT = 1e100


def _emit(record: Sequence["Periodograms"], own: Floats, shared: Floats, out: Floats) -> None:
    data = record[0]
    states, frames = out.shape
    columns, bins, power = len(data.means), len(data.grid), data.power
    for c in range(columns):
        memory, log_scatter = 1 / (1 + math.exp(-shared[2 * c])), shared[2 * c + 1]
        precision = math.exp(-2 * log_scatter)
        for k in range(states):
            at = (k * columns + c) * 4
            floor, peak, inverse = data.parts[c, k, 0], data.parts[c, k, 1], data.parts[c, k, 2]
            variance, frequency = math.exp(2 * own[at + 1]), math.exp(own[at + 2])
            logs, height = -bins * math.log(_LIFT), 2 * own[at + 3]
            for b in range(bins):
                distance = (data.grid[b] - frequency) / data.width
                floor[b] = variance / (1 + memory * (memory - 2 * data.cosines[b]))
                peak[b] = vector_exp(height - distance * distance / 2)
                inverse[b] = 1 / (floor[b] + peak[b])
                logs += vector_log((floor[b] + peak[b]) * _LIFT)
            for f in range(frames):
                total = logs
                for b in range(bins):
                    total += power[c, f, b] * inverse[b]
                miss = data.means[c, f] - own[at]
                normal = log_scatter + (math.log(2 * math.pi) + miss * miss * precision) / 2
                out[k, f] -= data.usable[c, f] * (normal + _BIN_WORTH * total)


def _pull(
    record: Sequence["Periodograms"],
    own: Floats,
    shared: Floats,
    weights: Floats,
    own_grad: Floats,
    shared_grad: Floats,
) -> None:
    data = record[0]
    states, frames = weights.shape
    columns, bins, power = len(data.means), len(data.grid), data.power
    for c in range(columns):
        memory, precision = 1 / (1 + math.exp(-shared[2 * c])), math.exp(-2 * shared[2 * c + 1])
        for k in range(states):
            at = (k * columns + c) * 4
            floor, peak, inverse = data.parts[c, k, 0], data.parts[c, k, 1], data.parts[c, k, 2]
            pooled, count = data.parts[c, k, 3], 0.0
            for b in range(bins):
                pooled[b] = 0.0
            for f in range(frames):
                share, miss = weights[k, f] * data.usable[c, f], data.means[c, f] - own[at]
                count += share
                own_grad[at] += share * miss * precision
                shared_grad[2 * c + 1] += share * (miss * miss * precision - 1)
                for b in range(bins):
                    pooled[b] += share * power[c, f, b]
            variance, frequency = math.exp(2 * own[at + 1]), math.exp(own[at + 2])
            by_floor = by_peak = by_place = by_memory = 0.0
            for b in range(bins):
                force = _BIN_WORTH * inverse[b] * (pooled[b] * inverse[b] - count)
                by_floor += force * floor[b]
                by_peak += force * peak[b]
                by_place += force * peak[b] * (data.grid[b] - frequency)
                by_memory += force * floor[b] * floor[b] * (data.cosines[b] - memory)
            own_grad[at + 1] += 2 * by_floor
            own_grad[at + 2] += by_place * frequency / (data.width * data.width)
            own_grad[at + 3] += 2 * by_peak
            shared_grad[2 * c] += 2 * by_memory / variance * memory * (1 - memory)


class Periodograms(NamedTuple):
    means: Floats  # (d, frames)
    power: Floats  # (d, frames, bins)
    usable: Floats
    grid: Floats
    cosines: Floats
    width: float
    parts: Floats  # Scratch.

    def terms(self) -> list[Term]:
        return [Term(self, _emit, _pull)]


class WhittleDesign(Design):
    own_names = ("mean", "log_spread", "log_freq", "log_amp")
    shared_names = ("logit_memory", "log_scatter")

    def __init__(self, columns: Columns, window: int, bins: range) -> None:
        self.columns, self.window = columns, window
        count, n = columns.values.shape
        self.edges = np.arange(n // window + 1) * window
        end, shape = self.edges[-1], (count, -1, window)
        gaps = np.isnan(columns.values[:, :end]).reshape(shape).mean(axis=2)
        self.usable = (gaps <= _MOST_BRIDGED).astype(np.float64)
        if self.usable.sum(axis=1).min() < 4:
            raise InputError(
                "too many values are missing: fewer than 4 frames are 95% whole; use noise='robust'"
            )
        frames = bridged(list(columns.values)).T[:, :end].reshape(shape)
        self.means = np.ascontiguousarray(frames.mean(axis=2))
        time, taper = np.arange(window) - (window - 1) / 2, np.hanning(window)
        flat = frames - self.means[..., None] - (frames @ time)[..., None] * time / (time @ time)
        spectrum = rfft(flat * taper)[..., bins.start : bins.stop]
        self.power = np.ascontiguousarray(np.abs(spectrum) ** 2 / (taper @ taper))
        self.grid = np.array(bins) / window
        self._unit_peak = taper.sum() ** 2 / (4 * taper @ taper)
        own = [(0.0, 1.0, 0.5), (-1.5, 1.0, 0.3), (math.log(0.045), 0.6, FREQ_SCALE)]
        self.own_priors = prior_rows([*own, (-1.0, 1.0, AMP_SCALE)] * count)
        self.shared_priors = prior_rows([(1.0, 0.9, 1.0), (-1.2, 1.0, 1.0)] * count)
        guess = self.own_priors[:, 0].reshape(count, 4).copy()
        self._floor = np.median(self.power.mean(axis=1), axis=1) + 1e-12
        guess[:, 1] = np.log(self._floor) / 2
        self.guess = np.concatenate([guess.ravel(), self.shared_priors[:, 0]])
        self.seed(self.guess[None, : guess.size], np.zeros(len(self.edges) - 1, np.int64))

    def _heights(self, c: int) -> Floats:
        """A column's periodograms over a typical background."""
        return np.asarray(
            self.power[c] * (1.5 - 1.4 * np.cos(2 * np.pi * self.grid)) / self._floor[c]
        )

    def seed(self, own: Floats, labels: Ints) -> None:
        for state in np.unique(labels):
            for c, power in enumerate(self.power):
                heights = self._heights(c)[labels == state].mean(axis=0)
                if heights.max() > 4 * np.median(heights):
                    peak = power[labels == state, heights.argmax()].mean()
                    own[state, 4 * c + 2] = math.log(self.grid[heights.argmax()])
                    own[state, 4 * c + 3] = math.log(peak) / 2

    def data(self, states: int) -> Periodograms:
        parts = np.empty((len(self.means), states, 4, len(self.grid)))
        grid = self.grid, np.cos(2 * np.pi * self.grid), _PEAK_BINS / self.window
        return Periodograms(self.means, self.power, self.usable, *grid, parts)

    def clues(self, own: Floats, shared: Floats) -> Iterator[Floats]:
        for c, means in enumerate(self.means):
            heights = self._heights(c) + 1e-300
            yield from (means, np.log(heights).mean(axis=1), np.log(heights.max(axis=1)))
            yield np.log(self.grid[heights.argmax(axis=1)])

    def _peak_over_floor(self, own: Floats, shared: Floats) -> Floats:
        """For `(..., states, columns, 4)` and `(..., 1, columns, 2)` parameters, in logs."""
        memory, angle = expit(shared[..., 0]), 2 * np.pi * np.exp(own[..., 2])
        tilt = np.log(1 + memory * (memory - 2 * np.cos(angle)))
        return np.asarray(2 * (own[..., 3] - own[..., 1]) + tilt)

    def switches(self, own: Floats, shared: Floats, labels: Ints) -> Switches:
        own, shared = own.reshape(len(own), -1, 4), shared.reshape(-1, 2)
        lags = expit(shared[:, :1])
        residual = np.array(list(map(shocks_of, self.columns.values, lags)))
        angle = 2 * np.pi * np.exp(own[..., 2])
        power = tone_power(np.exp(own[..., 3]) / math.sqrt(self._unit_peak), angle, lags)
        power *= self._peak_over_floor(own, shared) > 0
        parts = [own[..., 0] * (1 - lags[:, 0]), own[..., 1], angle, power, np.ones_like(power)]
        root, table = 1.0 - np.isnan(residual), np.stack(parts, axis=-1)
        return place_switches(np.nan_to_num(residual), root, table, self.edges, labels, self.window)

    def readings(self, own: Floats, shared: Floats) -> list[Reading]:
        found = []
        for c, mine in enumerate(np.split(own, len(self.means), axis=2)):
            mean, spread, frequency, peak = np.moveaxis(mine, 2, 0)
            scale = self.columns.scale[c]
            found += [
                Reading("level", c, "mean", mean, self.columns.centre[c] + scale * mean),
                Reading("spread", c, "shock size", spread, scale * np.exp(spread)),
                Reading("freq", c, "period in ticks", frequency, np.exp(-frequency)),
                Reading("amp", c, "amplitude", peak, scale * np.exp(peak) / self._unit_peak**0.5),
            ]
        return found

    def gates(self, own: Floats, shared: Floats) -> list[Gate]:
        by_column = own.reshape(*own.shape[:2], -1, 4), shared.reshape(len(own), 1, -1, 2)
        return [tone_gate([self._peak_over_floor(*by_column).reshape(len(own), -1)])]
