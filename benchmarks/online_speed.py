"""The online detectors beside river and changepoint-online, on one thread."""

import os
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from harness import best_time, peer_python, print_header, print_row, run_json

from shiftline import metrics, online
from shiftline.scenarios import preset_dataset
from shiftline.subspace import ESST, SST

os.environ["SHIFTLINE_THREADS"] = "1"
# name: algorithm, a threshold for about one false alarm in 1,000 to 10,000 samples, peer
CASES = {
    "Shewhart": (online.ShewhartControlChart(30, 10), 3.0, "PageHinkley"),
    "EWMA": (online.EWMA(30), 3.2, "PageHinkley"),
    "Page": (online.PageTwoSidedCusum(30, 0.5), 6.0, "PageHinkley"),
    "Crosier": (online.CrosierCusum(30, 0.5), 6.0, "PageHinkley"),
    "Variance": (online.VarianceTwoSidedCUSUM(30, 0.5), 7.0, "PageHinkley"),
    "Autoregressive": (online.AutoregressiveCUSUM(30, 0.5), 6.0, "PageHinkley"),
    "Autoregressive, order 2": (online.AutoregressiveCUSUM(30, 0.5, 2), 6.0, "PageHinkley"),
    "Autoregressive, order 3": (online.AutoregressiveCUSUM(30, 0.5, 3), 6.0, "PageHinkley"),
    "Autoregressive, window": (online.AutoregressiveCUSUM(30, 0.5, 1, 200), 6.0, "PageHinkley"),
    "Tracking": (online.TrackingCUSUM(30), 6.0, "PageHinkley"),
    "FOCuS": (online.FOCuS(30), 12.0, "Focus"),
    "Bayesian": (online.UnivariateGaussianConjugateBOCPD(30, 1000), 0.99, "Focus"),
}


def cpu_time(call, repeats=3, calls=1):
    return min(timeit.repeat(call, timer=time.process_time, repeat=repeats, number=calls)) / calls


def rate(call, samples, least=100_000):
    call(samples[:1000])
    calls = max(1, least // len(samples))  # One short call would time cold caches.
    return len(samples) / cpu_time(partial(call, samples), calls=calls)


def one_by_one(method):
    def run(samples):
        for x in samples:
            method(x)

    return run


def detectors(peers):
    x = np.random.default_rng(1).normal(size=10_000_000)
    stream = x[:100_000].tolist()
    print_header(
        *("Million samples a second", "`detect`, 1,000", "`detect`, 1 million"),
        *("`detect`, 10 million", "`process`", "`update`", "Peer", "`detect` / peer"),
        "`update` / peer",
    )
    for name, (algorithm, threshold, peer) in CASES.items():
        detector = online.OnlineResetDetector(algorithm, threshold=threshold)
        rates = [rate(detector.detect, x[:n]) for n in (1000, 1_000_000)]
        rates.append(rate(detector.detect, x) if name != "Bayesian" else None)
        rates.append(rate(one_by_one(algorithm.recreate().process), stream))
        rates.append(rate(one_by_one(detector.update), stream))
        cells = [f"{r / 1e6:.3g}" if r else "" for r in rates]
        ratios = f"{rates[1] / peers[peer]:.3g}x", f"{rates[4] / peers[peer]:.3g}x"
        print_row(name, *cells, f"{peer} {peers[peer] / 1e6:.2g}", *ratios)


def several_channels():
    print_header("Million rows a second", "2 channels", "8 channels")
    rng = np.random.default_rng(1)
    for name, algorithm in (
        ("Page on each channel", online.PerChannel(online.PageTwoSidedCusum(100, 0.5))),
        ("Crosier", online.CrosierCusum(100, 1.5)),
        ("Crosier, frozen", online.CrosierCusum(100, 1.5, adaptive_estimation=False)),
    ):
        detect = online.OnlineResetDetector(algorithm, threshold=12).detect
        print_row(
            name, *(f"{rate(detect, rng.normal(size=(100_000, d))) / 1e6:.3g}" for d in (2, 8))
        )


def scorers():
    print_header("Thousand samples a second", "`detect`", "`process`")
    x = np.sin(0.3 * np.arange(20_000)) + np.random.default_rng(1).normal(0, 0.1, 20_000)
    for name, scorer in {"SST(30)": SST(30), "ESST(30)": ESST(30)}.items():
        algorithm = online.OnlineScorer(scorer, 300)
        whole = rate(online.OnlineResetDetector(algorithm, threshold=np.inf).detect, x, 1)
        single = rate(one_by_one(algorithm.process), x[:500].tolist(), 1)
        print_row(f"`{name}`", f"{whole / 1e3:.3g}", f"{single / 1e3:.3g}")


def sweep_cost(count, length):
    dataset = preset_dataset("mean_shifts", count, 1, length, num_segments=2)
    detector, levels = online.NoResetOnlineDetector(CASES["Page"][0]), np.linspace(1, 30, 100)
    traces = [detector.detect(series) for series in dataset]
    calls = (
        lambda: [detector.detect(series) for series in dataset],
        lambda: metrics.sweep(traces, dataset, levels, max_delay=50),
        lambda: metrics.compare(detector, dataset, levels, max_delay=50),
    )
    one_pass, sweep, both = (cpu_time(call, 5) for call in calls)
    cells = f"{1000 * one_pass:.1f} ms", f"{sweep / one_pass:.2f}", f"{both / one_pass:.2f}"
    print_row(f"{count:,} series of {length:,}", *cells)


def watch():
    print_header("`shiftline watch`", "Seconds")
    with tempfile.TemporaryDirectory() as folder:
        path, state = Path(folder, "rows.csv"), Path(folder, "state")
        command = [sys.executable, "-m", "shiftline", "watch", path, "--once", "--state", state]

        def run():
            state.unlink(missing_ok=True)
            subprocess.run(command, check=True, capture_output=True)

        for rows in (100, 3_000_000):
            values = np.random.default_rng(1).normal(size=rows).round(5).tolist()
            path.write_text("time,value\n" + "".join(f"{t},{v}\n" for t, v in enumerate(values)))
            print_row(f"{rows:,} rows, with start-up and calibration", f"{best_time(run, 2):.1f}")


if __name__ == "__main__":
    python = peer_python("online")
    peers = run_json(Path(__file__).with_name("online_peers.py"), python=python)
    print(", ".join(f"{name} {version}" for name, version in peers["versions"].items()), end="\n\n")
    detectors(peers)
    print()
    several_channels()
    print()
    scorers()
    print()
    print_header("100 thresholds, Page", "One pass", "`sweep`, in passes", "`compare`, in passes")
    for shape in ((100, 1200), (1000, 1200), (20, 100_000), (1, 5_000_000)):
        sweep_cost(*shape)
    print()
    watch()
