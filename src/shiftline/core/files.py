"""Atomic writes, and the versioned `.npz` that holds everything shiftline saves."""

import json
import os
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from shiftline.core.errors import InputError

FilePath = str | os.PathLike[str]
_HEADER = "shiftline"


@contextmanager
def atomic_write(path: FilePath) -> Iterator[BinaryIO]:
    """A binary file that replaces `path` only once it is whole."""
    if Path(path).exists() and not Path(path).is_file():  # A pipe or device is never replaced.
        with Path(path).open("wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise InputError(f"cannot write {path}: its folder does not exist; create it first")
    draft = target.with_name(f".shiftline-{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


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
    """The settings and arrays that `save_archive` wrote. Nothing is unpickled."""
    with Path(path).open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                arrays = dict(archive)
            header = json.loads(arrays.pop(_HEADER).tobytes())
            found, written, settings = header["kind"], int(header["version"]), header["settings"]
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error):
            raise InputError(
                f"{path} is not a whole shiftline {kind}: it is cut short, damaged or another "
                "program's (pickles are never opened); make it again with shiftline"
            ) from None
    if found != kind:
        raise InputError(f"{path} holds a {found!r}, not a {kind!r}; pass a saved {kind}")
    if written > version:
        raise InputError(f"{path} has format {written}, newer than {version}; upgrade shiftline")
    return settings, arrays
