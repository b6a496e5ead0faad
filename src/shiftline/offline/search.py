"""What the searches share: their settings, and the way from data to a `Detection`."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from shiftline.core.checks import finite, whole
from shiftline.core.columns import refuse_infinity
from shiftline.core.containers import as_series
from shiftline.core.detection import Detection
from shiftline.core.errors import InputError
from shiftline.core.types import Bools, Floats, Ints
from shiftline.offline.costs import Cost, as_cost, for_columns
from shiftline.offline.problem import Problem


@dataclass(frozen=True)
class Search(ABC):
    """The base of `Pelt` and `SeededBinseg`, which describe these settings."""

    cost: Cost | str = "mean"
    _: KW_ONLY
    penalty: float | None = None
    n_changes: int | None = None
    min_size: int | None = None

    def __post_init__(self) -> None:
        as_cost(self.cost)
        if self.penalty is not None and self.n_changes is not None:
            raise InputError("penalty and n_changes each set the number of changes; give only one")
        if self.penalty is not None:
            finite("penalty", self.penalty, 0)
        if self.n_changes is not None:
            whole("n_changes", self.n_changes, 0)
        if self.min_size is not None:
            whole("min_size", self.min_size)

    def detect(self, data: Any) -> Detection:
        """The changes in `data`, `(T,)` or `(T, d)`, with NaN for missing values."""
        values = as_series(data)
        if len(values) == 1 < values.shape[1]:
            raise InputError(
                f"the signal is one row of {values.shape[1]} columns; time must run down the "
                "rows, so pass signal.T"
            )
        series, positions, columns = _present(values)
        cost = for_columns(as_cost(self.cost), columns)
        min_size = int(self.min_size or _usual_min_size(cost, series))
        if not self._has_room(len(series), min_size):
            return Detection((), 0.0).on(data)
        problem = cost.prepare(series, positions)
        if problem.kept is not None:
            positions = positions[problem.kept]
        if not self._has_room(len(problem), min_size) or self.n_changes == 0:
            return Detection((), 0.0).on(data)
        if self.n_changes:
            points, statistic = self._by_number(problem, int(self.n_changes), min_size)
        else:
            penalty = problem.penalty if self.penalty is None else float(self.penalty)
            points, statistic = self._by_penalty(problem, penalty, min_size)
        return Detection(tuple(positions[points].tolist()), max(float(statistic), 0.0)).on(data)

    def _has_room(self, samples: int, min_size: int) -> bool:
        """Whether a change fits. Asking for more than fit is an error."""
        most = max(samples // min_size - 1, 0)
        if (self.n_changes or 0) > most:
            raise InputError(
                f"{samples} usable samples hold at most {most} changes with min_size={min_size}, "
                f"not {self.n_changes}; lower n_changes or min_size"
            )
        return most > 0

    @abstractmethod
    def _by_penalty(self, problem: Problem, penalty: float, size: int) -> tuple[list[int], float]:
        """The ascending changes, at least `size` apart, and the statistic."""

    @abstractmethod
    def _by_number(self, problem: Problem, changes: int, size: int) -> tuple[list[int], float]:
        """The same, with exactly this many changes."""


def _usual_min_size(cost: Cost, series: Floats) -> int:
    """The cost's, stretched so that the median column has that many values in a segment."""
    if cost.min_size == 1 or not np.isnan(series).any():
        return cost.min_size
    counts = np.sort(np.isfinite(series).sum(axis=0))
    return round(cost.min_size * len(series) / int(counts[len(counts) // 2]))


def _present(series: Floats) -> tuple[Floats, Ints, Bools]:
    """`series` without its empty rows and columns, then the rows and columns that are left."""
    known = np.isfinite(series)
    if known.all():
        return series, np.arange(len(series)), known[0]
    refuse_infinity(series)
    if not known.any():
        raise InputError("every value is missing; pass a signal with numbers in it")
    positions, columns = np.flatnonzero(known.any(axis=1)), np.asarray(known.any(axis=0))
    return series[positions][:, columns], positions, columns
