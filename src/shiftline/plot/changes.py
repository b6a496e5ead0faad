"""Signals above their change score, with a line at each change."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure
from numpy.typing import NDArray

from shiftline.plot.figure import CHANGE, INK, add_legend
from shiftline.plot.timeline import MOST_PANELS, Timeline


def changes_figure(
    values: NDArray[Any],
    change_points: Sequence[int],
    scores: NDArray[Any] | None = None,
    names: Sequence[str] | None = None,
    times: Any = None,
    title: str = "",
) -> Figure:
    """One panel for each of the first `MOST_PANELS` signals, and one for the score.

    Args:
        values: `(T,)` or `(T, d)`.
        change_points: Indices to mark.
        scores: One per sample.
        names: One per signal.
        times, title: As for `Timeline`.
    """
    signals = values.reshape(len(values), -1).T
    if len(signals) > MOST_PANELS:
        title += f"\nfirst {MOST_PANELS} of {len(signals)} signals"
    shown = list(names or [f"signal {i + 1}" for i in range(len(signals))])[:MOST_PANELS]
    below = [] if scores is None else ["change score"]
    timeline = Timeline(len(values), shown + below, title, times)
    for panel, y in zip(timeline.panels, signals[:MOST_PANELS], strict=False):
        timeline.signal(panel, y)
    if scores is not None:
        timeline.line(timeline.panels[-1], scores, INK)
    for panel in timeline.panels:
        timeline.rules(panel, change_points, CHANGE, label="change")
    add_legend(timeline.figure)
    return timeline.figure
