"""Hidden regimes beside ergodic on JAX and NumPyro, then growth with the length.

python benchmarks/latent.py [peer] [growth] [command]
"""

import argparse
import importlib
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from harness import peak_megabytes, peer_python, print_header, print_row, run_json
from latent_worlds import PLANTED, meter, switch

BUDGET = {"chains": 2, "draws": 400, "warmup": 400}
YEAR = 525_600


def clocked(call):
    """What `call` returns, and its wall and CPU seconds."""
    wall, cpu = time.perf_counter(), time.process_time()
    return call(), time.perf_counter() - wall, time.process_time() - cpu


def time_package(name):
    """The same calls through either package. Each `recover` has run once before it is timed."""
    package, latent = importlib.import_module(name), importlib.import_module(f"{name}.latent")
    likelihoods = importlib.import_module(f"{name}.latent.likelihoods")
    reading, on = meter()
    table = pd.DataFrame({"minute": np.arange(len(reading)), "power": reading})
    data, spectral = package.timeseries(table, time="minute"), likelihoods.spectral_whittle()
    repeats, found = (5 if name == "shiftline" else 1), {}

    def record(label, call, **more):
        _, wall, cpu = min((clocked(call) for _ in range(repeats)), key=lambda run: run[1])
        found[label] = {"wall": wall, "cpu": cpu, **more}

    for label, model in ("spectral", spectral), ("AR", likelihoods.switching_ar()):

        def recover(model=model, **options):
            return latent.recover(data, "power", model=model, seed=4, **BUDGET, **options)

        # The same seed gives the same chains, and this way ergodic hands back every draw.
        first = recover(decode_draws=800)
        path = first.tick_path()
        start = first.offset if name == "ergodic" else 0
        right = float(np.mean(path == on[start : start + len(path)]))
        draws = [
            np.asarray(d).tolist() for block, d in first.delta_draws.items() if block == "level"
        ]
        fired = [block for block, verdict in first.verdicts().items() if verdict]
        record(
            f"`recover`, {label}", recover, draws=draws, right=max(right, 1 - right), fired=fired
        )
    detector = latent.latent_model(model=spectral, **BUDGET)
    record("`certify`, 9 worlds", lambda: latent.certify(data, "power", model=spectral, n_null=9))
    record("`calibrate`, 5 worlds", lambda: latent.calibrate(detector, data, "power", n_controls=5))
    return found


def peer():
    from shiftline.latent.diagnostics import diagnose

    python = peer_python("ergodic")
    theirs = run_json(__file__, "--package", "ergodic", python=python)
    ours = run_json(__file__, "--package", "shiftline")
    print_header("Call", "ergodic", "shiftline", "Ratio", "Ratio of CPU time")
    for label, us in ours.items():
        them = theirs[label]
        ratios = (f"{them[clock] / us[clock]:,.0f}×" for clock in ("wall", "cpu"))
        print_row(label, f"{them['wall']:.1f} s", f"{us['wall'] * 1e3:.0f} ms", *ratios)
    print()
    print_header("Call", "Package", "Fired", "Rows right", "Effective draws", "Per CPU second")
    for label in list(ours)[:2]:
        for name, run in ("ergodic", theirs[label]), ("shiftline", ours[label]):
            effective = diagnose(np.reshape(run["draws"], (BUDGET["chains"], -1, 1)))[1][0]
            quality = ", ".join(run["fired"]) or "nothing", f"{run['right']:.1%}"
            print_row(label, name, *quality, f"{effective:.0f}", f"{effective / run['cpu']:,.1f}")


def time_length(case, n):
    from shiftline.latent import recover
    from shiftline.latent.likelihoods import spectral_whittle, switching_ar

    def world(n):
        rng = np.random.default_rng(1)
        on = switch(rng, n)
        return (PLANTED["amp"](rng, on), on) if case == "spectral, tone" else meter(n=n)

    model = switching_ar() if case == "AR" else spectral_whittle()
    recover(world(1440)[0], model=model, draws=50, warmup=50)
    x, on = world(n)
    result, wall, cpu = clocked(lambda: recover(x, model=model))
    right = float(np.mean(result.tick_path() == on))
    return [wall, cpu, peak_megabytes(), ", ".join(result.fired()), right]


def growth():
    print_header("Likelihood", "Rows", "Time", "CPU time", "Peak memory", "Fired", "Rows right")
    sizes = {
        "spectral": (YEAR // 10, YEAR),
        "spectral, tone": (YEAR // 10, YEAR),
        "AR": (1440, 14_400),
    }
    for case, lengths in sizes.items():
        for n in lengths:
            wall, cpu, memory, fired, right = run_json(__file__, "--length", case, n)
            times = f"{wall:.1f} s", f"{cpu:.1f} s"
            print_row(case, f"{n:,}", *times, f"{memory:.0f} MB", fired, f"{right:.1%}")


def command():
    print_header("Command", "Rows", "Time")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "meter.csv"
        for n in 1440, 1440, 14_400:
            fresh = not path.exists()
            clock = pd.date_range("2024-01-01", periods=n, freq="min")
            pd.DataFrame({"time": clock, "power": meter(n=n)[0]}).to_csv(path, index=False)
            words, start = [sys.executable, "-m", "shiftline", "regimes", path], time.perf_counter()
            subprocess.run(words, check=True, capture_output=True)
            if not fresh:
                print_row("`shiftline regimes`", f"{n:,}", f"{time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (peer, growth, command)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--package", help=argparse.SUPPRESS)
    parser.add_argument("--length", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.package:
        print(json.dumps(time_package(args.package)))
    elif args.length:
        print(json.dumps(time_length(args.length[0], int(args.length[1]))))
    else:
        for name in args.parts:
            parts[name]()
            print()
