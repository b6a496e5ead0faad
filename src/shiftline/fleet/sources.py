"""From what the user names to pieces: files, folders, patterns, datasets and data in memory."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from shiftline.core.containers import is_a
from shiftline.core.errors import InputError
from shiftline.core.wording import counted
from shiftline.data.formats import cells_of, load_table, typed_table
from shiftline.data.recording import Recording
from shiftline.data.table import Table, listing
from shiftline.fleet.journal import journal_path
from shiftline.fleet.pieces import (
    File,
    Held,
    Loose,
    Piece,
    Reading,
    file_identity,
    legible,
    sections,
)

_PARQUET = (".parquet", ".parq", ".pq")
_TEXT = (".csv", ".tsv", ".txt", ".dat", ".json", ".jsonl", ".ndjson", ".gz")
_TABLES = (*_PARQUET, *_TEXT, ".npy", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_SMALL_PARQUET = 2**22  # Bytes. Below this, one reading costs less than a census of the groups.
_DIGITS = re.compile(r"\d+")


@dataclass(eq=False)
class Sources:
    """A fleet's input.

    Attributes:
        reading: How each piece is read.
        outputs: The files that the run will write, which are never input.
        by: The columns that name a series.
        notes: What was read, and what was passed over.
    """

    reading: Reading
    outputs: tuple[str, ...] = ()
    by: tuple[str, ...] = ()
    pieces: list[Piece] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def count(self) -> int:
        """About how many series there are."""
        return sum(piece.count for piece in self.pieces)

    def add(self, by: Iterable[str], pieces: Iterable[Piece]) -> None:
        self.by = tuple(dict.fromkeys((*self.by, *by)))
        self.pieces += pieces

    def add_data(self, data: Any) -> None:
        """Anything that the Python interface takes."""
        if isinstance(data, str | os.PathLike):
            return self.add_paths([os.fspath(data)])
        if any(is_a(data, library, "DataFrame") for library in ("pandas", "polars")):
            return self._add_frame(data)
        if (
            is_a(data, "numpy", "ndarray")
            or is_a(data, "pandas", "Series")
            or not isinstance(data, Iterable)
        ):
            raise InputError(
                f"cannot tell the series in one {type(data).__name__} apart; pass a dict or list "
                "of series, such as list(array) for one in each row, or paths or a long table"
            )
        named = dict(data if isinstance(data, Mapping) else enumerate(data))
        paths = [isinstance(one, str | os.PathLike) for one in named.values()]
        if all(paths) and not isinstance(data, Mapping):
            return self.add_paths(list(map(os.fspath, named.values())))
        if self.reading.by:
            raise InputError(
                "by is for long tables; these series are apart already, so leave it out"
            )
        self.add(["series"], (self._named({"series": str(k)}, one) for k, one in named.items()))

    def add_paths(self, words: list[str], alone: bool = True) -> None:
        """Files, folders and patterns. `alone` says that no other source will join them."""
        found: dict[str, str] = {}
        for path in (path for word in words for path in self._matches(word)):
            found.setdefault(os.path.abspath(path), path)  # noqa: PTH100
        paths = list(found.values())
        alone = alone and len(words) == 1 and paths == words
        if "-" in paths and not (alone and self.reading.by):
            raise InputError("standard input cannot be one of several files; save it first")
        if alone and self.reading.by and not Path(words[0]).is_dir():
            return self._add_long_file(words[0])
        for path in paths:
            if Path(path).is_dir():
                self._add_folder(path, alone)
            else:
                self._add_files([path])

    def _named(self, group: dict[str, str], data: Any) -> Piece:
        if isinstance(data, str | os.PathLike):
            return File.at(os.fspath(data), group)
        if isinstance(data, Recording):
            return Held(group, len(data.values), 1, data)
        shape = getattr(data, "shape", None) or (len(data) if hasattr(data, "__len__") else 0,)
        return Loose(group, shape[0], 1, data)

    def _add_frame(self, frame: Any) -> None:
        if not self.reading.by:
            raise InputError(
                "say which column names each row's series, with by=...; if each column is a "
                "series, pass {name: frame[name] for name in frame.columns}"
            )
        if isinstance(frame, pd.DataFrame):
            meant = any(frame.index.names) or isinstance(frame.index, pd.DatetimeIndex)
            cells = frame.reset_index(drop=not meant, allow_duplicates=True)
        else:
            cells = cells_of(frame)
        self._add_table(typed_table(cells, self.reading.group_hints))

    def _add_long_file(self, path: str) -> None:
        try:
            regular = Path(path).is_file() and path != "-"
            if regular and Path(path).stat().st_size > _SMALL_PARQUET and _is_parquet(path):
                return self._add_dataset({path: {}}, {})
            source = file_identity(str(Path(path).absolute())) if regular else None
            self._add_table(load_table(path, self.reading.group_hints), source)
        except InputError as error:
            raise InputError(f"{'standard input' if path == '-' else path}: {error}") from None

    def _add_table(self, table: Table, source: Any = None) -> None:
        long = self.reading.split(table)
        self.add(long.by, sections(long, source))
        self.notes.append(long.note)

    def _add_files(self, paths: list[str]) -> None:
        by = self.reading.by
        files = (File.at(path, {self._file_column: legible(path)}, bool(by)) for path in paths)
        self.add([self._file_column, *by], files)

    @property
    def _file_column(self) -> str:
        return "path" if "file" in map(str.casefold, self.reading.by) else "file"

    def _add_folder(self, root: str, alone: bool) -> None:
        paths: list[str] = []
        others: list[str] = []
        for path, is_table in _listed(root):
            (paths if is_table else others).append(path)
        paths = self._inputs(paths)
        if others := [path for path in others if not self._is_ours(path)]:
            examples = listing([Path(path).name for path in sorted(others)], 3)
            self.notes.append(f"passed over {counted(len(others), 'other name')}: {examples}")
        if not paths:
            raise InputError(
                f"the directory {root!r} holds no tables; name the files, or a pattern such as "
                "'data/**/*.csv'"
            )
        parquet = all(Path(path).suffix.lower() in ("", *_PARQUET) for path in paths)
        if parquet and (self.reading.by or any(Path(p).parent != Path(root) for p in paths)):
            from shiftline.fleet.datasets import partition_of

            group = {} if alone else {self._file_column: legible(root)}
            self._add_dataset({path: partition_of(path, root) for path in paths}, group)
        else:
            self._add_files(paths)

    def _add_dataset(self, files: dict[str, dict[str, str]], group: dict[str, str]) -> None:
        from shiftline.fleet.datasets import dataset_pieces

        by, pieces = dataset_pieces(files, group, self.reading)
        self.add([*group, *by], pieces)

    def _matches(self, word: str) -> list[str]:
        if not is_pattern(word):
            return self._inputs([word])
        found = glob.glob(word, recursive=True)  # noqa: PTH207
        if "**" in word:  # It reaches every file already.
            found = [path for path in found if not Path(path).is_dir()]
        if not (paths := self._inputs(found)):
            raise InputError(f"no file matches {word!r}; check the pattern and the folder")
        return paths

    def _inputs(self, paths: list[str]) -> list[str]:
        """`paths` with their numbers in order, less what an earlier run wrote among them."""
        kept = (path for path in paths if not self._is_ours(path))
        return sorted(kept, key=lambda path: (_DIGITS.sub(lambda n: n[0].zfill(20), path), path))

    @cached_property
    def _journals(self) -> dict[str, Path]:
        return {output: journal_path(output) for output in self.outputs}

    def _is_ours(self, path: str) -> bool:
        for output, journal in self._journals.items():
            if Path(path).name.startswith(journal.name):
                return True
            if Path(output).is_file() and Path(path).is_file() and Path(path).samefile(output):
                if not journal.exists():
                    raise InputError(
                        f"{output} is among the files being read; write to another name"
                    )
                return True
        return False


def check_table(output: str) -> str:
    """Before long work, refuse a table that has nowhere to go."""
    from shiftline.data.writing import format_of  # Loads polars, which one text file never needs.

    if format_of(output) == "npy":
        raise InputError("an .npy file holds the scores of one series; write .csv or .parquet")
    if Path(output).is_dir():
        raise InputError(f"{output!r} is a folder; name a file to write")
    if not Path(output).parent.is_dir():
        raise InputError(f"cannot write {output}: its folder does not exist; create it first")
    return output


def is_pattern(word: str) -> bool:
    return any(sign in word for sign in "*?[") and not Path(word).exists()


def _listed(folder: str) -> Iterator[tuple[str, bool]]:
    """What a folder and its partitions hold, less what is hidden, and whether each is a table."""
    for path in Path(folder).iterdir():
        if path.name.startswith(".") or (path.name.startswith("_") and not path.suffix):
            continue
        if not path.is_dir():
            suffix = path.suffix.lower()
            yield str(path), suffix in _TABLES or (not suffix and _is_parquet(str(path)))
        elif "=" in path.name:
            yield from _listed(str(path))
        else:
            yield str(path), False


def _is_parquet(path: str) -> bool:
    if not (Path(path).is_file() and os.access(path, os.R_OK)):
        return False
    with Path(path).open("rb") as file:
        return file.read(4) == b"PAR1"
