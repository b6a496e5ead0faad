"""What a worker reads at one go: a file, some groups of a long table, or data from memory."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import pandas as pd

from shiftline.core.errors import InputError
from shiftline.data.formats import load_table
from shiftline.data.groups import LongTable, keeping_names, long_table, refuse_several
from shiftline.data.reading import read_recording
from shiftline.data.recording import Recording
from shiftline.data.table import Hints, Table, find_columns
from shiftline.fleet.fingerprints import fingerprint

Group = dict[str, str]

ROWS_A_PIECE = 100_000
_USUAL_ROWS = 1000
_BYTES_A_ROW = 25
_COUNTS = re.compile(r"(?<=^read )[\d,]+ rows? of |; [\d,]+ groups? by [^;]*")


@dataclass(frozen=True)
class Reading:
    """How to read every piece. See `read_recording` and `read_groups`."""

    by: tuple[str, ...] = ()
    time: str | None = None
    columns: tuple[str, ...] | None = None
    hints: Hints = field(default_factory=Hints)
    ignore: tuple[str, ...] = ()

    @property
    def group_hints(self) -> Hints:
        hints = keeping_names(self.hints, self.by)
        return replace(hints, text=(*hints.text, *self.ignore))

    def split(self, table: Table) -> LongTable:
        return long_table(table, self.by, self.time, self.columns, self.group_hints, self.ignore)


class Member(NamedTuple):
    """One series of a piece. `load` may fail for it alone, and `note` is on the whole piece."""

    group: Group
    load: Callable[[], Any]
    note: str = ""


@dataclass(frozen=True, slots=True)
class Piece(ABC):
    """Input whose bounds follow from the data alone, so that no result depends on who reads it.

    Attributes:
        group: What its series have in common, which also names it if it cannot be read.
        rows: About how many samples it holds.
        count: About how many series.
    """

    # About what it takes to open one, and to read a row. They only size the tasks.
    SECONDS: ClassVar[tuple[float, float]] = (0.0, 1e-7)

    group: Group
    rows: int
    count: int

    @abstractmethod
    def identity(self) -> Any:
        """JSON that changes whenever the data does."""

    @abstractmethod
    def members(self, reading: Reading) -> list[Member]:
        """Its series, always in the same order."""


@dataclass(frozen=True, slots=True)
class File(Piece):
    """A file of one series, or a long table of several if `split`. `ignore` names no signals."""

    SECONDS = (0.008, 1e-6)

    path: str
    split: bool
    ignore: tuple[str, ...]

    @classmethod
    def at(
        cls, path: str, group: Group, split: bool = False, ignore: tuple[str, ...] = ()
    ) -> "File":
        whole = Path(path).absolute()
        rows = whole.stat().st_size // _BYTES_A_ROW if whole.is_file() else 0
        return cls(
            group, rows, max(rows // _USUAL_ROWS, 2) if split else 1, str(whole), split, ignore
        )

    def identity(self) -> Any:
        return file_identity(self.path), self.ignore

    def members(self, reading: Reading) -> list[Member]:
        if self.split:
            long = reading.split(load_table(self.path, reading.group_hints))
            if len(long.by) != len(reading.by):
                raise InputError(
                    f"across files, --by cannot name {','.join(reading.by)!r}; rename it"
                )
            # Files may differ in letter case, so the columns take the user's spelling.
            return members_of(replace(long, by=reading.by), self.group, long.note)
        options = reading.time, reading.columns, reading.ignore + self.ignore, reading.hints
        recording = read_recording(self.path, *options)
        refuse_several(recording, "name that column with --by")
        summary, _, rest = recording.note.partition("; ")
        return [
            Member(self.group, partial(replace, recording, note=rest), _COUNTS.sub("", summary))
        ]


@dataclass(frozen=True, slots=True)
class Section(Piece):
    """Some groups of a long table that had to be read whole. `source` is its file's identity."""

    long: LongTable
    source: Any

    def identity(self) -> Any:
        if self.source is not None:
            return self.source, self.long.blocks[0]
        cells = self.long.table.cells
        content = pd.util.hash_pandas_object(cells).to_numpy().tobytes()
        kinds = [(name, str(dtype)) for name, dtype in cells.dtypes.items()]
        chosen = self.long.signals, self.long.clock and self.long.clock.columns
        return kinds, chosen, hashlib.sha256(content).hexdigest()

    def members(self, reading: Reading) -> list[Member]:
        return members_of(self.long, self.group)


@dataclass(frozen=True, slots=True)
class Held(Piece):
    """One series that is in memory already, and goes to the analysis as it is."""

    data: Any

    def identity(self) -> Any:
        return fingerprint(self.data).hex()

    def members(self, reading: Reading) -> list[Member]:
        return [Member(self.group, lambda: self.data)]


@dataclass(frozen=True, slots=True)
class Loose(Held):
    """One series in anything that `shiftline.detect` takes."""

    def members(self, reading: Reading) -> list[Member]:
        return [Member(self.group, partial(self._recording, reading))]

    def _recording(self, reading: Reading) -> Recording:
        from shiftline.auto.inputs import as_signals

        signals = as_signals(self.data, reading.time)
        names = tuple(find_columns(reading.columns or (), signals.columns)) or signals.columns
        values = signals.values[:, [signals.columns.index(name) for name in names]]
        clock, rows = signals.clock, pd.RangeIndex(1, len(values) + 1)
        if clock is None:
            return Recording(values, names, None, pd.DataFrame(index=rows))
        dates = clock if isinstance(clock, pd.DatetimeIndex) else None
        return Recording(values, names, dates, pd.DataFrame({"time": clock}, rows), "time")


@dataclass(frozen=True, slots=True)
class Unreadable(Piece):
    """Input that was found wanting before any work began."""

    error: str

    def identity(self) -> Any:
        return self.error

    def members(self, reading: Reading) -> list[Member]:
        raise InputError(self.error)


def members_of(long: LongTable, group: Group, note: str = "") -> list[Member]:
    shared = _COUNTS.sub("", note)  # Without its counts, a note that pieces share is said once.
    return [
        Member(group | dict(zip(long.by, key, strict=True)), partial(long.recording, n), shared)
        for n, (key, _, _) in enumerate(long.blocks)
    ]


def sections(long: LongTable, source: Any = None) -> list[Piece]:
    sizes = [stop - start for _, start, stop in long.blocks]
    return [
        Section({}, sum(sizes[run]), len(sizes[run]), long.section(run), source)
        for run in runs_of(sizes, ROWS_A_PIECE)
    ]


def runs_of(sizes: Sequence[float], enough: float) -> list[slice]:
    """Cut `sizes` into runs of neighbours, each of which ends once it adds up to `enough`."""
    runs, start, total = [], 0, 0.0
    for stop, size in enumerate(sizes, 1):
        if (total := total + size) >= enough or stop == len(sizes):
            runs.append(slice(start, stop))
            start, total = stop, 0.0
    return runs


def file_identity(path: str) -> Any:
    """The time of the last change of status also shows an edit that kept the size and the date."""
    try:
        status = Path(path).stat()
    except OSError:
        return path
    return path, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def legible(text: str) -> str:
    """A file's name need not be valid Unicode, but a table's cells must."""
    return text.encode(errors="backslashreplace").decode()
