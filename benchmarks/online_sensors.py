"""The default of `watch` beside the autoregressive CUSUM, on signals as sensors give them.

Arguments name the tables to print (default: all): known, fresh, changes.

A family is a function `(rng, length)` that gives a quiet signal, and the size of a plain step:
4 standard deviations of the noise, with cycles and wander left out, or at least 3 counts.
`TrackingCUSUM` was designed on `KNOWN`. Only its constant `COARSE` was set with `FRESH` in
view, and the last six families came after that.
"""

import sys
import warnings
from zlib import crc32

import numpy as np
from harness import print_header, print_row
from scipy.signal import lfilter

from shiftline.online import AutoregressiveCUSUM, OnlineResetDetector, TrackingCUSUM

ALGORITHMS = {"Autoregressive": AutoregressiveCUSUM(50, 0.5, 2), "Tracking": TrackingCUSUM(50)}
RUN_LENGTH, QUIET, PROMPTLY, TRIALS = 10_000, 20_000, 20, 200


def ar(rng, n, memory):
    """AR(1) noise of unit variance."""
    shocks = rng.normal(size=n)
    shocks[1:] *= np.sqrt(1 - memory**2)
    return lfilter([1], [1, -memory], shocks)


def wave(rng, n, period):
    return np.sin(2 * np.pi * (np.arange(n) / period + rng.random()))


def cycle(period, size):
    return lambda rng, n: size * wave(rng, n, period) + rng.normal(size=n)


def wander(memory, size):
    return lambda rng, n: size * ar(rng, n, memory) + rng.normal(size=n)


def held(values, rows):
    return np.repeat(values, rows)[: len(values)]


KNOWN = {
    "White": (lambda rng, n: rng.normal(size=n), 4),
    "AR(1) 0.5": (lambda rng, n: ar(rng, n, 0.5), 4),
    "AR(1) 0.9": (lambda rng, n: ar(rng, n, 0.9), 4),
    "Cycle of 24, size 3": (cycle(24, 3), 4),
    "Cycle of 288, size 10": (cycle(288, 10), 4),
    "Cycle of 1,440, size 1": (cycle(1440, 1), 4),
    "Cycle of 1,440, size 3": (cycle(1440, 3), 4),
    "Cycle of 1,440, size 20": (cycle(1440, 20), 4),
    "Cycle of 10,000, size 3": (cycle(10_000, 3), 4),
    "Wander 0.99, size 2": (wander(0.99, 2), 4),
    "Wander 0.999, size 1": (wander(0.999, 1), 4),
    "Random walk in noise": (
        lambda rng, n: 0.05 * rng.normal(size=n).cumsum() + rng.normal(size=n),
        4,
    ),
    "Rounded AR(1) 0.9, 0.3 counts": (lambda rng, n: np.round(0.3 * ar(rng, n, 0.9)), 3),
    "Rounded white, 0.25 counts": (lambda rng, n: np.round(0.25 * rng.normal(size=n)), 3),
    "Rounded cycle": (
        lambda rng, n: np.round(2 * wave(rng, n, 1440) + 0.15 * rng.normal(size=n)),
        3,
    ),
    "Counts, mean 0.3": (lambda rng, n: rng.poisson(0.3, n), 3),
    "Counts, mean 4": (lambda rng, n: rng.poisson(4, n), 8),
    "Counts with a cycle": (lambda rng, n: rng.poisson(9 + 7 * wave(rng, n, 1440)), 12),
    "Student t(3)": (lambda rng, n: rng.standard_t(3, n) / np.sqrt(3), 4),
    "Exponential": (lambda rng, n: rng.exponential(size=n), 4),
}
FRESH = {
    "Day and week, in 5 minutes": (
        lambda rng, n: 5 * wave(rng, n, 288) + 3 * wave(rng, n, 2016) + ar(rng, n, 0.4),
        4,
    ),
    "Cycle of 96 with overtones": (
        lambda rng, n: sum(4 / k * wave(rng, n, 96 / k) for k in (1, 2, 3)) + rng.normal(size=n),
        4,
    ),
    "Sunshine": (
        lambda rng, n: 15 * np.maximum(wave(rng, n, 1440), 0) + rng.normal(size=n),
        4,
    ),
    "Cycle of 8,640, size 8, in AR(1) 0.7": (
        lambda rng, n: 8 * wave(rng, n, 8640) + ar(rng, n, 0.7),
        4,
    ),
    "Warming up": (lambda rng, n: -30 * np.exp(-np.arange(n) / 600) + rng.normal(size=n), 4),
    "Flicker noise": (
        lambda rng, n: sum(ar(rng, n, 1 - 0.25**k) for k in range(7)) / np.sqrt(2),
        4,
    ),
    "Moving average of 8": (
        lambda rng, n: np.convolve(rng.normal(size=n + 7), np.ones(8), "valid") / np.sqrt(8),
        4,
    ),
    "Each reading held for 5 rows": (lambda rng, n: held(ar(rng, n, 0.8), 5), 4),
    "Rounded wander": (
        lambda rng, n: np.round(ar(rng, n, 0.998) + 0.1 * rng.normal(size=n)),
        3,
    ),
    "Rounded AR(1) 0.97, 0.4 counts": (lambda rng, n: np.round(0.2 + 0.4 * ar(rng, n, 0.97)), 3),
    "Counts, mean 0.02": (lambda rng, n: rng.poisson(0.02, n), 3),
    "Overdispersed counts": (lambda rng, n: rng.negative_binomial(2, 0.4, n), 11),
    "Glitches in 1 row of 500": (
        lambda rng, n: rng.normal(size=n) + 40 * (rng.random(n) < 0.002),
        4,
    ),
    "Lognormal AR(1) 0.8": (lambda rng, n: np.exp(0.5 * ar(rng, n, 0.8)) / 0.6, 4),
    "Rounded AR(1) 0.7, 0.35 counts": (lambda rng, n: np.round(0.1 + 0.35 * ar(rng, n, 0.7)), 3),
    "Rounded day and week": (
        lambda rng, n: np.round(wave(rng, n, 288) + wave(rng, n, 2016) + 0.2 * ar(rng, n, 0.5)),
        3,
    ),
    "Each reading held for 3 rows": (lambda rng, n: held(cycle(1440, 2)(rng, n), 3), 4),
    "Rare counts with a cycle": (lambda rng, n: rng.poisson(0.2 + 0.15 * wave(rng, n, 1440)), 3),
    "Laplace noise on a slope": (
        lambda rng, n: 0.002 * np.arange(n) + rng.laplace(size=n) / np.sqrt(2),
        4,
    ),
    "Noisier by day": (lambda rng, n: (1 + 0.5 * wave(rng, n, 1440)) * rng.normal(size=n), 4),
}
# The memory of the noise, the change's size in its standard deviations, and the rows it takes.
CHANGES = {
    **{f"Step of {size:g}": (0, size, 1) for size in (0.5, 1, 2, 10)},
    "Step of 2 in AR(1) 0.9": (0.9, 2, 1),
    **{f"Ramp of 4 over {rows:,} rows": (0, 4, rows) for rows in (100, 1000, 3000)},
}


def delays(detector, draw, change, seed):
    """Rows from each start of `change`, up or down, to the next alarm. Infinite if none comes."""
    rng, found = np.random.default_rng([seed, 1]), []
    for trial in range(TRIALS):
        at = rng.integers(2000, 10_000)
        x = draw(rng, at + len(change)).astype(float)
        x[at:] += (-1) ** trial * change
        alarms = detector.detect(x).change_points
        found.append(min((alarm - at for alarm in alarms if alarm >= at), default=np.inf))
    return np.array(found)


def families(title, chosen, plain):
    """A cell has the false alarms in 10,000 rows, and the share of plain steps caught promptly."""
    print_header(title, *ALGORITHMS, *(f"{name}, `--noise`" for name in ALGORITHMS))
    for name, (draw, size) in chosen.items():
        seed = crc32(name.encode())
        rng = np.random.default_rng([seed, 0])
        quiet, later = draw(rng, QUIET), [draw(rng, 5 * RUN_LENGTH) for _ in range(20)]
        cells = []
        for detector in plain + detectors(quiet):
            false = sum(len(detector.detect(x).change_points) for x in later) / (5 * len(later))
            caught = np.isfinite(delays(detector, draw, np.full(PROMPTLY, size), seed)).mean()
            cells.append(f"{false:.1f}, {caught:.0%}")
        print_row(name, *cells)


def changes(plain):
    """A cell has the share caught within 1,000 rows, and the median delay of those."""
    print_header("Change", *ALGORITHMS)
    for seed, (name, (memory, size, rows)) in enumerate(CHANGES.items()):
        change, cells = size * np.minimum(np.arange(1, 1001) / rows, 1), []
        for detector in plain:
            found = delays(detector, lambda rng, n, a=memory: ar(rng, n, a), change, seed)
            cells.append(f"{np.mean(found < np.inf):.0%}, {np.median(found[found < np.inf]):.0f}")
        print_row(name, *cells)


def detectors(noise=None):
    return [OnlineResetDetector(a, run_length=RUN_LENGTH, noise=noise) for a in ALGORITHMS.values()]


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    uncalibrated = detectors()
    for table in sys.argv[1:] or ("known", "fresh", "changes"):
        if table == "changes":
            changes(uncalibrated)
        else:
            families(table.title(), {"known": KNOWN, "fresh": FRESH}[table], uncalibrated)
        print()
