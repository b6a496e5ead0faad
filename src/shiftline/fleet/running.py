"""The coordinator's side of a fleet: skip what the journal has, and hand out the rest."""

import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, Self

from shiftline import __version__
from shiftline.core.cluster import Cluster
from shiftline.core.errors import InputError
from shiftline.core.files import FilePath
from shiftline.core.parallel import parallel_map, progress, thread_count
from shiftline.core.pools import Pool, Processes, as_finished
from shiftline.fleet.analysis import Analysis, Entry
from shiftline.fleet.fingerprints import fingerprint
from shiftline.fleet.journal import Journal, journal_path
from shiftline.fleet.sources import Sources
from shiftline.fleet.tasks import (
    EVERY,
    Done,
    Share,
    Task,
    after_blame,
    after_crash,
    analysed,
    packed_tasks,
    perform,
)

_WORTH_PROCESSES = 3.0  # Seconds of work. A fresh worker takes over one to load the kernels.


def refuse_all_failed(entries: Sequence[Entry]) -> None:
    if all(entry.error for entry in entries):
        none = "no group could be analysed; " * (len(entries) > 1)
        raise InputError(f"{none}{entries[0].name}: {entries[0].error}")


class Fleet:
    """Runs analyses on the series of `sources`, within a `with` block.

    Args:
        sources: The input. If nothing names its series, it is a lone one, which runs here.
        output: The journal lies beside this file. Without one, nothing can be resumed.
        client: A Dask client, in place of the local cores.
        processes: Whether to use local processes. If None, only for long jobs.

    Attributes:
        resumed: How many series the last `run` took from the journal.
    """

    def __init__(
        self,
        sources: Sources,
        output: FilePath | None = None,
        client: Any = None,
        processes: bool | None = None,
    ) -> None:
        if not sources.pieces:
            raise InputError("there is no series to analyse; pass at least one")
        self.sources, self.resumed = sources, 0
        self._pool: Pool | None = None if client is None else Cluster(client)
        is_file = output not in (None, "-") and (
            Path(output).is_file() or not Path(output).exists()
        )
        self._lasting = bool(is_file and sources.by)
        path = journal_path(output) if output and self._lasting else None
        self.journal = Journal(path, __version__)
        # The series that ended a process last time is tried again, so it must not run in this one.
        self._processes = True if processes is None and self.journal.died else processes
        self._used: set[bytes] = set()
        self._live: dict[tuple[bytes, int], tuple[Any, Any]] = {}
        self._stamps: list[bytes] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        with closing(self._pool) if self._pool else nullcontext():
            self.journal.close(self._used if error is None else None)

    def run(self, analysis: Analysis, keep: bool = False) -> list[Entry]:
        """Every series in the order of the input. `keep` holds on to results for `live`."""
        pieces = self.sources.pieces
        settings = self._stamp(__version__, self.sources.reading, analysis).hex()
        self._stamps = [
            self._stamp(settings, piece.group, self._lasting and piece.identity())
            for piece in pieces
        ]
        shares, fresh = [], 0
        for stamp, piece in zip(self._stamps, pieces, strict=True):
            if (missing := self.journal.missing(stamp)) != []:
                shares.append(Share(stamp, piece, analysis, missing or EVERY))
        for batch in self._finished(shares, keep):
            self.journal.add(done[:2] for done in batch)
            self._live |= {(d.stamp, d.record.place): d.live for d in batch if keep and d.live}
            fresh += len(batch)
        entries = [
            e for n, stamp in enumerate(self._stamps) for e in self.journal.entries(stamp, n)
        ]
        self.resumed = max(len(entries) - fresh, 0)
        refuse_all_failed(entries)
        return entries

    def follow_up(self, jobs: Sequence[tuple[Entry, Analysis]]) -> list[Entry]:
        """Further analyses of single series from the last `run`, which are journaled too."""
        shares = [
            self._share(
                entry, analysis, self._stamp(self._stamps[entry.piece].hex(), entry.place, analysis)
            )
            for entry, analysis in jobs
        ]
        wanted = [share for share in shares if self.journal.missing(share.stamp) is None]
        for batch in self._finished(wanted):
            self.journal.add(done[:2] for done in batch)
        return [next(self.journal.entries(share.stamp, 0)) for share in shares]

    def live(self, entries: Sequence[Entry], analysis: Analysis) -> list[tuple[Any, Any]]:
        """The data and the engine's result of a few series, from the last `run` or done again."""
        keys = [(self._stamps[entry.piece], entry.place) for entry in entries]
        lacking = [(e, key) for e, key in zip(entries, keys, strict=True) if key not in self._live]
        for batch in self._finished([self._share(e, analysis, key[0]) for e, key in lacking], True):
            self._live |= {(d.stamp, d.record.place): d.live for d in batch if d.live}
        for entry, key in lacking:
            if key not in self._live:
                raise InputError(f"{entry.name} changed during the run; run this again")
        return [self._live[key] for key in keys]

    def _stamp(self, *parts: Any) -> bytes:
        """For a temporary journal any new key will do, so nothing need be hashed."""
        stamp = fingerprint(parts) if self._lasting else len(self._used).to_bytes(8)
        self._used.add(stamp)
        return stamp

    def _share(self, entry: Entry, analysis: Analysis, stamp: bytes) -> Share:
        return Share(stamp, self.sources.pieces[entry.piece], analysis, [entry.place])

    def _finished(self, shares: list[Share], keep: bool = False) -> Iterator[list[Done]]:
        """Each task's records as it ends."""
        if not self.sources.by:  # Its error is the run's, and its own threads get the cores.
            for share in shares:
                yield [analysed(share, share.piece.members(self.sources.reading)[0], 0, 1)]
            return
        workers = self._pool.threads if isinstance(self._pool, Cluster) else thread_count()
        tasks = packed_tasks(shares, workers, keep)
        long = sum(share.seconds for share in shares) > _WORTH_PROCESSES
        if self._pool is None and not (self._processes or (self._processes is None and long)):
            tasks = yield from self._here(tasks)
        while tasks:
            tasks = yield from self._elsewhere(tasks)

    def _here(self, tasks: list[Task]) -> Generator[list[Done], None, list[Task]]:
        """Run on threads. Returns the tasks that are left, if the job proves long after all."""
        task, began = partial(perform, self.sources.reading), time.process_time()
        starts = range(0, len(tasks), size := 2 * thread_count())
        for start in progress(starts, len(starts), "series"):
            if self._processes is None and time.process_time() > began + 3 * _WORTH_PROCESSES:
                return tasks[start:]
            some = tasks[start : start + size]
            yield from parallel_map(task, some) if len(some) > 1 else [task(some[0])]
        return []

    def _elsewhere(self, tasks: list[Task]) -> Generator[list[Done], None, list[Task]]:
        """Run on the pool. Returns the tasks that follow from a worker's death."""
        if self._pool is None:
            threads = max(thread_count() // len(tasks), 1)
            self._pool = Processes(thread_count(), threads)
        pool, run = self._pool, partial(perform, self.sources.reading)
        turns = [[task for task in tasks if not task.alone], *([t] for t in tasks if t.alone)]
        ended = (pair for turn in turns for pair in as_finished(run, turn, pool))
        again: list[Task] = []
        for task, future in progress(ended, len(tasks), "series"):
            if future is None:
                more, done = after_crash(task)
            else:
                more, done = (
                    after_blame(task, future.result()) if task.blame else ([], future.result())
                )
            again += more
            yield done
        return again
