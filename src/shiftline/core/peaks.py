"""From a change score to change points."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from shiftline.core.checks import positive, whole
from shiftline.core.containers import as_floats
from shiftline.core.detection import Detection
from shiftline.core.errors import InputError
from shiftline.core.protocols import Scorer
from shiftline.core.types import Floats

# The score is averaged into cells, this many to the least distance between two changes.
_CELLS = 12
_SMOOTHING = 5
_SURROUNDINGS = 10 * _CELLS
# A score this far under the highest is as good as zero.
_RANGE = 1e-4


@dataclass(frozen=True)
class PeakDetector:
    """Report one change for each peak of a score that stands out from both its sides.

    Args:
        scorer: Anything with `transform` and `first_score_position`. If it also has `resolve`,
            `covered_regions` or `peak_delay`, as the subspace scorers do, they are used.
        threshold: How many times its surroundings a peak must be. If None, it follows from how
            much the score varies anyway. It is no significance level; `certify` gives one.
        min_distance: Peaks closer than this many samples are one event. If None, three quarters
            of the samples that one score spans.
    """

    scorer: Scorer
    threshold: float | None = None
    min_distance: int | None = None

    def __post_init__(self) -> None:
        if self.threshold is not None:
            positive("threshold", self.threshold)
        if self.min_distance is not None:
            whole("min_distance", self.min_distance)

    def detect(self, data: Any) -> Detection:
        """The changes, with the scores moved so that each peak lies on its change.

        The statistic is the highest ratio of any peak to its surroundings.
        """
        scorer: Any = self.scorer
        if hasattr(scorer, "resolve"):
            scorer = scorer.resolve(data)
        scores = as_floats(scorer.transform(data), "the score")
        if scores.shape != (len(data),) or (scores < 0).any():
            raise InputError("a scorer's transform must give one score per sample, none negative")
        delay = getattr(scorer, "peak_delay", 0)
        scores = _moved_earlier(scores, delay)
        first = max(scorer.first_score_position - delay, 0)
        span = scorer.covered_regions()[0] if hasattr(scorer, "covered_regions") else 2 * first
        distance = self.min_distance or max(3 * span // 4, 1)
        # The zeros at the end were never scored.
        scored = scores[first : len(scores) - np.argmax(scores[::-1] != 0)]
        points, statistic = self._peaks(scored, distance)
        inside = (min(max(first + point, 1), len(scores) - 1) for point in points)
        return Detection(tuple(sorted(set(inside))), statistic, scores)

    def _peaks(self, scores: Floats, distance: int) -> tuple[list[int], float]:
        cell = max(distance // _CELLS, 1)
        reach = -(-distance // cell)
        level = _smoothed_cells(scores, cell)
        known = level[np.isfinite(level)]
        if not known.any():
            return [], 0.0
        floor = _RANGE * known.max()
        level = np.maximum(level, floor)
        around = sliding_window_view(np.pad(np.nan_to_num(level), reach), reach)
        before, after = around[: len(level)].max(1), around[reach + 1 :].max(1)
        (peaks,) = np.nonzero((level > before) & (level >= after))
        bases = np.array([_surroundings(level, peak, reach) for peak in peaks])
        ratios = level[peaks] / bases
        threshold = self.threshold or _usual_threshold(np.maximum(known, floor))
        points = []
        for peak, base in zip(peaks[ratios >= threshold], bases[ratios >= threshold], strict=True):
            start = max(peak * cell - distance // 2, 0)
            top = np.fmax(
                scores[start : (peak + 1) * cell + distance // 2] - (base + level[peak]) / 2, 0
            )
            centre = start + top @ np.arange(len(top)) / top.sum() if top.any() else peak * cell
            points.append(round(centre))
        return points, float(ratios.max())


def _moved_earlier(scores: Floats, delay: int) -> Floats:
    moved = np.roll(scores, -delay)
    moved[slice(len(moved) - delay, None) if delay >= 0 else slice(-delay)] = 0
    return moved


def _smoothed_cells(scores: Floats, cell: int) -> Floats:
    """Running means, one per cell; NaN where the cell has no score."""
    if not len(scores):
        return scores
    known, starts = np.isfinite(scores), np.arange(0, len(scores), cell)
    sums = np.add.reduceat(np.where(known, scores, 0), starts)
    counts = np.add.reduceat(known, starts, dtype=np.int32)
    middle = slice(_SMOOTHING // 2, _SMOOTHING // 2 + len(sums))
    wide_sums, wide_counts = (np.convolve(x, np.ones(_SMOOTHING))[middle] for x in (sums, counts))
    return wide_sums / np.where(counts > 0, wide_counts, np.nan)


def _surroundings(level: Floats, peak: int, reach: int) -> float:
    """The higher of the two sides' medians, so that a noisier regime is not full of peaks."""
    before = level[max(peak - _SURROUNDINGS, 0) : max(peak - reach // 2, 0)]
    after = level[peak + reach // 2 : peak + _SURROUNDINGS]
    sides = [side[np.isfinite(side)] for side in (before, after)]
    medians = [float(np.median(side)) for side in sides if len(side) >= 2 * reach]
    return max(medians) if medians else float(np.nanquantile(level, 0.25))


def _usual_threshold(level: Floats) -> float:
    """Far beyond the score's usual change over one event's length, which few events disturb."""
    change = np.abs(np.log(level[_CELLS:] / level[:-_CELLS]))
    usual = np.median(change) if len(change) else 0.0
    return float(np.clip(np.exp(3.8 * usual), 2, 10))
