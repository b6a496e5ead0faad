"""Offline searches: speed beside ruptures and skchange, growth, and false alarms.

python benchmarks/offline.py            speed, growth and Ctrl-C
python benchmarks/offline.py accuracy   false alarms and power at the default penalties
"""

import json
import os
import signal
import sys
import threading
import time
import timeit
from functools import partial

import numpy as np
from harness import best_time, peer_python, print_header, print_row, run_json

COSTS = ("mean", "variance", "linear", "autoregressive", "count", "kernel")
RUPTURES = {
    "mean": "l2",
    "variance": "normal",
    "linear": "linear",
    "autoregressive": "ar",
    "kernel": "rbf",
}
SKCHANGE = {
    "mean": "L2Cost",
    "variance": "GaussianCost",
    "linear": "LinearTrendCost",
    "count": "PoissonCost",
}
# (samples, segment length) for the mean of one column, against FPOP.
FPOP_CASES = [(1000, 250), (100_000, 1000), *[(1_000_000, 10**power) for power in (6, 5, 3, 2)]]


def series(cost, samples, segment, columns=1, seed=0):
    """Two regimes by turns, which differ in what the cost models."""
    rng = np.random.default_rng(seed)
    odd = (np.arange(samples) // segment % 2)[:, None]
    noise = rng.normal(size=(samples, columns))
    if cost == "count":
        return rng.poisson(4 + 4 * odd, noise.shape).astype(float)
    if cost == "autoregressive":
        from scipy.signal import lfilter

        return np.where(odd, lfilter([1], [1, -0.8], noise, axis=0), noise)
    return noise * (1 + 2 * odd) if cost == "variance" else noise + 2 * odd


def timed(call, x, repeats=3):
    call(x[:200])
    return best_time(lambda: call(x), repeats)


def processor_time(call, x, repeats):
    """Like `timed`, but summed over threads, and so less disturbed by other programs."""
    call(x[:200])
    return min(timeit.repeat(lambda: call(x), timer=time.process_time, repeat=repeats, number=1))


def time_ruptures(cost):
    import ruptures

    x = series(cost, 1000, 250)
    if cost == "linear":
        x = np.c_[x, np.ones(len(x)), np.arange(len(x))]
    penalty = {"mean": 2, "kernel": 1, "autoregressive": 4}.get(cost, 3) * np.log(len(x))
    params = {"order": 1} if cost == "autoregressive" else None

    def run(jump, x):
        return ruptures.Pelt(RUPTURES[cost], min_size=5, jump=jump, params=params).fit_predict(
            x, penalty
        )

    return [timed(partial(run, jump), x, 1) for jump in (1, 5)]


def time_kernel_cpd():
    from ruptures import KernelCPD

    x = series("kernel", 20_000, 250)
    return timed(lambda x: KernelCPD("rbf", params={"gamma": 0.5}).fit_predict(x, 8), x, 1)


def time_skchange(cost, columns):
    from skchange import detectors, interval_scorers

    def run(detector, x):
        return detector.fit(x).predict(x)

    def score():
        return interval_scorers.CostChangeScore(getattr(interval_scorers, SKCHANGE[cost])())

    methods = {
        "PELT": detectors.PELT(getattr(interval_scorers, SKCHANGE[cost])()),
        "MovingWindow": detectors.MovingWindow(score()),
        "SeededBinarySegmentation": detectors.SeededBinarySegmentation(score()),
    }
    if cost == "mean":
        methods["MovingWindow, CUSUM"] = detectors.MovingWindow()
    x = series(cost, 20_000, 250, columns)
    times = {name: timed(partial(run, method), x, 1) for name, method in methods.items()}
    name = min(times, key=times.get)
    return f"skchange {name}", min(times[name], timed(partial(run, methods[name]), x))


def time_fpop():
    from skchange.detectors import FPOP

    return [
        timed(lambda x: FPOP().fit(x).predict(x), series("mean", *case), 5) for case in FPOP_CASES
    ]


def peers():
    import warnings

    warnings.simplefilter("ignore")
    return {
        "ruptures": {cost: time_ruptures(cost) for cost in RUPTURES},
        "skchange": [
            (cost, columns, *time_skchange(cost, columns))
            for cost, columns in [("mean", 10), *[(cost, 1) for cost in list(SKCHANGE)[1:]]]
        ],
        "fpop": time_fpop(),
        "kernel": time_kernel_cpd(),
    }


def ms(seconds):
    return f"{1000 * seconds:,.{2 if seconds < 0.01 else 0}f} ms"


def beside_peers():
    from shiftline.offline import Pelt

    python = peer_python("offline")
    theirs = run_json(__file__, "peers", python=python)
    print_header("Mean: samples", "segment length", "`Pelt`", "skchange `FPOP`", "ratio")
    for case, peer in zip(FPOP_CASES, theirs["fpop"], strict=True):
        ours = timed(Pelt().detect, series("mean", *case), 5)
        print_row(*(f"{number:,}" for number in case), ms(ours), ms(peer), f"{peer / ours:.1f}x")
    print()
    print_header("20,000 samples", "columns", "`Pelt`", "fastest peer", "its time", "ratio")
    kernel = "kernel", 1, "ruptures KernelCPD", theirs["kernel"]
    for cost, columns, name, peer in [*theirs["skchange"], kernel]:
        ours = timed(Pelt(cost).detect, series(cost, 20_000, 250, columns))
        print_row(cost, columns, ms(ours), name, ms(peer), f"{peer / ours:.1f}x")
    print()
    print_header("1,000 samples", "`Pelt`", "ruptures `Pelt`", "ratio", "with `jump=5`", "ratio")
    for cost, times in theirs["ruptures"].items():
        ours = timed(Pelt(cost, min_size=5).detect, series(cost, 1000, 250), 5)
        print_row(cost, ms(ours), *(c for t in times for c in (ms(t), f"{t / ours:,.0f}x")))


def growth():
    from shiftline.offline import Pelt, SeededBinseg

    print_header(
        "1,000,000 samples (over 100,000)",
        "`Pelt`, no change",
        "`Pelt`, 9 changes",
        "`Pelt`, every 1,000",
        "`SeededBinseg`, every 1,000",
    )
    for cost in COSTS:
        cells = []
        for search, segment in (Pelt, 1), (Pelt, 0.1), (Pelt, None), (SeededBinseg, None):
            if search is SeededBinseg and cost == "kernel":  # It would take half a minute.
                cells.append("not timed")
                continue
            short, long = (
                processor_time(
                    search(cost).detect,
                    series(cost, n, round(segment * n) if segment else 1000),
                    1 if cost == "kernel" else 3,
                )
                for n in (100_000, 1_000_000)
            )
            cells.append(f"{ms(long)} ({long / short:.1f}x)")
        print_row(cost, *cells)


def growth_by_number():
    """Summed over seeds, since the number of searches that tune the penalty is a matter of luck."""
    from shiftline.offline import Pelt, SeededBinseg

    cases = {
        "`Pelt`, 9 of 9 changes": (Pelt, 9, 0.1),
        "`Pelt`, 4 of 9": (Pelt, 4, 0.1),
        "`Pelt`, 3 of none": (Pelt, 3, 1),
        "`SeededBinseg`, 3 of none": (SeededBinseg, 3, 1),
    }
    print_header("`n_changes`, 200,000 samples (over 20,000)", *cases)
    for cost in COSTS:
        cells = []
        for search, changes, share in cases.values():
            detect, seeds = search(cost, n_changes=changes).detect, 1 if cost == "kernel" else 2
            detect(series(cost, 3000, 300))
            short, long = (
                np.mean(
                    [
                        processor_time(detect, series(cost, n, round(share * n), 1, seed), 1)
                        for seed in range(count)
                    ]
                )
                for n, count in ((20_000, 3 * seeds), (200_000, seeds))
            )
            cells.append(f"{ms(long)} ({long / short:.1f}x)")
        print_row(cost, *cells)


def interruption(detector, x):
    """Seconds from Ctrl-C, pressed after 0.3 s, until the search has stopped."""
    detector.detect(x[:200])
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    start = time.perf_counter()
    try:
        detector.detect(x)
        time.sleep(1)
    except KeyboardInterrupt:
        return time.perf_counter() - start - 0.3


def waiting():
    from shiftline.offline import Pelt, SeededBinseg

    signal.signal(signal.SIGINT, signal.default_int_handler)
    x = series("mean", 4_000_000, 1000)
    stops = [interruption(search("variance"), x) for search in (Pelt, SeededBinseg)]
    stops.append(interruption(Pelt("kernel"), x[:1_000_000]))
    print_header("Wait", "time")
    print_row("Ctrl-C, slowest of three long searches", ms(max(stops)))


def accuracy():
    from shiftline.offline import Pelt, SeededBinseg

    lengths, runs, truth = (100, 1000, 10_000), range(200), [250, 500, 750]
    print_header("`Pelt` / `SeededBinseg`", *(f"false, {n:,}" for n in lengths), "all three found")
    for cost in COSTS:

        def share(samples, segment, judge, cost=cost):
            data = [series(cost, samples, segment, seed=seed) for seed in runs]
            return " / ".join(
                f"{np.mean([judge(search(cost).detect(x).change_points) for x in data]):.1%}"
                for search in (Pelt, SeededBinseg)
            )

        def right(points):
            return len(points) == 3 and np.allclose(points, truth, rtol=0, atol=25)

        print_row(cost, *(share(n, n, bool) for n in lengths), share(1000, 250, right))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["peers"]:
            print(json.dumps(peers()))
        case ["accuracy"]:
            accuracy()
        case _:
            for table in beside_peers, growth, growth_by_number, waiting:
                table()
                print()
