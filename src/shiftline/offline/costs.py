"""Segment costs: what stays the same between two changes."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from shiftline.core.checks import one_of, whole
from shiftline.core.errors import InputError
from shiftline.core.parallel import one_blas_thread
from shiftline.core.types import Bools, Floats, Ints
from shiftline.offline.fits import LogVariance, Poisson, Scatter, SquaredError
from shiftline.offline.noise import dispersion, noise_level, observed
from shiftline.offline.problem import Problem
from shiftline.offline.units import USUAL, Columns, per_column


class Cost(ABC):
    """A model of one segment. Except in `Kernel`, each column has its own fit, and costs add."""

    @property
    @abstractmethod
    def min_size(self) -> int:
        """The default for the fewest samples in a segment."""

    @abstractmethod
    def prepare(self, series: Floats, times: Ints) -> Problem:
        """Internal: the problem for a `(T, d)` `series` whose samples were taken at `times`."""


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
        columns, count = Columns(series), series.shape[1]
        values, unit = columns.in_scale(self.scale)
        loss = SquaredError((0,), count) if columns.has_gaps else Scatter(count)
        return Problem(values, loss, unit * _schwarz(series, 1))


@dataclass(frozen=True)
class Linear(Cost):
    """Squared error around a straight line in each segment. The lines need not meet.

    Args:
        scale: As for `Mean`.
    """

    scale: float | Sequence[float] | None = None
    min_size = 3

    def prepare(self, series: Floats, times: Ints) -> Problem:
        columns = Columns(series)
        noise = [noise_level(observed(x), times[~np.isnan(x)]) for x in columns.series.T]
        values, unit = columns.in_scale(self.scale, np.array(noise))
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
        return Problem(Columns(series).in_floors(), loss, _schwarz(series, 2))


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
        values, order = Columns(series).in_floors(), self.order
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
        if any(size > USUAL or 0 < size < 1 / USUAL for size in map(np.max, columns)):
            raise InputError(
                f"a column's largest count must lie between {1 / USUAL:g} and {USUAL:g}; rescale "
                "it, or set values that stand for missing readings to NaN"
            )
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
        columns = Columns(series[complete])
        if self.bandwidth is None:
            widths = features.median_bandwidths(columns.series)
        else:
            widths = columns.setting("bandwidth", self.bandwidth)
        points = columns.centred(widths, farthest=1e307)
        with one_blas_thread():
            rows = np.ascontiguousarray(features.gaussian_features(points, self.rank))
            chance = features.chance_gain(rows, points)
        return Problem(rows, Scatter(rows.shape[1]), chance, complete)


_NAMED: dict[str, Cost] = {
    type(cost).__name__.lower(): cost
    for cost in (Mean(), Variance(), Linear(), Autoregressive(), Count(), Kernel())
}


def as_cost(cost: Cost | str) -> Cost:
    """`cost`, or the one of that name with its default settings."""
    return cost if isinstance(cost, Cost) else _NAMED[one_of("cost", cost, _NAMED)]


def for_columns(cost: Cost, kept: Bools) -> Cost:
    """`cost` with its settings for each column cut down to the `kept` columns."""
    if isinstance(cost, Mean | Linear) and cost.scale is not None:
        return replace(cost, scale=list(per_column("scale", cost.scale, len(kept))[kept]))
    if isinstance(cost, Kernel) and cost.bandwidth is not None:
        return replace(
            cost, bandwidth=list(per_column("bandwidth", cost.bandwidth, len(kept))[kept])
        )
    return cost


def _schwarz(series: Floats, parameters: int) -> float:
    """log T for each parameter that a change adds, its position included.

    In a short series that would be too little, partly because the noise level is uncertain.
    """
    return (parameters * len(series.T) + 1) * math.log(max(len(series), 500))
