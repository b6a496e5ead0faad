"""What a segment's samples are drawn from."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from shiftline.core.checks import finite, one_of, positive, whole
from shiftline.core.containers import as_floats
from shiftline.core.errors import InputError
from shiftline.core.types import Floats
from shiftline.data.labeled import default_names
from shiftline.scenarios.frozen import frozendict, settle

MOST_CORRELATED = 2048


@dataclass(frozen=True)
class DistributionSpec(ABC):
    """A distribution of independent samples. `kind` is its name in a scenario file."""

    kind: str = ""
    kinds: ClassVar[dict[str, type["DistributionSpec"]]] = {}

    def __init_subclass__(cls) -> None:
        cls.kinds.setdefault(cls.kind, cls)

    def __post_init__(self) -> None:
        name = type(self).__name__
        one_of(f"{name} takes its settings as keywords: its kind", self.kind, [type(self).kind])
        self._check()

    @property
    def feature_names(self) -> tuple[str, ...]:
        """What its columns are called."""
        return default_names(1)

    @abstractmethod
    def _check(self) -> None: ...

    @abstractmethod
    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        """`size` samples from `rng`, `(size,)` or `(size, features)`."""

    @abstractmethod
    def centre_and_spread(self) -> tuple[Any, Any]:
        """Each feature's mean and standard deviation."""


@dataclass(frozen=True)
class NormalSpec(DistributionSpec):
    """Gaussian samples with this `mean` and standard deviation `std`."""

    kind: str = "normal"
    mean: float = 0.0
    std: float = 1.0

    def _check(self) -> None:
        settle(self, mean=finite("mean", self.mean), std=finite("std", self.std, 0))

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        return rng.normal(self.mean, self.std, size)

    def centre_and_spread(self) -> tuple[float, float]:
        return self.mean, self.std


@dataclass(frozen=True)
class UniformSpec(DistributionSpec):
    """Samples spread evenly from `low` to `high`."""

    kind: str = "uniform"
    low: float = 0.0
    high: float = 1.0

    def _check(self) -> None:
        low = finite("low", self.low)
        settle(self, low=low, high=finite("high", self.high, low))
        finite("high - low", self.high - low)

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        return rng.uniform(self.low, self.high, size)

    def centre_and_spread(self) -> tuple[float, float]:
        return (self.low + self.high) / 2, (self.high - self.low) / math.sqrt(12)


@dataclass(frozen=True)
class ExponentialSpec(DistributionSpec):
    """Waiting times whose mean is `scale`."""

    kind: str = "exponential"
    scale: float = 1.0

    def _check(self) -> None:
        settle(self, scale=positive("scale", self.scale))

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        return rng.exponential(self.scale, size)

    def centre_and_spread(self) -> tuple[float, float]:
        return self.scale, self.scale


@dataclass(frozen=True)
class StudentTSpec(DistributionSpec):
    """Heavy tails: Student's t with `df` degrees of freedom, times `scale`, plus `loc`."""

    kind: str = "student_t"
    df: float = 5.0
    loc: float = 0.0
    scale: float = 1.0

    def _check(self) -> None:
        settle(self, df=positive("df", self.df), loc=finite("loc", self.loc))
        settle(self, scale=positive("scale", self.scale))

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        return rng.standard_t(self.df, size) * self.scale + self.loc

    def centre_and_spread(self) -> tuple[float, float]:
        # Up to two degrees of freedom there is no variance, and the scale stands in for it.
        return self.loc, self.scale * math.sqrt(self.df / (self.df - 2) if self.df > 2 else 1)


@dataclass(frozen=True)
class MultivariateNormalSpec(DistributionSpec):
    """Correlated Gaussian features.

    Attributes:
        means: Each feature's name and mean, or only the means.
        covariance: A matrix, its diagonal, or one variance for every feature.
    """

    kind: str = "multivariate_normal"
    means: Mapping[str, float] | Sequence[float] = ()
    covariance: Any = 1.0

    def _check(self) -> None:
        given = self.means
        values = as_floats(list(given.values()) if isinstance(given, Mapping) else given, "means")
        if values.ndim != 1 or not values.size or not np.isfinite(values).all():
            raise InputError("means must hold one finite number for each feature, at least one")
        count = whole("the number of means", len(values), 1, MOST_CORRELATED)
        names = map(str, given) if isinstance(given, Mapping) else default_names(count)
        matrix = as_floats(self.covariance, "covariance")
        if matrix.shape in ((), (count,)):
            matrix = np.diag(np.broadcast_to(matrix, count))
        if matrix.shape != (count, count):
            raise InputError(
                f"covariance has shape {matrix.shape} for {count} means; "
                f"give a {count} by {count} matrix, {count} variances or one"
            )
        if not (
            np.isfinite(matrix).all()
            and np.allclose(matrix, matrix.T, atol=0)
            and np.linalg.eigvalsh(matrix)[0] >= -1e-10 * np.abs(matrix).max()
        ):
            raise InputError("covariance must be symmetric and positive semi-definite")
        settle(self, means=frozendict(zip(names, values.tolist(), strict=True)))
        settle(self, covariance=tuple(map(tuple, matrix.tolist())))

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(map(str, self.means))

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        means = self.centre_and_spread()[0]
        return rng.multivariate_normal(means, self.covariance, size, check_valid="ignore")

    def centre_and_spread(self) -> tuple[Floats, Floats]:
        means = np.array(list(frozendict[float](self.means).values()))
        return means, np.sqrt(np.diag(self.covariance))


@dataclass(frozen=True)
class IndependentColumnsSpec(DistributionSpec):
    """Unrelated features: `columns` gives each one's name and its own distribution."""

    kind: str = "independent_columns"
    columns: Mapping[str, DistributionSpec] = field(default_factory=frozendict)

    def _check(self) -> None:
        if not (
            isinstance(self.columns, Mapping)
            and self.columns
            and all(
                isinstance(column, DistributionSpec) and len(column.feature_names) == 1
                for column in self.columns.values()
            )
        ):
            raise InputError("columns must map one name or more to one-feature distributions")
        settle(self, columns=frozendict(self.columns))

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(map(str, self.columns))

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        return np.column_stack([column.draw(rng, size) for column in self.columns.values()])

    def centre_and_spread(self) -> tuple[Floats, Floats]:
        centres, spreads = zip(*(c.centre_and_spread() for c in self.columns.values()), strict=True)
        return np.hstack(centres), np.hstack(spreads)
