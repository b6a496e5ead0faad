"""What `shiftline detect` says of one recording, by each of its two methods."""

import argparse
from typing import TYPE_CHECKING, Any

from shiftline.cli.scoring import scorer_for, threshold_for
from shiftline.cli.terminal import print_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from shiftline.data.recording import Recording


class Automatic:
    """The findings of `shiftline.detect`."""

    def __init__(self, recording: "Recording", args: argparse.Namespace) -> None:
        from shiftline.auto import detect

        self.recording = recording
        self.found = detect(recording, 0.05 if args.alpha is None else args.alpha)
        self.settings: dict[str, Any] = {"method": "auto", "alpha": self.found.alpha}
        self.remarks: list[str] = []

    def show(self) -> None:
        from shiftline.auto.summary import text

        print(text(self.found, self.recording.table.index))

    def as_json(self) -> dict[str, Any]:
        whole, row_at = self.found.to_dict(), self.recording.row_at
        for part in ("changes", "drift", "events", "segments", "gaps"):
            for entry in whole[part]:
                entry["row"] = row_at(entry.get("index", entry.get("start")))
        return {**self.settings, **whole, "note": self.recording.note}

    def figure(self, name: str) -> "Figure":
        return self.found.plot(f"{name}: {self.found.headline}")


class Peaks:
    """The peaks of a subspace score."""

    def __init__(self, recording: "Recording", args: argparse.Namespace) -> None:
        from shiftline.subspace import PeakDetector
        from shiftline.subspace.wording import describe, settings_of, unscored

        scorer, signal = scorer_for(recording, args)
        self.recording, self.settings = recording, settings_of(scorer)
        self.found = PeakDetector(scorer, threshold=threshold_for(args)).detect(signal)
        scores, points = self.found.scores, self.found.change_points
        assert scores is not None
        self.remarks = unscored(scores)
        count = {0: "No change found", 1: "1 change"}.get(len(points), f"{len(points)} changes")
        self._headline = f"{count} ({describe(scorer)})"
        self._changes: list[dict[str, Any]] = [
            {
                "index": int(index),
                "row": recording.row_at(index),
                "time": recording.time_at(index),
                "score": float(scores[index]),
            }
            for index in points
        ]

    def show(self) -> None:
        print(self._headline)
        if not self._changes:
            return
        table = {key: [change[key] for change in self._changes] for key in ("index", "row")}
        if self.recording.time_column is not None:
            table["time"] = list(self.recording.written_times(table["index"]).fillna("-"))
        table["score"] = [f"{change['score']:.3g}" for change in self._changes]
        print_table(list(table), zip(*table.values(), strict=True))

    def as_json(self) -> dict[str, Any]:
        recording = self.recording
        about = {"columns": recording.columns, "samples": len(recording.values)}
        return {"changes": self._changes, **self.settings, **about, "note": recording.note}

    def figure(self, name: str) -> "Figure":
        from shiftline.plot.changes import plot_changes

        clock = self.recording.clock
        zone = "" if clock is None or clock.tz is None else f" ({clock.tz})"
        return plot_changes(
            self.recording.values,
            self.found.change_points,
            scores=self.found.scores,
            names=self.recording.columns,
            times=None if clock is None else clock.tz_localize(None).to_numpy(),
            time_label="index" if clock is None else f"time{zone}",
            title=f"{name}: {self._headline}",
        )


Answer = Automatic | Peaks
