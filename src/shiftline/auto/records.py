"""The entries of a result. Indices count samples from 0; times are the clock's, or the index."""

import math
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Effect:
    """What one column did at a change.

    Attributes:
        column: Its name.
        kind: "level", "slope", "spread", "rhythm", "shape" or "stuck sensor".
        measure: What `before` and `after` are: "level", "slope per sample" (or per second, minute,
            hour, day, year or unit of time), "standard deviation", "period in samples" or
            "autocorrelation".
        before: The measure before the change, in the column's own unit.
        after: The same after it.
    """

    column: str
    kind: str
    measure: str
    before: float
    after: float


@dataclass(frozen=True)
class Change:
    """One lasting change. `kind`, `measure`, `before` and `after` are those of `effects[0]`.

    Attributes:
        index: The first sample of the new regime.
        time: That sample's time.
        interval: The first and last index of a 90% interval for `index`.
        time_interval: The times of those two.
        p_value: Allows for the search over the whole series, all columns and all kinds.
        rank: Its place among the changes and events, from 1 for the largest. 0 for drift.
        columns: The columns involved, led by the one that shows its time best.
        effects: One for each of `columns`.
    """

    index: int
    time: Any
    interval: tuple[int, int]
    time_interval: tuple[Any, Any]
    p_value: float
    rank: int
    kind: str
    columns: tuple[str, ...]
    measure: str
    before: float
    after: float
    effects: tuple[Effect, ...]


@dataclass(frozen=True)
class Event:
    """Something that passed: samples `start` up to, not including, `stop`.

    Attributes:
        time: The time of its first sample.
        end_time: The time of its last.
        rank: Its place among the changes and events, from 1 for the largest.
        kind: "outlier", "excursion" or "stuck sensor".
        columns: The columns involved, strongest first.
        value: The most extreme value of `columns[0]`.
        usual: The value expected there.
        size: How far apart those are, in standard deviations of the noise.
    """

    start: int
    stop: int
    time: Any
    end_time: Any
    rank: int
    kind: str
    columns: tuple[str, ...]
    value: float
    usual: float
    size: float


@dataclass(frozen=True)
class Segment:
    """Samples `start` up to, not including, `stop`.

    Attributes:
        time: The time of its first sample.
        end_time: The time of its last.
        regime: "A", "B", ...; segments that behave alike share a label.
        mean: One for each column.
        std: One for each column.
    """

    start: int
    stop: int
    time: Any
    end_time: Any
    regime: str
    mean: tuple[float, ...]
    std: tuple[float, ...]


@dataclass(frozen=True)
class Gap:
    """Samples `start` up to, not including, `stop` have no value in `columns`.

    Where the clock skips, no sample is missing: `start` and `stop` are both the sample after the
    skip, and `time` and `end_time` are the readings on either side of it.
    """

    start: int
    stop: int
    time: Any
    end_time: Any
    columns: tuple[str, ...]


def plain(value: Any) -> Any:
    """`value` in the types that JSON has."""
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, int | str):
        return value
    return value.isoformat() if hasattr(value, "isoformat") else str(value)
