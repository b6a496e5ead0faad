"""Algorithms that choose what another algorithm sees. While idle they repeat its statistic."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from shiftline.core.checks import whole
from shiftline.core.types import Floats
from shiftline.online.algorithm import Algorithm
from shiftline.online.running import fresh_copy


class _Wrapper(Algorithm):
    def __init__(self, algorithm: Any) -> None:
        self.algorithm = fresh_copy(algorithm)
        self.reset()

    def reset(self) -> None:
        self.algorithm.reset()
        self._latest = math.nan

    def is_sound(self) -> bool:
        return hasattr(self.algorithm, "process") and isinstance(self._latest, Real)

    @property
    def state(self) -> Any:
        """The wrapped algorithm's state, if it shows one."""
        return getattr(self.algorithm, "state", None)

    @property
    def takes_partial_rows(self) -> bool:
        """Whether the wrapped algorithm takes rows in which some channels are missing."""
        return getattr(self.algorithm, "takes_partial_rows", False)

    @property
    def learning_period_size(self) -> int:
        """How many samples it learns from after a reset."""
        return getattr(self.algorithm, "learning_period_size", 0)


class Skipping(_Wrapper):
    """Withhold from `algorithm` each sample for which `condition(sample)` is true."""

    def __init__(self, algorithm: Any, condition: Callable[[Any], bool]) -> None:
        self.condition = condition
        super().__init__(algorithm)

    def is_sound(self) -> bool:
        return super().is_sound() and callable(self.condition)

    def process(self, x: Any) -> float:
        """Take one sample `x`, and return the latest statistic."""
        if not self.condition(x):
            self._latest = self.algorithm.process(x)
        return self._latest


class Batching(_Wrapper):
    """Give `algorithm` one value per `batch_size` samples: `reducer(batch)`, or their mean."""

    def __init__(
        self, algorithm: Any, batch_size: int, reducer: Callable[[Floats], Any] | None = None
    ) -> None:
        self.batch_size, self.reducer = whole("batch_size", batch_size), reducer
        super().__init__(algorithm)

    def reset(self) -> None:
        super().reset()
        self._batch: list[Any] = []

    def is_sound(self) -> bool:
        held = isinstance(self._batch, list) and all(
            isinstance(x, Real | np.ndarray) for x in self._batch
        )
        fits = held and len(self._batch) < whole("a size", self.batch_size)
        return super().is_sound() and fits and (self.reducer is None or callable(self.reducer))

    @property
    def learning_period_size(self) -> int:
        return super().learning_period_size * self.batch_size

    def process(self, x: Any) -> float:
        """Take one sample `x`, and return the statistic of the latest whole batch."""
        self._batch.append(x)
        if len(self._batch) == self.batch_size:
            batch, self._batch = np.array(self._batch, dtype=float), []
            reduced = batch.mean(axis=0) if self.reducer is None else self.reducer(batch)
            self._latest = self.algorithm.process(reduced)
        return self._latest
