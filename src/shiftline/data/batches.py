"""The rows of a Parquet or `.npy` file, a batch at a time."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shiftline.core import chunks
from shiftline.core.archives import array_shape
from shiftline.core.errors import InputError
from shiftline.core.files import FilePath
from shiftline.data.formats import NPY, PARQUET, array_cells, cells_of, scan_parquet
from shiftline.data.table import distinct_names

_LEAST_ROWS = 1000  # Fewer would not show which column is the clock.


def is_binary(path: FilePath) -> bool:
    """Whether `path` is a Parquet or `.npy` file. A pipe is not looked into."""
    return _opening(path).startswith((PARQUET, NPY))


def _opening(path: FilePath) -> bytes:
    if path == "-" or not Path(path).is_file():
        return b""
    with Path(path).open("rb") as file:
        return file.read(len(NPY))


@dataclass(frozen=True, eq=False)
class Batches:
    """A file of `length` rows and `width` columns. `array` maps it, unless it is Parquet."""

    path: FilePath
    length: int
    width: int
    array: Any = None

    @property
    def size(self) -> int:
        return max(chunks.CHUNK // self.width, _LEAST_ROWS)

    @cached_property
    def head(self) -> pd.DataFrame:
        """The first batch, with all its columns as the file names them."""
        return next(self._cells(slice(None)))

    def cells(self, names: Sequence[str]) -> Iterator[pd.DataFrame]:
        """The columns that the reader calls `names`, indexed by each row's number from 1."""
        known, first = distinct_names(list(self.head.columns)), 1
        for cells in self._cells([known.index(name) for name in names]):
            rows = pd.RangeIndex(first, first := first + len(cells))
            yield cells.set_axis(list(names), axis="columns").set_axis(rows)

    def _cells(self, places: Any) -> Iterator[pd.DataFrame]:
        if self.array is None:
            return (cells_of(frame[:, places]) for frame in self._frames())
        rows = (slice(first, first + self.size) for first in range(0, self.length, self.size))
        return (array_cells(chunks.read(self.array, part)).iloc[:, places] for part in rows)

    def _frames(self) -> Iterator[Any]:
        # polars decodes a row group at a time, and one row group may be the whole file.
        import polars as pl
        from arro3.io import read_parquet

        try:
            for batch in read_parquet(Path(self.path), batch_size=self.size):
                frame = pl.DataFrame(batch)
                yield frame.drop(name for name, kind in frame.schema.items() if kind.is_nested())
        except (KeyboardInterrupt, SystemExit, GeneratorExit, MemoryError):
            raise
        except BaseException as error:  # arro3 has no class of its own, and may even panic.
            raise InputError(f"cannot open the Parquet file ({error}); save it again") from None


def long_batches(path: FilePath) -> Batches | None:
    """The batches of a Parquet or `.npy` file that is too long to read whole, else None.

    What is wrong with a file that does not open is left for the whole-file reader to say.
    """
    opening = _opening(path)
    found = _parquet(path) if opening.startswith(PARQUET) else opening == NPY and _npy(path)
    if found and found.length * found.width > chunks.LONG and found.length > found.size:
        return found
    return None


def _parquet(path: FilePath) -> Batches | None:
    import polars as pl

    try:
        scan = scan_parquet(Path(path).resolve())
        return Batches(path, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
    except (pl.exceptions.PolarsError, OSError):
        return None


def _npy(path: FilePath) -> Batches | None:
    try:
        with Path(path).open("rb") as file:
            shape = array_shape(file, Path(path).stat().st_size)
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError):
        return None
    if len(shape) not in (1, 2) or not array.size or not array.ndim:
        return None
    return Batches(path, len(array), math.prod(shape[1:]), array)
