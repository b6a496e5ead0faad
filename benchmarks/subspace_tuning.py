"""Tuned against untuned subspace detectors, without labels.

python benchmarks/subspace_tuning.py

A TSSB series is scored by the detector that was tuned on it. A simulated machine is tuned on one
recording and scored on another.
"""

import json
import time

import numpy as np
from detect_families import QUIET
from harness import SHARED, print_header, print_row
from switching import KINDS, machine

from shiftline.metrics import annotated_f1, covering
from shiftline.subspace import ESST, SST, PeakDetector, tune

DETECTORS = {
    "`SST()`": lambda x: PeakDetector(SST()),
    "`ESST()`": lambda x: PeakDetector(ESST()),
    '`SST(method="weighted")`': lambda x: PeakDetector(SST(method="weighted")),
    "`tune(x)`": lambda x: tune(x).detector,
}
SEEDS = range(1000, 1012)


def agreement(detector, x, truth):
    found = detector.detect(x).change_points
    return covering(truth, found, len(x)), annotated_f1(truth, found, len(x) / 100)


def on_tssb(make):
    for name, truth in json.loads((SHARED / "data/tssb/truth.json").read_text()).items():
        x = np.loadtxt(SHARED / f"data/tssb/{name}.txt")
        start = time.perf_counter()
        yield *agreement(make(x), x, truth), time.perf_counter() - start


def on_machines(make):
    for kind in KINDS:
        for seed in SEEDS:
            record, r = machine(kind, seed), np.random.default_rng(seed)
            detector, (x, changes) = make(record(r)[0]), record(r)
            yield agreement(detector, x, [changes])


def false_alarms(make):
    for seed, family in enumerate(QUIET.values()):
        r = np.random.default_rng(seed)
        first, second = (np.asarray(family(r, 2000), float).reshape(2000, -1) for _ in range(2))
        yield bool(make(first[:, 0]).detect(second[:, 0]).change_points)


print_header("detector", "TSSB covering, F1", "seconds a series", "machines covering, F1",
             "false alarms")  # fmt: skip
for label, make in DETECTORS.items():
    tssb, machines = (np.mean(list(study(make)), 0) for study in (on_tssb, on_machines))
    print_row(label, f"{tssb[0]:.3f}, {tssb[1]:.3f}", f"{tssb[2]:.2f}",
              f"{machines[0]:.3f}, {machines[1]:.3f}",
              f"{np.mean(list(false_alarms(make))):.0%}")  # fmt: skip
