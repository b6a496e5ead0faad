"""The speed of `detect`, beside claspy, as Markdown tables.

python benchmarks/detect_speed.py [--no-peer]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from detect_accuracy import labelled, scores
from detect_families import QUIET, mixed
from harness import (
    SHARED,
    best_time,
    peak_megabytes,
    peer_python,
    print_header,
    print_row,
    run_json,
)

from shiftline import detect


def waveforms(r, n):
    """Four waveforms in turn, which is the most work for the shape search."""
    turns, kinds = np.cumsum(r.normal(1, 0.02, n) / 25) % 1, np.arange(n) // 2000 % 4
    sine, overtone = np.sin(2 * np.pi * turns), np.sin(6 * np.pi * turns)
    shapes = [sine, 2 * turns - 1, np.sign(sine), sine * overtone]
    return np.choose(kinds, shapes) + r.normal(0, 0.2, n)


SIGNALS = {
    "white noise": QUIET["white"],
    "random walk": QUIET["walk"],
    "two seasons": QUIET["two seasons"],
    "level, period and shape change": lambda r, n: mixed(r, n)[0],
    "a step every 500": lambda r, n: r.normal(size=n) + 3 * r.normal(size=n // 500).repeat(500),
    "a new waveform every 2,000": waveforms,
}


def against_claspy(with_peer):
    tssb = list(labelled("tssb"))
    series = [x for x, _ in tssb]
    found = [detect(x).change_points for x in series]
    ours = best_time(lambda: [detect(x) for x in series])
    print_header(f"TSSB, {len(series)} series", "seconds", "covering", "F1", "ratio")
    print_row("`detect`", f"{ours:.2f}", *scores(tssb, found), "")
    if with_peer:
        script, home = Path(__file__).with_name("detect_peer.py"), SHARED / "data" / "tssb"
        peer = run_json(script, home, python=peer_python("claspy"))
        found = [peer["found"][name] for name in json.loads((home / "truth.json").read_text())]
        ratio = f"{peer['wall'] / ours:.0f}x"
        print_row("claspy 0.2.8", f"{peer['wall']:.1f}", *scores(tssb, found), ratio)


def growth():
    lengths = (1000, 10_000, 100_000, 1_000_000)
    print_header("Milliseconds", *(f"{n:,}" for n in lengths), "steepest tenfold")
    for name, make in SIGNALS.items():
        r, times = np.random.default_rng(0), []
        for n, count in zip(lengths, (30, 10, 3, 1), strict=True):
            times.append(np.mean([best_time(partial(detect, make(r, n)), 2) for _ in range(count)]))
        steepest = max(np.divide(times[1:], times[:-1]))
        print_row(name, *(f"{1000 * t:,.1f}" for t in times), f"{steepest:.1f}x")
    print(f"\nPeak memory: {peak_megabytes():.0f} MB")


def command():
    print_header("`shiftline detect`, 1,000 rows", "seconds")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "signal.csv"
        np.savetxt(file, mixed(np.random.default_rng(0), 1000)[0], header="x", comments="")
        words = [sys.executable, "-m", "shiftline", "detect", file]
        settings = os.environ | {"NUMBA_CACHE_DIR": folder}
        for name in ("first ever, compiling", "later"):
            start = time.perf_counter()
            subprocess.run(words, env=settings, check=True, capture_output=True)
            print_row(name, f"{time.perf_counter() - start:.1f}")


if __name__ == "__main__":
    for part in (partial(against_claspy, "--no-peer" not in sys.argv), growth, command):
        part()
        print()
