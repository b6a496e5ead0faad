"""Simulated series for the studies of `detect`. Each takes a generator and a length."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import butter, lfilter


def arma(shocks, *lags, moving=(1.0,)):
    return lfilter(moving, [1.0, *(-lag for lag in lags)], shocks)


def ar(r, n, *lags):
    return arma(r.normal(size=n + 500), *lags)[500:]


def sine(r, n, period):
    return np.sin(2 * np.pi * (np.arange(n) / period + r.random()))


def unit(n):
    return np.linspace(0, 1, n)


def coloured(r, n, power):
    """Noise whose spectrum falls as the frequency to this power."""
    spectrum = np.fft.rfft(r.normal(size=2 * n))
    return np.fft.irfft(spectrum / (np.arange(len(spectrum)) + 1) ** (power / 2))[:n]


def garch(r, n):
    shocks, variance = r.normal(size=n).tolist(), 1.0
    for i, shock in enumerate(shocks):
        shocks[i] = shock * variance**0.5
        variance = 0.05 + 0.1 * shocks[i] ** 2 + 0.85 * variance
    return np.array(shocks)


def with_holes(r, x):
    x[r.random(len(x)) < 0.1] = np.nan
    start = r.integers(len(x) // 2)
    x[start : start + len(x) // 10] = np.nan
    return x


def cycles(r, n, low, high):
    return sine(r, n, n / r.uniform(low, high))


def period(r, n):
    """Abrupt switches are a season only from five cycles on."""
    return r.uniform(10, min(60, n / 5))


def office_hours(r, n):
    hours = np.arange(n) + r.integers(168)
    day = np.maximum(np.sin(2 * np.pi * (hours / 24 - 0.25)), 0)
    return 5 * day * np.where(hours // 24 % 7 < 5, 1, 0.4) + 0.5 * r.normal(size=n)


def drifting_phase(r, n):
    turns = np.arange(n) / r.uniform(10, 40) + 0.01 * r.normal(size=n).cumsum()
    return np.sin(2 * np.pi * turns) + 0.3 * r.normal(size=n)


def logistic_map(r, n):
    x = [r.uniform(0.1, 0.9)]
    for _ in range(n - 1):
        x.append(3.9 * x[-1] * (1 - x[-1]))
    return np.array(x)


def heartbeat(r, n):
    beats = np.cumsum(r.normal(30, 1.5, n // 20 + 5)) - 40
    latest = np.searchsorted(beats, np.arange(n), "right") - 1
    since = np.arange(n) - beats[[latest, latest + 1]]
    pulses = np.exp(-(since**2) / 2) + 0.3 * np.exp(-((since - 8) ** 2) / 12)
    return pulses.sum(axis=0) + 0.05 * r.normal(size=n)


def queue_length(r, n):
    net = np.cumsum(r.poisson(0.7, n + 300) - 1)
    return (net - np.minimum.accumulate(np.minimum(net, 0)))[300:]


def thinned_counts(r, n):
    x = [5]
    for arrivals in r.poisson(1.5, n - 1):
        x.append(r.binomial(x[-1], 0.7) + arrivals)
    return np.array(x)


def shot_noise(r, n):
    shots = (r.random(n + 99) < 0.1) * r.exponential(size=n + 99)
    return arma(shots, 0.8)[99:] + 0.05 * r.normal(size=n)


def filled_forward(r, n):
    return ar(r, n, 0.6)[np.maximum.accumulate(np.arange(n) * (r.random(n) < 0.3))]


QUIET = {
    "white": lambda r, n: r.normal(size=n),
    "AR .7": lambda r, n: ar(r, n, 0.7),
    "AR .95": lambda r, n: ar(r, n, 0.95),
    "t(3)": lambda r, n: r.standard_t(3, n),
    "sine": lambda r, n: sine(r, n, r.uniform(8, 60)) + r.uniform(0.05, 1) * r.normal(size=n),
    "trend": lambda r, n: r.uniform(1, 10) * unit(n) + r.normal(size=n),
    "walk": lambda r, n: r.normal(size=n).cumsum(),
    "Poisson": lambda r, n: r.poisson(r.uniform(1, 8), n),
    "slow season": lambda r, n: r.uniform(1, 5) * cycles(r, n, 1, 6) + r.normal(size=n),
    "two seasons": lambda r, n: 2 * sine(r, n, 24) + 1.5 * sine(r, n, 168) + r.normal(size=n),
    "square wave": lambda r, n: 2 * np.sign(cycles(r, n, 5, 20)) + r.normal(size=n),
    "sawtooth": lambda r, n: 5 * (unit(n) * r.uniform(5, 20) % 1) + 0.5 * r.normal(size=n),
    "parabola": lambda r, n: r.uniform(5, 40) * (unit(n) - r.random()) ** 2 + r.normal(size=n),
    "growth": lambda r, n: np.exp(r.uniform(2, 5) * unit(n)) + r.normal(size=n),
    "S-curve": lambda r, n: 10 / (1 + np.exp(5 - 10 * unit(n))) + r.normal(size=n),
    "square root": lambda r, n: 10 * np.sqrt(unit(n)) + r.normal(size=n),
    "trend, season, AR": lambda r, n: 5 * unit(n) + 2 * sine(r, n, 12) + ar(r, n, 0.6),
    "exponential": lambda r, n: r.exponential(size=n),
    "lognormal": lambda r, n: r.lognormal(size=n),
    "Cauchy": lambda r, n: r.standard_cauchy(n),
    "rounded": lambda r, n: np.round(r.uniform(0.4, 2) * r.normal(size=n)),
    "rounded AR": lambda r, n: np.round(0.4 * ar(r, n, 0.9)),
    "rare counts": lambda r, n: r.poisson(r.uniform(0.05, 0.5), n),
    "seasonal counts": lambda r, n: r.poisson(6 + 5 * sine(r, n, 24)),
    "overdispersed": lambda r, n: r.negative_binomial(2, 0.2, n),
    "coin": lambda r, n: r.random(n) < 0.3,
    "AR -.6": lambda r, n: ar(r, n, -0.6),
    "AR(2) cycle": lambda r, n: ar(r, n, 1.6, -0.8),
    "moving average": lambda r, n: arma(r.normal(size=n + 9), moving=np.ones(10))[9:],
    "AR with t(3)": lambda r, n: arma(r.standard_t(3, n + 99), 0.8)[99:],
    "skewed AR": lambda r, n: np.exp(0.3 * ar(r, n, 0.8)),
    "walk with t(3)": lambda r, n: r.standard_t(3, n).cumsum(),
    "pink": lambda r, n: coloured(r, n, 1),
    "GARCH": garch,
    "outliers": lambda r, n: r.normal(size=n) + 10 * (r.random(n) < 0.01),
    "held readings": lambda r, n: ar(r, n, 0.5).repeat(4)[:n],
    "gaps": lambda r, n: with_holes(r, 5 * unit(n) + sine(r, n, 24) + ar(r, n, 0.8)),
    "five columns": lambda r, n: r.normal(size=(n, 5)) + ar(r, n, 0.7)[:, None],
    "walk in noise": lambda r, n: 0.2 * r.normal(size=n).cumsum() + r.normal(size=n),
    "slower walk in noise": lambda r, n: (r.normal(size=n) / n**0.5).cumsum() + r.normal(size=n),
    "walk summed again": lambda r, n: r.normal(size=n).cumsum().cumsum(),
    "AR clipped at zero": lambda r, n: np.maximum(ar(r, n, 0.8), 0),
    "proportional noise": lambda r, n: (
        (1 + r.uniform(2, 9) * unit(n)) * (1 + 0.1 * r.normal(size=n))
    ),
    "geometric walk": lambda r, n: np.exp(min(0.03, 3 / n**0.5) * r.normal(size=n).cumsum()),
    "ARMA": lambda r, n: arma(r.normal(size=n + 99), 0.9, moving=(1, r.uniform(-0.7, 0.7)))[99:],
    "long memory": lambda r, n: coloured(r, n, 0.6),
    "modulated season": lambda r, n: (
        (2 + cycles(r, n, 1, 5)) * sine(r, n, r.uniform(8, 30)) + 0.5 * r.normal(size=n)
    ),
    "drifting phase": drifting_phase,
    "office hours": office_hours,
    "growing season": lambda r, n: (
        (1 + 3 * unit(n)) * (1 + 0.3 * sine(r, n, 12) + 0.05 * r.normal(size=n))
    ),
    "growing weekly counts": lambda r, n: r.poisson(
        np.resize([20, 22, 21, 25, 35, 50, 8], n) * (1 + unit(n) / 2)
    ),
    "growing monthly pattern": lambda r, n: (
        np.exp(1.5 * unit(n)) * np.resize(r.uniform(0.8, 1.3, 12), n) * r.normal(1, 0.03, n)
    ),
    "saturating sensor": lambda r, n: np.clip(ar(r, n, 0.9), -3, 3),
    "clipped season": lambda r, n: np.maximum(sine(r, n, 48) + 0.2 * r.normal(size=n), 0),
    "quantised slow sine": lambda r, n: np.round(
        r.uniform(2, 8) * cycles(r, n, 1, 4) + r.uniform(0, 0.3) * r.normal(size=n)
    ),
    "zero-inflated": lambda r, n: (r.random(n) < 0.3) * r.gamma(0.8, size=n),
    "bimodal": lambda r, n: r.normal(size=n) + 6 * (r.random(n) < 0.4),
    "uniform": lambda r, n: r.random(n),
    "three walks": lambda r, n: r.normal(size=(n, 3)).cumsum(axis=0) @ r.normal(size=(3, 3)),
    "log trend": lambda r, n: 3 * np.log(np.arange(n) + 1) + r.normal(size=n),
    "decay": lambda r, n: 20 * np.exp(-r.uniform(3, 15) * unit(n)) + r.normal(size=n),
    "damped oscillation": lambda r, n: (
        5 * np.exp(-3 * unit(n)) * cycles(r, n, 5, 25) + 0.3 * r.normal(size=n)
    ),
    "growing counts": lambda r, n: r.poisson(2 * np.exp(3 * unit(n))),
    "seasonal AR": lambda r, n: ar(r, n, *[0] * 11, 0.8),
    "smoothed noise": lambda r, n: ar(r, n, 2.7, -2.43, 0.729),
    "clean sawtooth": lambda r, n: np.arange(n) / period(r, n) % 1 + 0.01 * r.normal(size=n),
    "clean square wave": lambda r, n: np.sign(sine(r, n, period(r, n))) + 0.02 * r.normal(size=n),
    "logistic map": logistic_map,
    "AR with Laplace": lambda r, n: arma(r.laplace(size=n + 99), 0.5)[99:],
    "AR with gamma": lambda r, n: arma(r.gamma(0.7, size=n + 99), 0.9)[99:],
    "Pareto": lambda r, n: r.pareto(2.5, n),
    "U-shaped": lambda r, n: r.beta(0.4, 0.4, n),
    "thinned counts": thinned_counts,
    "queue length": queue_length,
    "heartbeat": heartbeat,
    "differenced noise": lambda r, n: arma(r.normal(size=n + 1), moving=(1, -0.9))[1:],
    "low-passed noise": lambda r, n: lfilter(*butter(4, 0.15), r.normal(size=n + 200))[200:],
    "shot noise": shot_noise,
    "three tones": lambda r, n: (
        sum(sine(r, n, length) for length in r.uniform(6, 80, 3)) + 0.4 * r.normal(size=n)
    ),
    "triangle wave": lambda r, n: (
        6 * abs((np.arange(n) / r.uniform(12, n / 5) + r.random()) % 1 - 0.5) + r.normal(0, 0.3, n)
    ),
    "cubic and AR": lambda r, n: np.polyval(r.normal(0, 4, 4), 2 * unit(n) - 1) + ar(r, n, 0.5),
    "meter reading": lambda r, n: r.poisson(2, n).cumsum(),
    "rounded walk": lambda r, n: np.round(0.4 * r.normal(size=n).cumsum()),
    "ratings": lambda r, n: r.choice(5, n, p=[0.05, 0.05, 0.1, 0.2, 0.6]),
    "rolling maximum": lambda r, n: sliding_window_view(r.normal(size=n + 9), 10).max(axis=1),
    "interpolated noise": lambda r, n: np.interp(np.arange(n) / 5, np.arange(n), r.normal(size=n)),
    "duty cycle": lambda r, n: (
        3 * ((np.arange(n) + r.integers(99)) % (n // 8) < n // 40) + 0.3 * r.normal(size=n)
    ),
    "slow season with t(4)": lambda r, n: 3 * cycles(r, n, 1, 4) + r.standard_t(4, n),
    "two slow seasons": lambda r, n: (
        3 * sine(r, n, n / 2.3) + 2 * sine(r, n, n / 4.1) + 0.5 * r.normal(size=n)
    ),
    "bump": lambda r, n: (
        8 * np.exp(-((unit(n) - r.uniform(0.3, 0.7)) ** 2) / 0.03) + r.normal(size=n)
    ),
    "seasonal spread": lambda r, n: (1 + 0.5 * sine(r, n, 24)) * r.normal(size=n),
    "rounded ramp": lambda r, n: np.round(r.random() + 5 * unit(n) + r.normal(0, 0.2, n)),
    "filled forward": filled_forward,
    "wandering sawtooth": lambda r, n: (
        np.cumsum(r.normal(1, 0.02, n)) / round(period(r, n)) % 1 + r.normal(0, 0.05, n)
    ),
    "clean hump": lambda r, n: (
        np.exp(-(((unit(n) - r.uniform(0.35, 0.65)) / r.uniform(0.12, 0.25)) ** 2))
        + r.normal(0, 0.003, n)
    ),
    "clean Gompertz": lambda r, n: (
        np.exp(-r.uniform(4, 8) * np.exp(-r.uniform(4, 8) * unit(n))) + r.normal(0, 5e-4, n)
    ),
    "clean saturation": lambda r, n: np.round(
        10 * unit(n) / (r.uniform(0.05, 0.3) + unit(n)) + r.normal(0, 0.004, n), 2
    ),
    "slow season with overtone": lambda r, n: (
        3 * sine(r, n, n / 2.5) + 1.2 * sine(r, n, n / 5) + 0.5 * r.normal(size=n)
    ),
}

# Enough for the slow study of very long series.
CORE = [
    *list(QUIET)[:10],
    *("parabola", "S-curve", "trend, season, AR", "lognormal", "rounded", "overdispersed"),
]


def _spliced(first, second):
    return lambda r, n, at: np.r_[first(r, n)[:at], second(r, n)[at:]]


def _after(n, at):
    return np.arange(n) >= at


def _in_one_column(r, n, at):
    x = r.normal(size=(n, 20))
    x[at:, r.integers(20)] += 1
    return x


def _tone(first, second, noise):
    def make(r, n, at):
        periods = np.where(_after(n, at), second, first)
        return np.sin(np.cumsum(2 * np.pi / periods)) + noise * r.normal(size=n)

    return make


def _restarted(r, n, at):
    length = r.uniform(10, 50)
    cycles = np.r_[sine(r, at, length), sine(r, n - at, length)]
    return cycles + _after(n, at) + 0.05 * r.normal(size=n)


def _saw(sign):
    return lambda r, n: sign * (np.arange(n) % 25 / 8 - 1.5) + 0.3 * r.normal(size=n)


# Each takes the index of its one change as well.
CHANGED = {
    "one-sigma shift": lambda r, n, at: r.normal(size=n) + _after(n, at),
    "doubled spread": lambda r, n, at: r.normal(size=n) * (1 + _after(n, at)),
    "period 20 to 30": _tone(20, 30, 0.5),
    "period 20 to 22": _tone(20, 22, 0.7),
    "period 50 to 40, noisy": _tone(50, 40, 1.0),
    "AR 0 to .5": _spliced(QUIET["white"], lambda r, n: 0.75**0.5 * ar(r, n, 0.5)),
    "AR .3 to .8": _spliced(lambda r, n: ar(r, n, 0.3), lambda r, n: ar(r, n, 0.8)),
    "shift under a season": lambda r, n, at: 3 * sine(r, n, 50) + r.normal(size=n) + _after(n, at),
    "shift under a slow season": lambda r, n, at: (
        3 * sine(r, n, n / 4) + r.normal(size=n) + _after(n, at)
    ),
    "shift in 1 of 20 columns": _in_one_column,
    "shift on a trend": lambda r, n, at: 5 * unit(n) + r.normal(size=n) + _after(n, at),
    "shift in t(3)": lambda r, n, at: r.standard_t(3, n) / 3**0.5 + _after(n, at),
    "two sigmas in AR .7": lambda r, n, at: 0.51**0.5 * ar(r, n, 0.7) + 2 * _after(n, at),
    "jump in a walk": lambda r, n, at: r.normal(size=n).cumsum() + 10 * _after(n, at),
    "count rate 3 to 5": lambda r, n, at: r.poisson(3 + 2 * _after(n, at)),
    "slope": lambda r, n, at: 0.02 * np.maximum(np.arange(n) - at, 0) + r.normal(size=n),
    "sawtooth reversed": _spliced(_saw(1), _saw(-1)),
    "cycle 60% larger": lambda r, n, at: (
        (1 + 0.6 * _after(n, at)) * sine(r, n, r.uniform(10, 50)) + 0.2 * r.normal(size=n)
    ),
    "shift as a clean cycle restarts": _restarted,
    "second period 12 to 16": lambda r, n, at: 2 * sine(r, n, 37) + _tone(12, 16, 0.5)(r, n, at),
    "wear sets in": lambda r, n, at: (
        15 * np.expm1(2 * np.maximum(np.arange(n) - at, 0) / (n - at)) + r.normal(size=n)
    ),
    "meter's rate 2 to 4": lambda r, n, at: r.poisson(2 + 2 * _after(n, at)).cumsum(),
    "machine starts": lambda r, n, at: r.normal(30 * _after(n, at), 0.02 + _after(n, at)),
    "spread twentyfold": lambda r, n, at: r.normal(0, 1 + 19 * _after(n, at)),
    "load of an on-off machine": lambda r, n, at: (
        np.repeat(np.arange(n) % 2, r.integers(4, 20, n))[:n] * r.normal(30 + 3 * _after(n, at))
    ),
}


def mixed(r, n):
    """A change of level, one of period and one of waveform, in random order, and their places."""
    points = (n * (np.arange(1, 4) / 4 + r.uniform(-0.05, 0.05, 3))).astype(int)
    level, period, square = (_after(n, at) for at in r.permutation(points))
    wave = np.sin(np.cumsum(2 * np.pi / np.where(period, 33, 20)))
    wave = np.where(square, np.sign(wave) / 2**0.5, wave)
    return wave + level + 0.2 * r.normal(size=n), points


def steps(r, n):
    """Eight shifts of two to four sigmas at irregular places."""
    points = np.cumsum(r.dirichlet(np.ones(9)) * 0.7 * n + n / 30)[:-1].astype(int)
    moves = np.zeros(n)
    moves[points] = r.uniform(2, 4, 8) * r.choice([-1, 1], 8)
    return moves.cumsum() + r.normal(size=n), points
