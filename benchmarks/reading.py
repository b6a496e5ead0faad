"""The reader beside `pandas.read_csv`, which is told the separator and the date format.

python benchmarks/reading.py [--rows N] [--cpu-time]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import best_time, print_header, print_row

from shiftline.data.reading import read_recording

ISO = "%Y-%m-%d %H:%M:%S"


def cases(rows):
    """Each file's name, table, date format, and the options that write and read it."""
    rng = np.random.default_rng(0)
    times = pd.date_range("2021-01-01", periods=rows, freq="min")
    one = pd.DataFrame({"time": times.astype(str), "value": rng.normal(20, 2, rows).round(3)})
    yield "ISO, 1 signal", one, ISO, {}
    more = {f"s{i}": rng.normal(size=rows).round(5) for i in range(7)}
    yield "ISO, 8 signals", one.assign(**more), ISO, {}
    yield "ISO, newest first", one[::-1], ISO, {}
    stray = one["value"].astype(object).mask(one.index == rows // 2, "offline")
    yield "ISO, one stray word", one.assign(value=stray), ISO, {"low_memory": False}
    yield "ISO with an offset", one.assign(time=one["time"] + "+02:00"), ISO + "%z", {}
    german = "%d.%m.%Y %H:%M"
    marks = {"sep": ";", "decimal": ","}
    yield "Day first, decimal commas", one.assign(time=times.strftime(german)), german, marks


def shortest(calls, clock, repeats=3):
    """Turn about, so that both meet the same conditions."""
    times = [[] for _ in calls]
    for _ in range(repeats):
        for call, taken in zip(calls, times, strict=True):
            start = clock()
            call()
            taken.append(clock() - start)
    return [min(taken) for taken in times]


def compare_loading(path, rows, clock):
    print_header(f"{rows:,} rows", "pandas, told the format (s)", "shiftline (s)", "Ratio")
    for name, table, spelling, options in cases(rows):
        table.to_csv(path, index=False, **{k: v for k, v in options.items() if k != "low_memory"})
        told = partial(pd.read_csv, path, parse_dates=["time"], date_format=spelling, **options)
        theirs, ours = shortest([told, partial(read_recording, path)], clock)
        print_row(name, f"{theirs:.2f}", f"{ours:.2f}", f"{ours / theirs:.2f}")


def time_commands(path):
    table = next(cases(2000))[1]
    table["value"] += 5 * np.sin(np.cumsum(np.repeat([0.2, 0.5], 1000)))
    table.to_csv(path, index=False)
    print_header("Command, warm, on 2,000 rows", "Wall time (s)")
    for words in (["--help"], ["detect", path], ["score", path]):
        command = [sys.executable, "-m", "shiftline", *words]
        run = partial(subprocess.run, command, check=True, capture_output=True)
        run()
        print_row(f"`shiftline {words[0]}`", f"{best_time(run):.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "signal.csv"
        compare_loading(path, args.rows, time.process_time if args.cpu_time else time.perf_counter)
        print()
        time_commands(path)
