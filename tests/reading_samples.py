"""One small recording, and ways to write it, for the reader's tests."""

import numpy as np
import pandas as pd
from numpy.testing import assert_array_equal

from shiftline.data.reading import read_recording
from shiftline.data.table import Hints

_rng = np.random.default_rng(0)
TIMES = pd.date_range("2024-03-01", periods=120, freq="2h")
VALUES = np.c_[_rng.normal(20, 1, 120).round(2), _rng.normal(1100, 200, 120).round(1)]
NAMES = ("Température °C", "flow")
FRAME = pd.DataFrame({"timestamp": TIMES, **dict(zip(NAMES, VALUES.T, strict=True))})


def as_text(frame=FRAME, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def save(folder, content, name="sample.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read_text(folder, content, time=None, columns=None, ignore=(), **hints):
    return read_recording(save(folder, content), time, columns, ignore, Hints(**hints))


def assert_clean(recording, names=NAMES, times=TIMES):
    assert_array_equal(recording.values, VALUES)
    assert recording.columns == names
    assert list(recording.clock) == list(times)


def changing_step(path, **columns):
    """Write 1,200 dated rows of a wave that steps up at index 600."""
    noise = np.random.default_rng(1).normal(0, 0.05, 1200)
    frame = pd.DataFrame({"time": pd.date_range("2024-03-01", periods=1200, freq="min")})
    frame["flow"] = np.sin(0.6 * np.arange(1200)) + np.repeat([0, 4], 600) + noise
    frame = frame.assign(**columns)
    frame.to_csv(path, index=False)
    return frame
