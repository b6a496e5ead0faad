"""Subspace scores beside changepoynt: python benchmarks/subspace.py [tones|noise]"""

import json
import sys
from pathlib import Path
from statistics import geometric_mean

from harness import best_time, peer_python, print_header, print_row, run_json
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


def seconds_per_position(name, method, channels, window, step, signal):
    scorer = getattr(subspace, name)(window, method=method, scoring_step=step)
    positions = 10_000 if step == 1 else max(100_000 // window, 128)
    if signal == "noise" and name.endswith("ESST"):  # It costs more with the matrix's height.
        positions = min(positions, max(2_000_000 // (window * channels), 512))
    region = scorer.covered_regions()[0]
    x = SIGNALS[signal](region + positions * step, channels, window)
    scorer.transform(x[: region + 300])
    return best_time(lambda: scorer.transform(x), repeats=2) / positions


def main(signal="tones"):
    python = peer_python("changepoynt")
    steps = {"1": lambda window: 1, "window // 5": lambda window: window // 5}
    if signal == "noise":
        del steps["window // 5"]
    cells = [(*row, w, step(w), signal) for step in steps.values() for row in ROWS for w in WINDOWS]
    script = Path(__file__).with_name("subspace_peer.py")
    timed = zip(cells, run_json(script, json.dumps(cells), python=python), strict=True)
    for label in steps:
        print(f"\n{signal}, scoring_step = {label}: our µs a position (times faster)\n")
        print_header("class, method, channels", *WINDOWS)
        ratios = []
        for row in ROWS:
            texts = []
            for _ in WINDOWS:
                cell, theirs = next(timed)
                ours = seconds_per_position(*cell)
                ratios.append(theirs / ours)
                texts.append(f"{ours * 1e6:.{0 if ours > 1e-5 else 1}f} ({ratios[-1]:.0f}x)")
            print_row(", ".join(map(str, row)), *texts)
        print(f"\nGeometric mean {geometric_mean(ratios):.1f}x, worst cell {min(ratios):.1f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])
