"""Many detectors, series and thresholds in one table."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from shiftline.core.checks import one_of, whole
from shiftline.core.errors import InputError
from shiftline.core.parallel import parallel_map
from shiftline.core.types import Floats
from shiftline.data.labeled import LabeledData
from shiftline.metrics.matching import Margin, match, quiet_time
from shiftline.metrics.run import indices
from shiftline.metrics.sweeping import Sweep, checked_thresholds, checked_window, statistic_in
from shiftline.metrics.tally import Tally, checked_confidence, table_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DEFAULT_COUNT = 20
_MOST_THRESHOLDS = 100_000
_TASK_SAMPLES = 100_000


def compare(
    detectors: Any,
    dataset: Any,
    thresholds: Any = _DEFAULT_COUNT,
    *,
    max_delay: int | None = None,
    error_margin: Margin | None = None,
    by: str | None = None,
    policy: str = "mixed",
    strict: bool = True,
    confidence: float = 0.95,
) -> pd.DataFrame:
    """Run every detector on every series, and return a row for each detector and threshold.

    The columns are tp, fp, fn, median_delay, and precision, recall, f1, delay, run_length and
    auc, each of those with a `_low` and a `_high`.

    Args:
        detectors: One detector, a list, or a dict by name. A function from a threshold to a
            detector also counts as one. `NoResetOnlineDetector` traces each pair of
            neighbouring segments once for all thresholds; any other runs once per threshold.
        dataset: `LabeledData`, or (data, change points) pairs.
        thresholds: A list; or how many to spread over each online detector's own range; or
            None to take detectors as they are; or a dict of those by name.
        max_delay: The longest wait for a detection. By default the right margin.
        error_margin: (left, right) around each change. By default (0, `max_delay`).
        by: "series" or "transition", for separate rows for each series or each pair of states.
        policy: Without resets, what counts as a detection: "point", "event" or "mixed".
        strict: Without resets, whether the statistic must exceed a threshold, or only reach it.
        confidence: The level of the intervals.
    """
    max_delay, margin = checked_window(max_delay, error_margin)
    checked_confidence(confidence)
    named, series = named_detectors(detectors), labelled_series(dataset)
    if by is not None and one_of("by", by, ("series", "transition")) == "transition":
        series = [pair for whole_series in series for pair in whole_series.bisegments()]
        if not series:
            raise InputError("these series have no changes, and so no transitions; leave out `by`")
    groups: dict[str, list[int]] = {}
    for number, one in enumerate(series):
        key = "" if by is None else one.name if by == "series" else " → ".join(map(str, one.states))
        if by == "series" and key in groups:
            key = f"{key} ({number})"
        groups.setdefault(key, []).append(number)
    if isinstance(thresholds, Mapping):
        for name in thresholds:
            one_of("each name in thresholds", name, named)

    tables = []
    for name, detector in named.items():
        wanted = (
            thresholds.get(name, _DEFAULT_COUNT) if isinstance(thresholds, Mapping) else thresholds
        )
        if getattr(detector, "resets", True):
            levels, tallies = _by_rerunning(name, detector, series, wanted, max_delay, margin)
        else:
            traces = _traces(detector, series)
            levels = _levels(_DEFAULT_COUNT if wanted is None else wanted, traces, max_delay)
            sweep = Sweep(levels, max_delay, margin, policy, strict)
            tallies = None
        for key, members in groups.items():
            if tallies is None:
                tally = sweep.tally([pair for number in members for pair in traces[number]])
            else:
                tally = Tally.joined([tallies[number] for number in members])
            table = table_of(tally, levels, max_delay, confidence)
            if by is not None:
                table.insert(0, by, key)
            table.insert(0, "detector", name)
            tables.append(table)
    return pd.concat(tables, ignore_index=True)


def plot_comparison(table: pd.DataFrame) -> "Figure":
    """Precision against recall, and delay against run length, from the table of `compare`."""
    from shiftline.plot.comparison import comparison_figure

    keys = [key for key in ("detector", "series", "transition") if key in table]
    parts = table.groupby(keys, sort=False) if keys else [(("detector",), table)]
    return comparison_figure(
        {
            ", ".join(map(str, names)): {str(c): part[c].to_numpy() for c in part.columns}
            for names, part in parts
        }
    )


def named_detectors(detectors: Any) -> dict[str, Any]:
    if isinstance(detectors, Mapping):
        named = {str(name): detector for name, detector in detectors.items()}
    else:
        named = {}
        for detector in detectors if isinstance(detectors, Iterable) else [detectors]:
            kind = type(getattr(detector, "algorithm", detector)).__name__
            name, number = getattr(detector, "__name__", kind), 1
            while (label := name if number == 1 else f"{name} {number}") in named:
                number += 1
            named[label] = detector
    if not named:
        raise InputError("there is nothing to compare; pass at least one detector")
    for name, detector in named.items():
        if not (hasattr(detector, "detect") or callable(detector)):
            raise InputError(
                f"{name} has no detect(data); wrap an online algorithm in OnlineResetDetector "
                "or NoResetOnlineDetector, and a scorer in PeakDetector"
            )
    return named


def labelled_series(dataset: Any) -> list[LabeledData]:
    series = []
    for number, item in enumerate([dataset] if hasattr(dataset, "change_points") else dataset):
        if isinstance(item, tuple | list) and len(item) == 2:
            item = LabeledData(item[0], indices(item[1], "a true change"), f"series_{number}")
        elif hasattr(item, "labeled"):
            item = item.labeled()
        if not isinstance(item, LabeledData):
            raise InputError("each series must be a LabeledData or a (data, change points) pair")
        series.append(item)
    if not series:
        raise InputError("the dataset is empty; pass at least one labelled series")
    return series


_Traces = list[list[tuple[Floats, int | None]]]


def _each(task: Callable[[LabeledData], Any], series: list[LabeledData], label: str) -> list[Any]:
    """Short series go in groups, since handing one to a thread costs more than running it."""
    size = max(1, min(len(series) // 16, _TASK_SAMPLES * len(series) // sum(map(len, series))))
    groups = [series[start : start + size] for start in range(0, len(series), size)]
    done = parallel_map(lambda group: [task(one) for one in group], groups, label)
    return [result for results in done for result in results]


def _traces(detector: Any, series: list[LabeledData]) -> _Traces:
    def trace(one: LabeledData) -> list[tuple[Floats, int | None]]:
        parts = one.bisegments() if len(one.change_points) > 1 else [one]
        return [
            (statistic_in(detector.detect(part.data)), next(iter(part.change_points), None))
            for part in parts
        ]

    return _each(trace, series, "tracing")


def _levels(wanted: Any, traces: _Traces, max_delay: int) -> Floats:
    """From below the quiet stretches' peaks to above the changes', densest where peaks are."""
    if not isinstance(wanted, Integral):
        return checked_thresholds(wanted)
    if (count := whole("the number of thresholds", wanted, 2)) > _MOST_THRESHOLDS:
        raise InputError(f"{count:,} thresholds are too many; try at most {_MOST_THRESHOLDS:,}")
    parts = [
        part
        for pairs in traces
        for values, change in pairs
        for part in (
            [values] if change is None else [values[:change], values[change:][: max_delay + 1]]
        )
    ]
    peaks = np.array([np.fmax.reduce(part, initial=0.0) for part in parts])
    peaks = peaks[(peaks > 0) & np.isfinite(peaks)]
    if not len(peaks):
        return np.zeros(1)
    marks = np.log([peaks.min() / 2, *np.sort(peaks), peaks.max() * 1.01])
    # Half by rank, to resolve the curve, and half by height, to leave no wide gap.
    place = np.linspace(0, 1, len(marks)) + (marks - marks[0]) / (marks[-1] - marks[0])
    return np.unique(np.exp(np.interp(np.linspace(0, 2, count), place, marks)))


def _by_rerunning(
    name: str, detector: Any, series: list[LabeledData], wanted: Any, max_delay: int, margin: Margin
) -> tuple[Floats, list[Tally]]:
    build, online = threshold_builder(detector), hasattr(detector, "with_threshold")
    variants: Sequence[Any]
    if wanted is None or (isinstance(wanted, Integral) and not online):
        if not hasattr(detector, "detect"):
            raise InputError(f"{name} is a function of a threshold; pass a list of thresholds")
        own = getattr(detector, "threshold", None)
        levels, variants = np.array([own if isinstance(own, int | float) else math.nan]), [detector]
    elif build is None:
        raise InputError(
            f"{name} has no threshold to set; pass a function from a threshold to a detector, "
            "or give None as its thresholds"
        )
    else:
        traces = _traces(build(math.inf), series) if isinstance(wanted, Integral) else []
        levels = _levels(wanted, traces, max_delay)
        variants = [build(level) for level in levels.tolist()]

    def tally(one: LabeledData) -> Tally:
        counts, delays = [], []
        for variant in variants:
            found = indices(variant.detect(one.data), "a detection")
            matches = match(one.change_points, found, margin)
            calm = quiet_time(one.change_points, found, margin, len(one))
            counts.append((matches.found, matches.false, matches.missed, *calm))
            waits = match(one.change_points, found, (0, max_delay)).delays
            delays.append([max_delay if wait is None else wait for wait in waits])
        tp, fp, fn, quiet, alarms = np.array(counts, float).T[:, None]
        return Tally(tp, fp, fn, quiet, alarms, np.array(delays, float).T)

    return levels, _each(tally, series, name)


def threshold_builder(detector: Any) -> Any:
    """A function from a threshold to such a detector, if there is one."""
    if hasattr(detector, "with_threshold"):
        return detector.with_threshold
    if not hasattr(detector, "detect"):
        return detector
    if "threshold" in getattr(detector, "__dataclass_fields__", ()):
        return lambda threshold: dataclasses.replace(detector, threshold=threshold)
    return None
