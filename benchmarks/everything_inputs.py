"""The inputs of `everything.py` and `growth.py`. No setting of shiftline was chosen on them.

They need only NumPy, so that every peer gets the same samples. To write one as a CSV file:
python benchmarks/everything_inputs.py KIND ROWS FILE
"""

import sys
from pathlib import Path

import numpy as np

SEED = 60_221


def _modes(rng, n, stay, count):
    """A mode for each sample, which changes at irregular times about `stay` apart."""
    stays = (stay * rng.uniform(0.6, 1.4, 2 * n // stay + 2)).astype(int)
    return np.repeat(rng.integers(1, count, len(stays)).cumsum() % count, stays)[:n]


def _noise(rng, n, memory):
    """Logistic shocks with a fading memory, and a deviation of 1."""
    taps = memory ** np.arange(30)
    return np.convolve(rng.logistic(0, 0.5513, n + 29), taps / np.linalg.norm(taps), "valid")


def quiet(n):
    return 50 + _noise(np.random.default_rng(SEED), n, 0.3)


def steps(n):
    """A flow that moves among four levels."""
    rng = np.random.default_rng(SEED)
    return 50 + 3.0 * _modes(rng, n, 700, 4) + _noise(rng, n, 0.3)


def valve(n):
    """A pressure with two levels."""
    rng = np.random.default_rng(SEED)
    return 6 + 0.5 * _modes(rng, n, 260, 2) + 0.15 * _noise(rng, n, 0.6)


def hum(n):
    """A steady pitch whose loudness switches."""
    rng = np.random.default_rng(SEED)
    return (1 + 1.5 * _modes(rng, n, 300, 2)) * np.sin(0.52 * np.arange(n)) + _noise(rng, n, 0.5)


def gears(n, stay=450):
    """The gear of `shaft` at each sample."""
    return _modes(np.random.default_rng(SEED + 1), n, stay, 3)


def shaft(n, stay=450):
    """A vibration whose period and waveform follow the gear."""
    gear = gears(n, stay)
    phase = np.cumsum(2 * np.pi / np.array([19.0, 27.0, 41.0])[gear])
    wave = np.sin(phase + 0.6 * gear * np.sin(2 * phase))
    return wave + 0.25 * _noise(np.random.default_rng(SEED), n, 0.2)


def phases(n):
    """`shaft` with a handful of changes, however long it is."""
    return shaft(n, n // 5)


def clips(count, length=150):
    """Short recordings of `shaft` as `(count, 1, length)`, and each one's most usual gear."""
    series = shaft(3 * count * length).reshape(-1, 1, length)[::3]
    labels = np.median(gears(3 * count * length).reshape(-1, length)[::3], axis=1)
    return np.ascontiguousarray(series), labels.astype(int)


def count(n):
    """For jobs that make their own data."""
    return n


INPUTS = {make.__name__: make for make in (quiet, steps, valve, hum, shaft, phases, clips, count)}


def write_csv(kind, rows, path):
    """A logger's file: a time each minute, the signal, and for `shaft` the gear."""
    times = np.datetime64("2023-03-01T00:00:00") + 60 * np.arange(rows)
    columns = {"time": times.astype(str), "signal": INPUTS[kind](rows).round(4)}
    if kind == "shaft":
        columns["gear"] = np.array(["low", "middle", "high"])[gears(rows)]
    cells = zip(*(column.tolist() for column in columns.values()), strict=True)
    with Path(path).open("w") as file:
        file.write(",".join(columns) + "\n")
        file.writelines(",".join(map(str, row)) + "\n" for row in cells)


if __name__ == "__main__":
    write_csv(sys.argv[1], int(sys.argv[2]), sys.argv[3])
