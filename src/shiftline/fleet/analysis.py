"""What a fleet does to each series, and what comes of it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from shiftline.fleet.pieces import Group

if TYPE_CHECKING:
    from shiftline.fleet.running import Fleet


@dataclass(eq=False)
class Outcome:
    """What an analysis makes of one series, before the rest of the fleet is known.

    Attributes:
        found: JSON for the case that the series is flagged.
        otherwise: The entries of `found` that differ if it is not.
        p_value: None if the method has none.
        statistic: Ranks series whose p-values are equal or missing; larger is more evidence.
        changed: Whether there is anything to flag.
        remarks: What the user should know.
        extra: JSON for the analysis's own later use.
        rows: A table with a row for each sample, from `packed`.
        live: The engine's own result, for a picture or a report. No journal holds it.
    """

    found: dict[str, Any]
    otherwise: dict[str, Any] = field(default_factory=dict)
    p_value: float | None = None
    statistic: float | None = None
    changed: bool = False
    remarks: list[str] = field(default_factory=list)
    extra: dict[str, Any] = field(default_factory=dict)
    rows: bytes | None = None
    live: Any = None


@dataclass(slots=True, eq=False)
class Entry:
    """The little that stays in memory of each series. The journal has the rest under `record`.

    Attributes:
        piece: The number of its piece.
        place: Its own number within that.
        worlds: How many simulations its p-value rests on, if the fleet had a say in that.
    """

    piece: int
    place: int
    group: Group
    record: int = 0
    error: str | None = None
    samples: int | None = None
    p_value: float | None = None
    statistic: float | None = None
    changed: bool = False
    remarks: tuple[str, ...] = ()
    worlds: int = 0
    q_value: float | None = None
    flagged: bool = False
    rank: int | None = None

    @property
    def name(self) -> str:
        return name_of(self.group)


def name_of(group: Group) -> str:
    return ", ".join(f"{column} {cell or '(blank)'}" for column, cell in group.items())


class Analysis(ABC):
    """A frozen dataclass, whose fields are the settings that a journal is keyed on."""

    # The columns that `cells` adds to the ranking, with their pandas types.
    COLUMNS: ClassVar[dict[str, str]] = {}

    @abstractmethod
    def __call__(self, data: Any, group: Group) -> Outcome:
        """Analyse one series, printing nothing."""

    @abstractmethod
    def seconds(self, rows: int, count: int) -> float:
        """Roughly what `count` series of so many `rows` in all take. It only sizes the tasks."""

    def refine(self, fleet: "Fleet", entries: Sequence[Entry], alpha: float) -> None:
        """Make the p-values fine enough for a fleet of this size."""
        return

    def cells(self, entry: Entry, fleet: "Fleet") -> dict[str, Any]:
        """A series' cells under `COLUMNS`. Those left out are empty."""
        return {}

    def found(self, entry: Entry, outcome: Outcome) -> dict[str, Any]:
        """The series' JSON, in agreement with its flag."""
        return outcome.found if entry.flagged else outcome.found | outcome.otherwise

    def live(self, entry: Entry, live: Any) -> Any:
        """The engine's own result, in agreement with the series' flag."""
        return live
