"""Segment costs: what stays the same between two changes."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from shiftline.core.checks import one_of, positive, whole
from shiftline.core.containers import as_floats
from shiftline.core.errors import InputError
from shiftline.core.parallel import parallel_map
from shiftline.core.types import Bools, Floats, Ints
from shiftline.offline.fits import LogVariance, Poisson, SquaredError
from shiftline.offline.noise import dispersion, noise_level, observed, variance_floor
from shiftline.offline.problem import Problem


class Cost(ABC):
    """A model of one segment. Except in `Kernel`, each column has its own fit, and costs add."""

    @property
    @abstractmethod
    def min_size(self) -> int:
        """The default for the fewest samples in a segment."""

    @abstractmethod
    def prepare(self, series: Floats, times: Ints) -> Problem:
        """The problem for a `(T, d)` series whose samples were taken at `times`."""


@dataclass(frozen=True)
class Mean(Cost):
    """Squared error around each segment's mean.

    Args:
        scale: The unit that errors are measured in: one number, or one per column. If None,
            each column's noise level. Pass 1 to give a penalty in the data's squared units.
    """

    scale: float | Sequence[float] | None = None
    min_size = 1

    def prepare(self, series: Floats, times: Ints) -> Problem:
        noise = np.array([noise_level(observed(column)) for column in series.T])
        values, unit = _in_units(series, noise, self.scale)
        penalty = unit * _schwarz(series, 1)
        return Problem(values, SquaredError((0,), series.shape[1]), penalty)


@dataclass(frozen=True)
class Linear(Cost):
    """Squared error around a straight line in each segment. The lines need not meet.

    Args:
        scale: As for `Mean`.
    """

    scale: float | Sequence[float] | None = None
    min_size = 3

    def prepare(self, series: Floats, times: Ints) -> Problem:
        known = ~np.isnan(series)
        noise = [noise_level(x[k], times[k]) for x, k in zip(series.T, known.T, strict=True)]
        values, unit = _in_units(series, np.array(noise), self.scale)
        rows = np.empty((*series.shape, 2))
        rows[..., 0], rows[..., 1] = times[:, None], values
        loss = SquaredError((0, 0), series.shape[1])
        return Problem(rows.reshape(len(rows), -1), loss, unit * _schwarz(series, 2))


@dataclass(frozen=True)
class Variance(Cost):
    """Twice the negative Gaussian log-likelihood, with a mean and a variance for each segment."""

    min_size = 5

    def prepare(self, series: Floats, times: Ints) -> Problem:
        loss = LogVariance((0,), series.shape[1])
        return Problem(_in_floors(series), loss, _schwarz(series, 2))


@dataclass(frozen=True)
class Autoregressive(Cost):
    """Like `Variance`, after regressing each sample on the ones before it.

    Args:
        order: How many earlier samples predict the next, at most 32.
    """

    order: int = 1

    def __post_init__(self) -> None:
        if whole("order", self.order) > 32:
            raise InputError(f"order must be at most 32, not {self.order}; thin the series instead")

    @property
    def min_size(self) -> int:
        return 5 * (self.order + 1)

    def prepare(self, series: Floats, times: Ints) -> Problem:
        values, order = _in_floors(series), self.order
        rows = np.full((*series.shape, order + 1), np.nan)
        if len(series) > order:
            rows[order:] = sliding_window_view(values, order + 1, axis=0)
        usable = ~np.isnan(rows).any(axis=2)
        usable[order:] &= (times[order:] - times[:-order] == order)[:, None]
        if not usable.any():
            raise InputError(
                f"no {order + 1} samples in a row are all present; lower the order or fill the gaps"
            )
        rows[~usable] = np.nan
        loss = LogVariance((0,) * (order + 1), series.shape[1])
        kept = usable.any(axis=1)
        return Problem(rows.reshape(len(rows), -1)[kept], loss, _schwarz(series, order + 2), kept)


@dataclass(frozen=True)
class Count(Cost):
    """Twice the negative Poisson log-likelihood, with a rate for each segment.

    The default penalty grows with the ratio of variance to mean, which is 1 for Poisson counts.
    """

    min_size = 1

    def prepare(self, series: Floats, times: Ints) -> Problem:
        if (series < 0).any():
            raise InputError("counts cannot be negative; use the 'mean' or 'variance' cost")
        columns = [observed(column) for column in series.T]
        rates = np.array([column.mean() or 1.0 for column in columns])
        moving = [column for column in columns if np.ptp(column)] or columns
        penalty = max(map(dispersion, moving)) * _schwarz(series, 1)
        return Problem(np.array(series, order="C"), Poisson((0,), len(rates), rates), penalty)


@dataclass(frozen=True)
class Kernel(Cost):
    """Scatter under the kernel `exp(-|(x - y) / bandwidth|² / 2)`: any change of distribution.

    The columns are taken together, so a row with a missing value is left out whole.

    Args:
        bandwidth: In the data's units: one number, or one per column. If None, it follows from
            the median distance between samples.
        rank: Approximate the kernel by at most this many features. If None, use as many as
            make it exact to 1e-8.
    """

    bandwidth: float | Sequence[float] | None = None
    rank: int | None = None
    min_size = 2

    def __post_init__(self) -> None:
        if self.rank is not None:
            whole("rank", self.rank)

    def prepare(self, series: Floats, times: Ints) -> Problem:
        from shiftline.offline import features  # SciPy is slow to import.

        complete = np.asarray(~np.isnan(series).any(axis=1))
        if complete.sum() < 2:
            raise InputError("the kernel cost needs rows without gaps; fill them or drop columns")
        points = series[complete]
        widths = _per_column("bandwidth", self.bandwidth, features.median_bandwidths(points))

        def build(points: Floats) -> Problem:
            rows = np.ascontiguousarray(features.gaussian_features(points, self.rank))
            loss = SquaredError((0,), rows.shape[1])
            return Problem(rows, loss, features.chance_gain(rows, points), complete)

        # A task has one BLAS thread, so its rounding is the same on any number of cores.
        return parallel_map(build, [_centred(points, widths)])[0]


_NAMED: dict[str, Cost] = {
    type(cost).__name__.lower(): cost
    for cost in (Mean(), Variance(), Linear(), Autoregressive(), Count(), Kernel())
}


def as_cost(cost: Cost | str) -> Cost:
    return cost if isinstance(cost, Cost) else _NAMED[one_of("cost", cost, _NAMED)]


def for_columns(cost: Cost, kept: Bools) -> Cost:
    """`cost` with its settings for each column cut down to the `kept` columns."""
    if isinstance(cost, Mean | Linear) and cost.scale is not None:
        return replace(cost, scale=_of_columns("scale", cost.scale, kept))
    if isinstance(cost, Kernel) and cost.bandwidth is not None:
        return replace(cost, bandwidth=_of_columns("bandwidth", cost.bandwidth, kept))
    return cost


def _of_columns(name: str, given: object, kept: Bools) -> list[float]:
    values = np.broadcast_to(_per_column(name, given, np.ones(len(kept))), kept.shape)
    return list(values[kept])


def _schwarz(series: Floats, parameters: int) -> float:
    """log T for each parameter that a change adds, its position included.

    In a short series that would be too little, partly because the noise level is uncertain.
    """
    return (parameters * len(series.T) + 1) * math.log(max(len(series), 500))


def _centred(series: Floats, units: Floats) -> Floats:
    # A middling sample, since one wild value would drag a mean far from all the rest.
    few = [np.sort(x[:: len(x) // 64 + 1]) for x in map(observed, series.T)]
    centres = [x[len(x) // 2] for x in few]
    values: Floats = np.subtract(series, centres, order="C")
    values /= units
    return values


def _in_floors(series: Floats) -> Floats:
    return _centred(series, np.array([variance_floor(observed(column)) for column in series.T]))


def _in_units(series: Floats, noise: Floats, scale: object) -> tuple[Floats, float]:
    """The series in units of `scale`, and the noisiest column's variance in those units."""
    units = _per_column("scale", scale, noise)
    return _centred(series, units), float(np.max(noise / units)) ** 2


def _per_column(name: str, given: object, default: Floats) -> Floats:
    if given is None:
        return default
    values = as_floats(given, name)
    if values.shape not in ((), default.shape):
        raise InputError(
            f"{name} must be one number, or one for each of the {len(default)} columns"
        )
    for value in values.flat:
        positive(name, float(value))
    return values
