"""Every finished series, on disk as soon as it is known: the basis of resuming and of the output.

It is an SQLite database, whose transactions survive a kill at any moment.
"""

import json
import sqlite3
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from shiftline.core.errors import InputError
from shiftline.core.files import FilePath
from shiftline.fleet.analysis import Entry, Outcome
from shiftline.fleet.pieces import Group, legible

FORMAT = 1
SUFFIX = ".journal"
WHOLE = -1  # The place of a failure to read a piece at all.
CRASHED = "it ended its worker's process twice, by a crash or for lack of memory"
_UNSIGNED = "0.2.0"  # The one version that does not list itself among a journal's writers.
_APPLICATION = b"shfl"
_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {int.from_bytes(_APPLICATION)};
PRAGMA user_version = {FORMAT};
CREATE TABLE IF NOT EXISTS series (
    stamp BLOB, place INTEGER, count INTEGER, failed INTEGER, brief TEXT, detail TEXT, rows BLOB,
    UNIQUE (stamp, place)
);
CREATE TABLE IF NOT EXISTS running (since);
CREATE TABLE IF NOT EXISTS writers (version TEXT UNIQUE);
COMMIT;
"""


class Record(NamedTuple):
    """One series as a worker hands it in: number `place` of the `total` in its piece."""

    place: int
    total: int
    failed: bool
    brief: str
    detail: str | None = None
    rows: bytes | None = None

    @classmethod
    def of(cls, place: int, total: int, group: Group, samples: int, outcome: Outcome) -> "Record":
        brief = group, None, samples, outcome.p_value, outcome.statistic, outcome.changed
        detail = json.dumps([outcome.found, outcome.otherwise, outcome.extra])
        return cls(place, total, False, json.dumps([*brief, outcome.remarks]), detail, outcome.rows)

    @classmethod
    def failure(cls, place: int, total: int, group: Group, error: str) -> "Record":
        return cls(
            place, total, True, json.dumps([group, legible(error), None, None, None, False, []])
        )


def journal_path(output: FilePath) -> Path:
    return Path(f"{Path(output).resolve()}{SUFFIX}")


class Journal:
    """The journal at `path`, or a temporary one for None. Failures are forgotten on opening.

    What another `version` of shiftline wrote is kept until a run of this one comes to its end.

    Attributes:
        notes: What the user should know of how it was found.
        died: Whether a process of the last run died, be it a worker or the run's own.
    """

    def __init__(self, path: Path | None, version: str) -> None:
        self._path, self._version = path, version
        self.notes: list[str] = []
        if path is not None and path.exists():
            _check_header(path)
        elif path is not None and (output := path.with_suffix("")).is_file():
            path.touch(output.stat().st_mode & 0o666 | 0o600)  # As private as the output is.
        with self._explained():
            if not self._open() and path is not None:
                self._db.close()
                path.unlink()
                self.notes.append(f"{path} was damaged, so every series is done again")
                self._open()
            deaths = (
                "SELECT 1 FROM running UNION SELECT 1 FROM series WHERE failed AND instr(brief, ?)"
            )
            self.died = bool(self._db.execute(deaths, [CRASHED]).fetchall())
            with self._db:
                self._db.execute("DELETE FROM series WHERE failed")
                self._db.execute("INSERT INTO running VALUES (datetime())")
                self._sign()

    def missing(self, stamp: bytes) -> list[int] | None:
        """The places in a piece that are yet to be done, or None if nothing of it is known."""
        rows = self._db.execute("SELECT place, count FROM series WHERE stamp = ?", [stamp])
        known = dict(rows.fetchall())
        return [at for at in range(max(known.values())) if at not in known] if known else None

    def add(self, records: Iterable[tuple[bytes, Record]]) -> None:
        with self._explained(), self._db:
            rows = ((stamp, *record) for stamp, record in records)
            self._db.executemany("INSERT OR REPLACE INTO series VALUES (?,?,?,?,?,?,?)", rows)

    def entries(self, stamp: bytes, piece: int) -> Iterator[Entry]:
        query = "SELECT place, rowid, brief FROM series WHERE stamp = ? ORDER BY place"
        for place, record, brief in self._db.execute(query, [stamp]).fetchall():
            group, *facts, remarks = json.loads(brief)
            # Column names and remarks repeat, a million times in a large fleet.
            group = {sys.intern(column): cell for column, cell in group.items()}
            entry = Entry(piece, place, group, record, *facts)
            entry.remarks = tuple(map(sys.intern, remarks))
            yield entry

    def outcome(self, entry: Entry) -> Outcome:
        """The JSON parts of a series' outcome."""
        query = self._db.execute("SELECT detail FROM series WHERE rowid = ?", [entry.record])
        found, otherwise, extra = json.loads(query.fetchone()[0])
        return Outcome(found, otherwise, extra=extra)

    def rows(self, entry: Entry) -> bytes:
        query = self._db.execute("SELECT rows FROM series WHERE rowid = ?", [entry.record])
        return bytes(query.fetchone()[0])

    def close(self, wanted: set[bytes] | None) -> None:
        """A run that came to its end names the `wanted` stamps, and all else is forgotten."""
        with self._explained(), closing(self._db), self._db:
            if wanted is not None and self._path is not None:
                self._db.create_function("wanted", 1, wanted.__contains__)
                self._db.execute("DELETE FROM series WHERE NOT wanted(stamp)")
                self._db.execute("DELETE FROM writers WHERE version != ?", [self._version])
            if wanted is not None or not self.died:
                self._db.execute("DELETE FROM running")
            useful = self._db.execute("SELECT 1 FROM series WHERE NOT failed LIMIT 1").fetchall()
        if self._path is not None and not (useful or self.died):
            self._path.unlink(missing_ok=True)

    def _sign(self) -> None:
        """Join the writers, and tell of another version's work, which this run will not use."""
        writers = [row[0] for row in self._db.execute("SELECT version FROM writers")]
        if not writers and self._db.execute("SELECT 1 FROM series LIMIT 1").fetchall():
            writers = [_UNSIGNED]
        if others := " and ".join(sorted(set(writers) - {self._version})):
            self.notes.append(
                f"{self._path} holds work of shiftline {others}, whose results may differ from "
                f"those of {self._version}, so those series are done again; to resume that work "
                f"instead, stop this run before it ends and repeat it with {others}"
            )
        rows = [(version,) for version in (*writers, self._version)]
        self._db.executemany("INSERT OR IGNORE INTO writers VALUES (?)", rows)

    def _open(self) -> bool:
        """Connect, as the only user, and say whether the file is sound."""
        self._db = sqlite3.connect(self._path or "", timeout=1)
        try:
            self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
            if self._db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
                return False
            self._db.executescript(_SCHEMA)
            self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                return False
            self._db.close()
            raise
        return True

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            name = self._path or "the temporary journal"
            if error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise InputError(f"another run is using {name}; wait, or write elsewhere") from None
            raise InputError(
                f"cannot write {name} ({error}); make room, or write elsewhere"
            ) from None


def _check_header(path: Path) -> None:
    """Never replace another program's file, or what a later shiftline wrote."""
    with path.open("rb") as file:
        header = file.read(72)
    ours = header[68:] == _APPLICATION or len(header) < 72
    if not (ours and b"SQLite format 3\0".startswith(header[:16])):
        raise InputError(f"{path} is in the way and is no shiftline journal; move it")
    if (written := int.from_bytes(header[60:64])) > FORMAT:
        raise InputError(
            f"{path} has format {written}, newer than {FORMAT}; upgrade shiftline to resume it, "
            "or delete it to start afresh"
        )
