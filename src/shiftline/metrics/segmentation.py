"""The segmentation scores of van den Burg and Williams, for one annotator or several."""

from bisect import bisect_left
from typing import Any

import numpy as np

from shiftline.core.checks import finite
from shiftline.metrics.run import SingleRun
from shiftline.metrics.single_run import RunMetric


class Covering(RunMetric[float]):
    """How well each true segment overlaps its best match, weighted by its length. 1 is best."""

    def _of(self, run: SingleRun) -> float:
        length = run.known_length("covering")
        found = np.union1d([0, length, *run.detections], [0])
        scores = []
        for points in run.annotations:
            true = np.union1d([0, length, *points], [0])
            # Two segments overlap in exactly one piece between neighbouring edges of either kind.
            edges = np.union1d(true, found)
            in_true, in_found = (np.searchsorted(e, edges[:-1], "right") - 1 for e in (true, found))
            shared = np.diff(edges)
            overlap = shared / (np.diff(true)[in_true] + np.diff(found)[in_found] - shared)
            best = np.maximum.reduceat(overlap, np.searchsorted(edges, true[:-1]))
            scores.append(np.diff(true) @ best / length)
        return float(np.mean(scores))


class AnnotatedF1(RunMetric[float]):
    """F1 with precision against all annotators together, and recall averaged over them.

    Index 0 counts as a change on both sides, and each change takes the nearest free detection.

    Args:
        margin: How far a detection may lie from its change, either way.
    """

    def __init__(self, margin: float = 5) -> None:
        self.margin = finite("margin", margin, 0)

    def _of(self, run: SingleRun) -> float:
        truths = [{0, *points} for points in run.annotations]
        found = sorted({0, *run.detections})
        precision = self._hits(set().union(*truths), found) / len(found)
        recall = sum(self._hits(true, found) / len(true) for true in truths) / len(truths)
        return 2 * precision * recall / (precision + recall)

    def _hits(self, true: set[int], found: list[int]) -> int:
        free = found.copy()
        for point in sorted(true):
            after = bisect_left(free, point)
            sides = [(abs(free[i] - point), i) for i in (after - 1, after) if 0 <= i < len(free)]
            if sides and min(sides)[0] <= self.margin:
                del free[min(sides)[1]]
        return len(found) - len(free)


def covering(truth: Any, detections: Any, length: int | None = None) -> float:
    """`Covering` of `detections` in a series of `length` samples.

    `truth` is one list of changes, or one for each annotator.
    """
    return Covering().evaluate(detections, truth, length)


def annotated_f1(truth: Any, detections: Any, margin: float = 5) -> float:
    """`AnnotatedF1` of `detections`, each of which may be `margin` samples from its change.

    `truth` is one list of changes, or one for each annotator.
    """
    return AnnotatedF1(margin).evaluate(detections, truth)
