"""From a change score to change points."""

from collections.abc import Sized
from dataclasses import dataclass
from typing import Any

import numpy as np

from shiftline.core.checks import positive, whole
from shiftline.core.chunks import chunks, gathered, is_long, padded, read, spans
from shiftline.core.containers import as_floats, as_series
from shiftline.core.detection import Detection
from shiftline.core.errors import InputError
from shiftline.core.prominence import find_peaks
from shiftline.core.protocols import Scorer
from shiftline.core.types import Floats, Ints

_LEAST_SCORED = 0.25  # Of the samples that have a value.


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
            `bridge`, `covered_regions`, `peak_delay` or `resolution`, as the subspace scorers
            do, they are used.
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
        """The changes in `data`, with the scores moved so that each peak lies on its change.

        The statistic is the highest ratio of any peak to its surroundings.
        """
        peaks = self.peaks(data := self._opened(data))
        changes = peaks.above(self.threshold or peaks.usual_threshold)
        return Detection(changes, float(peaks.ratios.max(initial=0)), peaks.scores).on(data)

    def peaks(self, data: Any) -> Peaks:
        """Every peak in the score of `data`, which is anything that the scorer takes."""
        scorer: Any = self.scorer
        data = self._opened(data)
        if hasattr(scorer, "resolve"):
            scorer = scorer.resolve(data)
        signal = scorer.bridge(data) if hasattr(scorer, "bridge") else data
        delay = getattr(scorer, "peak_delay", 0)
        scores = _moved_earlier(_scores(scorer, signal), delay)
        first = max(scorer.first_score_position - delay, 0)
        span = scorer.covered_regions()[0] if hasattr(scorer, "covered_regions") else 2 * first
        distance = self.min_distance or max(3 * span // 4, 1)
        scored = scores[first : _scored_end(scores)]
        _refuse_patchy(scored, signal)
        if (floor := getattr(scorer, "resolution", None)) is None:
            tops = (np.fmax.reduce(part, initial=0) for part in chunks(scored))
            floor = 1e-12 * max(tops, default=0)
        points, ratios, usual = find_peaks(scored, distance, floor)
        return Peaks(np.clip(first + points, 1, len(scores) - 1), ratios, usual, scores)

    def _opened(self, data: Any) -> Any:
        return self.scorer.opened(data) if hasattr(self.scorer, "opened") else data


def _scores(scorer: Scorer, data: Any) -> Floats:
    scores = as_floats(scorer.transform(data), "the score")
    has_rows = isinstance(data, Sized) and not isinstance(data, str)
    fits = scores.ndim == 1 and (not has_rows or len(scores) == len(data))
    if not fits or any((part < 0).any() for part in chunks(scores)):
        raise InputError("a scorer's transform must give one score per sample, none negative")
    return scores


def _refuse_patchy(scored: Floats, signal: Any) -> None:
    """Finding nothing in a small part of the signal must not pass for calm."""
    if not (hidden := _missing_rows(scored)):
        return
    # An outage of all channels hides nothing that could have been seen.
    absent = _missing_rows(signal) if isinstance(signal, np.ndarray) else 0
    if (left := len(scored) - hidden) < max(_LEAST_SCORED * (len(scored) - absent), 1):
        raise InputError(
            f"missing values leave {f'only {left:,} samples' if left else 'no sample'} with a "
            "score; leave out patchy channels, shorten the window, or fill the gaps"
        )


def _missing_rows(values: Floats) -> int:
    return sum(int(np.isnan(as_series(part)).all(1).sum()) for part in chunks(values))


def _moved_earlier(scores: Floats, delay: int) -> Floats:
    parts = (padded(scores, s.start + delay, s.stop + delay, 0.0) for s in spans(len(scores)))
    return gathered(parts, scores.shape, on_disk=is_long(scores))


def _scored_end(scores: Floats) -> int:
    """The zeros at the end were never scored."""
    for span in reversed(list(spans(len(scores)))):
        if (scored := read(scores, span) != 0).any():
            return int(span.stop - scored[::-1].argmax())
    return len(scores)
