"""Check that ten times the samples cost each engine at most 13 times the time.

python benchmarks/growth.py [ENGINE ...] [--scale 0.1]

Times are the processor's, on one thread, so that idle cores cannot flatter the larger input.
The exit status is 1 if any route grows faster.
"""

import argparse
import os
import sys
import time
from functools import lru_cache, partial

import everything_inputs as inputs
import numpy as np
from everything_inputs import hum, phases, quiet, shaft, steps, valve
from everything_jobs import (
    METHODS,
    K,
    M,
    batch,
    calibrate,
    certify,
    classifier,
    detect,
    latent_call,
    offline,
    scores,
)
from harness import duration, print_header, print_row, steady_time
from threadpoolctl import threadpool_limits

LIMIT = 13


def two_channels(n):
    return np.column_stack([shaft(n), hum(n)])


def law_training(x):
    from shiftline.laws import ALT

    return ALT(x.reshape(2, -1), [0, 1]).train


def law_scoring(x):
    from shiftline.laws import ALT

    model = ALT(*inputs.clips(20))
    model.train()
    return partial(model.transform, x, METHODS)


def long_clips(n):
    return shaft(n).reshape(20, -1), np.arange(20) % 2


def recover(likelihood, noise="robust"):
    def make(x):
        from shiftline.latent import likelihoods, recover

        model = getattr(likelihoods, likelihood)(noise=noise)
        return partial(recover, x, model=model, chains=2, draws=200, warmup=150)

    return make


def certify_regimes(x):
    return latent_call("shiftline", "certify", "spectral_whittle", x, n_null=4)


# For each engine: the route, what makes its call, its input, and the smaller number of samples.
ROUTES = {
    "detect": [
        ("No change", detect, quiet, 100 * K),
        ("A level every 700", detect, steps, 50 * K),
        ("Five waveforms", detect, phases, 30 * K),
    ],
    "subspace": [
        ("`SST(80)`", scores("SST", 80), shaft, 10 * K),
        ("`ESST(80)`", scores("ESST", 80), shaft, 10 * K),
        ("`MSST(80)`, 2 channels", scores("MSST", 80), two_channels, 10 * K),
        ("`MESST(80)`, 2 channels", scores("MESST", 80), two_channels, 10 * K),
    ],
    "online": [
        ("Shewhart", batch("ShewhartControlChart", 10, threshold=4), steps, 5 * M),
        ("EWMA", batch("EWMA", threshold=4), steps, 5 * M),
        ("Page", batch("PageTwoSidedCusum", 0.5), steps, 5 * M),
        ("Crosier", batch("CrosierCusum", 0.5), steps, 5 * M),
        ("Variance", batch("VarianceTwoSidedCUSUM", 0.5), steps, 5 * M),
        ("Autoregressive", batch("AutoregressiveCUSUM", 0.5), steps, 5 * M),
        ("Tracking", batch("TrackingCUSUM"), steps, 5 * M),
        ("FOCuS, no alarm", batch("FOCuS", threshold=1e9), quiet, 300 * K),
        (
            "Bayesian, no alarm",
            batch("UnivariateGaussianConjugateBOCPD", 1000, threshold=2),
            quiet,
            100 * K,
        ),
    ],
    "offline": [
        ("`Pelt`, mean, no change", offline("Pelt"), quiet, 100 * K),
        ("`Pelt`, mean", offline("Pelt"), steps, 100 * K),
        ("`Pelt`, variance, no change", offline("Pelt", "variance"), quiet, 100 * K),
        ("`Pelt`, linear", offline("Pelt", "linear"), steps, 100 * K),
        ("`Pelt`, autoregressive", offline("Pelt", "autoregressive"), hum, 50 * K),
        ("`Pelt`, kernel", offline("Pelt", "kernel"), steps, 20 * K),
        ("`SeededBinseg`, mean", offline("SeededBinseg"), steps, 100 * K),
        ("`ShapeSplitter`", offline("ShapeSplitter"), phases, 20 * K),
    ],
    "laws": [
        ("Training", law_training, shaft, 100 * K),
        ("Transform of one series", law_scoring, shaft, 30 * K),
    ],
    "classifier": [
        ("More series", classifier, lambda n: inputs.clips(n // 150), 45 * K),
        ("Longer series", classifier, long_clips, 30 * K),
    ],
    "latent": [
        ("Spectral", recover("spectral_whittle"), valve, 50 * K),
        ("Spectral, with a tone", recover("spectral_whittle"), hum, 50 * K),
        ("Spectral, Gaussian", recover("spectral_whittle", "gaussian"), hum, 50 * K),
        ("AR", recover("switching_ar"), valve, 5 * K),
    ],
    "evidence": [
        ("`certify`, CUSUM", certify, steps, 20 * K),
        ("`calibrate`, CUSUM", calibrate, steps, 20 * K),
        ("`certify`, spectral", certify_regimes, valve, 20 * K),
    ],
}


@lru_cache(maxsize=1)
def both_sizes(signal, n):
    return signal(n), signal(10 * n)


def growth(make, signal, n):
    """Seconds at `n` and at ten times that. A breach must repeat, as noise only adds time."""
    short, long = map(make, both_sizes(signal, n))
    short()
    times = [steady_time(call, time.process_time) for call in (short, long)]
    for _ in range(3):
        if times[1] > LIMIT * times[0]:
            times[1] = min(times[1], steady_time(long, time.process_time))
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engines", nargs="*", default=list(ROUTES), help=", ".join(ROUTES))
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    options = parser.parse_args()
    if unknown := set(options.engines) - set(ROUTES):
        parser.error(f"there is no engine {min(unknown)}; choose from {', '.join(ROUTES)}")
    print_header("Engine", "Route", "Samples", "Time", "At ten times as many", "Growth")
    worst = 0
    for engine in options.engines:
        for route, make, signal, samples in ROUTES[engine]:
            samples = round(samples * options.scale)
            short, long = growth(make, signal, samples)
            worst, text = max(worst, long / short), f"{long / short:.1f}×"
            text = f"**{text}**" if long > LIMIT * short else text
            print_row(engine, route, f"{samples:,}", duration(short), duration(long), text)
    return worst > LIMIT


if __name__ == "__main__":
    os.environ |= {"SHIFTLINE_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with threadpool_limits(1):
        sys.exit(main())
