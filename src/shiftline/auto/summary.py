"""Findings in plain sentences."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from shiftline.auto.records import Change, Effect, Event, Gap
from shiftline.core.wording import apart, chance, counted, printable

if TYPE_CHECKING:
    from shiftline.auto.result import Findings

_LISTED = 15
_LONE = 3


def headline(findings: "Findings") -> str:
    lasting = _count(len(findings.changes), "change").capitalize()
    parts = f"{lasting} in {len(findings.values):,} samples ({chance(findings.p_value)})"
    outliers = sum(event.kind == "outlier" for event in findings.events)
    passing = len(findings.events) - outliers
    extras = [
        _count(k, noun) for k, noun in ((passing, "passing event"), (outliers, "outlier")) if k
    ]
    return "; ".join([parts, *extras])


def text(findings: "Findings", rows: Any = None) -> str:
    """The whole summary. `rows` are the samples' rows in their file, if they came from one."""
    writer = Writer(findings, rows)
    lines = [headline(findings) + "."]
    lines += _section("Changes", _chief_first(findings.changes, lambda c: c.rank), writer.change)
    if len(findings.changes) > 1:
        more = " ..." * (len(findings.regimes) > 40)
        lines += ["", f"Regimes: {' '.join(findings.regimes[:40])}{more}"]
    trends = list(findings.trends.items())
    lines += _section("Gradual movement, which is not counted as a change", trends, writer.trend)
    events = sorted(findings.events, key=lambda event: event.rank)
    lines += _section("Passing events and outliers", events, writer.event)
    title = f"Possible drift, not significant at {findings.alpha:g}"
    lines += _section(title, _chief_first(findings.drift, lambda c: c.p_value), writer.change)
    lines += _section("Gaps", _gap_lines(findings.gaps, writer), str)
    seasons = list(findings.seasons.items())
    lines += _section("Seasons allowed for, in samples", seasons, writer.season)
    if findings.left_out:
        lines += ["", f"Left out, as not numbers: {', '.join(findings.left_out)}"]
    return "\n".join(map(printable, lines))


def _gap_lines(gaps: Sequence[Gap], writer: "Writer") -> list[str]:
    """Skips of the clock and the longest runs come first. Many lone missing values share a line."""
    lone = [gap for gap in gaps if gap.stop - gap.start == 1]
    if len(lone) > _LONE:
        gaps = [gap for gap in gaps if gap.stop - gap.start != 1]
    lines = [writer.gap(g) for g in _chief_first(gaps, lambda g: g.start - g.stop or -math.inf)]
    if len(lone) > _LONE:
        names = list(dict.fromkeys(name for gap in lone for name in gap.columns))
        lines.insert(0, f"{writer.named(names)}{len(lone):,} lone values missing")
    return lines


def _section(title: str, items: Sequence[Any], write: Any) -> list[str]:
    if not items:
        return []
    lines = ["", f"{title}:", *(f"  {write(item)}" for item in items[:_LISTED])]
    if len(items) > _LISTED:
        lines.append(f"  and {len(items) - _LISTED:,} more, which the table and the JSON hold")
    return lines


def _chief_first(items: Sequence[Any], key: Any) -> list[Any]:
    """Those with the least `key`, as many as are listed, in their own order; then the others."""
    order = sorted(range(len(items)), key=lambda k: key(items[k]))
    return [items[k] for k in (*sorted(order[:_LISTED]), *order[_LISTED:])]


class Writer:
    """One sentence for each entry of a result."""

    def __init__(self, findings: "Findings", rows: Any = None) -> None:
        self._findings, self._rows = findings, rows
        clock = findings.clock
        self._dated = clock is not None and clock.dtype.kind == "M"
        self._daily = self._dated and bool((clock.dropna() == clock.dropna().normalize()).all())

    def change(self, change: Change) -> str:
        low, high = change.interval
        ends = [
            self._time(t) if t is not None else i
            for t, i in zip(change.time_interval, change.interval, strict=True)
        ]
        within = "" if low == high else f"; 90% within {ends[0]} to {ends[1]}"
        what = "; ".join(self.named([e.column]) + effect_text(e) for e in change.effects[:3])
        others = f" and {len(change.effects) - 3} more columns" * (len(change.effects) > 3)
        place = self._place(change.index, change.time)
        return f"{place}: {what}{others} ({chance(change.p_value)}{within})"

    def event(self, event: Event) -> str:
        value, usual = apart(event.value, event.usual)
        length = _count(event.stop - event.start, "sample")
        what = {
            "outlier": f"outlier of {value} where {usual} is usual",
            "excursion": f"excursion to {value} from {usual}, for {length}",
            "stuck sensor": f"stuck at {value} for {length}",
        }[event.kind]
        return f"{self._place(event.start, event.time)}: {self.named(event.columns)}{what}"

    def gap(self, gap: Gap) -> str:
        if gap.start == gap.stop:
            return (
                f"{self._place(gap.start, gap.end_time)}: no readings since {self._time(gap.time)}"
            )
        length = _count(gap.stop - gap.start, "value")
        return f"{self._place(gap.start, gap.time)}: {self.named(gap.columns)}{length} missing"

    def season(self, entry: tuple[str, Sequence[float]]) -> str:
        return self.named(entry[:1]) + ", ".join(f"{period:.4g}" for period in entry[1])

    def trend(self, entry: tuple[str, tuple[float, float]]) -> str:
        return self.named(entry[:1]) + trend_text(*entry[1])

    def named(self, columns: Sequence[str]) -> str:
        """The columns as the start of a phrase; nothing, if the data has only one."""
        more = f" and {len(columns) - 3} more" * (len(columns) > 3)
        names = ", ".join(f"column {name}" if name.isdigit() else name for name in columns[:3])
        return f"{names}{more}: " if len(self._findings.columns) > 1 else ""

    def _place(self, index: int, time: Any) -> str:
        place = f"index {index}" + (f", row {self._rows[index]}" if self._rows is not None else "")
        return (
            place
            if self._findings.clock is None or time is None
            else f"{self._time(time)} ({place})"
        )

    def _time(self, time: Any) -> str:
        if self._daily and time is not None:
            return str(time.date())
        if isinstance(time, float):  # Seconds since 1970 must keep their fractions.
            return f"{time:.{10 if abs(time) < 1e7 else 14}g}"
        return str(time)


def effect_text(effect: Effect) -> str:
    """Such as "level rose from 3.1 to 5.2"."""
    if effect.kind == "stuck sensor":
        return (
            "sensor stuck"
            if effect.after < effect.before or not effect.before + effect.after
            else "stuck sensor came back"
        )
    before, after = apart(effect.before, effect.after)
    if effect.kind == "shape":
        return f"shape changed, with standard deviation {before} before and {after} after"
    verb = "rose" if effect.after > effect.before else "fell"
    moved = f"{effect.measure} {verb} from {before} to {after}"
    return moved if effect.kind in ("level", "slope") else f"{effect.kind} changed, {moved}"


def trend_text(first: float, last: float) -> str:
    """Such as "level rose from about 3.1 to 5.2"."""
    start, end = apart(first, last)
    return f"level {'rose' if last > first else 'fell'} from about {start} to {end}"


def _count(number: int, noun: str) -> str:
    return counted(number, noun) if number else f"no {noun}"
