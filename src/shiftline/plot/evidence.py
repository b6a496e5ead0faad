"""Figures for tests against null worlds."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import NDArray

from shiftline.plot.figure import new_figure


def null_figure(null: NDArray[np.float64], observed: float, p_value: float) -> Figure:
    """A histogram of the null statistics, and the observed one."""
    figure = new_figure(7, 3.5)
    axes = figure.subplots()
    axes.hist(null[np.isfinite(null)], color="0.6", label=f"{len(null)} worlds without a change")
    axes.axvline(observed, color="C3", label="this series")
    axes.set(xlabel="statistic", ylabel="worlds", title=f"p = {p_value:.3g}")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def rate_figure(steps: Sequence[tuple[float, float, float]], title: str) -> Figure:
    """A running rate, from one (rate, low, high) for each world."""
    figure = new_figure(7, 3.5)
    axes = figure.subplots()
    rate, low, high = np.transpose(steps)
    worlds = np.arange(1, len(steps) + 1)
    axes.fill_between(worlds, low, high, color="0.85")
    axes.plot(worlds, rate, ".-", color="C0")
    axes.set(xlabel="worlds tried", ylabel="false-alarm rate", ylim=(-0.02, 1.02))
    axes.set_title(title, fontsize="medium")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure
