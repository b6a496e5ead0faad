"""Detectors side by side, as their thresholds vary."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from shiftline.plot.figure import CURVES, FAINT, add_legend, literal, name_panel, new_figure


def comparison_figure(curves: Mapping[str, Mapping[str, Any]]) -> Figure:
    """`curves` holds each detector's columns, in order of threshold. Bars are the intervals."""
    figure, (finding, waiting) = new_figure(11, 5, "Detectors, as their thresholds vary", ncols=2)
    entries = {}
    for (name, columns), colour in zip(curves.items(), cycle(CURVES)):
        area = "" if np.isnan(columns["auc"][0]) else f" (area {columns['auc'][0]:.2f})"
        entries[literal(name) + area] = _curve(finding, columns, "recall", "precision", colour)
        # With no false alarm, only the run length's lower bound is known.
        seen = np.isfinite(columns["run_length"])
        _curve(waiting, {k: c[seen] for k, c in columns.items()}, "run_length", "delay", colour)
        bound = (columns[key][~seen][:1] for key in ("run_length_low", "delay"))
        waiting.plot(*bound, ">", color=colour)
    name_panel(finding, "Finding changes: the upper right is best")
    name_panel(waiting, "Waiting for alarms: the lower right is best")
    finding.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1))
    waiting.set(xlabel="samples between false alarms (▶ at least)", ylabel="mean delay, in samples")
    waiting.set_xscale("log")
    waiting.set_ylim(bottom=0)
    add_legend(figure, entries)
    return figure


def _curve(panel: Axes, columns: Mapping[str, Any], x: str, y: str, colour: str) -> Any:
    (line,) = panel.plot(columns[x], columns[y], "o-", color=colour, markersize=3, clip_on=False)
    panel.vlines(columns[x], columns[f"{y}_low"], columns[f"{y}_high"], colour, alpha=0.2)
    panel.hlines(columns[y], columns[f"{x}_low"], columns[f"{x}_high"], colour, alpha=0.2)
    panel.grid(axis="x", color=FAINT, linewidth=0.6)
    return line
