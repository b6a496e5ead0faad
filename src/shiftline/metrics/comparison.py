"""Many detectors, series and thresholds in one table."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from shiftline.core.checks import one_of
from shiftline.core.errors import InputError
from shiftline.core.parallel import parallel_map
from shiftline.data.labeled import LabeledData
from shiftline.metrics.entrants import DEFAULT_COUNT, Entrant
from shiftline.metrics.matching import Margin
from shiftline.metrics.run import indices
from shiftline.metrics.sweeping import checked_window
from shiftline.metrics.tally import Tally, checked_confidence, table_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TASK_SAMPLES = 100_000


def compare(
    detectors: Any,
    dataset: Any,
    thresholds: Any = DEFAULT_COUNT,
    *,
    max_delay: int | None = None,
    error_margin: Margin | None = None,
    by: str | None = None,
    policy: str = "mixed",
    strict: bool = True,
    confidence: float = 0.95,
    client: Any = None,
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
        client: A `dask.distributed.Client` to run the series on. The table is the same.
    """
    window = checked_window(max_delay, error_margin)
    comparison = Comparison(detectors, thresholds, window, by, policy, strict, confidence)
    series = [part for one in labelled_series(dataset) for part in comparison.parts(one)]
    groups = comparison.groups([comparison.key(one) for one in series])
    tables = []
    for entrant in comparison.entrants:
        traced = entrant.count or not entrant.resets
        traces = _each(entrant.traces, series, "tracing", client) if traced else []
        if entrant.count:
            entrant.spread([peak for one in traces for peak in entrant.peaks(one)])
        tallies = _each(entrant.tally, series, entrant.name, client) if entrant.resets else []
        for key, members in groups.items():
            if entrant.resets:
                tally = Tally.joined([tallies[number] for number in members])
            else:  # The traces are at hand, and one sweep takes them all.
                tally = entrant.sweep.tally([pair for number in members for pair in traces[number]])
            tables.append(comparison.table(entrant, key, tally))
    return pd.concat(tables, ignore_index=True)


class Comparison:
    """The steps of `compare`, for series in memory and for a fleet of files alike."""

    def __init__(
        self,
        detectors: Any,
        thresholds: Any,
        window: tuple[int, Margin],
        by: str | None = None,
        policy: str = "mixed",
        strict: bool = True,
        confidence: float = 0.95,
    ) -> None:
        self.by = None if by is None else one_of("by", by, ("series", "transition"))
        self._max_delay, self._confidence = window[0], checked_confidence(confidence)
        named = named_detectors(detectors)
        if not isinstance(thresholds, Mapping):
            thresholds = dict.fromkeys(named, thresholds)
        for name in thresholds:
            one_of("each name in thresholds", name, named)
        self.entrants = [
            Entrant(name, detector, thresholds.get(name, DEFAULT_COUNT), window, policy, strict)
            for name, detector in named.items()
        ]

    def parts(self, series: LabeledData) -> list[LabeledData]:
        """What is tallied apart."""
        return series.bisegments() if self.by == "transition" else [series]

    def key(self, part: LabeledData) -> str:
        """The name of the rows that a part counts toward."""
        if self.by == "transition":
            return " → ".join(map(str, part.states))
        return part.name if self.by else ""

    def groups(self, keys: Sequence[str]) -> dict[str, list[int]]:
        """The numbers of the parts under each key. Two series of one name stay apart."""
        if not keys:
            raise InputError("these series have no changes, and so no transitions; leave out `by`")
        groups: dict[str, list[int]] = {}
        for number, key in enumerate(keys):
            taken = self.by == "series" and key in groups
            groups.setdefault(f"{key} ({number})" if taken else key, []).append(number)
        return groups

    def table(self, entrant: Entrant, key: str, tally: Tally) -> pd.DataFrame:
        table = table_of(tally, entrant.levels, self._max_delay, self._confidence)
        if self.by is not None:
            table.insert(0, self.by, key)
        table.insert(0, "detector", entrant.name)
        return table


def plot_comparison(table: pd.DataFrame) -> "Figure":
    """Precision against recall, and delay against run length, from the `table` of `compare`."""
    from shiftline.plot.comparison import comparison_figure

    keys = curve_keys(table)
    parts = table.groupby(keys, sort=False) if keys else [(("detector",), table)]
    return comparison_figure(
        {
            ", ".join(map(str, names)): {str(c): part[c].to_numpy() for c in part.columns}
            for names, part in parts
        }
    )


def curve_keys(table: pd.DataFrame) -> list[str]:
    """The columns that name a curve: the rows of one detector at its several thresholds."""
    return [key for key in ("detector", "series", "transition") if key in table]


def best_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Each curve at its best threshold, best first: by F1, and then by delay."""
    ranked = table.sort_values(["f1", "delay"], ascending=[False, True], kind="stable")
    return ranked.drop_duplicates(curve_keys(table))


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


def _each(
    task: Callable[[LabeledData], Any], series: list[LabeledData], label: str, client: Any
) -> list[Any]:
    """Short series go in groups, since handing one to a thread costs more than running it."""
    size = max(1, min(len(series) // 16, _TASK_SAMPLES * len(series) // sum(map(len, series))))
    groups = [series[start : start + size] for start in range(0, len(series), size)]
    done = parallel_map(lambda group: [task(one) for one in group], groups, label, client=client)
    return [result for results in done for result in results]
