"""Figures for tests against null worlds."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import NDArray

from shiftline.plot.figure import CHANGE, FAINT, SIGNAL, add_legend, name_panel, new_figure


def null_figure(null: NDArray[np.float64], observed: float, p_value: float) -> Figure:
    """A histogram of the null statistics, and the observed one."""
    figure, (axes,) = new_figure(7, 3.5)
    label = f"{len(null)} worlds without a change"
    # The edge keeps the bars visible when the observed statistic lies far out.
    axes.hist(null[np.isfinite(null)], color=SIGNAL, edgecolor=SIGNAL, label=label)
    axes.axvline(observed, color=CHANGE, label="this series")
    axes.set(xlabel="statistic", ylabel="worlds")
    name_panel(axes, f"p = {p_value:.3g}")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    add_legend(figure)
    return figure


def rate_figure(steps: Sequence[tuple[float, float, float]], title: str) -> Figure:
    """A running rate, from one (rate, low, high) for each world."""
    figure, (axes,) = new_figure(7, 3.5)
    rate, low, high = np.transpose(steps)
    worlds = np.arange(1, len(steps) + 1)
    axes.fill_between(worlds, low, high, color=FAINT)
    axes.plot(worlds, rate, ".-", color=SIGNAL)
    axes.set(xlabel="worlds tried", ylabel="false-alarm rate", ylim=(-0.02, 1.02))
    name_panel(axes, title)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure
