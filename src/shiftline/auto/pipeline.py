"""From data to findings: examine each column, gather the clues, and explain them."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from shiftline.auto.column import Clue, Column
from shiftline.auto.drift import weaker_breaks
from shiftline.auto.effects import effect_of, mean_and_spread
from shiftline.auto.events import Episode, episodes
from shiftline.auto.examination import examine
from shiftline.auto.inputs import Signals, as_signals
from shiftline.auto.merging import gathered
from shiftline.auto.records import Change, Event, Segment
from shiftline.auto.regimes import regime_labels
from shiftline.auto.result import Findings
from shiftline.core.checks import checked_alpha
from shiftline.core.parallel import parallel_map

_USUAL_ALPHA = 0.05
_LEAST_LOG_P = math.log(1e-300)


def detect(data: Any, alpha: float = 0.05, *, time: Any = None) -> Findings:
    """Find when a series changed, how, and whether it is real.

    Args:
        data: A `(T,)` or `(T, d)` array, a pandas or polars series or table, a `Recording` or a
            `TimeSeries`, of at least 10 samples, oldest first. NaN marks a missing value. Columns
            of text are left out.
        alpha: The accepted chance of reporting any change in a series that has none. With 1, the
            weaker breaks count as changes too, which gives the best descriptive segmentation.
        time: The times of the samples, or the name of the column that holds them. By default an
            index or column of dates, a rising column named like "time" or "year", or a rising
            index of numbers. The clock may be uneven.
    """
    alpha = checked_alpha(alpha)
    signals = as_signals(data, time)
    n, d = signals.values.shape
    level = _USUAL_ALPHA if alpha == 1 else alpha

    def task(number: int) -> Column:
        return examine(number, signals.values[:, number], signals.steps, level, d)

    # A lone column keeps the threads for its own tests.
    columns = parallel_map(task, range(d), "columns") if d > 1 else [task(0)]
    groups = gathered(columns, n)
    weaker = weaker_breaks(columns, signals.steps, [group[0].index for group in groups])
    # What the search passed over is not significant, whatever a test at this one place says.
    floor = math.log(level) + 1e-9
    weaker = [[clue._replace(log_p=max(clue.log_p, floor)) for clue in group] for group in weaker]
    if alpha == 1:
        groups, weaker = sorted(groups + weaker, key=lambda group: group[0].index), []
    cuts = [group[0].index for group in groups]
    edges = [0, *cuts, n]
    changes = [_change(signals, columns, group, edges) for group in groups]
    finer = sorted(edges + [group[0].index for group in weaker])
    drift = tuple(_change(signals, columns, group, finer)[0] for group in weaker)
    found = [item for column in columns for item in episodes(column, cuts, d)]
    ranked_changes, events = _ranked(changes, _events(signals, found))
    log_p = max(min(column.log_p for column in columns), _LEAST_LOG_P)
    # A column that only drifts would make every regime look new.
    changed = {clue.column for group in groups for clue in group}
    involved = [columns[k] for k in sorted(changed)]
    unbroken = [c for c in columns if alpha < 1 or c.number not in changed]
    return Findings(
        change_points=tuple(cuts),
        statistic=abs(log_p) / math.log(10),
        p_values=tuple(change.p_value for change in ranked_changes),
        p_value=math.exp(log_p),
        alpha=alpha,
        changes=ranked_changes,
        drift=drift,
        events=events,
        segments=_segments(signals, involved, edges),
        gaps=signals.gaps(),
        seasons={signals.columns[c.number]: c.periods for c in columns if c.periods},
        trends={signals.columns[c.number]: ends for c in unbroken if (ends := c.trend)},
        columns=signals.columns,
        left_out=signals.left_out,
        values=signals.values,
        clock=signals.clock,
    )


@dataclass(frozen=True)
class AutoDetector:
    """`detect` as a `Detector`, for the metrics and for `calibrate`.

    Args:
        alpha: As for `detect`.
    """

    alpha: float = 0.05

    def detect(self, data: Any) -> Findings:
        """The same as `detect(data, alpha)`."""
        return detect(data, self.alpha)


def _change(
    signals: Signals, columns: list[Column], group: list[Clue], edges: list[int]
) -> tuple[Change, float]:
    """A change, and its size in standard deviations."""
    lead, at = group[0], bisect_left(edges, group[0].index)
    effects, sizes = [], []
    for number in dict.fromkeys(clue.column for clue in (lead, *sorted(group))):
        clues = [clue for clue in group if clue.column == number]
        effect, size = effect_of(signals, columns[number], clues, *edges[at - 1 : at + 2])
        effects.append(effect)
        sizes.append(size)
    low = min(lead.low, lead.index)
    # A change that shows right after a gap or a held reading may lie anywhere in that.
    column = columns[lead.column]
    if lead.test != "stuck" and (live := column.at(low)):
        low = min(max(column.rows.item(live - 1), edges[at - 1]) + 1, low)
    main, interval = effects[0], (low, max(lead.high, lead.index))
    change = Change(
        index=lead.index,
        time=signals.time_at(lead.index),
        interval=interval,
        time_interval=(signals.time_at(interval[0]), signals.time_at(interval[1])),
        p_value=math.exp(min(max(min(group).log_p, _LEAST_LOG_P), 0.0)),
        rank=0,
        kind=main.kind,
        columns=tuple(effect.column for effect in effects),
        measure=main.measure,
        before=main.before,
        after=main.after,
        effects=tuple(effects),
    )
    return change, max(sizes) * math.sqrt(min(edges[at] - edges[at - 1], edges[at + 1] - edges[at]))


def _events(signals: Signals, found: list[Episode]) -> list[Event]:
    """Episodes that overlap, in whatever columns, are one event."""
    groups: list[list[Episode]] = []
    reached = 0
    for item in sorted(found):
        if item.start >= reached:
            groups.append([])
        groups[-1].append(item)
        reached = max(reached, item.stop)
    events = []
    for group in groups:
        start, stop = group[0].start, max(item.stop for item in group)
        group.sort(key=lambda item: -item.size * math.sqrt(item.stop - item.start))
        main = group[0]
        names = tuple(dict.fromkeys(signals.columns[item.column] for item in group))
        times = signals.time_at(start), signals.time_at(stop - 1)
        events.append(
            Event(start, stop, *times, 0, main.kind, names, main.value, main.usual, main.size)
        )
    return events


def _ranked(
    changes: list[tuple[Change, float]], events: list[Event]
) -> tuple[tuple[Change, ...], tuple[Event, ...]]:
    """Rank by size times the root of duration, which is how plainly each stands out."""
    weights = [weight for _, weight in changes]
    weights += [event.size * math.sqrt(event.stop - event.start) for event in events]
    ranks = (np.argsort(np.argsort(-np.array(weights), kind="stable")) + 1).tolist()
    return (
        tuple(
            replace(change, rank=rank) for (change, _), rank in zip(changes, ranks, strict=False)
        ),
        tuple(replace(e, rank=rank) for e, rank in zip(events, ranks[len(changes) :], strict=True)),
    )


def _segments(signals: Signals, columns: list[Column], edges: list[int]) -> tuple[Segment, ...]:
    segments = []
    for (a, b), label in zip(pairwise(edges), regime_labels(columns, edges), strict=True):
        mean, std = zip(*(mean_and_spread(x[a:b]) for x in signals.values.T), strict=True)
        segments.append(Segment(a, b, signals.time_at(a), signals.time_at(b - 1), label, mean, std))
    return tuple(segments)
