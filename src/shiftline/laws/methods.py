"""Extraction methods: how a curve of one value per window becomes a feature."""

import re
from typing import Any, NamedTuple

import numpy as np

from shiftline.core.checks import finite
from shiftline.core.containers import is_tensor
from shiftline.core.errors import InputError
from shiftline.core.types import Floats
from shiftline.laws.backend import Array, backend_for
from shiftline.laws.batch import like

DEFAULT_LEVEL = 0.05
_MOMENT = re.compile(r"([1-9]\d{0,2})(?:st|nd|rd|th)_moment")


class Method(NamedTuple):
    name: str
    level: float | None


def parse_methods(methods: Any) -> list[Method]:
    """Methods from `[name, quantile]` pairs, in which the quantile may be left out."""
    if not isinstance(methods, list | tuple) or not methods:
        raise InputError(f"extr_methods must be a list such as [['mean', 0.05]], not {methods!r}")
    return [_method([entry] if isinstance(entry, str) else entry) for entry in methods]


def _method(entry: Any) -> Method:
    if not isinstance(entry, list | tuple) or len(entry) not in (1, 2):
        raise InputError(f"extr_methods must hold pairs, as in [['mean', 0.05]], not {entry!r}")
    name, level = entry[0], entry[1] if len(entry) == 2 else DEFAULT_LEVEL
    if name == "mean_all" or (name == "mean" and level is None):
        return Method(name, None)
    if name not in ("mean", "var", "excess_kurtosis") and not _MOMENT.fullmatch(str(name)):
        raise InputError(
            f"{name!r} is not an extraction method; use 'mean', 'var', 'excess_kurtosis', "
            "'mean_all' or a moment such as '3rd_moment'"
        )
    if level is None:
        raise InputError(f"{name!r} needs a quantile, not None; pass [{name!r}, {DEFAULT_LEVEL}]")
    level = finite(f"the quantile of {name!r}", level, 0)
    if level > 1:
        raise InputError(f"the quantile of {name!r} must be from 0 to 1, not {level:g}; 5% is 0.05")
    return Method(name, level)


def levels_of(methods: list[Method]) -> Floats:
    """The distinct quantiles, ascending."""
    return np.array(sorted({method.level for method in methods if method.level is not None}))


def summarise(quantiles: Array, means: Array, methods: list[Method], xp: Any) -> Array:
    """Features `(pools, methods, ...)`, leaving out windows that are NaN.

    `quantiles` is `(pools, levels, ..., windows)` and `means` is `(pools, ..., windows)`.
    """
    levels = levels_of(methods).tolist()
    curves = [means if m.level is None else quantiles[:, levels.index(m.level)] for m in methods]
    with np.errstate(invalid="ignore"):  # With no complete window, 0/0 is the answer.
        features = [_statistic(c, m.name, xp) for c, m in zip(curves, methods, strict=True)]
    return xp.stack(features, axis=1)


def _statistic(curve: Array, name: str, xp: Any) -> Array:
    present = ~xp.isnan(curve)
    count = present.sum(axis=-1)
    curve = xp.where(present, curve, 0)
    if name in ("mean", "mean_all"):
        return curve.sum(axis=-1) / count
    # Measured from its top, a flat curve is exactly zero, where a rounded mean would leave noise.
    centred = (curve - xp.amax(curve, axis=-1, keepdims=True)) * present
    centred = (centred - (centred.sum(axis=-1) / count)[..., None]) * present
    if name == "var":
        return (centred * centred).sum(axis=-1) / xp.where(count > 1, count - 1, count)
    if name == "excess_kurtosis":
        size = xp.amax(xp.abs(centred), axis=-1, keepdims=True)
        squares = (centred / size) ** 2
        ratio = count * (squares * squares).sum(axis=-1) / squares.sum(axis=-1) ** 2
        return xp.where(size[..., 0] == 0, 0, ratio - 3)
    order = int(name.removesuffix("_moment")[:-2])
    if order == 1:
        return 0 * curve.sum(axis=-1) / count
    # NumPy's power is slow for a negative base.
    power = (centred * centred) ** (order // 2)
    return (power * centred if order % 2 else power).sum(axis=-1) / count


def rank_of(level: float, size: Any) -> tuple[Any, Any]:
    """The order statistic at or below a quantile, and the weight of the next one."""
    position = level * (np.asarray(size) - 1)
    return position.astype(np.int64), position % 1


def dense_quantiles(energy: Array, levels: Floats, xp: Any) -> Array:
    """Quantiles `(levels, ...)` along the last axis of values that are all at hand."""
    ordered = xp.sort(energy, axis=-1)
    ordered = ordered.values if is_tensor(energy) else ordered
    last, curves = energy.shape[-1] - 1, []
    for level in levels:
        rank, weight = rank_of(level, last + 1)
        lower, upper = ordered[..., int(rank)], ordered[..., min(int(rank) + 1, last)]
        curves.append(lower + float(weight) * (upper - lower))
    return xp.where(xp.isnan(ordered[..., last]), np.nan, xp.stack(curves))


class ExtractMethods:
    """The extraction methods, for projections that you already hold."""

    @staticmethod
    def extract(F: Any, extr_methods: Any) -> Any:
        """Features `(methods, channels)`. A window that holds NaN is left out of its channel.

        Args:
            F: Projections, `(windows, laws, channels)`, not yet squared.
            extr_methods: `[name, quantile]` pairs, as `ALT.transform` takes them.
        """
        methods = parse_methods(extr_methods)
        backend = backend_for(F.device if is_tensor(F) and F.is_cuda else "cpu")
        xp, scores = backend.xp, backend.floats(F, "F")
        if scores.ndim != 3 or 0 in scores.shape:
            raise InputError(f"F has shape {tuple(scores.shape)}; pass (windows, laws, channels)")
        if xp.isinf(scores).any():
            raise InputError("F holds inf; mark gaps with NaN")
        energy = xp.moveaxis(scores, 2, 0) ** 2
        levels = levels_of(methods)
        quantiles = xp.swapaxes(dense_quantiles(energy, levels, xp), 0, 1) if len(levels) else None
        return like(summarise(quantiles, energy.mean(axis=-1), methods, xp).T, F)
