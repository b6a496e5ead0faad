"""The story of a comparison of detectors."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from shiftline.core.wording import counted, with_interval
from shiftline.metrics.comparison import best_rows, curve_keys, labelled_series, named_detectors
from shiftline.metrics.entrants import threshold_builder
from shiftline.report.alarms import with_example
from shiftline.report.parts import Figure, Row, Section, Story, Table
from shiftline.report.wording import clipped, joined, left_out, plotly_text, without_folders

_COLOURS = ("#14508c", "#c85200", "#007a5a", "#000000", "#a8467f", "#8a6d00", "#3a95c9")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "triangle-down", "star", "cross")
_DASHES = ("solid", "dash", "dot", "dashdot", "longdash")
_MOST_CURVES = 24
_MOST_POINTS = 200
_MEASURES = {
    "f1": ("F1", 2),
    "precision": ("Precision", 2),
    "recall": ("Recall", 2),
    "delay": ("Mean delay", 1),
    "run_length": ("Samples between false alarms", 0),
    "auc": ("Area", 2),
}


def detectors_story(dataset: Any, table: pd.DataFrame, detectors: Any = None) -> Story:
    """With the `dataset` and the `detectors` that `compare` took, the best is shown at work."""
    keys = curve_keys(table)
    names = table[keys].astype(str)
    if "series" in keys:
        short = names["series"].map(without_folders)
        names["series"] = short if short.nunique() == names["series"].nunique() else names["series"]
    table = table.assign(curve=names.agg(", ".join, axis="columns"))
    best = best_rows(table)
    top = best.iloc[0]
    if not (table["tp"] + table["fn"]).any():
        headline = "The series hold no changes, so only false alarms can be compared."
    elif not top["tp"]:
        headline = "No detector found any of the changes."
    else:
        role = "has an F1 of" if len(best) == 1 else "has the best F1,"
        headline = f"{clipped(top['curve'])} {role} {top['f1']:.2f}."

    def section(most: int) -> Section:
        overall = _section(table, best, most)
        if dataset is None or detectors is None:
            return overall
        series = max(
            labelled_series(dataset),
            key=lambda s: (s.name == top.get("series"), bool(s.change_points)),
        )
        detector = named_detectors(detectors)[top["detector"]]
        if not np.isnan(top["threshold"]) and (build := threshold_builder(detector)):
            detector = build(float(top["threshold"]))
        return with_example(overall, series, top["detector"], detector, most)

    return Story(headline, True, top["f1"], section)


def _section(table: pd.DataFrame, best: pd.DataFrame, most: int) -> Section:
    drawn = best["curve"].head(_MOST_CURVES).tolist()
    rows = [
        Row(
            [clipped(row["curve"]), "-" if np.isnan(limit := row["threshold"]) else f"{limit:.4g}"]
            + [with_interval(row, name, places) for name, (_, places) in _MEASURES.items()],
            row["curve"] if row["curve"] in drawn else None,
        )
        for row in best.head(most).to_dict("records")
    ]
    header = ["Detector", "Threshold", *(title for title, _ in _MEASURES.values())]
    note = "Intervals are in brackets, and delays in samples. " + left_out(most, len(best), "best")
    if len(best) > len(drawn):
        note += f" The first {len(drawn)} are drawn."
    summary = Table("Each detector at its best threshold", header, rows, note)
    return Section(_sentences(table, best), figures=_figures(table, drawn), tables=[summary])


def _sentences(table: pd.DataFrame, best: pd.DataFrame) -> list[str]:
    top, others = best.iloc[0], best.iloc[1:]
    sentences = []
    if top["tp"]:
        at = "It" if np.isnan(top["threshold"]) else f"At a threshold of {top['threshold']:.4g} it"
        sentences.append(
            f"{at} found {top['tp']:,} of {counted(top['tp'] + top['fn'], 'change')}, with a mean "
            f"delay of {top['delay']:.1f} samples, and raised {counted(top['fp'], 'false alarm')}."
        )
        if close := others["curve"][others["f1_high"] >= top["f1_low"]].tolist():
            sentences.append(
                f"Its interval overlaps that of {joined(close)}, so the order is open."
            )
        elif len(others):
            sentences.append("Its interval lies above all the others.")
    if len(table) > len(best):
        sentences.append("Thresholds were picked on these same series, so expect less on new ones.")
    return sentences


def _figures(table: pd.DataFrame, drawn: list[str]) -> list[Figure]:
    finding, waiting = [], []
    for name, colour, symbol, dash in zip(drawn, *map(cycle, (_COLOURS, _SYMBOLS, _DASHES))):  # noqa: B905
        curve = table[table["curve"] == name]
        curve = curve.iloc[:: -(-len(curve) // _MOST_POINTS)]
        style = {
            "name": plotly_text(name, 40),
            "meta": name,
            "mode": "lines+markers",
            "line": {"color": colour, "dash": dash, "width": 1.5},
            "marker": {"symbol": symbol, "size": 7},
        }
        finding.append(style | _points(curve, "recall", "precision"))
        waiting.append(
            style | _points(curve[np.isfinite(curve["run_length"])], "run_length", "delay")
        )
    share = {"range": [-0.03, 1.03]}
    return [
        Figure(
            "Finding changes: top right is best",
            finding,
            {"xaxis": share | _titled("recall"), "yaxis": share | _titled("precision")},
        ),
        Figure(
            "Finding them soon: bottom right is best",
            waiting,
            {
                "xaxis": {"type": "log", "minorloglabels": "complete"}
                | _titled("samples between false alarms"),
                "yaxis": {"rangemode": "tozero"} | _titled("mean delay, in samples"),
            },
        ),
    ]


def _titled(text: str) -> dict[str, Any]:
    return {"title": {"text": text}}


def _points(curve: pd.DataFrame, x: str, y: str) -> dict[str, Any]:
    curve = curve.dropna(subset=[x, y])
    bars = {"array": curve[f"{y}_high"] - curve[y], "arrayminus": curve[y] - curve[f"{y}_low"]}
    return {
        "x": curve[x].tolist(),
        "y": curve[y].tolist(),
        "text": [f"threshold {level:.4g}" for level in curve["threshold"]],
        "hovertemplate": "%{text}<br>%{x:.3~r}, %{y:.3~r}",
        "error_y": {name: bar.fillna(0).tolist() for name, bar in bars.items()}
        | {"width": 0, "thickness": 0.5},
    }
