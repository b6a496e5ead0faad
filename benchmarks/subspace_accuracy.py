"""Error of the approximate subspace scores: python benchmarks/subspace_accuracy.py [WINDOW ...]

The exact scores come from `method="svd"`'s engine, which the tests hold to a full SVD.
"""

import sys
from unittest import mock

import numpy as np
from harness import SHARED, print_header, print_row
from subspace_signals import noise, tones

from shiftline.subspace import MESST, MSST, base

SCORERS = [(MSST, "ika"), (MSST, "weighted"), (MSST, "symmetric"), (MESST, "rsvd")]


def signals(window):
    length = max(1200, 5 * window)
    rng, time = np.random.default_rng(window), np.arange(length)
    late, white = time >= length // 2, lambda: rng.normal(size=length)
    yield from {
        "tones": tones(length, 1, window, seed=window),
        "tones, 4 channels": tones(length, 4, window, seed=window),
        "noise": noise(length, 1, window, seed=window),
        "noise, 3 channels": noise(length, 3, window, seed=window),
        "noise-free tone": np.sin(np.cumsum(np.where(late, 31, 18) / window)),
        "sawtooth": time / np.where(late, 0.29, 0.38) / window % 1,
        "step": late + 0.01 * white(),
        "spread": white() * np.where(late, 4, 1),
        "spikes": white() + 30 * (rng.random(length) < 0.3 / window),
        "heavy tails": rng.standard_t(3, length),
        "random walk": np.cumsum(white()),
    }.items()
    for path in sorted(SHARED.glob("data/tssb/*.txt")):
        if len(series := np.loadtxt(path)[:length]) > 3 * window:
            yield path.stem, series


def error(scorer, signal):
    """The rms error over the scored positions, as a percentage of the exact score's peak."""
    with mock.patch.object(base, "EXACT_METHODS", (scorer.method,)):
        exact = scorer.transform(signal)
    positions = len(signal) - scorer.covered_regions()[0]
    return 100 * np.sqrt(((scorer.transform(signal) - exact) ** 2).sum() / positions) / exact.max()


def main(windows):
    print_header("score", "window", "signals", "median error, %", "worst three, %")
    for kind, method in SCORERS:
        for window in windows:
            errors = {name: error(kind(window, method=method), x) for name, x in signals(window)}
            worst = sorted(errors, key=errors.get, reverse=True)[:3]
            median = f"{np.median(list(errors.values())):.2f}"
            listed = ", ".join(f"{errors[name]:.2f} ({name})" for name in worst)
            print_row(f"{kind.__name__[1:]} {method}", window, len(errors), median, listed)


if __name__ == "__main__":
    main([int(window) for window in sys.argv[1:]] or [48, 70, 128, 300])
