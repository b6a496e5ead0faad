"""Signals above their change score, with a line at each change."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from numpy.typing import NDArray

from shiftline.plot.figure import literal, new_figure
from shiftline.plot.thinning import extremes

MOST_PANELS = 12
_BINS = 4000


def plot_changes(
    values: NDArray[Any],
    change_points: Sequence[int],
    scores: NDArray[Any] | None = None,
    names: Sequence[str] | None = None,
    times: NDArray[Any] | None = None,
    time_label: str = "index",
    title: str = "",
) -> Figure:
    """One panel for each of the first `MOST_PANELS` signals, and one for the score.

    Args:
        values: `(T,)` or `(T, d)`.
        change_points: Indices to mark.
        scores: One per sample.
        names: One per signal.
        times: One `datetime64` or number per sample. The index, if None.
        time_label: The name of the horizontal axis.
        title: Text above the panels.
    """
    signals = values.reshape(len(values), -1).T
    names = names or [str(i + 1) for i in range(len(signals))]
    panels = [(n, y, "#1f5f99") for n, y in zip(names, signals, strict=True)][:MOST_PANELS]
    if len(signals) > MOST_PANELS:
        title += f"\nfirst {MOST_PANELS} of {len(signals)} signals"
    if scores is not None:
        panels.append(("change score", scores, "#444444"))
    x = np.arange(len(values)) if times is None else without_holes(times)

    figure = new_figure(11, max(5, 0.8 + 1.2 * len(panels)))
    axes: list[Axes] = list(figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0])
    for axis, (name, y, colour) in zip(axes, panels, strict=True):
        drawn = extremes(y, len(y) // _BINS)
        axis.plot(x[drawn], y[drawn], color=colour, linewidth=0.7)
        height = axis.get_xaxis_transform()
        axis.vlines(x[list(change_points)], 0, 1, "#d55e00", "--", transform=height, linewidth=1.1)
        axis.set_title(literal(name[:100]), loc="right", fontsize=9, pad=2)
        axis.margins(x=0)
        axis.spines[["top", "right"]].set_visible(False)
    if x.dtype.kind == "M":
        locator = AutoDateLocator()  # type: ignore[no-untyped-call]
        axes[-1].xaxis.set_major_locator(locator)
        axes[-1].xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    axes[-1].set_xlabel(literal(time_label))
    figure.suptitle(literal(title))
    return figure


def without_holes(times: NDArray[Any]) -> NDArray[Any]:
    """A sample without a time stands at the last known one."""
    known = ~np.isnan(times)
    return times[np.maximum.accumulate(np.where(known, np.arange(len(times)), known.argmax()))]
