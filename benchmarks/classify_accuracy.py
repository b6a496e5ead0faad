"""`shiftline classify` on simulated plant recordings with few labels.

Run `python benchmarks/classify_accuracy.py [FIRST_SEED [SEEDS]]`. Each seed is tried with each way
of labelling.
"""

import io
import sys
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from classify_plants import DEVELOPMENT, HELD_OUT, LABELLING, old_and_new
from harness import print_header, print_row

from shiftline.cli.main import main as shiftline


def classify(*arguments):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        assert shiftline(["classify", *map(str, arguments)]) == 0, err.getvalue()
    return out.getvalue()


def changes(labels):
    return np.flatnonzero(labels[1:] != labels[:-1]) + 1


def by_command(old, new):
    """The share of rows right, how many cuts are too many, and each change's distance from one."""
    with tempfile.TemporaryDirectory() as folder:
        table, model = Path(folder, "table.csv"), Path(folder, "model.npz")
        old.to_csv(table, index=False)
        classify("train", table, "-m", model)
        new.drop(columns="state").to_csv(table, index=False)
        found = pd.read_csv(io.StringIO(classify("predict", table, "-m", model, "-o", "-")))
    truth = new["state"].to_numpy()
    right = np.repeat(found["label"], found["end"] - found["start"]).to_numpy() == truth
    misses = np.abs(changes(truth)[:, None] - found["start"].to_numpy()).min(axis=1)
    return right.mean(), max(len(found) - 1 - len(misses), 0), misses


def measure(columns, seeds):
    results = [by_command(*old_and_new(columns, *case)) for case in product(LABELLING, seeds)]
    right, extra, misses = map(np.array, zip(*results, strict=True))
    errors = "{:.0f}, {:.0f}".format(*np.quantile(misses, [0.5, 0.9]))
    return f"{right.mean():.3f}", f"{right.min():.2f}", errors, f"{extra.mean():.2f}"


def main(first=2000, count=10):
    titles = "Rows right", "Worst", "Cut error: median, 90%", "Extra cuts a file"
    for group, families in (("Development", DEVELOPMENT), ("Held out", HELD_OUT)):
        print_header(group, *titles)
        for name, columns in families.items():
            print_row(name, *measure(columns, range(first, first + count)))
        print()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
