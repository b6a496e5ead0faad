"""Frame by frame: a level and perhaps a tone, in autoregressive noise of switching spread.

A column's own parameters are (intercept, log spread), and with a tone (log frequency, log
amplitude). Its shared ones are the lags and then the drift weights. Its `rows` are the values,
their lags, the drift terms and a constant, each times the square root of the tick's weight.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from shiftline.core.kernel import vector_kernel
from shiftline.core.types import Floats, Ints
from shiftline.core.vectors import add_scaled, assign, dot
from shiftline.latent.likelihoods.spectra import Spectra, read_spectra
from shiftline.latent.likelihoods.tone import bessel, energies, filter_response, solve_wave
from shiftline.latent.terms import Term

# The rows of a tone's fits, after the gain's slopes by four sums. The slopes are by logarithms.
_BY_ENERGY, _BY_PRECISION, _GAIN, FIT_ROWS = range(4, 8)


@vector_kernel
def fill_grams(rows: Floats, edges: Ints, grams: Floats) -> None:
    for c in range(len(rows)):
        for f in range(len(edges) - 1):
            for i in range(rows.shape[1]):
                row = rows[c, i, edges[f] : edges[f + 1]]
                for j in range(i + 1):
                    grams[c, i, j, f] = grams[c, j, i, f] = dot(row, rows[c, j, edges[f] :])


def _emit_noise(record: Sequence["Frames"], own: Floats, shared: Floats, out: Floats) -> None:
    data = record[0]
    states, frames = out.shape
    grams, pushed, counts = data.grams, data.pushed, data.counts
    columns, last = len(grams), grams.shape[2] - 1
    width = len(own) // (states * columns)
    for c in range(columns):
        first = c * (last - 1) - 1
        # The residual's product with each row, and after those with itself.
        for i in range(last + 2):
            source = grams[c, i] if i <= last else pushed[c]
            target = pushed[c, i]
            for f in range(frames):
                target[f] = source[0, f]
            for j in range(1, last):
                weight = shared[first + j]
                for f in range(frames):
                    target[f] -= weight * source[j, f]
        for k in range(states):
            at = (k * columns + c) * width
            level, precision = own[at], math.exp(-2 * own[at + 1])
            log_spread, temper = own[at + 1], data.temper[c]
            for f in range(frames):
                shift = level * (level * grams[c, last, last, f] - 2 * pushed[c, last, f])
                energy = (pushed[c, last + 1, f] + shift) * precision
                out[k, f] -= temper * (counts[c, f] * log_spread + energy / 2)


def _pull_noise(
    record: Sequence["Frames"],
    own: Floats,
    shared: Floats,
    weights: Floats,
    own_grad: Floats,
    shared_grad: Floats,
) -> None:
    data = record[0]
    states, frames = weights.shape
    grams, pushed, counts = data.grams, data.pushed, data.counts
    columns, last = len(grams), grams.shape[2] - 1
    width = len(own) // (states * columns)
    for c in range(columns):
        first = c * (last - 1) - 1
        for k in range(states):
            at = (k * columns + c) * width
            level, precision = own[at], math.exp(-2 * own[at + 1])
            by_level = energy = count = 0.0
            for f in range(frames):
                left = pushed[c, last, f] - level * grams[c, last, last, f]
                by_level += weights[k, f] * left
                square = pushed[c, last + 1, f] - level * (pushed[c, last, f] + left)
                energy += weights[k, f] * square
                count += weights[k, f] * counts[c, f]
            own_grad[at] += data.temper[c] * precision * by_level
            own_grad[at + 1] += data.temper[c] * (precision * energy - count)
            for j in range(1, last):
                along = 0.0
                for f in range(frames):
                    along += weights[k, f] * (pushed[c, j, f] - level * grams[c, last, j, f])
                shared_grad[first + j] += data.temper[c] * precision * along


@vector_kernel
def _fit_frames(
    sums: Floats, mass: Floats, square: float, precision: float, fits: Floats, temper: float
) -> None:
    """Each frame's gain from a tone of mean square `square / 2`, and its slopes.

    `sums` holds the residual's products with a cosine and a sine, then the weights' products
    with those of twice the frequency. `fits` gets the slopes by those four, then the rest.
    """
    frames = len(mass)
    for f in range(frames):
        xc, xs = sums[0, f], sums[1, f]
        a, b = solve_wave(xc, xs, (mass[f] + sums[2, f]) / 2, sums[3, f] / 2, mass[f])
        explained, energy = energies(a, b, xc, xs, square)
        fits[0, f], fits[1, f], fits[2, f], fits[3, f] = a, b, explained, energy * precision
        fits[_GAIN, f] = math.sqrt(explained * energy) * precision
    logs, ratios, heights = fits[_BY_ENERGY], fits[_BY_PRECISION], fits[_GAIN]
    for f in range(frames):
        logs[f], ratios[f] = bessel(heights[f])
    for f in range(frames):
        a, b, explained, energy = fits[0, f], fits[1, f], fits[2, f], fits[3, f]
        rise = ratios[f] * heights[f] * heights[f]
        by_energy = (rise - energy) / 2
        # The gain grows through the explained energy, and through the fitted amplitude.
        scale = (rise + 2 * by_energy) / (explained + 1e-300)
        shrink = -2 * by_energy / (a * a + b * b + 1e-300)
        cc, cs = (mass[f] + sums[2, f]) / 2, sums[3, f] / 2
        extra_a, extra_b = solve_wave(shrink * a, shrink * b, cc, cs, mass[f])
        half_a, half_b = scale * a / 2 + extra_a, scale * b / 2 + extra_b
        fits[0, f], fits[1, f] = scale * a + extra_a, scale * b + extra_b
        fits[2, f], fits[3, f] = (half_b * b - half_a * a) / 2, -(half_a * b + half_b * a) / 2
        fits[_GAIN, f] = temper * (logs[f] - energy / 2)
        fits[_BY_ENERGY, f], fits[_BY_PRECISION, f] = by_energy, by_energy + rise / 2


def _emit_tone(record: Sequence["ToneFrames"], own: Floats, shared: Floats, out: Floats) -> None:
    data = record[0]
    grams, sums, waves = data.noise.grams, data.sums, data.waves
    states, columns, last = len(out), len(grams), grams.shape[2] - 1
    for c in range(columns):
        if not data.toned[c]:
            continue
        common = shared[c * (last - 1) :]
        for k in range(states):
            at = (k * columns + c) * 4
            cycles = math.exp(own[at + 2])
            # All rows at the tone's frequency, and then the constant's row at twice that.
            for twice in range(2):
                first = last if twice else 0
                found = waves[c, k, first + twice : last + 1 + twice]
                read_spectra(data.spectra, c, first, cycles * (1 + twice), found)
            for part in range(2):
                assign(sums[part], waves[c, k, 0, part])
                assign(sums[2 + part], waves[c, k, last + 1, part])
                for j in range(1, last + 1):
                    weight = common[j - 1] if j < last else own[at]
                    add_scaled(sums[part], -weight, waves[c, k, j, part])
            real, imaginary = filter_response(common[: data.order], 2 * math.pi * cycles)
            square = math.exp(2 * own[at + 3]) * (real * real + imaginary * imaginary)
            mass, precision = grams[c, last, last], math.exp(-2 * own[at + 1])
            _fit_frames(sums, mass, square, precision, data.fits[c, k], data.noise.temper[c])
            add_scaled(out[k], 1.0, data.fits[c, k, _GAIN])


def _pull_tone(
    record: Sequence["ToneFrames"],
    own: Floats,
    shared: Floats,
    weights: Floats,
    own_grad: Floats,
    shared_grad: Floats,
) -> None:
    data = record[0]
    states, frames = weights.shape
    columns, last, waves = len(data.toned), data.noise.grams.shape[2] - 1, data.waves
    for c in range(columns):
        if not data.toned[c]:
            continue
        first, temper = c * (last - 1), data.noise.temper[c]
        for k in range(states):
            at, fits = (k * columns + c) * 4, data.fits[c, k]
            by_cycles = 0.0
            for j in range(last + 2):
                by_weight = by_frequency = 0.0
                for part in range(2):
                    slope = part + 2 * (j > last)
                    for f in range(frames):
                        force = weights[k, f] * fits[slope, f]
                        by_weight += force * waves[c, k, j, part, f]
                        by_frequency += force * waves[c, k, j, 2 + part, f]
                if 0 < j < last:
                    shared_grad[first + j - 1] -= temper * by_weight
                    by_frequency *= -shared[first + j - 1]
                elif j == last:
                    own_grad[at] -= temper * by_weight
                    by_frequency *= -own[at]
                by_cycles += temper * by_frequency * (1 + (j > last))
            by_power = temper * dot(weights[k], fits[_BY_ENERGY])
            cycles, lags = math.exp(own[at + 2]), shared[first : first + data.order]
            real, imaginary = filter_response(lags, 2 * math.pi * cycles)
            pull = 2 * by_power / (real * real + imaginary * imaginary)
            for j in range(len(lags)):
                turn = 2 * math.pi * (j + 1)
                cosine, sine = math.cos(turn * cycles), math.sin(turn * cycles)
                shared_grad[first + j] += pull * (imaginary * sine - real * cosine)
                by_cycles += pull * lags[j] * turn * (real * sine + imaginary * cosine)
            own_grad[at + 1] -= 2 * temper * dot(weights[k], fits[_BY_PRECISION])
            own_grad[at + 2] += by_cycles * cycles
            own_grad[at + 3] += 2 * by_power


class Frames(NamedTuple):
    grams: Floats  # (d, rows, rows, frames)
    counts: Floats  # (d, frames): usable ticks.
    temper: Floats  # (d,): below 1 where heavy tails make a tick worth less.
    pushed: Floats  # Scratch.

    def terms(self) -> list[Term]:
        return [Term(self, _emit_noise, _pull_noise)]


class ToneFrames(NamedTuple):
    noise: Frames
    spectra: Spectra
    toned: Ints
    order: int
    waves: Floats  # Scratch from here on. (d, states, rows + 1, 4, frames): spectra at the tone.
    sums: Floats
    fits: Floats

    def terms(self) -> list[Term]:
        return [*self.noise.terms(), Term(self, _emit_tone, _pull_tone)]
