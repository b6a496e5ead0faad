"""Time and peak resident memory on recordings of 10 and 100 million samples. Linux only.

Every figure is a whole process, start-up included. It needs about 10 GB of free temporary space.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import print_header, print_row

REGIME = 100_000
SCORER = "from shiftline.subspace import SST, PeakDetector; scorer = SST(30, scoring_step={step})"
DETECTOR = (
    "from shiftline.online import OnlineResetDetector, PageTwoSidedCusum;"
    "detector = OnlineResetDetector(PageTwoSidedCusum(50, 0.5), threshold=20)"
)
MAP = "import numpy as np; signal = np.load('big.npy', mmap_mode='r')"
SCORING = "--method sst --window 30 --step {step}"
CALLS = {
    "scorer.transform(signal, out='scores.npy')": (SCORER, MAP),
    "scorer.transform('big.parquet')": (SCORER,),
    "PeakDetector(scorer).detect(signal)": (SCORER, MAP),
    "detector.detect(signal)": (DETECTOR, MAP),
    "detector.detect('big.parquet')": (DETECTOR,),
    "detector.feed(signal)": (DETECTOR, MAP),
}
COMMANDS = {
    "score big.npy --output scores.npy": SCORING,
    "score big.parquet --output scores.parquet": SCORING,
    "detect big.parquet --method sst": "--window 30 --step {step}",
    "watch big.parquet": "--algorithm page --threshold 20",
}


def write_files(length):
    """A noisy tone whose level and pitch change. The Parquet file is one row group, with times."""
    import numpy as np
    import polars as pl
    from arro3.core import RecordBatchReader
    from arro3.io import write_parquet

    signal = np.lib.format.open_memmap("big.npy", "w+", float, (length,))
    rng, starts = np.random.default_rng(0), range(0, length, REGIME)
    for number, start in enumerate(starts):
        tone = np.sin(rng.uniform(0.2, 1.2) * np.arange(REGIME))
        signal[start : start + REGIME] = tone + 3 * (number % 2) + rng.normal(0, 0.3, REGIME)

    def batch(start):
        times = np.datetime64("2024-01-01", "ms") + 100 * np.arange(start, start + REGIME)
        frame = pl.DataFrame({"time": times, "flow": signal[start : start + REGIME]})
        return RecordBatchReader.from_stream(frame).read_next_batch()

    batches = RecordBatchReader.from_batches(batch(0).schema, map(batch, starts))
    write_parquet(batches, "big.parquet", compression="snappy", max_row_group_size=length)


def measure(arguments, folder):
    """The seconds and the megabytes of one process. This one stays small, lest it be counted."""
    start = time.perf_counter()
    with tempfile.TemporaryFile() as notes:
        command = [sys.executable, *arguments]
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=notes)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            notes.seek(0)
            sys.exit(notes.read().decode())
    seconds = time.perf_counter() - start
    for output in Path(folder).glob("scores.*"):
        output.unlink()
    return f"{seconds:.1f}", f"{usage.ru_maxrss * 1024 / 1e6:.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--step", type=int, default=100, help="1 takes about an hour")
    parser.add_argument("--millions", type=int, nargs="+", default=[10, 100])
    parser.add_argument("--only", default="", help="the rows that contain this text")
    parser.add_argument("--write", type=int, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.write:
        return write_files(args.write)
    cases = {
        call: ["-c", ";".join([*setup, call]).format(step=args.step)]
        for call, setup in CALLS.items()
    } | {
        f"shiftline {words}": [
            "-m",
            "shiftline",
            *f"{words} {flags}".format(step=args.step).split(),
        ]
        for words, flags in COMMANDS.items()
    }
    rows = {name: [] for name in cases if args.only in name}
    for length in (2 * REGIME, *(millions * 10**6 for millions in args.millions)):
        with tempfile.TemporaryDirectory() as folder:
            measure([Path(__file__).resolve(), "--write", str(length)], folder)
            for name, cells in rows.items():
                if length > 2 * REGIME:
                    cells += measure(cases[name], folder)
                elif "signal" in name:  # The first, short round compiles.
                    measure(cases[name], folder)
    units = [f"{n} million, {unit}" for n in args.millions for unit in ("s", "MB")]
    print_header("Call or command", *units)
    for name, cells in rows.items():
        print_row(f"`{name}`", *cells)


if __name__ == "__main__":
    main()
