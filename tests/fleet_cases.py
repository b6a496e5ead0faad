"""Small fleets, and detectors that misbehave, in a module that workers can import."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from shiftline import Detection

SHIFTED = ["s2", "s7"]


def sensors(count=12, length=200, seed=0):
    """Noise by name. Those in SHIFTED step up halfway, s7 by more."""
    rng = np.random.default_rng(seed)
    steps = {"s2": 3, "s7": 6}
    late = np.arange(length) >= length // 2
    noise = {f"s{i}": rng.normal(size=length).round(3) for i in range(count)}
    return {name: (x + steps.get(name, 0) * late).round(3) for name, x in noise.items()}


def timed(x):
    return pd.DataFrame({"time": pd.date_range("2024-03-01", periods=len(x), freq="h"), "value": x})


def long_frame(series):
    parts = [timed(x).assign(sensor=name) for name, x in series.items()]
    return pd.concat(parts).sort_values("time", kind="stable", ignore_index=True)


def write_files(folder, series):
    folder.mkdir(exist_ok=True)
    for name, x in series.items():
        timed(x).to_csv(folder / f"{name}.csv", index=False)
    return folder


def write_parquet(frame, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    pl.DataFrame({name: frame[name].to_numpy() for name in frame}).write_parquet(path)


@dataclass
class Jump:
    """The largest jump. It logs each call, and ends its process on a series that starts at 666.

    With `once`, only the first such call does. `pause` leaves time to kill a worker from outside.
    """

    log: Path
    once: bool = False
    pause: float = 0.0

    def detect(self, x):
        with self.log.open("a") as file:
            print(os.getpid(), x[0], file=file)
        if x[0] == 666 and not (self.once and self.log.read_text().count(" 666.0") > 1):
            os._exit(1)
        time.sleep(self.pause)
        jumps = np.abs(np.diff(x))
        return Detection((int(jumps.argmax()) + 1,), float(jumps.max()))

    def calls(self):
        lines = self.log.read_text().splitlines() if self.log.exists() else []
        return [(int(pid), float(first)) for pid, first in map(str.split, lines)]
