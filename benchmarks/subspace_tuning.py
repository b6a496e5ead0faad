"""Tuned against untuned subspace detectors on TSSB, without labels.

python benchmarks/subspace_tuning.py
"""

import json
import time

import numpy as np
from harness import SHARED, print_header, print_row

from shiftline.metrics import annotated_f1, covering
from shiftline.subspace import ESST, SST, PeakDetector, tune

DETECTORS = {
    "`SST()`": lambda x: PeakDetector(SST()),
    "`ESST()`": lambda x: PeakDetector(ESST()),
    '`SST(method="weighted")`': lambda x: PeakDetector(SST(method="weighted")),
    "`tune(x)`": lambda x: tune(x).detector,
}

truth = json.loads((SHARED / "data/tssb/truth.json").read_text())
print_header("detector", "covering", "F1", "seconds a series")
for label, make in DETECTORS.items():
    rows = []
    for name, changes in truth.items():
        x = np.loadtxt(SHARED / f"data/tssb/{name}.txt")
        start = time.perf_counter()
        found = make(x).detect(x).change_points
        seconds = time.perf_counter() - start
        rows.append(
            (covering(changes, found, len(x)), annotated_f1(changes, found, len(x) / 100), seconds)
        )
    print_row(label, *(f"{mean:.3f}" for mean in np.mean(rows, 0)))
