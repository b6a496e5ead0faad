"""Find when the signals in a file changed.

Each change is the first sample of a new regime: its index from 0, its row in the file,
its time and its score.

examples:
  shiftline detect sensor.csv
  shiftline detect sensor.csv --columns flow,pressure --window 120 --plot changes.png
"""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shiftline.cli.picture import picture_path, save_figure
from shiftline.cli.scoring import (
    add_scoring_arguments,
    describe,
    report_unscored,
    scorer_for,
    settings_of,
    threshold_for,
)
from shiftline.cli.source import add_reading_arguments, check_output, read
from shiftline.cli.terminal import print_table

if TYPE_CHECKING:
    from shiftline.core.detection import Detection
    from shiftline.data.recording import Recording


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_scoring_arguments(parser)
    parser.add_argument(
        "--threshold",
        type=float,
        metavar="RATIO",
        help="how many times its surroundings a peak must be (default: from the scores)",
    )
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    parser.add_argument(
        "--plot", metavar="FILE", help="draw signals, score and changes (.png, .svg, .pdf or .jpg)"
    )
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if args.plot is not None:
        check_output(picture_path(args.plot), args.file)
    recording = read(args.file, args)

    from shiftline.subspace import PeakDetector

    scorer, signal = scorer_for(recording, args)
    detection = PeakDetector(scorer, threshold=threshold_for(args)).detect(signal)
    if detection.scores is not None:
        report_unscored(detection.scores)
    changes = _changes(recording, detection)
    headline = f"{_count(len(changes))} ({describe(scorer)})"
    if args.plot is not None:
        _draw(recording, detection, f"{Path(args.file).name}: {headline}", args.plot)
    if args.json:
        about = {"columns": recording.columns, "samples": len(signal), "note": recording.note}
        print(json.dumps({"changes": changes, **settings_of(scorer), **about}, indent=2))
    else:
        print(headline)
        _print_changes(recording, changes)
    return 0


def _count(changes: int) -> str:
    return {0: "No change found", 1: "1 change"}.get(changes, f"{changes} changes")


def _changes(recording: "Recording", detection: "Detection") -> list[dict[str, Any]]:
    return [
        {
            "index": int(index),
            "row": recording.row_at(index),
            "time": recording.time_at(index),
            "score": None if detection.scores is None else float(detection.scores[index]),
        }
        for index in detection.change_points
    ]


def _print_changes(recording: "Recording", changes: list[dict[str, Any]]) -> None:
    if not changes:
        return
    table = {key: [change[key] for change in changes] for key in ("index", "row")}
    if recording.time_column is not None:
        table["time"] = list(recording.written_times(table["index"]).fillna("-"))
    table["score"] = [f"{change['score']:.3g}" for change in changes]
    print_table(list(table), zip(*table.values(), strict=True))


def _draw(recording: "Recording", detection: "Detection", title: str, path: str) -> None:
    from shiftline.plot.changes import plot_changes

    clock = recording.clock
    zone = "" if clock is None or clock.tz is None else f" ({clock.tz})"
    figure = plot_changes(
        recording.values,
        detection.change_points,
        scores=detection.scores,
        names=recording.columns,
        times=None if clock is None else clock.tz_localize(None).to_numpy(),
        time_label="index" if clock is None else f"time{zone}",
        title=title,
    )
    save_figure(figure, path)
