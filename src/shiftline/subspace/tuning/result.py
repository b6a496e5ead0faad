"""What tuning found, and the configuration file that carries it to `detect` and `score`."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shiftline.core.errors import InputError
from shiftline.core.files import FilePath, atomic_write
from shiftline.core.peaks import PeakDetector
from shiftline.core.results import Result
from shiftline.core.types import Floats
from shiftline.core.wording import counted
from shiftline.subspace.base import SingularSubspaceAlgorithm
from shiftline.subspace.scorers import ESST, MESST, MSST, SST

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_VERSION = 1
_GOOD_MERIT, _GOOD_HEADROOM = 0.8, 1.1  # Labels placed in pure noise seldom reach both.
_TUNED = ("window_length", "n_windows", "lag", "rank", "scoring_step")
_CLASSES = {kind.__name__: kind for kind in (SST, ESST, MSST, MESST)}


@dataclass(frozen=True, eq=False)
class Trial:
    """One scorer at its best threshold.

    Attributes:
        merit: How well the change points agree with the targets, from 0 to 1.
        headroom: The weakest accepted peak over the threshold. With more, the threshold is
            likelier to hold on other data.
        scores: Kept only for the trials of windows.
    """

    stage: str
    scorer: SingularSubspaceAlgorithm
    threshold: float
    change_points: tuple[int, ...]
    merit: float
    headroom: float
    scores: Floats | None = field(repr=False)

    def clearly_beats(self, other: "Trial") -> bool:
        """By more than a luckier placing of the same changes would give."""
        return self.merit > 1.05 * other.merit

    def beats(self, other: "Trial") -> bool:
        close = not other.clearly_beats(self)
        return self.clearly_beats(other) or (close and self.headroom > other.headroom)


@dataclass(frozen=True, eq=False, repr=False)
class Tuning(Result):
    """The result of `tune`.

    Attributes:
        best: The chosen trial.
        trials: Every trial, in order.
        values: The `(T, d)` samples that the budget allowed.
        length: The samples in the whole signal.
        times: Their index, if they came from pandas.
        columns: Their names, likewise.
        labels: The changes that were given, or None.
        targets: The changes in `values` that the trials aimed at: the labels, or else those that
            `shiftline.detect` found.
    """

    best: Trial
    trials: tuple[Trial, ...]
    values: Floats
    length: int
    times: Any
    columns: tuple[str, ...] | None
    labels: tuple[int, ...] | None
    targets: tuple[int, ...]

    @property
    def scorer(self) -> SingularSubspaceAlgorithm:
        """The chosen scorer."""
        return self.best.scorer

    @property
    def detector(self) -> PeakDetector:
        """The chosen scorer with its threshold."""
        return PeakDetector(self.scorer, self.best.threshold)

    @property
    def doubt(self) -> str | None:
        """Why the detector may fail on other recordings; None if the changes show plainly."""
        if not self.targets:
            return "There was no change to aim at, so the threshold only lies above every peak."
        if self.best.merit < _GOOD_MERIT or self.best.headroom < _GOOD_HEADROOM:
            return (
                "This score shows the changes poorly, and chance peaks may agree as well. Expect "
                "misses and false alarms on other recordings; the automatic detect may do better."
            )
        return None

    @property
    def configuration(self) -> dict[str, Any]:
        """What `save` writes. The device is left to whoever runs it."""
        settings = {name: value for name, value in asdict(self.scorer).items() if name != "device"}
        return {
            "version": _VERSION,
            "scorer": type(self.scorer).__name__,
            "settings": settings,
            "threshold": self.best.threshold,
            "columns": self.columns,
        }

    def save(self, path: FilePath) -> None:
        """Write the configuration to `path` as JSON, for `load_detector` and `--config`."""
        with atomic_write(path) as file:
            file.write(json.dumps(self.configuration, indent=2).encode() + b"\n")

    def scales(self) -> dict[int, Floats]:
        """The scores of each window tried, shortest first, with peaks on their changes."""
        kept = {
            trial.scorer.window_length or 0: trial.scores
            for trial in self.trials
            if trial.stage == "window"
        }
        return {window: scores for window in sorted(kept) if (scores := kept[window]) is not None}

    def to_frame(self) -> "pd.DataFrame":
        """One row per trial."""
        import pandas as pd

        return pd.DataFrame(
            {
                "stage": trial.stage,
                **{name: getattr(trial.scorer, name) for name in _TUNED},
                "threshold": trial.threshold,
                "changes": len(trial.change_points),
                "merit": trial.merit,
                "chosen": trial is self.best,
            }
            for trial in self.trials
        )

    def plot(self) -> "Figure":
        """The signals, and under them the scores across scales."""
        from shiftline.plot.scales import scales_figure

        return scales_figure(
            self.values,
            self.scales(),
            self.scorer.window_length,
            self.best.change_points,
            self.targets,
            self.times,
            self.columns,
        )

    def __repr__(self) -> str:
        used = len(self.values)
        part = f"the first {used:,} (all that the budget allows) of " if used < self.length else ""
        settings = ", ".join(f"{name} {getattr(self.scorer, name)}" for name in _TUNED)
        aim = "the labels" if self.labels is not None else "the changes that detect finds"
        lines = [
            f"{type(self.scorer).__name__} ({self.scorer.method}): {settings}, "
            f"threshold {self.best.threshold:.3g}",
            f"Best of {counted(len(self.trials), 'trial')} on {part}{self.length:,} samples, "
            f"agreement with {aim} {self.best.merit:.2f}; "
            f"changes found: {len(self.best.change_points)}, for {len(self.targets)} sought",
            self.doubt,
        ]
        return "\n".join(filter(None, lines))


def load_detector(path: FilePath, device: str = "cpu") -> PeakDetector:
    """The detector that `Tuning.save` or `shiftline tune` wrote to `path`, to run on `device`."""
    return read_configuration(path, device)[0]


def read_configuration(path: FilePath, device: str = "cpu") -> tuple[PeakDetector, tuple[str, ...]]:
    """The saved detector, and the names of the columns that it was tuned on, if they had any."""
    try:
        saved = json.loads(Path(path).read_bytes())
        if saved["version"] > _VERSION:
            raise InputError(f"{path} has format {saved['version']}; upgrade shiftline")
        scorer = _CLASSES[saved["scorer"]](**saved["settings"], device=device)
        columns = saved.get("columns") or []
        if not isinstance(columns, list) or not all(isinstance(name, str) for name in columns):
            raise TypeError
        return PeakDetector(scorer, saved["threshold"]), tuple(columns)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(
            f"{path} is no tuned configuration; make one with `shiftline tune --output`"
        ) from None
