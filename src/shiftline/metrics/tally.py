"""Counts for each series and threshold, and the table of rates that they pool into."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import gammaincinv, stdtrit

from shiftline.core.checks import positive
from shiftline.core.errors import InputError
from shiftline.core.shares import wilson_interval
from shiftline.core.types import Floats


class Tally(NamedTuple):
    """Each is `(series, thresholds)`, except `delays`, which is `(changes, thresholds)`."""

    tp: Floats
    fp: Floats
    fn: Floats
    quiet: Floats  # Samples in which a false alarm could come,
    alarms: Floats  # and how many did.
    delays: Floats

    @classmethod
    def joined(cls, parts: Sequence["Tally"]) -> "Tally":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def checked_confidence(confidence: float) -> float:
    if positive("confidence", confidence) >= 1:
        raise InputError(f"confidence must lie between 0 and 1, as 0.95 does, not {confidence!r}")
    return confidence


def table_of(tally: Tally, thresholds: Floats, max_delay: int, confidence: float) -> pd.DataFrame:
    """A row for each threshold, with `_low` and `_high` beside each rate."""
    tail = (1 - confidence) / 2
    tp, fp, fn = tally.tp, tally.fp, tally.fn
    precision = _share(tp, tp + fp, tail, empty=1.0)
    recall = _share(tp, tp + fn, tail, empty=0.0)
    overlap = _share(tp, tp + fp + fn, tail, empty=0.0)  # F1 is a rising function of it.
    area = np.array([area_under(r, p) for r, p in zip(recall, precision, strict=True)])
    area = np.array([area[0], area.min(), area.max()])
    if len(thresholds) < 2 or not len(tally.delays):  # No curve, or no change to recall.
        area *= np.nan
    rates = {
        "precision": precision,
        "recall": recall,
        "f1": 2 * overlap / (1 + overlap),
        "delay": _mean_delay(tally, max_delay, tail),
        "run_length": _run_length(tally.quiet, tally.alarms, tail),
        "auc": area,
    }
    columns: dict[str, Any] = {"threshold": thresholds}
    columns |= {name: getattr(tally, name).sum(axis=0).astype(int) for name in ("tp", "fp", "fn")}
    for name, (value, low, high) in rates.items():
        columns |= {name: value, f"{name}_low": low, f"{name}_high": high}
    columns["median_delay"] = np.median(tally.delays, axis=0) if len(tally.delays) else np.nan
    return pd.DataFrame(columns)


def area_under(recall: Floats, precision: Floats) -> float:
    """Trapezoids under the best precision at each recall or more, from (0, 1) to (1, 0).

    A threshold that another beats on both counts would otherwise pull the area down.
    """
    levels, level_of = np.unique(np.append(recall, [0, 1]), return_inverse=True)
    best = np.zeros(len(levels))
    np.maximum.at(best, level_of, np.append(precision, [1, 0]))
    return float(np.trapezoid(np.maximum.accumulate(best[::-1])[::-1], levels))


def _ratio(top: Floats, bottom: Floats) -> tuple[Floats, Floats]:
    """The pooled ratio, and its variance judged by how much the series disagree."""
    total = np.maximum(bottom.sum(axis=0), 1)
    ratio = top.sum(axis=0) / total
    scatter = ((top - ratio * bottom) ** 2).sum(axis=0)
    return ratio, scatter / total**2 * len(top) / max(len(top) - 1, 1)


def _share(hits: Floats, trials: Floats, tail: float, empty: float) -> Floats:
    """Wilson's interval, with trials counting for less where they cluster within series."""
    share, variance = _ratio(hits, trials)
    count = trials.sum(axis=0)
    independent = np.divide(share * (1 - share), variance, out=count.copy(), where=variance > 0)
    share = np.where(count > 0, share, empty)
    return np.array([share, *wilson_interval(share, np.minimum(count, independent), tail)])


def _mean_delay(tally: Tally, max_delay: int, tail: float) -> Floats:
    delays, count = tally.delays, len(tally.delays)
    if not count:
        return np.full((3, delays.shape[1]), np.nan)
    changes = (tally.tp + tally.fn)[:, :1]
    sums = np.zeros_like(tally.tp)
    np.add.at(sums, np.repeat(np.arange(len(sums)), changes[:, 0].astype(int)), delays)
    mean, variance = _ratio(sums, changes)
    reach: Any = max_delay
    if count > 1:
        variance = np.maximum(variance, delays.var(axis=0, ddof=1) / count)
        reach = -stdtrit(count - 1, tail) * np.sqrt(variance)
    return np.array([mean, np.maximum(mean - reach, 0), np.minimum(mean + reach, max_delay)])


def _run_length(quiet: Floats, alarms: Floats, tail: float) -> Floats:
    """Samples per false alarm, with the exact Poisson interval, widened likewise."""
    rate, variance = _ratio(alarms, quiet)
    samples, count = quiet.sum(axis=0), alarms.sum(axis=0)
    worth = 1 / np.maximum(1, variance * samples / np.maximum(rate, 1e-300))
    most = gammaincinv(count * worth + 1, 1 - tail) / worth
    fewest = np.where(count > 0, gammaincinv(np.maximum(count * worth, 1e-9), tail) / worth, 0)
    counts = np.array([count, most, fewest])
    lengths: Floats = np.divide(
        samples, counts, out=np.full(counts.shape, np.inf), where=counts > 0
    )
    return lengths
