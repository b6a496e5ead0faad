"""Panels above one another, on one time axis."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from numpy.typing import NDArray

from shiftline.plot.axis import time_axis
from shiftline.plot.figure import INK, MUTED, SIGNAL, SMALL, literal, name_panel, new_figure
from shiftline.plot.legibility import holes, off_scale
from shiftline.plot.thinning import extremes

MOST_PANELS = 12
WIDTH = 11
_BINS = 4000
# For ticks a year, month, day, hour, minute and second apart.
_DATES = {
    "formats": ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%H:%M:%S.%f"],
    "zero_formats": ["", "%Y", "%d %b", "%d %b", "%H:%M", "%H:%M:%S"],
    "offset_formats": ["", "%Y", "%Y", "%d %b %Y", "%d %b %Y", "%d %b %Y"],
}


class Timeline:
    """A `figure` with one of the `panels` for each name. Its methods take samples' indices.

    Args:
        length: The number of samples.
        names: One per panel.
        title: Text above the panels.
        times: A date, duration or number for each sample. The index, if None.
        heights: Of the panels, as shares of the usual one.
    """

    def __init__(
        self,
        length: int,
        names: Sequence[str],
        title: str = "",
        times: Any = None,
        heights: Sequence[float] | None = None,
    ) -> None:
        heights = heights or [1] * len(names)
        inches = max(4, 1.2 + 1.2 * sum(heights))
        self.figure, self.panels = new_figure(
            WIDTH, inches, title, nrows=len(names), sharex=True, height_ratios=heights
        )
        clock = pd.Index(range(length) if times is None else times)
        self.x, dated, label = time_axis(clock, date2num)
        self._holes = holes(self.x)
        for panel, name in zip(self.panels, names, strict=True):
            name_panel(panel, name)
        bottom = self.panels[-1]
        self._extent = float(np.ptp(self.x)) if length else 0.0
        if self._extent > 0:
            bottom.set_xlim(self.x.min(), self.x.max())
        bottom.set_xlabel(literal(label), color=MUTED, fontsize=SMALL)
        if dated:
            locator = AutoDateLocator()  # type: ignore[no-untyped-call]
            bottom.xaxis.set_major_locator(locator)
            formatter = ConciseDateFormatter(locator, **_DATES)  # type: ignore[no-untyped-call]
            bottom.xaxis.set_major_formatter(formatter)
            bottom.xaxis.get_offset_text().set(color=MUTED, fontsize=SMALL)

    def line(self, panel: Axes, y: NDArray[Any], colour: str = SIGNAL) -> None:
        """All of `y`, broken at the clock's holes."""
        drawn = np.union1d(extremes(y, len(y) // _BINS), np.r_[self._holes - 1, self._holes])
        breaks = np.searchsorted(drawn, self._holes)
        points = np.insert(np.column_stack([self.x[drawn], y[drawn]]), breaks, np.nan, axis=0)
        panel.plot(*points.T, color=colour, linewidth=0.7)

    def signal(self, panel: Axes, y: NDArray[Any]) -> NDArray[Any]:
        """A `line` whose wild values stop at the panel's edge. Returns `y` as it is drawn."""
        drawn = extremes(y, len(y) // _BINS)
        wild = drawn[off_scale(y[drawn])]
        if not len(wild):
            self.line(panel, y)
            return y
        tame = y[np.setdiff1d(drawn, wild)].astype(float)
        low, high = np.nanmin(tame), np.nanmax(tame)
        shown: NDArray[Any] = np.clip(y, low - 0.1 * (high - low), high + 0.1 * (high - low))
        self.line(panel, shown)
        ends = []
        for marker, at in (("v", wild[y[wild] < low]), ("^", wild[y[wild] > high])):
            if len(at):
                panel.plot(self.x[at], shown[at], marker, color=INK, markersize=4)
                ends.append(f"{y[at].min() if marker == 'v' else y[at].max():.6g}")
        told = f"off the scale, to {' and '.join(ends)}"
        style: Any = {"ha": "right", "va": "bottom", "color": MUTED, "fontsize": SMALL}
        panel.text(1, 1, told, transform=panel.transAxes, **style)
        return shown

    def rules(self, panel: Axes, indices: Sequence[int], colour: str, **style: Any) -> None:
        """An upright line at each of the `indices`."""
        if len(indices):
            height, style = panel.get_xaxis_transform(), {"linewidth": 1.3} | style
            panel.vlines(self.x[list(indices)], 0, 1, colour, transform=height, **style)

    def spans(self, panel: Axes, ends: Any, colour: str, **style: Any) -> None:
        """Shade from the first to the second index of each pair in `ends`."""
        if len(ends):
            left, right = self.x[np.minimum(ends, len(self.x) - 1)].T
            bars: Any = np.column_stack([left, right - left])
            height = panel.get_xaxis_transform()
            panel.broken_barh(bars, (0, 1), transform=height, color=colour, linewidth=0, **style)

    def inches(self, first: int, last: int) -> float:
        """Roughly how far apart two samples are drawn."""
        return float(0.92 * WIDTH * (self.x[last] - self.x[first]) / (self._extent or 1))


def with_signals(
    values: NDArray[Any], names: Sequence[str] | None, below: Sequence[str], title: str, times: Any
) -> Timeline:
    """The first `MOST_PANELS` of `(T, d)` signals, drawn above an empty panel for each `below`."""
    length, count = values.shape
    if count > MOST_PANELS:
        title += f"\nfirst {MOST_PANELS} of {count} signals"
    shown = list(names or [f"signal {i + 1}" for i in range(count)])[:MOST_PANELS]
    timeline = Timeline(length, [*shown, *below], title, times)
    for panel, y in zip(timeline.panels, values.T[:MOST_PANELS], strict=False):
        timeline.signal(panel, y)
    return timeline
