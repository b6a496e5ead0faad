"""The versioned `.npz` that holds every saved model and state, and `.npy` read with suspicion."""

import json
import math
import os
import tokenize
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from shiftline.core.checks import whole
from shiftline.core.errors import InputError
from shiftline.core.files import FilePath, atomic_write

_HEADER = "shiftline"
_LONGEST_EMPTY_AXES = 1 << 20
# What Python raises on a value of the wrong type, size or shape.
_MISFITS = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


def save_archive(
    path: FilePath,
    kind: str,
    version: int,
    settings: Mapping[str, Any],
    arrays: Mapping[str, NDArray[Any]],
) -> None:
    """Save JSON `settings` and `arrays` as a `kind` of file, under exactly the name given."""
    header = json.dumps({"kind": kind, "version": version, "settings": settings})
    members = {_HEADER: np.frombuffer(header.encode(), np.uint8), **arrays}
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in members.items():
            # A bare ZipInfo has a fixed date, so that equal contents give equal bytes.
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


def load_archive(
    path: FilePath, kind: str, version: int
) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The settings and arrays that `save_archive` wrote. Nothing is unpickled.

    The arrays take no more memory than the file's size. Rebuild from them under `unpacking`.
    """
    with Path(path).open("rb") as file:
        try:
            arrays = _members(file)
            header = json.loads(arrays.pop(_HEADER).tobytes())
            found, written = header["kind"], whole("version", header["version"])
            settings = {**header["settings"]}
        # The last two are zipfile's answers to an offset before the start, and to encryption.
        except (*_MISFITS, EOFError, zipfile.BadZipFile, OSError, RuntimeError):
            raise InputError(
                f"{path} is not a whole shiftline {kind}: it is cut short, damaged or another "
                "program's (pickles are never opened); make it again with shiftline"
            ) from None
    if found != kind:
        raise InputError(f"{path} holds a {found!r:.60}, not a {kind!r}; pass a saved {kind}")
    if written > version:
        raise InputError(f"{path} has format {written}, newer than {version}; upgrade shiftline")
    return settings, arrays


@contextmanager
def unpacking(path: FilePath, remedy: str) -> Iterator[None]:
    """Turn any misfit among the values that `path` held into one error with this `remedy`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except _MISFITS:
        raise InputError(f"{path} is damaged; {remedy}") from None


def read_array(stream: IO[bytes], size: int) -> NDArray[Any]:
    """The `.npy` array in a `stream` of `size` bytes. A header that claims more is a ValueError."""
    array_shape(stream, size)
    stream.seek(0)
    array: NDArray[Any] = np.lib.format.read_array(stream, allow_pickle=False)
    return array


def array_shape(stream: IO[bytes], size: int) -> tuple[int, ...]:
    """The shape that `read_array` would give, with a record's fields as one more axis."""
    npy = np.lib.format
    try:
        first = npy.read_magic(stream) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(
            stream
        )
    except (*_MISFITS, SyntaxError, tokenize.TokenError):
        raise ValueError("the header is damaged") from None
    claimed = math.prod(shape) * dtype.itemsize
    hollow = not claimed and math.prod(filter(None, shape)) > _LONGEST_EMPTY_AXES
    if claimed > size - stream.tell() or hollow or min(shape, default=0) < 0:
        raise ValueError("the header claims more than the file holds")
    return (*shape, len(dtype.names)) if dtype.names else shape


def _members(file: BinaryIO) -> dict[str, NDArray[Any]]:
    arrays, room = {}, os.fstat(file.fileno()).st_size
    with zipfile.ZipFile(file) as archive:
        for entry in archive.infolist():
            room -= entry.file_size
            if room < 0 or entry.compress_type != zipfile.ZIP_STORED:
                raise ValueError("not as save_archive writes it")
            with archive.open(entry) as member:
                arrays[entry.filename.removesuffix(".npy")] = read_array(member, entry.file_size)
                if member.read(1):  # Only at a member's end is its checksum compared.
                    raise ValueError("bytes are left over")
    return arrays
