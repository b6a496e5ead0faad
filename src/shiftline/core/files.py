"""Files that a user names: checks before long work, and atomic writes. It loads nothing heavy."""

import io
import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from shiftline.core.errors import InputError

FilePath = str | os.PathLike[str]
_OPEN_FILES = Path("/proc/self/fd")


@contextmanager
def naming(path: FilePath) -> Iterator[None]:
    """Put the file's name before what is wrong with it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{'standard input' if path == '-' else path}: {error}") from None


def check_output(output: FilePath, source: FilePath | None = None) -> None:
    """Refuse a result that has nowhere to go, or that would replace its `source`."""
    path = Path(output)
    if path.is_dir():
        raise InputError(f"{os.fspath(output)!r} is a folder; name a file to write")
    if not (path.exists() or path.resolve().parent.is_dir()):
        raise InputError(f"cannot write {output}: its folder does not exist; create it first")
    if source and path.is_file() and Path(source).is_file() and path.samefile(source):
        raise InputError(f"{output} is the file being read; write to another name")


@contextmanager
def atomic_write(path: FilePath) -> Iterator[BinaryIO]:
    """A binary file that replaces `path` only once it is whole.

    If the disk refuses it, the `OSError` names `path`, whatever the writer made of the failure.
    """
    if Path(path).exists() and not Path(path).is_file():  # A pipe or device is never replaced.
        with Path(path).open("wb") as stream:
            yield stream
        return
    check_output(path)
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
