"""One detector in a comparison: the thresholds that it is tried at, and its tally at each."""

import dataclasses
import math
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from shiftline.core.checks import whole
from shiftline.core.errors import InputError
from shiftline.core.types import Floats
from shiftline.data.labeled import LabeledData
from shiftline.metrics.matching import Margin, match, quiet_time
from shiftline.metrics.run import indices
from shiftline.metrics.sweeping import Sweep, checked_thresholds, statistic_in
from shiftline.metrics.tally import Tally

DEFAULT_COUNT = 20
_MOST_THRESHOLDS = 100_000

Traces = list[tuple[Floats, int | None]]


class Entrant:
    """A detector with the thresholds `wanted` for it. See `compare` for the arguments.

    If only their `count` is known, `spread` must see the peaks of all series before any tally.
    """

    def __init__(
        self,
        name: str,
        detector: Any,
        wanted: Any,
        window: tuple[int, Margin],
        policy: str,
        strict: bool,
    ) -> None:
        self.name, self.resets = name, getattr(detector, "resets", True)
        self._detector, self._rules = detector, (*window, policy, strict)
        self._variants: Sequence[Any] = [detector]
        self.count = 0
        counted, online = isinstance(wanted, Integral), hasattr(detector, "with_threshold")
        if self.resets and (wanted is None or (counted and not online)):
            if not hasattr(detector, "detect"):
                raise InputError(f"{name} is a function of a threshold; pass a list of thresholds")
            own = getattr(detector, "threshold", None)
            self.levels: Floats = np.array([own if isinstance(own, int | float) else math.nan])
        elif self.resets and threshold_builder(detector) is None:
            raise InputError(
                f"{name} has no threshold to set; pass a function from a threshold to a detector, "
                "or give None as its thresholds"
            )
        elif wanted is None or counted:
            self.count = whole(
                "the number of thresholds", DEFAULT_COUNT if wanted is None else wanted, 2
            )
            if self.count > _MOST_THRESHOLDS:
                raise InputError(
                    f"{self.count:,} thresholds are too many; try at most {_MOST_THRESHOLDS:,}"
                )
            self._tracer = detector.with_threshold(math.inf) if self.resets else detector
        else:
            self._tracer = detector
            self._settle(checked_thresholds(wanted))

    def traces(self, series: LabeledData) -> Traces:
        """The statistic without resets over each pair of segments, and the change between them."""
        parts = series.bisegments() if len(series.change_points) > 1 else [series]
        return [
            (statistic_in(self._tracer.detect(part.data)), next(iter(part.change_points), None))
            for part in parts
        ]

    def peaks(self, traces: Traces) -> list[float]:
        """The highest statistic in each quiet stretch, and soon after each change."""
        soon = self._rules[0] + 1
        return [
            float(np.fmax.reduce(part, initial=0.0))
            for values, at in traces
            for part in ([values] if at is None else [values[:at], values[at:][:soon]])
        ]

    def spread(self, peaks: Sequence[float]) -> None:
        """Set thresholds from below the lowest peak to above the highest, densest among peaks."""
        heights = np.sort([peak for peak in peaks if 0 < peak < math.inf])
        if not len(heights):
            return self._settle(np.zeros(1))
        marks = np.log([heights[0] / 2, *heights, heights[-1] * 1.01])
        # Half by rank, to resolve the curve, and half by height, to leave no wide gap.
        place = np.linspace(0, 1, len(marks)) + (marks - marks[0]) / (marks[-1] - marks[0])
        self._settle(np.unique(np.exp(np.interp(np.linspace(0, 2, self.count), place, marks))))

    def tally(self, series: LabeledData) -> Tally:
        """How the detector does on one series, at each of `levels`."""
        if not self.resets:
            return self.sweep.tally(self.traces(series))
        (max_delay, margin), truth = self._rules[:2], series.change_points
        counts, delays = [], []
        for variant in self._variants:
            found = indices(variant.detect(series.data), "a detection")
            matches = match(truth, found, margin)
            calm = quiet_time(truth, found, margin, len(series))
            counts.append((matches.found, matches.false, matches.missed, *calm))
            waits = match(truth, found, (0, max_delay)).delays
            delays.append([max_delay if wait is None else wait for wait in waits])
        tp, fp, fn, quiet, alarms = np.array(counts, float).T[:, None]
        return Tally(tp, fp, fn, quiet, alarms, np.array(delays, float).T)

    def _settle(self, levels: Floats) -> None:
        self.levels = levels
        if self.resets:
            self._variants = list(map(threshold_builder(self._detector), levels.tolist()))
        else:
            self.sweep = Sweep(levels, *self._rules)


def threshold_builder(detector: Any) -> Any:
    """A function from a threshold to such a detector, if there is one."""
    if hasattr(detector, "with_threshold"):
        return detector.with_threshold
    if not hasattr(detector, "detect"):
        return detector
    if "threshold" in getattr(detector, "__dataclass_fields__", ()):
        return lambda threshold: dataclasses.replace(detector, threshold=threshold)
    return None
