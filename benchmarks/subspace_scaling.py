"""Growth, memory, start-up and `estimate_runtime`: python benchmarks/subspace_scaling.py"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import best_time, peak_megabytes, print_header, print_row, run_json
from subspace_signals import tones

from shiftline import subspace

CASES = [("SST", 30, 1, 1), ("ESST", 240, 1, 1), ("MSST", 2000, 8, 400)]


def measure(name, window, channels, step, length):
    """In a process of its own, so that the peak memory is this run's."""
    scorer = getattr(subspace, name)(window, scoring_step=step)
    piece = tones(100_000, channels, window)
    x = np.tile(piece, (length // len(piece), 1))
    scorer.transform(piece[: 3 * window])
    before = peak_megabytes()
    seconds = best_time(lambda: scorer.transform(x), repeats=1)
    working = peak_megabytes() - before - 8 * length / 2**20
    print(json.dumps([seconds, working, scorer.estimate_runtime(x)[0]]))


def command_times():
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "small.csv")
        np.savetxt(file, tones(2000, 1, 80))
        environment = os.environ | {"NUMBA_CACHE_DIR": folder}

        def seconds(*arguments, repeats=3):
            command = [sys.executable, "-m", "shiftline", *arguments]
            options = {"env": environment, "check": True, "capture_output": True}
            return f"{best_time(lambda: subprocess.run(command, **options), repeats):.2f}"

        print_header("command", "first run ever, s", "later, s")
        for flags in (["--method", "weighted"], []):
            environment["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(dir=folder)
            first = seconds("detect", file, *flags, repeats=1)
            print_row(f"`{' '.join(['detect', *flags])}`", first, seconds("detect", file, *flags))
        print_row("`--help`", "", seconds("--help"))


def main():
    print_header("scorer", "samples", "seconds", "estimated", "working memory, MB")
    for case in CASES:
        for length in (1_000_000, 10_000_000):
            seconds, working, estimate = run_json(__file__, json.dumps([*case, length]))
            label = "{}, window {}, {} channels, step {}".format(*case)
            print_row(label, f"{length:,}", f"{seconds:.1f}", f"{estimate:.1f}", round(working))
    print()
    command_times()


if __name__ == "__main__":
    measure(*json.loads(sys.argv[1])) if sys.argv[1:] else main()
