"""Metrics of one detector on many series. Counts are pooled before any division."""

import statistics
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, Generic

from shiftline.core.checks import positive
from shiftline.core.errors import InputError
from shiftline.metrics.matching import Margin, checked_margin, match
from shiftline.metrics.run import SingleRun
from shiftline.metrics.single_run import Delays, ResultT, RunLengths


class IMultipleRunMetric(ABC, Generic[ResultT]):
    """A metric of many runs."""

    def evaluate(self, runs: Iterable[Any], truths: Iterable[Any] | None = None) -> ResultT:
        """Evaluate `runs`: `SingleRun`s, (result, truth) pairs, or results beside `truths`."""
        given = [runs] if isinstance(runs, SingleRun) else list(runs)
        if truths is not None:
            truths = list(truths)
            if len(truths) != len(given):
                raise InputError(f"{len(given)} results for {len(truths)} truths; give one each")
            given = list(zip(given, truths, strict=True))
        return self._of([self._as_run(run) for run in given])

    def _as_run(self, run: Any) -> SingleRun:
        if isinstance(run, SingleRun):
            return run
        if _is_pair(run):
            return SingleRun(*run)
        raise InputError(f"{run!r:.60} is no run; pass SingleRuns or (result, truth) pairs")

    @abstractmethod
    def _of(self, runs: list[SingleRun]) -> ResultT: ...


def _is_pair(run: Any) -> bool:
    return (
        isinstance(run, tuple | list)
        and len(run) in (2, 3)
        and (hasattr(run[0], "__len__") or hasattr(run[0], "change_points"))
    )


def f_score(precision: float, recall: float, beta: float = 1.0) -> float:
    weighted = beta**2 * precision + recall
    return (1 + beta**2) * precision * recall / weighted if weighted else 0.0


class _Pooled(IMultipleRunMetric[ResultT]):
    def __init__(self, error_margin: Margin) -> None:
        self.error_margin = checked_margin(error_margin)

    def _report(self, runs: list[SingleRun]) -> dict[str, Any]:
        matches = [match(run.change_points, run.detections, self.error_margin) for run in runs]
        tp, fp = sum(m.found for m in matches), sum(m.false for m in matches)
        fn = sum(m.missed for m in matches)
        precision, recall = tp / (tp + fp) if tp + fp else 1.0, tp / (tp + fn) if tp else 0.0
        f1 = f_score(precision, recall)
        return {"tp": tp, "fp": fp, "fn": fn, "precision": precision, "recall": recall, "f1": f1}


class _Entry(_Pooled[ResultT]):
    key: str

    def _of(self, runs: list[SingleRun]) -> ResultT:
        value: ResultT = self._report(runs)[self.key]
        return value


class ClassificationReport(_Pooled[dict[str, Any]]):
    """tp, fp, fn, precision, recall and f1 within `error_margin`, as a dict."""

    def _of(self, runs: list[SingleRun]) -> dict[str, Any]:
        return self._report(runs)


class TotalTP(_Entry[int]):
    """Changes found within `error_margin`."""

    key = "tp"


class TotalFP(_Entry[int]):
    """Detections outside every `error_margin`."""

    key = "fp"


class TotalFN(_Entry[int]):
    """Changes not found within `error_margin`."""

    key = "fn"


class PrecisionMetric(_Entry[float]):
    """TP / (TP + FP) within `error_margin`, or 1 with no detections."""

    key = "precision"


class RecallMetric(_Entry[float]):
    """TP / (TP + FN) within `error_margin`, or 0 with no changes."""

    key = "recall"


class FScoreMetric(_Pooled[float]):
    """The F-score within `error_margin`, in which recall matters `beta` times as much."""

    def __init__(self, error_margin: Margin, beta: float = 1.0) -> None:
        super().__init__(error_margin)
        self.beta = positive("beta", beta)

    def _of(self, runs: list[SingleRun]) -> float:
        report = self._report(runs)
        return f_score(report["precision"], report["recall"], self.beta)


class _OfDelays(IMultipleRunMetric[float]):
    def __init__(self, max_delay: int) -> None:
        self._metric = Delays(max_delay)
        self.max_delay = self._metric.max_delay

    def _delays(self, runs: list[SingleRun]) -> list[int]:
        return [delay for run in runs for delay in self._metric.evaluate(run)] or [self.max_delay]


class MeanDelayMetric(_OfDelays):
    """The mean delay. A missed change counts as `max_delay`."""

    def _of(self, runs: list[SingleRun]) -> float:
        return statistics.fmean(self._delays(runs))


class MedianDelayMetric(_OfDelays):
    """The median delay. A missed change counts as `max_delay`."""

    def _of(self, runs: list[SingleRun]) -> float:
        return float(statistics.median(self._delays(runs)))


class ARLMetric(IMultipleRunMetric[float]):
    """The mean of all `RunLengths`. It needs no truth, so results alone will do."""

    def _as_run(self, run: Any) -> SingleRun:
        return (
            super()._as_run(run) if isinstance(run, SingleRun) or _is_pair(run) else SingleRun(run)
        )

    def _of(self, runs: list[SingleRun]) -> float:
        if not runs:
            raise InputError("an average run length needs at least one run")
        return statistics.fmean(gap for run in runs for gap in RunLengths().evaluate(run))
