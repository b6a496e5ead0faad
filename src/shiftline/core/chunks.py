"""Arrays larger than memory: read a chunk at a time, and collected in temporary files.

Every page of a memory map that was touched counts as resident memory. So a chunk is copied out
and its pages are handed back, and a long result is written to a file and mapped afterwards.
"""

import math
import mmap
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from shiftline.core.errors import InputError

CHUNK = 2**19  # Numbers that are held at once.
LONG = 2**22  # Numbers past which a mapped array or a file goes in chunks.
# Linux caches a file in pieces as large as its writes, and maps a whole piece at one touch.
_WRITE = 2**16
PICKS = 256  # Scattered rows that are looked up before their pages are handed back.
_ARRAYS = (np.ndarray, np.memmap)
_REMEDY = "set TMPDIR to a folder with more room"


def is_long(data: object) -> bool:
    """Whether `data` is a memory-mapped array, or a view of one, that is best not read whole."""
    array: Any = data
    return type(data) in _ARRAYS and array.size > LONG and is_mapped(array)


def is_mapped(array: NDArray[Any]) -> bool:
    return _map(array) is not None


def spans(length: int, width: int = 1) -> Iterator[slice]:
    """Consecutive slices of `length` rows, a chunk each if a row has `width` numbers."""
    size = max(CHUNK // width, 1)
    return (slice(first, min(first + size, length)) for first in range(0, length, size))


def read(array: NDArray[Any], rows: slice) -> NDArray[Any]:
    """`array[rows]`. From a memory map it is a copy, which leaves no page of the map resident."""
    part = array[rows]
    if not is_mapped(array):
        return part
    copy = np.empty(part.shape, part.dtype)
    # One column of a wide file touches the pages of all the others.
    for span in spans(len(part), max(abs(part.strides[0]) // 8, 1)):
        copy[span] = part[span]
        release(array)
    return copy


def chunks(array: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """All of `array`, in consecutive runs of rows."""
    return (read(array, span) for span in spans(len(array), math.prod(array.shape[1:])))


def picked(array: NDArray[Any], rows: Sequence[int]) -> NDArray[Any]:
    """`array[rows]`, without leaving the pages around each of them resident."""
    places, parts = np.asarray(rows, np.intp), [array[:0]]
    for first in range(0, len(places), PICKS):
        parts.append(array[places[first : first + PICKS]])
        release(array)
    return np.concat(parts)


def release(array: NDArray[Any]) -> None:
    """Hand back the resident pages of the map behind `array`. Its values stay as they are."""
    mapped = _map(array)
    # The pages of a copy-on-write map are the only home of the caller's changes.
    if mapped is not None and mapped.mode != "c" and hasattr(mmap, "MADV_DONTNEED"):
        mapped.base.madvise(mmap.MADV_DONTNEED)


def file_of(data: object) -> Any:
    """The path of the file that `data` maps, or None."""
    return getattr(_map(data), "filename", None) if isinstance(data, np.ndarray) else None


def _map(array: Any) -> Any:
    """The `np.memmap` that owns the memory of `array`, or None."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array if isinstance(array, np.memmap) and array.base is not None else None


class Pager:
    """Stands in for a mapped `array` before code that only takes slices of its rows."""

    def __init__(self, array: NDArray[Any]) -> None:
        self._array, self.shape = array, array.shape

    def __len__(self) -> int:
        return len(self._array)

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        return read(self._array, rows)


def check_room(needed: int) -> None:
    """Refuse to begin temporary files of so many bytes in all, if they would not fit."""
    if needed > (free := shutil.disk_usage(folder := tempfile.gettempdir()).free):
        raise InputError(
            f"a recording this long needs {needed / 1e9:,.2f} GB of temporary files, and "
            f"{folder} has {free / 1e9:,.2f} GB free; {_REMEDY}"
        )


class Spool:
    """Collects up to `shape[0]` rows in a nameless temporary file, which ends with their map."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> None:
        self._row, self.dtype, self._length = shape[1:], np.dtype(dtype), 0
        check_room(math.prod(shape) * self.dtype.itemsize)
        self._file = tempfile.TemporaryFile()  # noqa: SIM115

    def append(self, rows: NDArray[Any]) -> None:
        data = np.ascontiguousarray(rows, self.dtype).reshape(-1).view(np.uint8).data
        try:
            self._file.writelines(data[at : at + _WRITE] for at in range(0, len(data), _WRITE))
            self._file.flush()
        except OSError as error:  # A quota, or another program that took the room.
            advice = f"{error.strerror} for a temporary file; {_REMEDY}"
            raise OSError(error.errno, advice, tempfile.gettempdir()) from None
        self._length += len(rows)

    def mapped(self) -> NDArray[Any]:
        """The rows so far. Nothing can be appended after this."""
        with self._file as file:
            return np.memmap(file, self.dtype, "r+", shape=(self._length, *self._row))

    def __del__(self) -> None:
        with suppress(AttributeError, OSError):  # It was never opened, or the disk is full.
            self._file.close()


def gathered(
    parts: Iterable[NDArray[Any]], shape: tuple[int, ...], on_disk: bool, dtype: DTypeLike = float
) -> NDArray[Any]:
    """The consecutive `parts` of an array of this `shape` as one, memory-mapped if `on_disk`."""
    if not on_disk:
        return filled(np.empty(shape, dtype), parts)
    spool = Spool(shape, dtype)
    for part in parts:
        spool.append(part)
    return spool.mapped()


def filled(out: NDArray[Any], parts: Iterable[NDArray[Any]]) -> NDArray[Any]:
    """`out`, overwritten with its consecutive `parts`."""
    first = 0
    for part in parts:
        out[first : first + len(part)] = part
        first += len(part)
        release(out)
    return out


def padded(array: NDArray[Any], first: int, stop: int, fill: float) -> NDArray[Any]:
    """`array[first:stop]` of a one-dimensional array that is `fill` beyond both its ends."""
    part = np.full(stop - first, fill)
    low, high = max(first, 0), min(stop, len(array))
    if low < high:
        part[low - first : high - first] = read(array, slice(low, high))
    return part
