"""A worker's side of a fleet: read some pieces, analyse their series, and hand in records."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any, NamedTuple

from shiftline.core.errors import InputError
from shiftline.core.parallel import stop_if_cancelled
from shiftline.fleet.analysis import Analysis
from shiftline.fleet.journal import CRASHED, WHOLE, Record
from shiftline.fleet.pieces import Member, Piece, Reading, runs_of

EVERY = slice(None)
_TASK_SECONDS = 0.4  # Long beside a trip to a worker, and little to lose or to wait for.
_MOST_SPLITS = 32


class Share(NamedTuple):
    """The series at some `places` of a piece, whose records go under `stamp`."""

    stamp: bytes
    piece: Piece
    analysis: Analysis
    places: slice | list[int] = EVERY

    @property
    def size(self) -> int:
        places = self.places
        return len(range(self.piece.count)[places] if isinstance(places, slice) else places)

    @property
    def reading_seconds(self) -> float:
        return self.piece.SECONDS[0] + self.piece.SECONDS[1] * self.piece.rows

    @property
    def seconds(self) -> float:
        rows = self.piece.rows * self.size // self.piece.count
        return self.reading_seconds + self.analysis.seconds(rows, self.size)

    def split(self, ways: int) -> list["Share"]:
        """Every series lands in one part, even if there are more than was thought."""
        if isinstance(self.places, slice):
            return [self._replace(places=slice(k, None, ways)) for k in range(ways)]
        return [self._replace(places=self.places[k::ways]) for k in range(min(ways, self.size))]


class Task(NamedTuple):
    """What one worker does at one go.

    Attributes:
        keep: Whether to hand in each series' data and live result as well.
        blame: Do not analyse; hand in each series as the one that ended its worker.
        alone: It is one series, and under suspicion; nothing may run beside it.
    """

    shares: Sequence[Share]
    keep: bool = False
    blame: bool = False
    alone: bool = False


class Done(NamedTuple):
    stamp: bytes
    record: Record
    live: tuple[Any, Any] | None = None


def packed_tasks(shares: Sequence[Share], workers: int, keep: bool) -> list[Task]:
    """Join small shares and split large ones, unless reading a piece again would cost too much."""
    enough = min(_TASK_SECONDS, sum(share.seconds for share in shares) / (4 * workers))
    parts: list[Share] = []
    for share in shares:
        worth = share.seconds / max(enough, 8 * share.reading_seconds, 1e-9)
        ways = min(math.floor(worth + 0.5), share.size)
        parts += share.split(ways) if ways > 1 else [share]
    return [Task(parts[run], keep) for run in runs_of([part.seconds for part in parts], enough)]


def perform(reading: Reading, task: Task) -> list[Done]:
    return [done for share in task.shares for done in _performed(reading, task, share)]


def after_crash(task: Task) -> tuple[list[Task], list[Done]]:
    """What to try once a worker has died during `task`, and what to give up on."""
    (share, *others) = task.shares
    if others:
        runs = runs_of([1] * len(task.shares), len(task.shares) / _MOST_SPLITS)
        return [task._replace(shares=task.shares[run]) for run in runs], []
    if not task.blame:
        return [task._replace(blame=True)], []
    if not task.alone:  # Reading alone did it, unless another task was at fault.
        return [task._replace(alone=True)], []
    return [], [Done(share.stamp, Record.failure(WHOLE, 0, share.piece.group, CRASHED))]


def after_blame(task: Task, blamed: list[Done]) -> tuple[list[Task], list[Done]]:
    """Now that the suspects are known, narrow them down. The last one gets a second chance."""
    share = task.shares[0]
    if any(done.record.place == WHOLE for done in blamed) or (task.alone and len(blamed) == 1):
        return [], blamed
    parts = share._replace(places=[done.record.place for done in blamed]).split(_MOST_SPLITS)
    return [Task([part], task.keep, alone=len(blamed) == 1) for part in parts], []


def _performed(reading: Reading, task: Task, share: Share) -> Iterator[Done]:
    try:
        if not (members := share.piece.members(reading)):
            raise InputError("it holds no samples")
    except Exception as error:
        yield Done(share.stamp, Record.failure(WHOLE, 0, share.piece.group, _told(error)))
        return
    places = share.places
    for place in range(len(members))[places] if isinstance(places, slice) else places:
        stop_if_cancelled()
        try:
            if task.blame:
                raise InputError(CRASHED)
            done = analysed(share, members[place], place, len(members))
        except Exception as error:
            group = members[place].group if place < len(members) else share.piece.group
            done = Done(share.stamp, Record.failure(place, len(members), group, _told(error)))
        yield done if task.keep else done._replace(live=None)


def analysed(share: Share, member: Member, place: int, total: int) -> Done:
    data = member.load()
    outcome = share.analysis(data, member.group)
    if member.group:  # A lone file's note was said when it was read.
        outcome.remarks[:0] = filter(None, [member.note, getattr(data, "note", "")])
    record = Record.of(place, total, member.group, len(getattr(data, "values", data)), outcome)
    return Done(share.stamp, record, (data, outcome.live))


def _told(error: Exception) -> str:
    """Even a fault in the code costs only the series that met it."""
    if isinstance(error, CancelledError):
        raise error
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
