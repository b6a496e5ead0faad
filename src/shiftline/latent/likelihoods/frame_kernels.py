"""Frame by frame: a level and perhaps a tone, in autoregressive noise of switching spread.

A column's own parameters are (intercept, log spread), and with a tone (log frequency, log
amplitude). Its shared ones are the lags and then the drift weights. Its `rows` are the values,
their lags, the drift terms and a constant, each times the square root of the tick's weight.
"""

import math
from typing import NamedTuple

from shiftline.core.kernel import vector_kernel
from shiftline.core.types import Floats, Ints
from shiftline.core.vectors import add_scaled, assign, dot
from shiftline.latent.likelihoods.tone import (
    bessel,
    energies,
    fill_wave,
    filter_response,
    solve_wave,
)


@vector_kernel
def fill_grams(rows: Floats, edges: Ints, grams: Floats) -> None:
    for c in range(len(rows)):
        for f in range(len(edges) - 1):
            for i in range(rows.shape[1]):
                row = rows[c, i, edges[f] : edges[f + 1]]
                for j in range(i + 1):
                    grams[c, i, j, f] = grams[c, j, i, f] = dot(row, rows[c, j, edges[f] :])


@vector_kernel
def emit_noise(data: "Frames | ToneFrames", own: Floats, shared: Floats, out: Floats) -> None:
    states, frames = out.shape
    grams, pushed, counts = data.grams, data.pushed, data.counts
    columns, last = len(grams), grams.shape[2] - 1
    width = len(own) // (states * columns)
    for k in range(states):
        for f in range(frames):
            out[k, f] = 0.0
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


@vector_kernel
def pull_noise(
    data: "Frames | ToneFrames",
    own: Floats,
    shared: Floats,
    weights: Floats,
    own_grad: Floats,
    shared_grad: Floats,
) -> None:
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
def _emit_tone(data: "ToneFrames", own: Floats, shared: Floats, out: Floats) -> None:
    emit_noise(data, own, shared, out)
    states, frames = out.shape
    columns, last = len(data.rows), data.rows.shape[1] - 1
    edges, fits = data.edges, data.fits
    for c in range(columns):
        if not data.toned[c]:
            continue
        common, residual, root = shared[c * (last - 1) :], data.residual[c], data.rows[c, last]
        assign(residual, data.rows[c, 0])
        for j in range(1, last):
            add_scaled(residual, -common[j - 1], data.rows[c, j])
        for k in range(states):
            at = (k * columns + c) * 4
            cosines, sines = data.waves[c, k, 0], data.waves[c, k, 1]
            fill_wave(2 * math.pi * math.exp(own[at + 2]), cosines, sines)
            real, imaginary = filter_response(common[: data.order], cosines, sines)
            square = math.exp(2 * own[at + 3]) * (real * real + imaginary * imaginary)
            level, precision = own[at], math.exp(-2 * own[at + 1])
            for f in range(frames):
                u, h = residual[edges[f] : edges[f + 1]], root[edges[f] : edges[f + 1]]
                xc = xs = cc = cs = 0.0
                for t in range(len(u)):
                    left, cosine, sine = u[t] - level * h[t], h[t] * cosines[t], h[t] * sines[t]
                    xc += left * cosine
                    xs += left * sine
                    cc += cosine * cosine
                    cs += cosine * sine
                mass = data.grams[c, last, last, f]
                a, b = solve_wave(xc, xs, cc, cs, mass)
                explained, energy = energies(a, b, xc, xs, square)
                z = math.sqrt(explained * energy) * precision
                gain, ratio = bessel(z)
                out[k, f] += data.temper[c] * (gain - energy * precision / 2)
                # The gain's slopes by log energy and log precision, and the waves along which
                # it grows through the explained energy and through the fitted amplitude.
                by_energy = (ratio * z * z - energy * precision) / 2
                scale = (ratio * z * z + 2 * by_energy) / (explained + 1e-300)
                shrink = -2 * by_energy / (a * a + b * b + 1e-300)
                fits[c, k, f, 0], fits[c, k, f, 1] = by_energy, by_energy + ratio * z * z / 2
                fits[c, k, f, 2], fits[c, k, f, 3], fits[c, k, f, 4] = a, b, scale
                fits[c, k, f, 5], fits[c, k, f, 6] = solve_wave(
                    shrink * a, shrink * b, cc, cs, mass
                )


@vector_kernel
def _pull_tone(
    data: "ToneFrames",
    own: Floats,
    shared: Floats,
    weights: Floats,
    own_grad: Floats,
    shared_grad: Floats,
) -> None:
    pull_noise(data, own, shared, weights, own_grad, shared_grad)
    states, frames = weights.shape
    columns, last = len(data.rows), data.rows.shape[1] - 1
    edges, fits, back, clock = data.edges, data.fits, data.residual[len(data.rows)], data.clock
    for c in range(columns):
        if not data.toned[c]:
            continue
        first, residual, root = c * (last - 1), data.residual[c], data.rows[c, last]
        lags = shared[first : first + data.order]
        for t in range(len(back)):
            back[t] = 0.0
        for k in range(states):
            at = (k * columns + c) * 4
            cosines, sines = data.waves[c, k, 0], data.waves[c, k, 1]
            real, imaginary = filter_response(lags, cosines, sines)
            response = real * real + imaginary * imaginary
            level = own[at]
            by_level = by_spread = by_angle = by_power = 0.0
            for f in range(frames):
                share = data.temper[c] * weights[k, f]
                if share < 1e-10:
                    continue
                a, b, scale = fits[c, k, f, 2], fits[c, k, f, 3], share * fits[c, k, f, 4]
                extra_a, extra_b = share * fits[c, k, f, 5], share * fits[c, k, f, 6]
                by_power += share * fits[c, k, f, 0]
                by_spread -= 2 * share * fits[c, k, f, 1]
                u, h = residual[edges[f] : edges[f + 1]], root[edges[f] : edges[f + 1]]
                target = back[edges[f] : edges[f + 1]]
                along = turn = 0.0
                for t in range(len(u)):
                    cosine, sine = h[t] * cosines[t], h[t] * sines[t]
                    tone, slope = a * cosine + b * sine, b * cosine - a * sine
                    extra = extra_a * cosine + extra_b * sine
                    both_slopes = scale * slope + extra_b * cosine - extra_a * sine
                    turn += clock[t] * ((u[t] - level * h[t] - tone) * both_slopes - extra * slope)
                    along += (scale * tone + extra) * h[t]
                    target[t] += scale * tone + extra
                by_level -= along
                by_angle += turn
            for j in range(len(lags)):
                cosine, sine = cosines[j + 1], sines[j + 1]
                pull = 2 * by_power / response
                shared_grad[first + j] += pull * (imaginary * sine - real * cosine)
                by_angle += pull * lags[j] * (j + 1) * (real * sine + imaginary * cosine)
            own_grad[at] += by_level
            own_grad[at + 1] += by_spread
            own_grad[at + 2] += by_angle * 2 * math.pi * math.exp(own[at + 2])
            own_grad[at + 3] += 2 * by_power
        for j in range(1, last):
            shared_grad[first + j - 1] -= dot(back, data.rows[c, j])


class Frames(NamedTuple):
    grams: Floats  # (d, rows, rows, frames)
    counts: Floats  # (d, frames): usable ticks.
    temper: Floats  # (d,): below 1 where heavy tails make a tick worth less.
    pushed: Floats  # Scratch.

    def emit(self, own: Floats, shared: Floats, out: Floats) -> None:
        emit_noise(self, own, shared, out)

    def pull(
        self, own: Floats, shared: Floats, weights: Floats, own_grad: Floats, shared_grad: Floats
    ) -> None:
        pull_noise(self, own, shared, weights, own_grad, shared_grad)


class ToneFrames(NamedTuple):
    grams: Floats
    counts: Floats
    temper: Floats
    pushed: Floats
    rows: Floats
    edges: Ints
    toned: Ints
    order: int
    clock: Floats  # 0, 1, 2 and so on, as far as the longest frame.
    residual: Floats  # Scratch from here on.
    waves: Floats
    fits: Floats

    def emit(self, own: Floats, shared: Floats, out: Floats) -> None:
        _emit_tone(self, own, shared, out)

    def pull(
        self, own: Floats, shared: Floats, weights: Floats, own_grad: Floats, shared_grad: Floats
    ) -> None:
        _pull_tone(self, own, shared, weights, own_grad, shared_grad)
