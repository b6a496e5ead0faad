"""Atomic writes, and the versioned `.npz` that holds everything shiftline saves."""

import io
import json
import math
import os
import stat
import tokenize
import uuid
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from shiftline.core.checks import whole
from shiftline.core.errors import InputError

FilePath = str | os.PathLike[str]
_HEADER = "shiftline"
_OPEN_FILES = Path("/proc/self/fd")
_LONGEST_EMPTY_AXES = 1 << 20
# What Python raises on a value of the wrong type, size or shape.
_MISFITS = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


@contextmanager
def atomic_write(path: FilePath) -> Iterator[BinaryIO]:
    """A binary file that replaces `path` only once it is whole.

    If the disk refuses it, the `OSError` names `path`, whatever the writer made of the failure.
    """
    if Path(path).exists() and not Path(path).is_file():  # A pipe or device is never replaced.
        with Path(path).open("wb") as stream:
            yield stream
        return
    if not Path(path).resolve().parent.is_dir():
        raise InputError(f"cannot write {path}: its folder does not exist; create it first")
    with _Draft(path) as draft:
        yield (file := io.BufferedWriter(draft))
        file.flush()
        draft.publish()


class _Draft(io.FileIO):
    """A file's next contents. On Linux they have no name yet, so that a kill leaves no litter."""

    def __init__(self, path: FilePath) -> None:
        self._path, self._target = os.fspath(path), Path(path).resolve()
        self._place = self._target.with_name(f".shiftline-{uuid.uuid4().hex}.tmp")
        self._failure: OSError | None = None
        with self._explained():
            self._unnamed = _unnamed_file(self._target.parent)
            super().__init__(self._place if self._unnamed is None else self._unnamed, "xb")
            with suppress(FileNotFoundError):
                mode = stat.S_IMODE(self._target.stat().st_mode)
                os.chmod(self._unnamed or self._place, mode)  # noqa: PTH101

    def write(self, data: Any) -> int:
        with self._explained():
            return super().write(data)

    def publish(self) -> None:
        if self._failure:  # The writer ignored it.
            raise self._failure
        with self._explained():
            os.fsync(self.fileno())
            if (number := self._unnamed) is not None:
                # Only with a `dir_fd`, which an absolute path ignores, is the link followed.
                os.link(_OPEN_FILES / str(number), self._place, src_dir_fd=number)
            self.close()
            self._place.replace(self._target)

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        with suppress(OSError):  # What it holds is given up anyway.
            self.close()
        self._place.unlink(missing_ok=True)
        if self._failure and error and not isinstance(error, KeyboardInterrupt):
            raise self._failure from None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            advice = f"{error.strerror}, so it is left as it was; fix that, or write elsewhere"
            self._failure = OSError(error.errno, advice, self._path)
            raise self._failure from None


def _unnamed_file(folder: Path) -> int | None:
    if hasattr(os, "O_TMPFILE") and _OPEN_FILES.is_dir():
        with suppress(OSError):  # Not every file system has them.
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    return None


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
