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
from shiftline.core.types import Floats, Ints

# The score is averaged into cells, this many to the least distance between two changes.
_CELLS = 12
_SMOOTHING = 5
_SURROUNDINGS = 10 * _CELLS
_THRESHOLDS = (2.0, 10.0)


@dataclass(frozen=True, eq=False)
class Peaks:
    """Every peak of a score, before a threshold chooses among them.

    Attributes:
        points: Where each is, ascending.
        ratios: How many times its surroundings each is.
        usual_threshold: A ratio that the score's ordinary variation seldom reaches.
        scores: The scores, moved so that each peak lies on its change.
    """

    points: Ints
    ratios: Floats
    usual_threshold: float
    scores: Floats

    def above(self, threshold: float) -> tuple[int, ...]:
        return tuple(np.unique(self.points[self.ratios >= threshold]).tolist())


@dataclass(frozen=True)
class PeakDetector:
    """Report one change for each peak of a score that stands out from both its sides.

    Args:
        scorer: Anything with `transform` and `first_score_position`. If it also has `resolve`,
            `covered_regions`, `peak_delay` or `resolution`, as the subspace scorers do, they
            are used.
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
        peaks = self.peaks(data)
        changes = peaks.above(self.threshold or peaks.usual_threshold)
        return Detection(changes, float(peaks.ratios.max(initial=0)), peaks.scores).on(data)

    def peaks(self, data: Any) -> Peaks:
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
        if np.isnan(scored).all() and len(scored):
            raise InputError(
                "missing values leave no sample with a score; leave out patchy channels, "
                "shorten the window, or fill the gaps"
            )
        floor = getattr(scorer, "resolution", 1e-12 * np.fmax.reduce(scored, initial=0))
        points, ratios, usual = _find_peaks(scored, distance, floor)
        return Peaks(np.clip(first + points, 1, len(scores) - 1), ratios, usual, scores)


def _find_peaks(scores: Floats, distance: int, floor: float) -> tuple[Ints, Floats, float]:
    cell = max(distance // _CELLS, 1)
    reach = -(-distance // cell)
    level = _smoothed_cells(scores, cell)
    known = np.isfinite(level)
    if not level[known].any():
        return np.empty(0, np.int64), np.empty(0), _THRESHOLDS[0]
    level = np.maximum(level, floor)
    around = sliding_window_view(np.pad(np.nan_to_num(level), reach), reach)
    before, after = around[: len(level)].max(1), around[reach + 1 :].max(1)
    (peaks,) = np.nonzero((level > before) & (level >= after))
    bases = np.array([_surroundings(level, int(peak), reach) for peak in peaks])
    points = peaks * cell
    for i, half_height in enumerate((bases + level[peaks]) / 2):
        start = max(points[i] - distance // 2, 0)
        top = np.fmax(scores[start : points[i] + cell + distance // 2] - half_height, 0)
        if top.any():
            points[i] = round(start + np.average(np.arange(len(top)), weights=top))
    return points, level[peaks] / bases, _usual_threshold(level[known])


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
    return float(np.clip(np.exp(3.8 * usual), *_THRESHOLDS))
