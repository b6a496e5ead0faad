"""The transform: series against pooled laws, in pieces of bounded size."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from shiftline.core.errors import InputError
from shiftline.core.parallel import progress
from shiftline.core.types import Ints
from shiftline.laws.backend import Array, even_parts
from shiftline.laws.batch import Batch, label_text
from shiftline.laws.methods import Method, levels_of, summarise
from shiftline.laws.pools import Pools
from shiftline.laws.scales import Scale

# What a window costs in each pool before any law is looked at, counted in laws.
_WINDOW_COST = 500
_FEWEST_WINDOWS = 64
_SMALLEST, _LARGEST = 1e-150, 1e150


def feature_names(
    scales: Sequence[Scale], classes: Sequence[Any], methods: list[Method], channels: int
) -> list[str]:
    return [
        f"RLK{tuple(scale)}|C{label}|F{name}(q{level})|m{channel}"
        for scale in scales
        for label in map(label_text, classes)
        for name, level in methods
        for channel in range(channels)
    ]


def check_series(model: Sequence[Pools], batch: Batch) -> None:
    batch.require_channels(len(model[0].sizes))
    _require_squarable(batch)
    scale = max((pools.scale for pools in model), key=lambda scale: scale.shortest_series)
    if batch.lengths.min() < scale.shortest_series:
        raise InputError(
            f"series {batch.lengths.argmin()} has {batch.lengths.min()} samples, but "
            f"(R, L, K) = {tuple(scale)} needs {scale.shortest_series}; "
            "leave it out, or train with a smaller R, L or K"
        )


def _require_squarable(batch: Batch) -> None:
    sizes, remedy = abs(batch.values), "for features in their squared unit; rescale them"
    # Padding may hold anything, so a find is confirmed on the series themselves.
    if (sizes > _LARGEST).any() and any(
        (abs(batch.series(index)) > _LARGEST).any() for index in range(len(batch))
    ):
        raise InputError(f"values beyond {_LARGEST:g} are too large {remedy}")
    if not (sizes > _SMALLEST).any() and (sizes > 0).any():
        raise InputError(f"values that are all within {_SMALLEST:g} are too small {remedy}")


def transform(model: Sequence[Pools], batch: Batch, methods: list[Method]) -> Array:
    """`(series, features)`, ordered by scale, class, method and channel."""
    check_series(model, batch)
    parts = [_at_scale(pools, batch, methods) for pools in model]
    return model[0].backend.xp.concatenate(parts, axis=1)


def _at_scale(pools: Pools, batch: Batch, methods: list[Method]) -> Array:
    backend = pools.backend
    xp = backend.xp
    counts = pools.scale.scored_windows(batch.lengths)
    cells = backend.cells // (len(levels_of(methods)) + 1)
    shape = (pools.sizes.size, len(methods), len(batch))
    features = xp.empty(shape, dtype=xp.float64, device=backend.device)
    blocks = [
        (rows, chosen)
        for rows in _similar_series(counts, cells // pools.sizes.size)
        for chosen in even_parts(pools.sizes.size, cells // int(counts[rows].max() * len(rows)))
    ]
    for rows, chosen in progress(blocks, len(blocks), "Transforming"):
        curves = _curves(pools, chosen, batch.take(rows), counts[rows], methods)
        features[chosen, :, backend.put(rows)] = summarise(*curves, methods, xp)
    by_series = xp.moveaxis(features.reshape(*pools.sizes.shape, *shape[1:]), (0, 3), (3, 0))
    return by_series.reshape(len(batch), -1)


def _similar_series(counts: Ints, windows: int) -> Iterator[Ints]:
    """Groups that, padded to their longest, hold `windows` at most and are half full at least."""
    order = np.argsort(-counts, kind="stable")
    negated, first = -counts[order], 0
    while first < len(order):
        longest = int(counts[order[first]])
        similar = int(np.searchsorted(negated, -(longest // 2), side="right"))
        last = min(first + max(windows // longest, 1), similar)
        yield order[first:last]
        first = last


def _curves(
    pools: Pools, chosen: slice, batch: Batch, counts: Ints, methods: list[Method]
) -> tuple[Array, Array]:
    """Quantiles and means over the laws, for each window of each series; NaN past its end."""
    backend, scale = pools.backend, pools.scale
    xp, levels, width = backend.xp, levels_of(methods), int(counts.max())
    channel_of = np.arange(chosen.start, chosen.stop) // pools.sizes.shape[1]
    values = batch.values[int(channel_of[0]) : int(channel_of[-1]) + 1]
    channel_of -= channel_of[0]
    # Prepared here, so that threads do not each prepare their own.
    search = pools.quantiles if len(levels) else None
    roots = pools.roots[chosen] if any(m.level is None for m in methods) else None
    shape = (len(channel_of), len(levels) + 1, len(batch) * width)
    curves = xp.empty(shape, dtype=xp.float64, device=backend.device)
    origins, limits = backend.put(batch.starts), backend.put(counts)
    lags = backend.put(np.arange(scale.dimension) * scale.stride)

    def score(span: slice) -> None:
        places = xp.arange(span.start, span.stop, device=backend.device)
        series, window = places // width, places % width
        used = window < limits[series]
        starts = origins[series] + window * used * scale.hop
        windows = xp.where(used[:, None], values[:, starts[:, None] + lags], np.nan)
        if search is not None:
            curves[:, :-1, span] = search(windows, channel_of, chosen, levels)
        if roots is not None:
            projected = windows[backend.put(channel_of)] @ roots
            curves[:, -1, span] = xp.einsum("pwi,pwi->pw", projected, projected)

    size = backend.task_cells // (len(channel_of) * max(scale.dimension, len(levels)))
    if search is not None:
        laws = int(pools.bounds[chosen.stop] - pools.bounds[chosen.start])
        size = min(size, backend.task_pairs // (laws + _WINDOW_COST * len(channel_of)))
    backend.map(score, even_parts(shape[2], max(size, _FEWEST_WINDOWS)), "Scoring windows")
    by_series = curves.reshape(*shape[:2], len(batch), width)
    return by_series[:, :-1], by_series[:, -1]
