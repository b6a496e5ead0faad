"""An online detector's statistic and alarms."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from shiftline.plot.figure import new_figure


def trace_figure(
    statistic: Any,
    threshold: float,
    alarms: Sequence[int],
    learning: Sequence[tuple[int, int]],
    signal: Any = None,
    changes: Sequence[int] = (),
) -> Figure:
    """The statistic with its learning periods shaded, under the `signal` if there is one."""
    figure = new_figure(10, 3 if signal is None else 5)
    panels = figure.subplots(1 if signal is None else 2, sharex=True, squeeze=False)[:, 0]
    lower = panels[-1]
    lower.plot(statistic, linewidth=0.8)
    lower.set(xlabel="sample", ylabel="statistic")
    if np.isfinite(threshold):
        lower.axhline(threshold, color="0.3", linestyle=":", label="threshold")
    if learning:
        spans = [(first, last - first) for first, last in learning]
        lower.broken_barh(
            spans, (0, 1), transform=lower.get_xaxis_transform(), color="0.9", label="learning"
        )
    if signal is not None:
        panels[0].plot(signal, linewidth=0.6)
        panels[0].set_ylabel("signal")
    for axes in panels:
        upright = {"ymin": 0, "ymax": 1, "linewidth": 1, "transform": axes.get_xaxis_transform()}
        if len(changes):
            axes.vlines(changes, colors="0.2", linestyles="--", label="true change", **upright)
        if len(alarms):
            axes.vlines(alarms, colors="C3", label="alarm", **upright)
        axes.margins(x=0)
    handles, labels = lower.get_legend_handles_labels()
    if handles:
        figure.legend(handles, labels, loc="outside upper right", ncols=4, frameon=False)
    return figure
