"""Change scores across window lengths."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from shiftline.plot.figure import CHANGE, INK, MUTED, add_legend
from shiftline.plot.timeline import Timeline

_MOST_SIGNALS = 3


def scales_figure(
    values: NDArray[Any],
    scales: Mapping[int, NDArray[Any]],
    chosen: int | None,
    change_points: Sequence[int],
    targets: Sequence[int],
    times: Any = None,
    names: Sequence[str] | None = None,
) -> Figure:
    """The first few `(T, d)` signals, then each window's score as a share of its highest."""
    shown = min(values.shape[1], _MOST_SIGNALS)
    names = list(names or [f"signal {i + 1}" for i in range(shown)])[:shown]
    names += [f"score at window {w}{', chosen' if w == chosen else ''}" for w in scales]
    heights = [1] * shown + [0.7] * len(scales)
    timeline = Timeline(len(values), names, "Scores across scales", times, heights=heights)
    for panel, y in zip(timeline.panels, values.T[:shown], strict=False):
        timeline.signal(panel, y)
    for panel, (window, scores) in zip(timeline.panels[shown:], scales.items(), strict=True):
        shares = scores / (np.fmax.reduce(scores) or 1)
        timeline.line(panel, shares, INK if window == chosen else MUTED)
    for panel in timeline.panels:
        timeline.rules(panel, targets, INK, linestyle=":", label="change that it aimed at")
        timeline.rules(panel, change_points, CHANGE, label="change that the tuned detector finds")
    add_legend(timeline.figure)
    return timeline.figure
