"""A series together with the places where it truly changed."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from shiftline.core.checks import whole
from shiftline.core.containers import as_series, clock_of, is_a
from shiftline.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


class LabeledData:
    """Samples and their true change points. Every detector takes one in place of an array.

    Args:
        data: `(T,)` or `(T, d)` samples, as an array or a data frame. They are copied, and a
            pandas index is kept as `clock`.
        change_points: The first sample of each new segment.
        name: What tables call this series.
        feature_names: One per channel. By default a data frame's own.
        states: One label per segment, such as "idle". By default the segment's number.
    """

    def __init__(
        self,
        data: Any,
        change_points: Iterable[int] = (),
        name: str = "series",
        feature_names: Sequence[str] | None = None,
        states: Sequence[Hashable] | None = None,
    ) -> None:
        rows = as_series(data).copy()
        rows.flags.writeable = False
        length, channels = rows.shape
        if feature_names is None and any(is_a(data, m, "DataFrame") for m in ("pandas", "polars")):
            feature_names = list(data.columns)
        elif feature_names is None and any(is_a(data, m, "Series") for m in ("pandas", "polars")):
            feature_names = None if data.name in (None, "") else [data.name]
        self.clock = clock_of(data)
        self.data = rows[:, 0] if channels == 1 else rows
        self.name = name
        self.change_points = tuple(sorted({whole("a change point", c) for c in change_points}))
        self.feature_names = tuple(map(str, feature_names or default_names(channels)))
        self.states = tuple(range(len(self.change_points) + 1) if states is None else states)
        if self.change_points and self.change_points[-1] >= length:
            raise InputError(
                f"change point {self.change_points[-1]} lies beyond the {length} samples of "
                f"{name!r}; give row numbers counted from 0"
            )
        if len(self.feature_names) != channels:
            raise InputError(
                f"{len(self.feature_names)} feature names for {channels} channels; give one each"
            )
        if len(self.states) != len(self.change_points) + 1:
            raise InputError(
                f"{len(self.states)} states for {len(self.change_points) + 1} segments; "
                "give one each"
            )

    @classmethod
    def from_labels(
        cls,
        data: Any,
        labels: Iterable[Hashable],
        name: str = "series",
        feature_names: Sequence[str] | None = None,
    ) -> "LabeledData":
        """From one label per sample: a segment starts wherever the label changes.

        Args:
            data: `(T,)` or `(T, d)`.
            labels: Each sample's state. A missing one continues the segment before it.
            name: What tables call it.
            feature_names: What its columns are called.
        """
        import pandas as pd

        column = pd.Series(list(labels), dtype=object).ffill().bfill()
        if len(column) != len(data):
            raise InputError(f"{len(column)} labels for {len(data)} samples; give one per sample")
        starts = np.flatnonzero(np.diff(pd.factorize(column)[0], prepend=-2))
        return cls(data, starts[1:].tolist(), name, feature_names, column.iloc[starts].tolist())

    def __len__(self) -> int:
        return len(self.data)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.data)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        return np.array(self.data, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        return f"LabeledData({self.name!r}, {len(self)} samples, changes {self.change_points})"

    @property
    def segments(self) -> list[tuple[int, int]]:
        """Each segment's first and last sample."""
        return [(a, b - 1) for a, b in pairwise((0, *self.change_points, len(self)))]

    def cut(self, start: int, end: int) -> "LabeledData":
        """Samples `start` to `end`, both included, counted from 0 again."""
        check_span(start, end, len(self))
        kept = [i for i, (a, b) in enumerate(self.segments) if a <= end and b >= start]
        part = LabeledData(
            self.data[start : end + 1],
            [c - start for c in self.change_points if start < c <= end],
            f"{self.name}[{start}:{end}]",
            self.feature_names,
            [self.states[i] for i in kept],
        )
        part.clock = None if self.clock is None else self.clock[start : end + 1]
        return part

    def bisegments(self) -> list["LabeledData"]:
        """Each pair of neighbouring segments, as a series with one change."""
        return [self.cut(before[0], after[1]) for before, after in pairwise(self.segments)]

    def only(self, state: Hashable) -> "LabeledData":
        """The segments in `state`, joined into a series with no change."""
        parts = [
            self.data[first : last + 1]
            for (first, last), own in zip(self.segments, self.states, strict=True)
            if own == state or str(own) == state
        ]
        if not parts:
            known = ", ".join(dict.fromkeys(map(str, self.states)))
            raise InputError(f"{self.name!r} has no state {state!r}; it has {known}")
        return LabeledData(np.concatenate(parts), (), self.name, self.feature_names, [state])

    def to_frame(self) -> "pd.DataFrame":
        """The channels, a `state` column, and a `change` column that is True at each change."""
        import pandas as pd

        if taken := {"state", "change"} & set(self.feature_names):
            raise InputError(f"a channel is called {taken.pop()!r}, as a label is; rename it")
        frame = pd.DataFrame(self.data.copy(), self.clock, list(self.feature_names))
        lengths = [last - first + 1 for first, last in self.segments]
        frame["state"] = np.repeat(np.array([str(s) for s in self.states], dtype=object), lengths)
        frame["change"] = np.isin(np.arange(len(self)), self.change_points)
        return frame


def default_names(channels: int) -> tuple[str, ...]:
    return ("value",) if channels == 1 else tuple(f"feature_{i}" for i in range(channels))


def check_span(start: int, end: int, length: int) -> None:
    if not whole("start", start, 0) <= whole("end", end, 0) < length:
        raise InputError(f"cannot cut {start} to {end}; keep 0 <= start <= end < {length}")
