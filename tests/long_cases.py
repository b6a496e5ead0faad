"""Small files that count as long, so that every chunk boundary is met in milliseconds."""

import numpy as np
import polars as pl

from shiftline.core import chunks

LENGTH = 7013


def shrink_chunks(monkeypatch, chunk=701):
    monkeypatch.setattr(chunks, "CHUNK", chunk)
    monkeypatch.setattr(chunks, "LONG", 3000)


def changing(channels=1, length=LENGTH):
    """Noisy tones whose pitch and level change three times."""
    rng = np.random.default_rng(channels)
    part = np.arange(length) * 4 // length
    tone = np.sin(np.cumsum(np.array([0.3, 0.6, 0.2, 0.5])[part])) + 2 * (part % 2)
    signal = tone[:, None] + rng.normal(0, 0.1, (length, channels))
    return signal[:, 0] if channels == 1 else signal


def mapped(path, array, mode="r"):
    np.save(path, array)
    return np.load(path, mmap_mode=mode)


def seconds(length=LENGTH):
    return np.datetime64("2024-03-31T00:10", "ms") + np.arange(length) * np.timedelta64(1, "s")


def parquet(path, **columns):
    """One row group, with NaN saved as null."""
    pl.DataFrame(columns, nan_to_null=True).write_parquet(path, row_group_size=10**6)
    return path
