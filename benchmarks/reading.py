"""The reader beside `pandas.read_csv`, which is told the separator and the date format.

python benchmarks/reading.py [--rows N] [--cpu-time]
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import print_header, print_row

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


def readers(path, table, spelling, options):
    table.to_csv(path, index=False, **{k: v for k, v in options.items() if k != "low_memory"})
    told = partial(pd.read_csv, path, parse_dates=["time"], date_format=spelling, **options)
    return [told, partial(read_recording, path)]


def compare_loading(path, rows, clock):
    print_header(f"{rows:,} rows", "pandas, told the format (s)", "shiftline (s)", "Ratio")
    for name, table, spelling, options in cases(rows):
        theirs, ours = shortest(readers(path, table, spelling, options), clock)
        print_row(name, f"{theirs:.2f}", f"{ours:.2f}", f"{ours / theirs:.2f}")


def compare_small(path, clock):
    """A fleet reads thousands of these, so what each costs before its first row matters."""
    print_header("1,000 rows", "pandas, told the format (ms)", "shiftline (ms)")
    for name, table, spelling, options in cases(1000):
        times = shortest(readers(path, table, spelling, options), clock, repeats=20)
        print_row(name, *(f"{1e3 * seconds:.1f}" for seconds in times))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "signal.csv"
        clock = time.process_time if args.cpu_time else time.perf_counter
        compare_loading(path, args.rows, clock)
        print()
        compare_small(path, clock)
