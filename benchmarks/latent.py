"""Hidden regimes on a year of minutes, and beside ergodic on JAX and NumPyro.

python benchmarks/latent.py [year] [peer]

ergodic takes a quarter of an hour.
"""

import argparse
import importlib
import json
import time

import numpy as np
import pandas as pd
from harness import duration, peak_megabytes, peer_python, print_header, print_row, run_json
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
        found[label] = {"cpu": min(clocked(call)[2] for _ in range(repeats)), **more}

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
    print_header("Call", "ergodic, CPU time", "shiftline, CPU time", "Ratio")
    for label, us in ours.items():
        slow, fast = theirs[label]["cpu"], us["cpu"]
        print_row(label, duration(slow), duration(fast), f"{slow / fast:,.0f}×")
    print()
    print_header("Call", "Package", "Fired", "Rows right", "Effective draws", "Per CPU second")
    for label in list(ours)[:2]:
        for name, run in ("ergodic", theirs[label]), ("shiftline", ours[label]):
            effective = diagnose(np.reshape(run["draws"], (BUDGET["chains"], -1, 1)))[1][0]
            quality = ", ".join(run["fired"]) or "nothing", f"{run['right']:.1%}"
            print_row(label, name, *quality, f"{effective:.0f}", f"{effective / run['cpu']:,.1f}")


def time_year(case):
    from shiftline.latent import recover
    from shiftline.latent.likelihoods import spectral_whittle, switching_ar

    def world(n):
        rng = np.random.default_rng(1)
        on = switch(rng, n)
        return (PLANTED["amp"](rng, on), on) if case == "spectral, tone" else meter(n=n)

    model = switching_ar() if case == "AR" else spectral_whittle()
    recover(world(1440)[0], model=model, draws=50, warmup=50)
    x, on = world(YEAR)
    result, wall, cpu = clocked(lambda: recover(x, model=model))
    right = float(np.mean(result.tick_path() == on))
    return [wall, cpu, peak_megabytes(), ", ".join(result.fired()), right]


def year():
    print_header("Likelihood", "Time", "CPU time", "Peak memory", "Fired", "Rows right")
    for case in "spectral", "spectral, tone", "AR":
        wall, cpu, memory, fired, right = run_json(__file__, "--year", case)
        print_row(case, duration(wall), duration(cpu), f"{memory:.0f} MB", fired, f"{right:.1%}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (year, peer)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--package", help=argparse.SUPPRESS)
    parser.add_argument("--year", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.package:
        print(json.dumps(time_package(args.package)))
    elif args.year:
        print(json.dumps(time_year(args.year)))
    else:
        for name in args.parts:
            parts[name]()
            print()
