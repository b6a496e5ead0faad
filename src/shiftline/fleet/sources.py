"""From what the user names to pieces: files, folders, patterns, datasets and data in memory."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.api.typing import DataFrameGroupBy

from shiftline.core.containers import is_a, is_frame
from shiftline.core.errors import InputError
from shiftline.core.files import naming
from shiftline.core.wording import counted
from shiftline.data.formats import cells_of, load_table, typed_table
from shiftline.data.recording import Recording
from shiftline.data.table import Table, listing
from shiftline.fleet import paths as disk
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

_SMALL_PARQUET = 2**22  # Bytes. Below this, one reading costs less than a census of the groups.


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
    _taken: set[str] = field(default_factory=set, init=False)

    @property
    def count(self) -> int:
        """About how many series there are."""
        return sum(piece.count for piece in self.pieces)

    @property
    def file_column(self) -> str:
        """The column that names a series' file, where there are several."""
        return "path" if "file" in map(str.casefold, self.reading.by) else "file"

    def add(self, by: Iterable[str], pieces: Iterable[Piece]) -> None:
        self.by = tuple(dict.fromkeys((*self.by, *by)))
        self.pieces += pieces

    def add_data(self, data: Any) -> None:
        """Anything that the Python interface takes."""
        if isinstance(data, str | os.PathLike):
            return self.add_paths([os.fspath(data)])
        if is_frame(data):
            return self._add_frame(data)
        if isinstance(data, DataFrameGroupBy):
            raise InputError("pass the table itself, and the columns to group it by as by=...")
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
        if len(set(map(str, named))) < len(named):
            raise InputError("two series have names that read alike, as 1 and '1' do; rename one")
        self.add(["series"], (self._named({"series": str(k)}, one) for k, one in named.items()))

    def add_paths(self, words: list[str], alone: bool = True) -> None:
        """Files, folders and patterns. `alone` says that no other source will join them."""
        paths = [path for word in words for path in self._matches(word)]
        only = paths[0] if alone and len(paths) == 1 and paths[0] in words else None
        if only and self.reading.by and not Path(only).is_dir():
            return self._add_long_file(only)
        if "-" in paths:
            raise InputError("standard input cannot be one of several files; save it first")
        # Partitions of one dataset are read together, since a series may lie in several.
        wholes: dict[str, list[str]] = {}
        for path in paths:
            wholes.setdefault(disk.root_of(path) if Path(path).is_dir() else path, []).append(path)
        for whole, parts in wholes.items():
            if Path(whole).is_dir():
                self._add_folders(whole, parts, alone and len(wholes) == 1)
            else:
                self._add_files([whole])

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
        with naming(path):
            regular = Path(path).is_file() and path != "-"
            if regular and Path(path).stat().st_size > _SMALL_PARQUET and disk.is_parquet(path):
                return self._add_dataset({path: {}}, {})
            source = file_identity(str(Path(path).absolute())) if regular else None
            self._add_table(load_table(path, self.reading.group_hints), source)

    def _add_table(self, table: Table, source: Any = None) -> None:
        long = self.reading.split(table)
        self.add(long.by, sections(long, source))
        self.notes.append(long.note)

    def _add_files(self, paths: list[str]) -> None:
        by, paths = self.reading.by, self._untaken(paths)
        if not paths:
            return
        files = (File.at(path, {self.file_column: legible(path)}, bool(by)) for path in paths)
        self.add([self.file_column, *by], files)

    def _add_folders(self, root: str, folders: list[str], alone: bool) -> None:
        """`folders` are `root` itself, or some of its partitions."""
        found = dict(pair for folder in folders for pair in disk.listed(folder))
        names = self._inputs(found)
        paths = _without_results([path for path in names if found[path]])
        parquet = [path for path in paths if Path(path).suffix.lower() in ("", *disk.PARQUET)]
        nested = {path for path in paths if Path(path).parent != Path(root)}
        # A README.txt or a manifest beside the partitions does not undo a dataset.
        dataset = nested <= set(parquet) if nested else self.reading.by and parquet == paths
        paths = parquet if dataset else paths
        self._note_passed(names, paths)
        if not paths:
            raise InputError(
                f"the directory {folders[0]!r} holds no tables; name the files, or a pattern such "
                "as 'data/**/*.csv'"
            )
        if not dataset:
            self._add_files(paths)
        elif paths := self._untaken(paths):
            from shiftline.fleet.datasets import partition_of

            group = {} if alone else {self.file_column: legible(root)}
            self._add_dataset({path: partition_of(path, root) for path in paths}, group)

    def _add_dataset(self, files: dict[str, dict[str, str]], group: dict[str, str]) -> None:
        from shiftline.fleet.datasets import dataset_pieces

        by, pieces = dataset_pieces(files, group, self.reading)
        self.add([*group, *by], pieces)

    def _matches(self, word: str) -> list[str]:
        if not disk.is_pattern(word):
            return self._inputs([word])
        if not (names := self._inputs(disk.matches(word))):
            raise InputError(f"no file matches {word!r}; check the pattern and the folder")
        self._note_passed(names, paths := _without_results(names))
        return paths

    def _note_passed(self, names: list[str], kept: list[str]) -> None:
        if others := sorted(set(names) - set(kept)):
            examples = listing([Path(path).name for path in others], 3)
            self.notes.append(f"passed over {counted(len(others), 'other name')}: {examples}")

    def _inputs(self, paths: Iterable[str]) -> list[str]:
        """`paths` in order, less the journals and the tables that this run will replace."""
        return disk.in_order(p for p in paths if not (disk.is_journal(p) or self._is_output(p)))

    def _untaken(self, paths: list[str]) -> list[str]:
        """A file that is named twice counts once, or it would weigh twice among the discoveries."""
        fresh = []
        for path in paths:
            if (whole := os.path.abspath(path)) not in self._taken:  # noqa: PTH100
                self._taken.add(whole)
                fresh.append(path)
        return fresh

    @cached_property
    def _replaced(self) -> list[str]:
        return [output for output in self.outputs if Path(output).is_file()]

    def _is_output(self, path: str) -> bool:
        for output in self._replaced:
            if Path(path).is_file() and Path(path).samefile(output):
                if not disk.is_result(output):
                    raise InputError(
                        f"{output} is among the files being read; write to another name"
                    )
                return True
        return False


def _without_results(paths: list[str]) -> list[str]:
    """What other runs wrote among the data is no series, unless nothing else was asked for."""
    return [path for path in paths if not disk.is_earlier_result(path)] or paths
