"""Signals above their change score, with a line at each change."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure
from numpy.typing import NDArray

from shiftline.plot.figure import CHANGE, INK, add_legend
from shiftline.plot.timeline import with_signals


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
    below = [] if scores is None else ["change score"]
    timeline = with_signals(values.reshape(len(values), -1), names, below, title, times)
    if scores is not None:
        timeline.line(timeline.panels[-1], scores, INK)
    for panel in timeline.panels:
        timeline.rules(panel, change_points, CHANGE, label="change")
    add_legend(timeline.figure)
    return timeline.figure
