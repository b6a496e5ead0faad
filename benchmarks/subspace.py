"""Subspace scores beside changepoynt: python benchmarks/subspace.py [tones] [sparse] [noise]

"tones" and "sparse" are wall time on all cores, at steps of 1 and of a fifth of the window.
"noise" is processor time on one thread, which holds on a busy machine too.
"""

import json
import os
import sys
import time
from itertools import islice
from pathlib import Path
from statistics import geometric_mean
from unittest import mock

from harness import peer_python, print_header, print_row, run_json, steady_time
from subspace_signals import SIGNALS

from shiftline import subspace

WINDOWS = (30, 60, 120, 240, 500, 1000, 2000)
ROWS = [
    ("SST", "ika", 1),
    ("SST", "rsvd", 1),
    ("ESST", "fbrsvd", 1),
    ("ESST", "rsvd", 1),
    *(("MSST", method, channels) for method in ("ika", "rsvd") for channels in (2, 8)),
    *(("MESST", "rsvd", channels) for channels in (2, 8)),
]
DEFAULT_ROWS = [row for row in ROWS if row[1] == getattr(subspace, row[0])().method]
ONE_THREAD = {
    f"{name}_THREADS": "1" for name in ("SHIFTLINE", "NUMBA_NUM", "OMP_NUM", "OPENBLAS_NUM")
}
# The signal, the rows, the step for a window, the clock, and the environment.
TABLES = {
    "tones": ("tones", ROWS, lambda window: 1, "perf_counter", {}),
    "sparse": ("tones", ROWS, lambda window: window // 5, "perf_counter", {}),
    "noise": ("noise", DEFAULT_ROWS, lambda window: 1, "process_time", ONE_THREAD),
}


def seconds_per_position(name, method, channels, window, step, signal, clock):
    scorer = getattr(subspace, name)(window, method=method, scoring_step=step)
    positions = 10_000 if step == 1 else max(100_000 // window, 128)
    if signal == "noise" and name.endswith("ESST"):  # It costs more with the matrix's height.
        positions = min(positions, max(1_000_000 // (window * channels), 512))
    region = scorer.covered_regions()[0]
    x = SIGNALS[signal](region + positions * step, channels, window)
    scorer.transform(x[: region + 100])
    return steady_time(lambda: scorer.transform(x), getattr(time, clock), enough=0.15) / positions


def print_table(title, signal, rows, step, clock):
    cells = [(*row, window, step(window), signal) for row in rows for window in WINDOWS]
    script = Path(__file__).with_name("subspace_peer.py")
    theirs = run_json(script, json.dumps(cells), clock, python=peer_python("changepoynt"))
    timed, ratios = zip(cells, theirs, strict=True), []
    print(f"\n{title}: our µs a position (times faster)\n")
    print_header("class, method, channels", *WINDOWS)
    for row in rows:
        texts = []
        for cell, peer in islice(timed, len(WINDOWS)):
            ours = seconds_per_position(*cell, clock)
            ratios.append(peer / ours)
            texts.append(f"{ours * 1e6:.{0 if ours > 1e-5 else 1}f} ({ratios[-1]:.0f}x)")
        print_row(", ".join(map(str, row)), *texts)
    print(f"\nGeometric mean {geometric_mean(ratios):.1f}x, worst cell {min(ratios):.1f}x")


if __name__ == "__main__":
    for title in sys.argv[1:] or ["tones", "sparse"]:
        *table, environment = TABLES[title]
        with mock.patch.dict(os.environ, environment):
            print_table(title, *table)
