"""What real signals have and independent draws lack."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from shiftline.core.checks import finite, positive, whole
from shiftline.core.errors import InputError
from shiftline.core.types import Floats
from shiftline.scenarios.frozen import settle

_MOST_COEFFICIENTS = 1000


@dataclass
class Layers:
    """A series as `level + spread * noise`, each `(T, d)`. Effects edit it in place."""

    level: Floats
    spread: Floats
    noise: Floats


class Effect(ABC):
    """Something laid over one plan's segments, or over a whole scenario."""

    kind: ClassVar[str]
    kinds: ClassVar[dict[str, type["Effect"]]] = {}
    # Autocorrelation goes first, or it would smear the outliers.
    stage: ClassVar[int] = 1

    def __init_subclass__(cls) -> None:
        cls.kinds.setdefault(cls.kind, cls)

    @abstractmethod
    def apply(self, layers: Layers, span: slice, rng: np.random.Generator) -> None:
        """Edit the rows of `layers` in `span`, with any randomness from `rng`."""


@dataclass(frozen=True)
class Autocorrelation(Effect):
    """Make the noise autoregressive, keeping its variance.

    Attributes:
        coefficients: The weight of the previous sample, or of each of several, newest first.
    """

    coefficients: float | Sequence[float] = 0.5
    kind = "autocorrelation"
    stage = 0

    def __post_init__(self) -> None:
        given = np.atleast_1d(np.array(self.coefficients, dtype=object))
        whole("the number of coefficients", len(given), 1, _MOST_COEFFICIENTS)
        weights = tuple(finite("an autoregressive coefficient", c) for c in given)
        if np.abs(np.roots([1, *(-c for c in weights)])).max() >= 1:
            raise InputError(
                f"coefficients {weights!r:.200} give noise that never settles; "
                "use smaller ones (a single one lies between -1 and 1)"
            )
        settle(self, coefficients=weights)

    def apply(self, layers: Layers, span: slice, rng: np.random.Generator) -> None:
        from scipy.linalg import hankel, solve_discrete_lyapunov
        from scipy.signal import lfilter

        weights = np.array(self.coefficients)
        order, channels = len(weights), layers.noise.shape[1]
        companion = np.vstack([weights, np.eye(order)[:-1]])
        covariance = solve_discrete_lyapunov(companion, np.diag(np.eye(order)[0]))
        variance = covariance[0, 0]
        # Go on from the samples before, or from a settled past where there are none.
        past = rng.multivariate_normal(np.zeros(order), covariance / variance, channels).T
        known = layers.noise[: span.start][::-1][:order]
        past[: len(known)] = known
        layers.noise[span] = lfilter(
            [variance**-0.5], [1, *-weights], layers.noise[span], axis=0, zi=hankel(weights) @ past
        )[0]


@dataclass(frozen=True)
class Season(Effect):
    """Add a sine wave of `period` samples and `amplitude`, at `phase` radians in sample 0."""

    period: float
    amplitude: float = 1.0
    phase: float = 0.0
    kind = "season"

    def __post_init__(self) -> None:
        positive("period", self.period)
        finite("amplitude", self.amplitude)
        finite("phase", self.phase)

    def apply(self, layers: Layers, span: slice, rng: np.random.Generator) -> None:
        angle = 2 * np.pi * np.arange(span.start, span.stop) / self.period + self.phase
        layers.level[span] += self.amplitude * np.sin(angle)[:, None]


@dataclass(frozen=True)
class Trend(Effect):
    """Add `slope` for each sample since the segment, or the scenario, began."""

    slope: float
    kind = "trend"

    def __post_init__(self) -> None:
        finite("slope", self.slope)

    def apply(self, layers: Layers, span: slice, rng: np.random.Generator) -> None:
        layers.level[span] += self.slope * np.arange(span.stop - span.start)[:, None]


@dataclass(frozen=True)
class Outliers(Effect):
    """Move a share `rate` of the values up or down by `size` standard deviations."""

    rate: float = 0.01
    size: float = 6.0
    kind = "outliers"

    def __post_init__(self) -> None:
        _check_rate(self.rate)
        finite("size", self.size, 0)

    def apply(self, layers: Layers, span: slice, rng: np.random.Generator) -> None:
        chance = rng.random(layers.noise[span].shape)
        sign = np.where(chance < self.rate / 2, -1, 1)
        layers.noise[span] += self.size * sign * (chance < self.rate)


@dataclass(frozen=True)
class Gaps(Effect):
    """Blank a share `rate` of the rows, on average, in stretches of `length`."""

    rate: float = 0.01
    length: int = 1
    kind = "gaps"

    def __post_init__(self) -> None:
        _check_rate(self.rate)
        whole("length", self.length, 1, 2**62)

    def apply(self, layers: Layers, span: slice, rng: np.random.Generator) -> None:
        level = layers.level[span]
        # A row survives if none of the `length` rows up to it starts a gap.
        starts = rng.random(len(level)) >= (1 - self.rate) ** (1 / self.length)
        rows = np.arange(len(level))
        latest = np.maximum.accumulate(np.where(starts, rows, -self.length))
        level[rows - latest < self.length] = np.nan


def _check_rate(rate: float) -> None:
    if finite("rate", rate, 0) > 1:
        raise InputError(f"rate is a share between 0 and 1, not {rate!r}")
