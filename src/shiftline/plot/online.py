"""An online detector's statistic and alarms."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from shiftline.plot.figure import CHANGE, FAINT, INK, MUTED, add_legend
from shiftline.plot.timeline import with_signals


def trace_figure(
    statistic: Any,
    threshold: float,
    alarms: Sequence[int],
    learning: Sequence[tuple[int, int]],
    signal: Any = None,
    changes: Sequence[int] = (),
    times: Any = None,
) -> Figure:
    """The statistic with its learning periods shaded, under the `signal` if there is one."""
    values = (
        np.empty((len(statistic), 0)) if signal is None else np.reshape(signal, (len(signal), -1))
    )
    title = f"{len(alarms):,} alarm{'s' * (len(alarms) != 1)} in {len(statistic):,} samples"
    timeline = with_signals(values, None, ["statistic"], title, times)
    lower = timeline.panels[-1]
    timeline.line(lower, statistic, INK)
    for panel in timeline.panels:
        timeline.rules(panel, alarms, CHANGE, label="alarm")
        timeline.rules(panel, changes, MUTED, linestyles="--", label="true change")
    if np.isfinite(threshold):
        lower.axhline(threshold, color=MUTED, linestyle=":", label="threshold")
    timeline.spans(lower, learning, FAINT, label="learning")
    add_legend(timeline.figure)
    return timeline.figure
