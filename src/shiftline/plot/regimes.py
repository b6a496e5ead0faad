"""The figure of a hidden switch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from numpy.typing import NDArray

from shiftline.plot.figure import literal, new_figure

_COLOURS = ("#c8ccd2", "#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#d55e00")
_MOST_POINTS = 4000


def regimes_figure(
    clock: Any,
    values: NDArray[np.float64],
    names: Sequence[str],
    states: NDArray[np.int64] | None,
    chances: NDArray[np.float64],
    title: str,
) -> Figure:
    """A panel for each signal, shaded by `states` if given, and one of each state's chance."""
    dated = clock.dtype.kind == "M"
    time = np.asarray(clock.tz_localize(None) if dated else clock)
    if clock.dtype.kind == "m":
        time = time / np.timedelta64(1, "s")
    figure = new_figure(10, 2 + 1.6 * len(names))
    ratios = [2] * len(names) + [1]
    panels = figure.subplots(len(ratios), sharex=True, height_ratios=ratios)
    picks = np.arange(0, len(time), -(-len(time) // _MOST_POINTS))
    for axes, name, signal in zip(panels, names, values.T, strict=False):
        # The extremes of each stretch draw the same line as every point would.
        extremes = np.column_stack([f.reduceat(signal, picks) for f in (np.fmin, np.fmax)])
        axes.plot(time[picks].repeat(2), extremes.ravel(), color="#22304a", linewidth=0.6)
        axes.set_ylabel(literal(name))
        axes.margins(x=0)
        for state in range(1, 0 if states is None else chances.shape[1]):
            on = (np.asarray(states)[picks] == state).astype(float)
            shade = {"color": _COLOURS[state], "alpha": 0.3, "linewidth": 0, "step": "post"}
            axes.fill_between(time[picks], on, transform=axes.get_xaxis_transform(), **shade)
    labels = [f"state {state}" for state in range(chances.shape[1])]
    panels[-1].stackplot(time[picks], chances[picks].T, colors=_COLOURS, labels=labels, step="post")
    panels[-1].set(ylabel="probability", ylim=(0, 1))
    if dated:
        locator = AutoDateLocator()  # type: ignore[no-untyped-call]
        panels[-1].xaxis.set_major_locator(locator)
        panels[-1].xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    figure.legend(loc="outside lower center", ncols=len(labels), frameon=False)
    figure.suptitle(literal(title))
    return figure
