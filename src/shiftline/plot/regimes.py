"""The figure of a hidden switch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from shiftline.plot.figure import STATES, add_legend
from shiftline.plot.timeline import Timeline

_MOST_STEPS = 4000


def regimes_figure(
    clock: Any,
    values: NDArray[np.float64],
    names: Sequence[str],
    states: NDArray[np.int64] | None,
    chances: NDArray[np.float64],
    title: str,
) -> Figure:
    """A panel for each signal, shaded by `states` if given, and one of each state's chance."""
    heights = [1.4] * len(names) + [0.6]
    timeline = Timeline(len(values), [*names, "probability"], title, clock, heights=heights)
    *upper, lower = timeline.panels
    picks = np.arange(0, len(values), -(-len(values) // _MOST_STEPS))
    for panel, signal in zip(upper, values.T, strict=True):
        timeline.signal(panel, signal)
        for state in range(1, 0 if states is None else chances.shape[1]):
            on = np.asarray(states)[picks] == state
            edges = np.flatnonzero(np.diff(on, prepend=False, append=False))
            ends = np.append(picks, len(values))[edges].reshape(-1, 2)
            timeline.spans(panel, ends, STATES[state], alpha=0.3)
    labels = [f"state {state}" for state in range(chances.shape[1])]
    lower.stackplot(timeline.x[picks], chances[picks].T, colors=STATES, labels=labels, step="post")
    lower.set_ylim(0, 1)
    add_legend(timeline.figure)
    return timeline.figure
