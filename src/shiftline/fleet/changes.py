"""Finding the changes of each series: by `shiftline.detect`, or by any other detector."""

import copy
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from shiftline.core.chunks import picked
from shiftline.core.detection import checked_detection
from shiftline.core.errors import InputError
from shiftline.data.instants import rows_at
from shiftline.data.recording import Recording
from shiftline.fleet.analysis import Analysis, Entry, Outcome
from shiftline.fleet.pieces import Group
from shiftline.fleet.ranking import Ranking, named, typed
from shiftline.fleet.running import Fleet

_PLACE = {"index": "Int64", "row": "Int64", "time": "time"}
_LISTS = ("changes", "drift", "events", "segments", "gaps")


class ChangeAnalysis(Analysis):
    """An analysis whose JSON lists `changes`. The ranking shows the largest of them."""

    CHANGE: ClassVar[dict[str, str]]

    def __init_subclass__(cls) -> None:
        cls.COLUMNS = {"changes": "Int64", **cls.CHANGE, "change_points": "str"}

    def cells(self, entry: Entry, fleet: Fleet) -> dict[str, Any]:
        if not entry.flagged:
            return {"changes": 0}
        changes = fleet.journal.outcome(entry).found["changes"]
        largest = min(changes, key=lambda c: c.get("rank") or -(c.get("score") or 0))
        points = " ".join(str(change["index"]) for change in changes)
        return {**_flat(largest), "changes": len(changes), "change_points": points}


@dataclass(frozen=True)
class Automatic(ChangeAnalysis):
    """`shiftline.detect` at `alpha`. If `wordy`, it keeps the summary too."""

    CHANGE: ClassVar[dict[str, str]] = (
        _PLACE | {"kind": "str", "columns": "str"} | {"before": "float64", "after": "float64"}
    )

    alpha: float
    wordy: bool = False

    def seconds(self, rows: int, count: int) -> float:
        return 0.0015 * count + 2e-6 * rows

    def __call__(self, data: Recording, group: Group) -> Outcome:
        from shiftline.auto import detect
        from shiftline.auto.summary import text

        findings = detect(data, self.alpha)
        changed = bool(findings.changes)
        # Only in company can a series with changes go unflagged.
        versions = [findings, *([unflagged(findings)] if changed and group else [])]
        found, *others = (_as_json(version, data) for version in versions)
        words = [text(version, data.cells.index) for version in versions if self.wordy]
        return Outcome(
            found,
            {part: other[part] for other in others for part in _LISTS},
            findings.p_value,
            findings.statistic,
            changed,
            extra={"words": words},
            live=findings,
        )

    def live(self, entry: Entry, live: Any) -> Any:
        return live if entry.flagged or not live.changes else unflagged(live)


@dataclass(frozen=True)
class AnyDetector(ChangeAnalysis):
    """Anything with `detect(data)`. If its result has a `p_value`, that is the series'."""

    CHANGE: ClassVar[dict[str, str]] = _PLACE | {"score": "float64"}

    detector: Any

    def seconds(self, rows: int, count: int) -> float:
        return 0.002 * count + 1e-5 * rows

    def __call__(self, data: Recording, group: Group) -> Outcome:
        # A copy, lest one series leave its state to the next.
        return self.outcome(copy.deepcopy(self.detector).detect(own_values(data)), data)

    def outcome(self, detection: Any, data: Recording) -> Outcome:
        checked_detection(detection)
        scores, p_value = getattr(detection, "scores", None), getattr(detection, "p_value", None)
        if p_value is not None and not 0 <= p_value <= 1:
            raise InputError(f"the detector's p_value is {p_value}; it must lie from 0 to 1")
        points = [int(index) for index in detection.change_points]
        few = rows_at(data, points)  # The recording and its scores may be memory maps.
        heights = None if scores is None else picked(np.asarray(scores), points)
        changes = [
            {
                "index": index,
                "row": few.row_at(k),
                "time": few.time_at(k),
                "score": None if heights is None else float(heights[k]),
            }
            for k, index in enumerate(points)
        ]
        return Outcome(
            {"changes": changes, "columns": data.columns, "samples": len(data.values)},
            {"changes": []},
            None if p_value is None else float(p_value),
            None if pd.isna(detection.statistic) else float(detection.statistic),
            bool(changes),
            live=detection,
        )


def own_values(recording: Recording) -> Any:
    """The values for a user's own code, which may write into them."""
    values = recording.values
    return (values[:, 0] if values.shape[1] == 1 else values).copy()


def unflagged(findings: Any) -> Any:
    """`Findings` whose changes, significant alone but not among so many series, are only drift."""
    from shiftline.auto.effects import mean_and_spread

    first, last = findings.segments[0], findings.segments[-1]
    mean, std = zip(*map(mean_and_spread, findings.values.T), strict=True)
    drift = [*findings.drift, *(replace(change, rank=0) for change in findings.changes)]
    ranks = {rank: k for k, rank in enumerate(sorted(e.rank for e in findings.events), 1)}
    return replace(
        findings,
        change_points=(),
        p_values=(),
        changes=(),
        drift=tuple(sorted(drift, key=lambda change: change.index)),
        events=tuple(replace(event, rank=ranks[event.rank]) for event in findings.events),
        segments=(replace(first, stop=last.stop, end_time=last.end_time, mean=mean, std=std),),
    )


def changes_table(ranking: Ranking) -> pd.DataFrame:
    """A row for each change of each flagged series."""
    assert isinstance(ranking.analysis, ChangeAnalysis)
    flagged = ranking.flagged
    lists = [list(map(_flat, ranking.found(entry)["changes"])) for entry in flagged]
    columns = {
        name: typed([change.get(name) for changes in lists for change in changes], kind)
        for name, kind in (ranking.analysis.CHANGE | {"p_value": "float64"}).items()
    }
    return named(pd.DataFrame(columns), ranking.by, flagged, list(map(len, lists)))


def _flat(change: dict[str, Any]) -> dict[str, Any]:
    return change | {"columns": ", ".join(change.get("columns", ()))}


def _as_json(findings: Any, recording: Recording) -> dict[str, Any]:
    whole = findings.to_dict()
    for part in _LISTS:
        for entry in whole[part]:
            entry["row"] = recording.row_at(entry.get("index", entry.get("start")))
    return {"method": "auto", **whole, "note": recording.note}
