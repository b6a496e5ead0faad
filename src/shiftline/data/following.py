"""Whole lines from a pipe or a growing file, going on from where an earlier run stopped."""

import os
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

_BLOCK = 2**20
_OPENING = 1024
_POLL_SECONDS = 0.02


@dataclass
class Bookmark:
    """How much of an input has been handed out, and enough about it to recognise it again."""

    size: int = 0
    checksum: int = 0
    lines: int = 0
    opening: str = ""  # Its first bytes, as Latin-1.

    def take(self, text: bytes) -> tuple[int, list[bytes]]:
        """The number of the first line in `text`, from 1, and its lines."""
        lines = text.splitlines()
        self.opening += text[: _OPENING - len(self.opening)].decode("latin-1")
        self.size += len(text)
        self.checksum = zlib.crc32(text, self.checksum)
        self.lines += len(lines)
        return self.lines - len(lines) + 1, lines

    def clear(self) -> None:
        vars(self).update(vars(Bookmark()))


def new_text(stream: Any, mark: Bookmark, follow: bool, finish: bool) -> Iterator[bytes]:
    """Blocks of whole lines that `mark` has not seen. Pass each to `mark.take`.

    Input that begins with exactly the bytes already seen is a replay, and those are passed over.
    Any other is new from its first byte, and clears `mark`.

    Args:
        stream: An unbuffered binary file.
        mark: What has been seen.
        follow: Wait for the file to grow, until it is truncated or replaced.
        finish: Hand out a last line that has no line end.
    """
    rest = b""
    blocks = iter(lambda: stream.read(_BLOCK), b"")
    for block in chain(_unseen(blocks, mark), _growth(stream, mark) if follow else blocks):
        rest += block
        # A carriage return at the very end may be the first half of a line end.
        end = rest.rfind(b"\n") + 1 or rest.rfind(b"\r", 0, -1) + 1
        end = len(rest) if len(rest) - end > _BLOCK else end
        if end:
            yield rest[:end]
            rest = rest[end:]
    if rest and finish:
        yield rest


def _unseen(blocks: Iterator[bytes], mark: Bookmark) -> Iterator[bytes]:
    """Read until it shows whether this is a replay, and hand out what was new in that."""
    opening, size, checksum = mark.opening.encode("latin-1"), 0, 0
    if mark.size:
        with tempfile.SpooledTemporaryFile(16 * _BLOCK) as held:
            for block in blocks:
                held.write(block)
                if not opening[size:].startswith(block[: max(len(opening) - size, 0)]):
                    break
                checksum = zlib.crc32(block[: mark.size - size], checksum)
                size += len(block)
                if size >= mark.size:
                    break
            if size >= mark.size and checksum == mark.checksum:
                held.seek(mark.size)
            elif held.tell():
                held.seek(0)
                mark.clear()
            yield from iter(lambda: held.read(_BLOCK), b"")


def _growth(stream: Any, mark: Bookmark) -> Iterator[bytes]:
    while True:
        replaced = False
        with suppress(FileNotFoundError):  # Between a rotation's rename and its new file.
            replaced = not os.path.samestat(Path(stream.name).stat(), os.fstat(stream.fileno()))
        place = stream.tell()
        stream.seek(0)
        opening = stream.read(min(place, _OPENING)).decode("latin-1")
        size = stream.seek(0, os.SEEK_END)
        stream.seek(place)
        if size < place or (place and not opening.startswith(mark.opening[:place])):
            return
        if block := stream.read(_BLOCK):
            yield block
        elif replaced:
            return
        else:
            time.sleep(_POLL_SECONDS)
