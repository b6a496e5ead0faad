"""What `certify` and `calibrate` share: one subject, its series, and its null worlds."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol, TypeVar, runtime_checkable

import numpy as np

from shiftline.core.checks import whole
from shiftline.core.detection import checked_detection
from shiftline.core.errors import InputError
from shiftline.core.parallel import parallel_map, progress
from shiftline.core.protocols import Detector, NullModel
from shiftline.core.seeds import task_generator
from shiftline.core.types import Floats
from shiftline.data.series import Target, timeseries
from shiftline.evidence.nulls import AutoregressiveNull

R = TypeVar("R")


@runtime_checkable
class RegimeModel(Protocol):
    """A detector with its own statistic, verdicts and null model, such as a likelihood."""

    @property
    def null_model(self) -> NullModel: ...

    def statistic(self, series: Any, /) -> float: ...

    def fired(self, series: Any, seed: int, /) -> tuple[str, ...]: ...


class Trial:
    """Runs one detector on a series and on null worlds drawn from it."""

    def __init__(
        self, subject: Any, data: Any, target: Target, null: NullModel | None, seed: int
    ) -> None:
        if isinstance(subject, type) or not isinstance(subject, RegimeModel | Detector):
            raise InputError(
                f"{type(subject).__name__} is no detector: pass a likelihood such as "
                "spectral_whittle(), or an object whose detect(data) returns a Detection; wrap "
                "a scorer in PeakDetector and an online algorithm in OnlineResetDetector"
            )
        self.subject: Any = subject
        self.seed = whole("seed", seed, minimum=0)
        self.series = timeseries(data).select(target)
        values = self.series.values
        self._x = values[:, 0] if values.shape[1] == 1 else values
        if null is None:
            null = subject.null_model if isinstance(subject, RegimeModel) else AutoregressiveNull()
        if isinstance(null, type) or not isinstance(null, NullModel):
            raise InputError("null must have sample(x, rng), as AutoregressiveNull() does")
        self.null = null

    def statistic(self, world: Floats | None = None) -> float:
        """The evidence for a change in `world`, or in the user's own series."""
        if isinstance(self.subject, RegimeModel):
            value = self.subject.statistic(self.series if world is None else world)
        else:
            value = self._detect(self._x.copy() if world is None else world).statistic
        if np.isnan(value):
            raise InputError("the detector's statistic is NaN; it must be a number to be ranked")
        return float(value)

    def fired(self, world: Floats, seed: int) -> tuple[str, ...]:
        """What the detector claims to see in `world`."""
        if isinstance(self.subject, RegimeModel):
            return self.subject.fired(world, seed)
        return ("change",) if len(self._detect(world).change_points) else ()

    def runner(
        self, task: Callable[[Floats, int], R], client: Any = None
    ) -> Callable[[Sequence[int]], list[R]]:
        """A function that gives `task(world, number)` for each of some numbered worlds."""
        fit = getattr(self.null, "fit", None)
        fitted = None if fit is None else fit(self._x.copy())
        draw = getattr(fitted, "draw", None)

        def one(number: int) -> R:
            rng = task_generator(self.seed, number)
            world = self.null.sample(self._x.copy(), rng) if draw is None else draw(rng)
            return task(np.asarray(world, dtype=np.float64), number)

        # A user's detector may keep state between calls, so threads need its consent.
        # On a cluster each task has a copy of its own.
        shareable = getattr(self.subject, "thread_safe", False) and draw is not None
        if shareable or client is not None:
            return partial(parallel_map, one, label="null worlds", client=client)
        return lambda numbers: list(progress(map(one, numbers), len(numbers), "null worlds"))

    def _detect(self, world: Floats) -> Any:
        return checked_detection(self.subject.detect(world))
