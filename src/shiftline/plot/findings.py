"""Signals with their changes, intervals, regimes and events."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy
from numpy.typing import NDArray

from shiftline.plot.changes import MOST_PANELS, plot_changes, without_holes

_CHANGE, _DRIFT, _EVENT = "#d55e00", "#666666", "#7b3294"
_MOST_LABELS = 20


class Mark(NamedTuple):
    """A "change", "drift" or "event" of some `kind` at `index`, spanning `low` to `high`."""

    style: str
    index: int  # type: ignore[assignment]
    low: int
    high: int
    columns: tuple[str, ...]
    kind: str


def plot_findings(
    values: NDArray[Any],
    names: Sequence[str],
    marks: Sequence[Mark],
    regimes: Sequence[tuple[int, int, str]],
    times: NDArray[Any] | None = None,
    time_label: str = "index",
    title: str = "",
) -> Figure:
    """One panel for each signal; of very many, those that have marks come first.

    Args:
        values: `(T, d)`.
        names: One per signal.
        marks: Each is drawn on the panels of its columns.
        regimes: The start, stop and label of each segment.
        times: One `datetime64` or number per sample. The index, if None.
        time_label: The name of the horizontal axis.
        title: Text above the panels.
    """
    order = list(range(len(names)))
    if len(names) > MOST_PANELS:
        changed = {name for mark in marks if mark.style == "change" for name in mark.columns}
        marked = {name for mark in marks for name in mark.columns}
        order.sort(key=lambda k: (names[k] not in changed, names[k] not in marked))
        title += f"\n{MOST_PANELS} of {len(names)} signals, those with findings first"
        order = order[:MOST_PANELS]
    shown = [names[k] for k in order]
    figure = plot_changes(values[:, order], [], None, shown, times, time_label, title)
    x = np.arange(len(values)) if times is None else without_holes(times)
    for axis, name in zip(figure.axes, shown, strict=True):
        _draw(figure, axis, x, [mark for mark in marks if name in mark.columns])
    if 1 < len(regimes) <= 3 * _MOST_LABELS:
        strip = figure.axes[0].secondary_xaxis("top")
        middles = [x[a] + (x[b - 1] - x[a]) / 2 for a, b, _ in regimes]
        strip.set_xticks(np.array(middles), [label for _, _, label in regimes], fontweight="bold")
        strip.set_xticks(x[[a for a, _, _ in regimes[1:]]], minor=True)
        strip.tick_params(length=0)
        strip.tick_params(which="minor", length=10)
    entries = {
        label: handle
        for axis in figure.axes
        for handle, label in zip(*axis.get_legend_handles_labels(), strict=True)
    }
    if entries:
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=4, frameon=False)
    return figure


def _draw(figure: Figure, axis: Axes, x: NDArray[Any], marks: list[Mark]) -> None:
    height = axis.get_xaxis_transform()
    changes, drift, events = (
        [m for m in marks if m.style == s] for s in ("change", "drift", "event")
    )
    for group, colour in ((changes, _CHANGE), (events, _EVENT)):
        if spans := [(x[m.low], x[m.high] - x[m.low]) for m in group if m.high > m.low]:
            label = "90% interval" if group is changes else None
            axis.broken_barh(
                spans, (0, 1), transform=height, color=colour, alpha=0.18, lw=0, label=label
            )
    if changes:
        at = x[[mark.index for mark in changes]]
        axis.vlines(at, 0, 1, _CHANGE, transform=height, linewidth=1.4, label="change")
    if drift:
        at = x[[mark.index for mark in drift]]
        axis.vlines(at, 0, 1, _DRIFT, ":", transform=height, linewidth=1.2, label="possible drift")
    if events:
        at = x[[(mark.low + mark.high) // 2 for mark in events]]
        tops = np.full(len(at), 0.98)
        axis.plot(at, tops, "v", color=_EVENT, transform=height, label="passing event or outlier")
    beside = offset_copy(height, figure, x=3, units="points")
    box = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}
    for mark in changes if len(changes) <= _MOST_LABELS else ():
        at = x[mark.index]
        axis.text(
            at, 0.03, mark.kind, transform=beside, fontsize=8, rotation=90, va="bottom", bbox=box
        )
