"""What a page is made of. Every string is plain text, which the page escapes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from shiftline.core.types import Floats
from shiftline.report.source import Source


class Mark(NamedTuple):
    """A "change", "drift", "event", "gap", "label" or "alarm" at a sample, from `low` to `high`.

    It is drawn on the signals in `columns`, or on all of them if that is empty.
    """

    style: str
    at: int
    low: int
    high: int
    columns: tuple[str, ...] = ()
    text: str = ""


class Row(NamedTuple):
    """A table's row. Choosing it shows its `link`: a mark, or the figures' traces of that name."""

    cells: Sequence[str]
    link: Mark | str | None = None


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Row]
    note: str = ""


@dataclass(frozen=True)
class Timeline:
    """The signals over time.

    Attributes:
        marks: The most important first, since a page has room for only so many.
        regimes: The first sample and the label of each segment.
        scores: Further panels under the signals, each with one value per sample.
    """

    source: Source
    marks: Sequence[Mark] = ()
    regimes: Sequence[tuple[int, str]] = ()
    scores: dict[str, Floats] = field(default_factory=dict)


class CloseUp(NamedTuple):
    """One change up close: samples `start` to `stop` of one column, and both sides in figures."""

    mark: Mark
    title: str
    sentences: Sequence[str]
    table: Table
    column: int
    start: int
    stop: int


class Figure(NamedTuple):
    """A Plotly figure, whose text has been through `plotly_text`."""

    title: str
    traces: list[dict[str, Any]]
    layout: dict[str, Any]


@dataclass(frozen=True)
class Section:
    """All that is told of one result, in the page's order. The `appendix` follows the close-ups."""

    sentences: Sequence[str]
    timeline: Timeline | None = None
    figures: Sequence[Figure] = ()
    tables: Sequence[Table] = ()
    close_ups: Sequence[CloseUp] = ()
    settings: dict[str, Any] = field(default_factory=dict)
    appendix: Sequence[Table] = ()


class Story(NamedTuple):
    """A result in one sentence, and in full on demand, since few of many groups are told in full.

    Attributes:
        evidence: Orders groups; larger is more.
        section: Takes the most rows that a table may have.
    """

    headline: str
    changed: bool
    evidence: float
    section: Callable[[int], Section]
