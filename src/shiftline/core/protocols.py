"""The four roles. Anything with these members plays them; there is no base class."""

from typing import Any, Protocol, runtime_checkable

import numpy as np

from shiftline.core.detection import Detection
from shiftline.core.types import Floats


@runtime_checkable
class Detector(Protocol):
    """Finds the changes in a whole series."""

    def detect(self, data: Any) -> Detection:
        """The changes in `data`, a `(T,)` or `(T, d)` series."""


class Scorer(Protocol):
    """Gives each sample a change score. `PeakDetector` makes it a `Detector`."""

    @property
    def first_score_position(self) -> int:
        """The first sample that has a score."""

    def transform(self, signal: Any, /) -> Any:
        """One score for each sample of `signal`; larger is more change."""


@runtime_checkable
class OnlineAlgorithm(Protocol):
    """Takes one sample at a time. `OnlineResetDetector` makes it a `Detector`."""

    def process(self, x: Any, /) -> float:
        """Take the next sample `x`, and return the evidence for a change so far."""

    def reset(self) -> None:
        """Forget every sample."""


@runtime_checkable
class NullModel(Protocol):
    """Draws a series like `x` in which nothing changes."""

    def sample(self, x: Floats, rng: np.random.Generator) -> Floats:
        """An array shaped like `x`, with all its randomness from `rng`."""
