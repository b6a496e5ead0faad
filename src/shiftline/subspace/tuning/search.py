"""The search: window, then `n_windows`, `lag`, `rank` and step, each coarse to fine."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from shiftline.core.checks import positive, whole
from shiftline.core.chunks import CHUNK, chunks, is_long
from shiftline.core.columns import refuse_infinity
from shiftline.core.containers import as_floats, as_series_view, clock_of, is_a
from shiftline.core.errors import InputError
from shiftline.core.parallel import progress
from shiftline.core.peaks import PeakDetector
from shiftline.core.types import Floats
from shiftline.data.signals import opened, signal_of
from shiftline.metrics.segmentation import annotated_f1, covering
from shiftline.subspace.base import SingularSubspaceAlgorithm as Scorer
from shiftline.subspace.scorers import MSST
from shiftline.subspace.tuning.durations import in_samples
from shiftline.subspace.tuning.result import Trial, Tuning

_MOST_CHANGES = 200
_DETECT_SECONDS = 5e-6  # For each value.
_MOST_DETECTED = 2_000_000  # Values, which `detect` holds at some 300 bytes each.


def tune(
    signal: Any,
    changes: Iterable[int] | None = None,
    *,
    scorer: Scorer | None = None,
    windows: Any = None,
    budget: float = 10.0,
    interval: Any = None,
) -> Tuning:
    """Choose the settings and the threshold of a subspace detector for signals like this one.

    Args:
        signal: `(T,)` or `(T, d)` samples, a `Recording`, or the path of a file.
        changes: The first sample of each new regime, if known. By default, the changes that
            `shiftline.detect` finds.
        scorer: The class, method and other settings to keep. By default, weighted `MSST`.
        windows: The window lengths to choose among, as samples or as durations such as "2h".
            By default, a ladder around the signal's period, refined at its best rung.
        budget: Seconds of one core to spend. Work is counted rather than timed, so that the
            result repeats. If even the windows would not fit, only the signal's start is used.
        interval: The time between samples, such as "5min", if the signal has no clock.
    """
    signal, seconds = opened(signal), positive("budget", budget)
    values = as_series_view(signal_of(signal), keep_tensor=False)
    base = scorer or MSST(method="weighted")
    times = clock_of(signal)
    start = base.resolve(values)
    if windows is None:
        usual = whole("window_length", start.window_length)
        lengths = [usual, *(round(usual * 2.0**power) for power in (-1, 1, -2, 2, 3))]
    else:
        clock = times[:CHUNK] if times is not None and is_long(values) else times
        listed = [windows] if isinstance(windows, str) or not np.iterable(windows) else windows
        lengths = [in_samples(window, clock, interval) for window in listed]
        if not lengths:
            raise InputError("windows is empty; list some lengths, or leave it out")
    labels = None if changes is None else _checked(changes, len(values))

    rungs = _fitting(start, lengths, values.shape, strict=windows is not None)
    gaps = _gaps_a_row(as_floats(values[: CHUNK // values.shape[1]]))
    detecting = _DETECT_SECONDS if labels is None else 0.0
    ladder = sum(_seconds(rung, values.shape, gaps) for rung in rungs)
    share = 0.6 * seconds / (ladder + detecting * math.prod(values.shape))
    if labels is None:
        share = min(share, _MOST_DETECTED / math.prod(values.shape))
    least = 4 * max(rung.covered_regions()[0] for rung in rungs)
    used = as_floats(values[: max(int(share * len(values)), least)])
    refuse_infinity(used)
    if np.isnan(used).all(0).any():
        if not np.any([~np.isnan(part).all(0) for part in chunks(values)], 0).all():
            raise InputError("a channel holds only missing values; leave it out")
        raise InputError(
            f"a budget of {seconds:g} s reaches only sample {len(used):,}, and a channel is "
            "missing until then; raise it, or pass a later part of the signal"
        )
    if labels and labels[0] >= len(used):
        raise InputError(
            f"a budget of {seconds:g} s reaches only sample {len(used):,}, before the first "
            "labelled change; raise it, or pass the part of the signal that holds the changes"
        )
    times = None if times is None else times[: len(used)]
    targets = (
        _detected(used, getattr(signal, "time_axis", times))
        if labels is None
        else tuple(c for c in labels if c < len(used))
    )
    search = _Search(used, targets, seconds - detecting * used.size)
    search.compare("window", rungs, always=True)
    if windows is None:
        window = whole("window_length", search.best.scorer.window_length)
        search.compare(
            "window", _fitting(start, [round(window * f) for f in (0.7, 1.4)], used.shape, False)
        )
    for name, factors in (("n_windows", (0.5, 2)), ("lag", (0.5, 2, 3))):
        best = search.best.scorer
        search.compare(name, _varied(best, name, [round(getattr(best, name) * f) for f in factors]))
    search.compare("rank", _varied(search.best.scorer, "rank", [3, 8, 2]))
    search.settle_step()
    named = is_a(signal, "pandas", "DataFrame") or signal_of(signal) is not signal
    names: list[Any] = list(signal.columns) if named else [None]
    return Tuning(
        search.best,
        tuple(search.trials),
        used,
        len(values),
        times,
        tuple(names) if all(isinstance(name, str) for name in names) else None,
        labels,
        targets,
    )


def _detected(values: Floats, times: Any) -> tuple[int, ...]:
    from shiftline.auto import detect  # Scoring alone should not have to load it.

    is_clock = times is not None and times.dtype.kind in "Miuf" and times.is_monotonic_increasing
    return detect(values, time=times[: len(values)] if is_clock else None).change_points


class _Search:
    def __init__(self, values: Floats, targets: tuple[int, ...], seconds: float) -> None:
        self._values, self._targets, self._seconds = values, targets, seconds
        self._gaps = _gaps_a_row(values)
        self.trials: list[Trial] = []
        self.best: Trial

    def compare(self, stage: str, scorers: list[Scorer], always: bool = False) -> None:
        refusals = []
        for scorer in progress(scorers, len(scorers), f"tuning {stage}"):
            try:
                trial = self._try(stage, scorer, always)
            except InputError as refusal:  # Such as a window too long for the gaps.
                refusals.append(refusal)
                continue
            if trial and (len(self.trials) == 1 or trial.beats(self.best)):
                self.best = trial
        if not self.trials:
            raise refusals[0]

    def settle_step(self) -> None:
        """Lower the step until the changes stay where they are."""
        while (step := self.best.scorer.scoring_step) > 1:
            finer = self._try("step", replace(self.best.scorer, scoring_step=max(step // 4, 1)))
            if finer is None or self.best.clearly_beats(finer):
                return
            before, self.best = self.best.change_points, finer
            after = finer.change_points
            if len(before) == len(after) and np.allclose(before, after, rtol=0, atol=step):
                return

    def _try(self, stage: str, scorer: Scorer, always: bool = False) -> Trial | None:
        cost, length = _seconds(scorer, self._values.shape, self._gaps), len(self._values)
        if not always and (cost > self._seconds or 2 * scorer.covered_regions()[0] > length):
            return None
        self._seconds -= cost
        peaks = PeakDetector(scorer).peaks(self._values)
        # Each threshold lies halfway between two peaks; the first finds nothing.
        ratios = np.sort(peaks.ratios[peaks.ratios > 1])[::-1]
        top = max(1.5 * ratios.max(initial=1), peaks.usual_threshold)
        thresholds = np.r_[top, np.sqrt(ratios * np.r_[ratios[1:], 1])][: _MOST_CHANGES + 1]
        merits = [self._agreement(peaks.above(threshold)) for threshold in thresholds]
        count = int(np.argmax(merits))
        threshold = float(thresholds[count])
        headroom = float(ratios[count - 1] / threshold) if count else 1.0
        scores = peaks.scores if stage == "window" else None
        self.trials.append(
            Trial(stage, scorer, threshold, peaks.above(threshold), max(merits), headroom, scores)
        )
        return self.trials[-1]

    def _agreement(self, found: tuple[int, ...]) -> float:
        """The mean of covering and F1, whose margin is 1% of the length."""
        truth, length = [list(self._targets)], len(self._values)
        margin = max(0.01 * length, 5)
        return (covering(truth, found, length) + annotated_f1(truth, found, margin)) / 2


def _fitting(
    start: Scorer, windows: list[int], shape: tuple[int, ...], strict: bool
) -> list[Scorer]:
    """A coarse scorer for each window. Unless `strict`, those that leave no room are dropped."""
    scorers = []
    for window in dict.fromkeys(windows):
        if strict or window == start.window_length or 2 * start.rank <= window <= shape[0] // 8:
            step = max(window // 5, 1)
            scorers.append(
                replace(start, window_length=window, n_windows=None, lag=None, scoring_step=step)
            )
    return scorers


def _varied(scorer: Scorer, name: str, values: list[int]) -> list[Scorer]:
    varied = []
    for value in values:
        changed: dict[str, Any] = {name: value}
        with suppress(InputError):  # Such as a rank that the window does not allow.
            varied.append(replace(scorer, **changed))
    return [candidate for candidate in varied if candidate != scorer]


def _gaps_a_row(values: Floats) -> float:
    missing = np.isnan(values)
    return np.count_nonzero(missing[1:] & ~missing[:-1]) / len(values)


def _seconds(scorer: Scorer, shape: tuple[int, ...], gaps: float) -> float:
    """About the processor time of one trial, on the slow side, with so many `gaps` a row."""
    (length, channels), side = shape, scorer.covered_regions()[1]
    one = (40 + 0.35 * side * (1 + channels)) * (5 + scorer.rank) / 10 * 1e-6
    return 0.02 + 1e-4 * gaps * length + one * length / max(scorer.scoring_step, side / 100)


def _checked(changes: Iterable[int], length: int) -> tuple[int, ...]:
    points = list(changes)
    if not all(isinstance(point, Integral) and 0 < point < length for point in points):
        raise InputError(f"changes must be whole sample indices from 1 to {length - 1}")
    return tuple(sorted(set(map(int, points))))
