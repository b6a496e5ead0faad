"""Change scores across window lengths."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from shiftline.plot.changes import plot_changes

_MOST_SIGNALS = 3


def plot_scales(
    values: NDArray[Any],
    scales: Mapping[int, NDArray[Any]],
    chosen: int | None,
    change_points: Sequence[int],
    times: NDArray[Any] | None = None,
    names: Sequence[str] | None = None,
) -> Figure:
    """The first few `(T, d)` signals, then each window's score as a share of its highest."""
    shown = min(values.shape[1], _MOST_SIGNALS)
    names = list(names or [f"signal {i + 1}" for i in range(shown)])[:shown]
    names += [f"score at window {w}{', chosen' if w == chosen else ''}" for w in scales]
    shares = [scores / (np.fmax.reduce(scores) or 1) for scores in scales.values()]
    figure = plot_changes(
        np.column_stack([values[:, :shown], *shares]),
        change_points,
        names=names,
        times=times,
        time_label="index" if times is None else "time",
        title="Scores across scales, and the changes that the tuned detector finds",
    )
    for axis, window in zip(figure.axes[shown:], scales, strict=False):
        axis.lines[0].set_color("#000000" if window == chosen else "#888888")
    return figure
