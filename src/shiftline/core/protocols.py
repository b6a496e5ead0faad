"""The four roles. Anything with these members plays them; there is no base class."""

from typing import Any, Protocol, runtime_checkable

import numpy as np

from shiftline.core.detection import Detection
from shiftline.core.types import Floats


@runtime_checkable
class Detector(Protocol):
    """Finds the changes in a whole series."""

    def detect(self, data: Any) -> Detection: ...


class Scorer(Protocol):
    """Gives each sample a change score. `PeakDetector` makes it a `Detector`."""

    @property
    def first_score_position(self) -> int: ...

    def transform(self, signal: Any, /) -> Any: ...


@runtime_checkable
class OnlineAlgorithm(Protocol):
    """Takes one sample at a time. `OnlineResetDetector` makes it a `Detector`."""

    def process(self, x: Any, /) -> float: ...

    def reset(self) -> None: ...


@runtime_checkable
class NullModel(Protocol):
    """Draws a series like `x` in which nothing changes."""

    def sample(self, x: Floats, rng: np.random.Generator) -> Floats: ...
