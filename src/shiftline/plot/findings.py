"""Signals with their changes, intervals, regimes and events."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy
from numpy.typing import NDArray

from shiftline.plot.figure import (
    CHANGE,
    EVENT,
    FAINT,
    INK,
    MUTED,
    SMALL,
    STATES,
    add_legend,
    literal,
)
from shiftline.plot.timeline import MOST_PANELS, Timeline

_LETTER = 0.068  # The width of a small letter, in inches.
_HEADROOM = 0.28  # For the labels, as a share of the signal's range.


class Mark(NamedTuple):
    """A "change", "drift", "event" or "gap" at `index`, spanning `low` to `high`.

    A change is labelled with its `text` where that fits, or else with its `kind`.
    """

    style: str
    index: int  # type: ignore[assignment]
    low: int
    high: int
    columns: tuple[str, ...]
    kind: str
    text: str = ""


def findings_figure(
    values: NDArray[Any],
    names: Sequence[str],
    marks: Sequence[Mark],
    regimes: Sequence[tuple[int, int, str]],
    times: Any = None,
    title: str = "",
) -> Figure:
    """One panel for each signal, above a band of regimes. Of very many, marked ones come first.

    Args:
        values: `(T, d)`.
        names: One per signal.
        marks: Each is drawn on the panels of its columns.
        regimes: The start, stop and label of each segment.
        times, title: As for `Timeline`.
    """
    order = list(range(len(names)))
    if len(names) > MOST_PANELS:
        changed = {name for mark in marks if mark.style == "change" for name in mark.columns}
        marked = {name for mark in marks for name in mark.columns}
        order.sort(key=lambda k: (names[k] not in changed, names[k] not in marked))
        title += f"\n{MOST_PANELS} of {len(names)} signals, those with findings first"
        order = order[:MOST_PANELS]
    shown = [f"column {names[k]}" if names[k].isdigit() else names[k] for k in order]
    band = len(regimes) > 1
    # A lone signal gets the height of two, which the band must not share in.
    heights = [max(1, 2 / len(shown))] * len(shown) + [0.2] * band
    timeline = Timeline(len(values), shown + ["regime"] * band, title, times, heights)
    for panel, k in zip(timeline.panels, order, strict=False):
        own = [mark for mark in marks if names[k] in mark.columns]
        _draw_signal(timeline, panel, values[:, k], own)
    if band:
        _draw_regimes(timeline, timeline.panels[-1], regimes)
    add_legend(timeline.figure)
    return timeline.figure


def _draw_signal(timeline: Timeline, panel: Axes, y: NDArray[Any], marks: list[Mark]) -> None:
    shown = timeline.signal(panel, y)
    changes, drift, events, gaps = (
        [m for m in marks if m.style == style] for style in ("change", "drift", "event", "gap")
    )
    timeline.rules(panel, [m.index for m in changes], CHANGE, label="change")
    timeline.spans(panel, _ends(changes), CHANGE, alpha=0.2, label="90% interval")
    timeline.rules(panel, [m.index for m in drift], MUTED, linestyles=":", label="possible drift")
    timeline.spans(panel, _ends(events), EVENT, alpha=0.2)
    timeline.spans(panel, _ends(gaps), FAINT, label="missing")
    if events:
        at = [_furthest(y, mark) for mark in events]
        ring: Any = {"color": EVENT, "markersize": 7, "fillstyle": "none", "markeredgewidth": 1.4}
        ring["clip_on"] = False
        panel.plot(timeline.x[at], shown[at], "o", label="passing event or outlier", **ring)
    if changes:
        low, high = panel.get_ylim()
        panel.set_ylim(low, high + _HEADROOM * (high - low))
    _label_changes(timeline, panel, sorted(changes, key=lambda mark: mark.index))


def _ends(marks: list[Mark]) -> list[tuple[int, int]]:
    return [(mark.low, mark.high) for mark in marks if mark.high > mark.low]


def _furthest(y: NDArray[Any], event: Mark) -> int:
    """The sample of an event that lies furthest from the one before it."""
    distances = np.abs(y[event.low : event.high + 1] - y[max(event.low - 1, 0)])
    return event.low + int(np.nan_to_num(distances).argmax())


def _label_changes(timeline: Timeline, panel: Axes, changes: list[Mark]) -> None:
    """Each label stands right of its line, or left of it, where it hides no other."""
    edges = [0, *(mark.index for mark in changes), len(timeline.x) - 1]
    room = [timeline.inches(*pair) for pair in pairwise(edges)]
    for k, mark in enumerate(changes):
        choices = [(text, side) for text in (mark.text, mark.kind) if text for side in (1, 0)]
        for text, side in choices:
            if (width := _LETTER * (len(text) + 1)) <= room[k + side]:
                room[k + side] -= width
                beside = offset_copy(
                    panel.get_xaxis_transform(), timeline.figure, 8 * side - 4, units="points"
                )
                style: Any = {"ha": ("right", "left")[side], "va": "top", "fontsize": SMALL}
                at = timeline.x[mark.index]
                label = panel.text(at, 0.98, literal(text), transform=beside, color=CHANGE, **style)
                label.set(in_layout=False, bbox={"color": "white", "alpha": 0.8, "pad": 0})
                break


def _draw_regimes(timeline: Timeline, panel: Axes, regimes: Sequence[tuple[int, int, str]]) -> None:
    labels = list(dict.fromkeys(label for _, _, label in regimes))
    for k, label in enumerate(labels):
        ends = [(start, stop) for start, stop, other in regimes if other == label]
        timeline.spans(panel, ends, STATES[k % len(STATES)], alpha=0.6)
    for start, stop, label in regimes:
        if timeline.inches(start, stop - 1) > 2 * _LETTER * len(label):
            middle = timeline.x[[start, stop - 1]].mean()
            style: Any = {"ha": "center", "va": "center_baseline", "fontsize": SMALL}
            panel.text(middle, 0.5, label, color=INK, weight="bold", **style)
    timeline.rules(panel, [start for start, _, _ in regimes[1:]], "white", linewidth=0.8)
    panel.set(yticks=[], ylim=(0, 1))
    panel.spines["left"].set_visible(False)
