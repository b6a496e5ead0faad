"""The story of `detect`'s findings."""

from typing import Any

from shiftline.auto import Change, Event, Findings, Gap
from shiftline.auto.summary import effect_text, trend_text
from shiftline.core.wording import apart, chance, counted
from shiftline.report.closeups import REACH, close_up_of
from shiftline.report.parts import CloseUp, Mark, Row, Section, Story, Table, Timeline
from shiftline.report.source import Source
from shiftline.report.wording import clipped, joined, left_out

_TOLD = 3
_CYCLES_SHOWN = 6


def findings_story(findings: Findings, rows: Any = None) -> Story:
    source = Source(findings.values, findings.columns, findings.clock, rows)
    count = len(findings.changes)
    subject = "The signal" if len(findings.columns) == 1 else "The signals"
    times = "twice" if count == 2 else f"{count:,} times"
    headline = f"{subject} changed {times}." if count else "No lasting change was found."
    if count == 1:
        headline = f"{subject} changed once, at {source.when(findings.changes[0].index)}."
    return Story(
        headline, bool(count), findings.statistic, lambda most: _section(findings, source, most)
    )


def _section(findings: Findings, source: Source, most: int) -> Section:
    changes = {c: _mark("change", c, str(n)) for n, c in enumerate(findings.changes, 1)}
    drift = {c: _mark("drift", c, f"d{n}") for n, c in enumerate(findings.drift, 1)}
    events = {
        e: Mark("event", e.start, e.start, e.stop - 1, e.columns, f"e{n}")
        for n, e in enumerate(findings.events, 1)
    }
    largest = sorted(changes, key=lambda change: change.rank)
    plainest = sorted(events, key=lambda event: event.rank)
    listed = sorted(largest[:most], key=lambda change: change.index)
    passing = sorted(plainest[:most], key=lambda event: event.start)
    labels = {segment.start: segment.regime for segment in findings.segments}
    header = ["No.", *source.place_header]
    told = [*header, "What changed", "90% interval", "Evidence"]
    table, *appendix = [
        Table(
            "Changes",
            [*told, "New regime"],
            [Row([*_cells(source, c, changes[c]), labels[c.index]], changes[c]) for c in listed],
            left_out(most, len(changes), "largest"),
        ),
        Table(
            "Passing events and outliers",
            [*header, "What happened"],
            [Row([events[e].text, *source.place(e.start), _event(e)], events[e]) for e in passing],
            left_out(most, len(events), "largest"),
        ),
        Table(
            "Possible drift",
            told,
            [Row(_cells(source, c, drift[c]), drift[c]) for c in findings.drift[:most]],
            "Noise could explain these breaks. " + left_out(most, len(drift), "first"),
        ),
        Table(
            "Gaps",
            [*source.place_header, "What is missing"],
            [_gap(source, gap) for gap in findings.gaps[:most]],
            left_out(most, len(findings.gaps), "first"),
        ),
    ]
    marks = [*(changes[c] for c in largest), *(events[e] for e in plainest), *drift.values()]
    return Section(
        _sentences(findings, source, largest[:_TOLD]),
        Timeline(source, marks, list(labels.items()) if changes else ()),
        tables=[table],
        close_ups=[_close_up(findings, source, c, changes[c]) for c in listed],
        settings={"alpha": findings.alpha},
        appendix=appendix,
    )


def _sentences(findings: Findings, source: Source, largest: list[Change]) -> list[str]:
    sentences = []
    for place, change in enumerate(largest):
        lead, when = change.effects[0], source.when(change.index)
        first = not place and len(findings.changes) > 1
        opening = f"The largest change was at {when}:" if first else f"At {when},"
        where = f" in {clipped(lead.column)}" * (len(findings.columns) > 1)
        also = f" {joined(change.columns[1:])} changed with it." * (len(change.columns) > 1)
        sentences.append(f"{opening} {effect_text(lead)}{where}.{also}")
    p = chance(findings.p_value)
    if findings.p_value <= min(findings.alpha, 0.05):
        sentences.append(f"Noise alone is unlikely to explain this ({p}).")
    else:
        sentences.append(f"Noise alone could explain the data ({p}).")
    for name, ends in list(findings.trends.items())[:_TOLD]:
        where = f" in {clipped(name)}" * (len(findings.columns) > 1)
        sentences.append(f"The {trend_text(*ends)}{where}, too gradually to count as a change.")
    if len(set(findings.regimes)) < len(findings.regimes) < 13:
        order = " ".join(findings.regimes)
        sentences.append(f"The regimes run {order}; stretches that behave alike share a letter.")
    outliers = sum(event.kind == "outlier" for event in findings.events)
    others = {
        "passing event": len(findings.events) - outliers,
        "outlier": outliers,
        "weaker break": len(findings.drift),
        "gap": len(findings.gaps),
    }
    if seen := [counted(count, noun) for noun, count in others.items() if count]:
        sentences.append(f"Also seen: {joined(seen)}.")
    if findings.seasons:
        sentences.append(f"Regular cycles in {joined(list(findings.seasons))} were allowed for.")
    return [*sentences, source.extent()]


def _mark(style: str, change: Change, text: str) -> Mark:
    return Mark(style, change.index, *change.interval, change.columns, text)


def _effects(change: Change, most: int = 2) -> list[str]:
    told = [f"{clipped(e.column)}: {effect_text(e)}" for e in change.effects[:most]]
    others = change.columns[most:]
    return told + [f"also {joined(others)}"] * bool(others)


def _cells(source: Source, change: Change, mark: Mark) -> list[str]:
    within = "this sample" if mark.low == mark.high else source.between(mark.low, mark.high)
    what = "; ".join(_effects(change))
    return [mark.text, *source.place(mark.at), what, within, chance(change.p_value)]


def _close_up(findings: Findings, source: Source, change: Change, mark: Mark) -> CloseUp:
    reach = REACH
    if change.kind == "slope":
        reach = len(source.values)
    elif change.measure.startswith("period"):
        reach = max(reach, round(_CYCLES_SHOWN * max(change.before, change.after)))
    return close_up_of(source, mark, findings.change_points, _effects(change, 4), reach)


def _event(event: Event) -> str:
    value, usual = apart(event.value, event.usual)
    lasting = f" for {counted(event.stop - event.start, 'sample')}" * (event.kind != "outlier")
    return f"{joined(event.columns)}: {event.kind}{lasting}, at {value} where {usual} is usual"


def _gap(source: Source, gap: Gap) -> Row:
    what = f"{counted(gap.stop - gap.start, 'value')} of {joined(gap.columns)}"
    if gap.start == gap.stop:
        what = f"no readings since {source.when(gap.start - 1)}"
    last = min(gap.stop, len(source.values) - 1)
    return Row(
        [*source.place(gap.start), what], Mark("gap", gap.start, max(gap.start - 1, 0), last)
    )
