"""The robust spectral design: weighted frames whose edges can move onto the switches."""

import math
from collections.abc import Iterator
from copy import copy
from itertools import pairwise

import numpy as np

from shiftline.core.autoregression import burg, least_squares, shocks_of
from shiftline.core.types import Floats, Ints
from shiftline.latent.design import (
    LEAST_SPREAD,
    Design,
    Gate,
    Guess,
    Reading,
    Switches,
    prior_rows,
    run_states,
)
from shiftline.latent.likelihoods.columns import DRIFT_PRIOR, Columns
from shiftline.latent.likelihoods.frame_kernels import FIT_ROWS, Frames, ToneFrames, fill_grams
from shiftline.latent.likelihoods.lags import check_usable, equilibrium, lagged
from shiftline.latent.likelihoods.levels import plain_levels
from shiftline.latent.likelihoods.pilot import Pilot
from shiftline.latent.likelihoods.spectra import spectra_of
from shiftline.latent.likelihoods.switch_times import place_switches
from shiftline.latent.likelihoods.tone import AMP_SCALE, FREQ_SCALE, tone_gate, tone_power

# Added to the evidence gate's χ² bound, and set by simulation for about 1% false alarms. Placing
# switches freely finds more in noise than χ² allows for, above all in heavy tails. A tone's
# blocks need less, as the bound counts four parameters and they must pass a second gate.
_SEARCH_ALLOWANCE = {"level": 11.0, "spread": 15.0, "freq": -4.5, "amp": -4.5}


class FrameDesign(Design):
    def __init__(self, columns: Columns, pilot: Pilot) -> None:
        self.columns, self.pilot, self.price = columns, pilot, columns.price
        (count, n), order, terms = columns.values.shape, pilot.order, len(columns.basis)
        self.rows = np.zeros((count, order + terms + 2, n))
        self.rows[:, : order + 1, order:] = lagged(columns.values, order)
        self.rows[:, order + 1 : -1], self.rows[:, -1, order:] = columns.basis, 1
        usable = ~np.isnan(self.rows[:, : order + 1]).any(axis=1) & (np.arange(n) >= order)
        check_usable(usable.astype(np.float64), pilot.window, order)
        np.nan_to_num(self.rows, copy=False)
        self.rows *= (usable * np.sqrt(pilot.weights))[:, None]
        self._seen = np.concatenate([np.zeros((count, 1)), usable.cumsum(axis=1)], axis=1)
        self._frame(np.append(np.arange(n // pilot.window) * pilot.window, n))

        self.width = 4 if pilot.toned.any() else 2
        own = [(0.0, 1.0, 0.3), (-1.0, 1.0, 0.3), (-2.5, 1.5, FREQ_SCALE), (-0.5, 1.5, AMP_SCALE)]
        shared = [(0.0, 1.0, 1.0)] * order + [DRIFT_PRIOR] * terms
        self.own_priors = prior_rows(own[: self.width] * count)
        self.shared_priors = prior_rows(shared * count)
        self.allowances = dict(list(_SEARCH_ALLOWANCE.items())[: self.width])
        self.own_names = ("intercept", "log_spread", "log_freq", "log_amp")[: self.width]
        lag_names = [f"lag_{j + 1}" for j in range(order)]
        self.shared_names = (*lag_names, *(f"drift_{j}" for j in range(terms)))
        self.guess = self._least_squares()

    def _frame(self, edges: Ints) -> None:
        self.edges, self.counts = edges, np.ascontiguousarray(np.diff(self._seen[:, edges]))
        size = self.rows.shape[1]
        self.grams = np.empty((len(self.rows), size, size, len(edges) - 1))
        fill_grams(self.rows, edges, self.grams)
        for row in range(self.pilot.order + 1):
            self.grams[:, row, row] += self.counts * self.columns.grain[:, None]

    def _least_squares(self) -> Floats:
        own, shared = self.own_priors[:, 0].reshape(-1, self.width).copy(), []
        for c, gram in enumerate(self.grams.sum(axis=3)):
            fit = least_squares(gram)
            variance = max(gram[0, 0] - fit @ gram[0, 1:], 0) / self.counts[c].sum()
            if self.pilot.toned[c]:
                tones = self.pilot.tones[c]
                own[c, 2:] = tones.strongest(slice(None))
                # Least squares would spend the lags on the tone.
                beneath = tones.beneath(own[c, 2])
                lags, fit[:] = burg(beneath, self.pilot.order, 0.0), 0
                fit[: len(lags)] = lags
                variance = float(np.nanvar(shocks_of(beneath, lags)))
            own[c, :2] = fit[-1], math.log(variance + self.columns.grain[c]) / 2
            shared.append(fit[:-1])
        return np.concatenate([own.ravel(), *shared])

    def data(self, states: int) -> Frames | ToneFrames:
        count, size, _, frames = self.grams.shape
        pushed = np.empty((count, size + 1, frames))
        plain = Frames(self.grams, self.counts, self.pilot.temper, pushed)
        if self.width == 2:
            return plain
        spectra = spectra_of(self.rows, self.edges)
        padded = spectra.table.shape[-1]
        return ToneFrames(
            plain,
            spectra,
            self.pilot.toned,
            self.pilot.order,
            np.empty((count, states, size + 1, 4, padded)),
            np.empty((4, padded)),
            np.empty((count, states, FIT_ROWS, frames)),
        )

    def _regular_frames(self) -> Ints:
        middles = (self.edges[:-1] + self.edges[1:]) // 2
        last = self.edges[-1] // self.pilot.window - 1
        return np.asarray(np.minimum(middles // self.pilot.window, last))

    def clues(self, own: Floats, shared: Floats) -> Iterator[Floats]:
        for c, common in enumerate(shared.reshape(len(self.rows), -1)):
            grams, mass = np.moveaxis(self.grams[c], 2, 0), self.grams[c, -1, -1] + 1e-3
            yield grams[:, 0, -1] / mass
            mix = np.concatenate([[1], -common, [0]])
            energy = grams @ mix @ mix - (grams[:, -1] @ mix) ** 2 / mass
            yield np.log(
                (np.abs(energy) + 1e-3 * np.abs(energy).sum() / mass.sum()) / mass + 1e-300
            )
            if self.pilot.toned[c]:
                tones = self.pilot.tones[c]
                heights = np.sqrt(tones.power[self._regular_frames()])
                yield heights[:, 0]
                for other in heights.T[1:]:
                    yield heights[:, 0] - other

    def variants(self) -> Iterator[Design]:
        steps = np.unique(np.concatenate(self.columns.steps))
        steps = steps[np.diff(steps, prepend=0) >= 4]
        if steps.size:
            yield self.cut_at(steps)

    def plain_guess(self) -> Guess | None:
        if (levels := plain_levels(self.columns, self.pilot.order)) is None:
            return None
        switches = np.flatnonzero(np.diff(levels.path)) + 1
        design = self.cut_at(switches)
        labels = design.labels_from(switches, run_states(levels.path))
        own = np.tile(self.own_priors[:, 0], (len(levels.own), 1))
        own.reshape(*levels.own.shape[:2], -1)[..., :2] = levels.own
        design.seed(own, labels)
        shared = np.pad(levels.lags, ((0, 0), (0, len(self.columns.basis))))
        return Guess(design, labels, own, shared.ravel())

    def seed(self, own: Floats, labels: Ints) -> None:
        frames = self._regular_frames()
        for state in np.unique(labels):
            for c in np.flatnonzero(self.pilot.toned):
                own[state, 4 * c + 2 : 4 * c + 4] = self.pilot.tones[c].strongest(
                    frames[labels == state]
                )

    def cut_at(self, switches: Ints) -> "FrameDesign":
        bounds = [0, *switches.tolist(), self.rows.shape[2]]
        edges = [0]
        for start, stop in pairwise(bounds):
            parts = max(round((stop - start) / self.pilot.window), 1)
            edges += [start + (stop - start) * part // parts for part in range(1, parts + 1)]
        design = copy(self)
        design._frame(np.array(edges))
        return design

    def switches(self, own: Floats, shared: Floats, labels: Ints) -> Switches:
        count = len(self.rows)
        own, shared = own.reshape(len(own), count, -1), shared.reshape(count, -1)
        residual = self.rows[:, 0] - (shared[:, None] @ self.rows[:, 1:-1])[:, 0]
        table = np.zeros((len(own), count, 5))
        table[..., :2], table[..., 4] = own[..., :2], self.pilot.temper
        if self.width == 4:
            table[..., 2] = angle = 2 * np.pi * np.exp(own[..., 2])
            power = tone_power(np.exp(own[..., 3]), angle, shared[:, : self.pilot.order])
            table[..., 3] = power * self.pilot.toned
        root = np.ascontiguousarray(self.rows[:, -1])
        return place_switches(residual, root, table, self.edges, labels, self.pilot.window)

    def _by_column(self, own: Floats, shared: Floats) -> Iterator[tuple[int, Floats, Floats]]:
        count = len(self.rows)
        parts = zip(np.split(own, count, axis=2), np.split(shared, count, axis=1), strict=True)
        for c, (mine, common) in enumerate(parts):
            yield c, mine, common[:, None, : self.pilot.order]

    def readings(self, own: Floats, shared: Floats) -> list[Reading]:
        found, columns = [], self.columns
        for c, mine, lags in self._by_column(own, shared):
            mean, scale = equilibrium(mine[..., 0], lags)[0], columns.scale[c]
            found += [
                Reading(
                    "level", c, "mean", mean * columns.unit[c], columns.centre[c] + scale * mean
                ),
                Reading(
                    "spread",
                    c,
                    "shock size",
                    mine[..., 1],
                    scale * np.exp(mine[..., 1]),
                    LEAST_SPREAD,
                ),
            ]
            if self.pilot.toned[c]:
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

    def distinct_evidence(self, statistic: float, own: Floats, labels: Ints) -> float:
        # Shared noise inflates a difference between states as far as the columns share that too.
        ticks = np.bincount(labels, np.diff(self.edges), len(own))
        own = own.reshape(len(own), len(self.rows), -1)
        usual = np.average(own, axis=0, weights=ticks)
        away = (own - usual) * np.sqrt(np.outer(ticks, self.pilot.temper))[..., None]
        levels, spreads = away[..., 0] / np.exp(usual[:, 1]), math.sqrt(2) * away[..., 1]
        linked = self.pilot.correlations
        alone = (levels**2 + spreads**2).sum()
        together = (levels @ linked * levels + spreads @ linked**2 * spreads).sum()
        if not together > 0:
            return statistic
        return float(statistic - min(alone, statistic) * together / (alone + together))

    def gates(self, own: Floats, shared: Floats) -> list[Gate]:
        tones = []
        for c, mine, lags in self._by_column(own, shared):
            if self.pilot.toned[c]:
                power = tone_power(np.exp(mine[..., 3]), 2 * np.pi * np.exp(mine[..., 2]), lags)
                tones.append(np.log(power * self.pilot.window / 2) - 2 * mine[..., 1])
        return [tone_gate(tones)]
