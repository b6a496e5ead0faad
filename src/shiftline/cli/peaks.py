"""What `shiftline detect` and `score` make of a recording when options choose a subspace scorer."""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shiftline.cli.scoring import scorer_for, threshold_for
from shiftline.cli.terminal import print_table
from shiftline.core.wording import counted
from shiftline.data.instants import rows_at
from shiftline.data.recording import Recording
from shiftline.fleet.analysis import Outcome
from shiftline.fleet.changes import AnyDetector
from shiftline.fleet.pieces import Group
from shiftline.fleet.scores import Scores

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_OPTIONS = ("method", "window", "step", "threshold", "device", "columns")


def scoring_options(args: argparse.Namespace) -> dict[str, Any]:
    """The arguments that a score depends on, as a worker elsewhere and a journal need them."""
    options = {name: getattr(args, name, None) for name in _OPTIONS} | {"config": None}
    if args.config is None:
        return options
    config = Path(args.config)
    return options | {"config": str(config.absolute()), "tuned": config.read_bytes().hex()}


@dataclass(frozen=True)
class ChosenScores(Scores):
    """Scores by the `scoring_options` in `scorer`."""

    def chosen(self, data: Recording) -> tuple[Any, Any, list[str]]:
        return scorer_for(data, argparse.Namespace(**self.scorer))


@dataclass(frozen=True)
class ChosenPeaks(AnyDetector):
    """The peaks of a subspace score, by the `scoring_options` in `detector`."""

    def __call__(self, data: Recording, group: Group) -> Outcome:
        from shiftline.subspace import PeakDetector
        from shiftline.subspace.wording import describe, settings_of, unscored

        args = argparse.Namespace(**self.detector)
        scorer, signal, remarks = scorer_for(data, args)
        peaks = PeakDetector(scorer, threshold=threshold_for(args)).detect(signal)
        assert peaks.scores is not None
        outcome, points = self.outcome(peaks, data), peaks.change_points
        outcome.remarks = [*remarks, *unscored(peaks.scores)]
        outcome.found |= settings_of(scorer) | {"note": data.note}
        count = counted(len(points), "change") if points else "No change found"
        outcome.extra["headline"] = f"{count} ({describe(scorer)})"
        if data.time_column is not None:
            outcome.extra["times"] = list(
                map(str, rows_at(data, points).written_times().fillna("-"))
            )
        return outcome


def print_peaks(outcome: Outcome) -> None:
    print(outcome.extra["headline"])
    if not (changes := outcome.found["changes"]):
        return
    table = {key: [change[key] for change in changes] for key in ("index", "row")}
    if "times" in outcome.extra:
        table["time"] = outcome.extra["times"]
    table["score"] = [f"{change['score']:.3g}" for change in changes]
    print_table(list(table), zip(*table.values(), strict=True))


def peaks_figure(recording: Recording, peaks: Any, title: str) -> "Figure":
    from shiftline.plot.changes import changes_figure

    return changes_figure(
        recording.values,
        peaks.change_points,
        scores=peaks.scores,
        names=recording.columns,
        times=recording.clock,
        title=title,
    )
