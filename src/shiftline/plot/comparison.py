"""Detectors side by side, as their thresholds vary."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from shiftline.plot.figure import literal, new_figure


def comparison_figure(curves: Mapping[str, Mapping[str, Any]]) -> Figure:
    """`curves` holds each detector's columns, in order of threshold. Bars are the intervals."""
    figure = new_figure(11, 5)
    finding, waiting = figure.subplots(1, 2)
    lines, labels = [], []
    for name, c in curves.items():
        (line,) = finding.plot(c["recall"], c["precision"], "o-", markersize=3, clip_on=False)
        colour = line.get_color()
        finding.vlines(
            c["recall"], c["precision_low"], c["precision_high"], color=colour, alpha=0.25
        )
        finding.hlines(c["precision"], c["recall_low"], c["recall_high"], color=colour, alpha=0.25)
        # With no false alarm, only the run length's lower bound is known.
        seen = np.isfinite(c["run_length"])
        length, low, high = (c[key][seen] for key in ("run_length", "delay_low", "delay_high"))
        waiting.plot(length, c["delay"][seen], "o-", color=colour, markersize=3)
        waiting.vlines(length, low, high, color=colour, alpha=0.25)
        waiting.hlines(
            c["delay"][seen],
            c["run_length_low"][seen],
            c["run_length_high"][seen],
            colour,
            alpha=0.25,
        )
        waiting.plot(c["run_length_low"][~seen][:1], c["delay"][~seen][:1], ">", color=colour)
        lines.append(line)
        labels.append(
            literal(name) + ("" if np.isnan(c["auc"][0]) else f" (area {c['auc'][0]:.2f})")
        )
    finding.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1))
    waiting.set(xlabel="samples between false alarms (▶ at least)", ylabel="mean delay, in samples")
    waiting.set_xscale("log")
    waiting.set_ylim(bottom=0)
    for axes in (finding, waiting):
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(
        lines, labels, loc="outside lower center", ncols=min(len(lines), 3), frameon=False
    )
    return figure
