"""The law transform's speed beside the plain NumPy definition, and its memory.

Run `python benchmarks/laws.py`. The definition is read from ../shared/reference/laws.py.
"""

import json
import runpy
import sys
import time

import numpy as np
from harness import SHARED, best_time, peak_megabytes, print_header, print_row, run_json

from shiftline.laws import ALT

USUAL = [("mean", 0.05), ("mean_all", None)]
SEVERAL = [("mean", 0.01), ("mean", 0.05), ("var", 0.1), ("excess_kurtosis", 0.25), ("mean", 0.5)]
# Training series, test series, length, channels, classes, methods and the kind of signal.
CASES = {
    "50×500, 20 test series": (50, 20, 500, 1, 2, USUAL, "noise"),
    "GunPoint's size: 50×150, 150 test series": (50, 150, 150, 1, 2, USUAL, "smooth"),
    "Five quantiles": (50, 5, 500, 1, 2, SEVERAL, "noise"),
    "The median": (50, 20, 500, 1, 2, [("mean", 0.5)], "noise"),
    "50 classes": (100, 20, 200, 1, 50, USUAL, "noise"),
    "12 channels": (40, 20, 100, 12, 4, USUAL, "walk"),
    "Whole numbers near 100,000": (50, 20, 500, 1, 2, USUAL, "counts"),
    "One short series: 6×50, 1 test series": (6, 1, 50, 1, 2, USUAL, "noise"),
    "Ten times the laws: 500×500, 2 test series": (500, 2, 500, 1, 2, USUAL, "noise"),
}


def signals(count, channels, length, kind, seed):
    noise = np.random.default_rng(seed).normal(size=(count, channels, length))
    if kind == "smooth":
        return np.sin(np.linspace(0, 6, length) + noise[..., :1]) + 0.003 * noise
    if kind == "counts":
        return np.round(1e5 + 30 * noise)
    return noise.cumsum(axis=2) if kind == "walk" else noise


def compare(reference, series, tests, length, channels, classes, methods, kind):
    train, test = (
        signals(series, channels, length, kind, 0),
        signals(tests, channels, length, kind, 1),
    )
    labels = np.arange(series) % classes

    def ours():
        model = ALT(train, labels)
        model.train()
        return model.transform_set(test, methods)

    def plain():
        model = reference["train"](train, labels, [(9, 5, 1)])
        return np.array([reference["transform"](model, z, methods) for z in test])

    start = time.perf_counter()
    expected = plain()
    slow = time.perf_counter() - start
    slow = best_time(plain, 20) if slow < 0.1 else slow
    difference = np.abs(ours() / expected - 1).max()
    fast = best_time(ours, 20 if slow < 0.1 else 5)
    return f"{slow * 1e3:,.1f}", f"{fast * 1e3:,.1f}", f"{slow / fast:.1f}×", f"{difference:.0e}"


def million_laws():
    warm = ALT(signals(2, 1, 50, "noise", 0), [0, 1])
    warm.train()
    warm.transform(np.arange(50.0), USUAL)
    train, test = signals(2000, 1, 508, "noise", 0), signals(10, 1, 500, "noise", 1)
    before = peak_megabytes()
    model = ALT(train, np.arange(2000) % 2)
    training = best_time(model.train, 1)
    transform = best_time(lambda: model.transform_set(test, USUAL), 1)
    print(json.dumps([training, transform, peak_megabytes() - before - 1e6 * 5 * 8 / 2**20]))


def main():
    reference = runpy.run_path(str(SHARED / "reference" / "laws.py"))
    print_header("Case", "NumPy definition, ms", "shiftline, ms", "Faster", "Largest difference")
    for name, case in CASES.items():
        print_row(name, *compare(reference, *case))
    training, transform, memory = run_json(__file__, "million")
    print()
    print_header("Laws", "Training, s", "Transform of 10×500, s", "Memory beyond the laws, MB")
    print_row("1,000,000", f"{training:.2f}", f"{transform:.2f}", f"{memory:.0f}")


if __name__ == "__main__":
    million_laws() if sys.argv[1:] == ["million"] else main()
