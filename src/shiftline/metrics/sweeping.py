"""Every threshold at once, from one pass over a statistic that was never reset."""

import math
from collections.abc import Iterable
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd

from shiftline.core.checks import one_of, whole
from shiftline.core.containers import as_floats
from shiftline.core.errors import InputError
from shiftline.core.kernel import kernel
from shiftline.core.types import Floats, Ints
from shiftline.metrics.matching import Margin, checked_margin
from shiftline.metrics.run import SingleRun
from shiftline.metrics.tally import Tally, checked_confidence, table_of

_CELLS = 2048
_POINTS, _EVENTS, _FIRST_POINT, _FIRST_EVENT = range(4)


class NoResetPolicyKind(StrEnum):
    """What counts as a detection: every sample above the threshold, or every crossing.

    MIXED counts crossings before the change, and the first sample above it afterwards.
    """

    POINT = "point"
    EVENT = "event"
    MIXED = "mixed"


@kernel
def _crossings(
    values: Floats, start: int, stop: int, levels: Floats, grid: Ints, out: Floats
) -> None:
    """For each level, how the values from `start` to `stop` exceed it, in the rows of `out`.

    A value's rank is the number of levels below it, and it is a point at all of those. So each
    sample touches two counters, however many levels there are. `grid` is a first guess of ranks.
    """
    count = len(levels)
    lowest, scale = levels[0], _CELLS / max(levels[-1] - levels[0], 1e-300)
    tops, bottoms = np.zeros(count + 1, np.int64), np.zeros(count + 1, np.int64)
    earlier = start - 1
    while earlier >= 0 and math.isnan(values[earlier]):
        earlier -= 1
    before = record = 0
    while earlier >= 0 and before < count and levels[before] < values[earlier]:
        before += 1
    for level in range(count):
        out[_FIRST_POINT, level] = out[_FIRST_EVENT, level] = math.inf
    waiting = before  # Levels that begin exceeded get their event only after a dip.
    for t in range(start, stop):
        value = values[t]
        if math.isnan(value):
            continue
        rank = grid[int(min(max((value - lowest) * scale, 0.0), _CELLS))]
        while rank < count and levels[rank] < value:
            rank += 1
        tops[rank] += 1
        bottoms[min(rank, before)] += 1
        if rank > record or (before < waiting and rank > before):
            for level in range(record, rank):
                out[_FIRST_POINT, level] = t
            for level in range(before, rank):
                out[_FIRST_EVENT, level] = min(t, out[_FIRST_EVENT, level])
            record = max(record, rank)
            waiting = before if rank >= waiting else waiting
        before = rank
    points = stays = 0
    for level in range(count - 1, -1, -1):
        points, stays = points + tops[level + 1], stays + bottoms[level + 1]
        out[_POINTS, level], out[_EVENTS, level] = points, points - stays


class Sweep:
    """Tallies traces at ascending `thresholds`. See `sweep` for the other arguments."""

    def __init__(
        self, thresholds: Floats, max_delay: int, margin: Margin, policy: str, strict: bool
    ) -> None:
        self._policy = one_of("policy", policy, list(map(str, NoResetPolicyKind)))
        self._max_delay, self._margin = max_delay, margin
        finite = np.clip(thresholds, -1e300, 1e300)
        self._levels = finite if strict else np.nextafter(finite, -np.inf)
        # Each cell's guess comes from the edge before its own, to be safe from rounding.
        step = (self._levels[-1] - self._levels[0]) / _CELLS
        self._grid = np.searchsorted(self._levels, self._levels[0] + step * np.arange(-1, _CELLS))

    def tally(self, traces: list[tuple[Floats, int | None]]) -> Tally:
        """Each trace is a statistic and its one change, or None."""
        left, right = self._margin
        # Before the margin, in the margin before the change, and from the change on.
        seen = np.empty((3, len(traces), 4, len(self._levels)))
        change = np.array([[len(v) if c is None else c] for v, c in traces])
        for i, (values, _) in enumerate(traces):
            at = change.item(i)
            opens = at if at == len(values) else max(at - left, 0)
            edges = (0, opens, at, min(at + self._max_delay + 1, len(values)))
            for part in range(3):
                _crossings(
                    values, edges[part], edges[part + 1], self._levels, self._grid, seen[part, i]
                )
        has_change = np.array([[c is not None] for _, c in traces])
        counted = _POINTS if self._policy == "point" else _EVENTS
        wait = seen[2, :, _FIRST_EVENT if self._policy == "event" else _FIRST_POINT] - change
        tp = (seen[1, :, counted] > 0) | (wait <= right)
        fp = seen[0, :, counted] + ((wait > right) & (wait < math.inf))
        quiet = np.where(has_change, np.maximum(change - left, 0), change)
        first_false = seen[0, :, _FIRST_POINT]
        delays = np.minimum(seen[2, :, _FIRST_POINT] - change, self._max_delay)
        return Tally(
            1.0 * tp,
            fp,
            1.0 * (has_change & ~tp),
            np.minimum(first_false + 1, quiet),
            (first_false < math.inf).astype(float),
            delays[has_change[:, 0]],
        )


def checked_thresholds(thresholds: Any) -> Floats:
    values = as_floats(thresholds, "thresholds")
    if values.ndim != 1 or not len(values) or np.isnan(values).any():
        raise InputError(f"thresholds must be a list of numbers, not {thresholds!r:.60}")
    return np.unique(values)


def checked_window(max_delay: int | None, error_margin: Margin | None) -> tuple[int, Margin]:
    """Either one implies the other."""
    if error_margin is None:
        if max_delay is None:
            raise InputError("say how late a detection may come: pass max_delay or error_margin")
        return whole("max_delay", max_delay, 0), (0, int(max_delay))
    margin = checked_margin(error_margin)
    return margin[1] if max_delay is None else whole("max_delay", max_delay, 0), margin


def statistic_in(trace: Any) -> Floats:
    scores = trace.scores if hasattr(trace, "change_points") else trace
    values = np.empty(()) if scores is None else as_floats(scores, "a trace")
    if values.ndim != 1:
        raise InputError("a trace must hold one statistic per sample; use NoResetOnlineDetector")
    values = np.ascontiguousarray(values).view()
    values.flags.writeable = False
    return values


def sweep(
    traces: Iterable[Any],
    truths: Iterable[Any],
    thresholds: Any,
    *,
    max_delay: int | None = None,
    error_margin: Margin | None = None,
    policy: str = "mixed",
    strict: bool = True,
    confidence: float = 0.95,
) -> pd.DataFrame:
    """The table of `compare`, from statistics that were traced without resets.

    Args:
        traces: Results of `NoResetOnlineDetector`, or arrays of one statistic per sample.
        truths: For each, its `LabeledData` or its list of changes. It may hold one change at
            most, as `LabeledData.bisegments` do.
        thresholds: The thresholds to try.
        max_delay: The longest wait for a detection. By default the right margin.
        error_margin: (left, right) around the change. By default (0, `max_delay`).
        policy: A `NoResetPolicyKind`: "point", "event" or "mixed".
        strict: Whether the statistic must exceed a threshold, or only reach it.
        confidence: The level of the intervals.
    """
    statistics, truths = [statistic_in(trace) for trace in traces], list(truths)
    if len(statistics) != len(truths) or not truths:
        raise InputError(f"{len(statistics)} traces for {len(truths)} truths; give one each")
    pairs = []
    for values, truth in zip(statistics, truths, strict=True):
        changes = SingleRun((), truth, len(values)).change_points
        if len(changes) > 1:
            raise InputError(
                f"a trace without resets can judge one change, not {len(changes)}; "
                "trace each of LabeledData.bisegments(), or use compare"
            )
        pairs.append((values, changes[0] if changes else None))
    levels, (max_delay, margin) = (
        checked_thresholds(thresholds),
        checked_window(max_delay, error_margin),
    )
    tally = Sweep(levels, max_delay, margin, policy, strict).tally(pairs)
    return table_of(tally, levels, max_delay, checked_confidence(confidence))
