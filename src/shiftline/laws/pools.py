"""The laws of one scale, pooled by channel and class."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiftline.core.errors import InputError
from shiftline.core.types import Ints
from shiftline.laws.backend import Array, Backend, Quantiles, even_parts, to_host
from shiftline.laws.batch import Batch
from shiftline.laws.finding import laws_of
from shiftline.laws.scales import Scale


@dataclass(frozen=True, eq=False)
class Pools:
    """All pools of one scale, end to end.

    Attributes:
        vectors: `(laws, L)`, ordered by channel, class, series and time.
        sizes: `(channels, classes)`, the laws in each pool.
    """

    scale: Scale
    vectors: Array
    sizes: Ints
    backend: Backend

    @cached_property
    def bounds(self) -> Ints:
        return np.concatenate([[0], np.cumsum(self.sizes)])

    def pool(self, index: int) -> Array:
        return self.vectors[self.bounds[index] : self.bounds[index + 1]]

    @cached_property
    def quantiles(self) -> Quantiles:
        return self.backend.quantiles(self.vectors, self.bounds)

    @cached_property
    def roots(self) -> Array:
        """Per pool, the `(L, L)` matrix A for which |wA|² is w's mean squared projection.

        The second moment itself would lose small projections of large windows to rounding.
        """
        backend, dimension = self.backend, self.scale.dimension
        xp = backend.xp
        shape = (self.sizes.size, dimension, dimension)
        roots = xp.zeros(shape, dtype=xp.float64, device=backend.device)
        for index, size in enumerate(self.sizes.ravel().tolist()):
            pieces = even_parts(size, backend.task_cells // dimension)
            parts = [backend.triangle(self.pool(index)[piece]) for piece in pieces]
            triangle = parts[0] if len(parts) == 1 else backend.triangle(xp.concatenate(parts))
            roots[index, :, : len(triangle)] = triangle.T / size**0.5
        return roots

    def on(self, backend: Backend) -> "Pools":
        return Pools(self.scale, backend.put(self.vectors), self.sizes, backend)

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies leave out what can be prepared again."""
        return Pools, (self.scale, self.vectors, self.sizes, self.backend)


def find_pools(
    batch: Batch, codes: Ints, classes: NDArray[Any], scale: Scale, backend: Backend
) -> tuple[Pools, Ints]:
    """The laws of every complete window, and how many each series gave, `(channels, series)`."""
    xp = backend.xp
    order = np.argsort(codes, kind="stable")
    counts = scale.training_windows(batch.lengths[order])
    ends = np.cumsum(counts)
    windows = int(ends[-1])
    origins = batch.starts[order] - (ends - counts) * scale.hop
    lags = np.arange(0, scale.window, scale.stride)
    shape = (batch.channels * windows, scale.dimension)
    vectors = xp.empty(shape, dtype=xp.float64, device=backend.device)

    def find(span: slice) -> None:
        channel, window = np.divmod(np.arange(span.start, span.stop), windows)
        starts = origins[np.searchsorted(ends, window, side="right")] + window * scale.hop
        starts = backend.put(starts + channel * batch.values.shape[1])
        samples = batch.values.reshape(-1)[backend.put(lags)[:, None] + starts].T
        vectors[span] = laws_of(samples, backend)

    backend.map(
        find, even_parts(len(vectors), backend.task_cells // scale.dimension**2), "Training"
    )
    given = np.tile(counts, (batch.channels, 1))
    missing = xp.isnan(vectors[:, 0])
    if missing.any():
        channel, window = np.divmod(np.flatnonzero(to_host(missing)), windows)
        np.subtract.at(given, (channel, np.searchsorted(ends, window, side="right")), 1)
        vectors = vectors[~missing]
    sizes = np.add.reduceat(given, np.searchsorted(codes[order], np.arange(len(classes))), axis=1)
    if not sizes.all():
        channel, code = np.argwhere(sizes == 0)[0]
        raise InputError(
            f"class {classes[code].item()!r} has no stretch of R={scale.window} samples without "
            f"a gap in channel {channel}; lower R or L, or add longer series"
        )
    return Pools(scale, vectors, sizes, backend), given[:, np.argsort(order)]


def without_series(pools: Pools, given: Ints, codes: Ints, rows: Ints) -> Pools:
    """`pools` less the laws of the training series `rows`. `given` is from `find_pools`.

    A class that has no other laws is stood in for by the laws of all the other classes.
    """
    order = np.argsort(codes, kind="stable")
    own, counts = np.flatnonzero(np.isin(order, rows)), given[:, order]
    ends = counts.cumsum().reshape(counts.shape)[:, own]
    starts, parts, sizes = ends - counts[:, own], [], pools.sizes.copy()
    # Whole slices are copied, which is far quicker than picking laws one by one.
    for channel, bounds in enumerate(pools.bounds[:-1].reshape(sizes.shape)):
        kept = []
        for code, first in enumerate(bounds):
            cut = codes[order[own]] == code
            firsts = [first, *ends[channel, cut]]
            lasts = [*starts[channel, cut], first + sizes[channel, code]]
            kept.append([pools.vectors[a:b] for a, b in zip(firsts, lasts, strict=True) if b > a])
        everything = [piece for pieces in kept for piece in pieces]
        if not everything:
            raise InputError(f"only series {rows[0]} gives laws in some channel; add other series")
        for code, pieces in enumerate(kept):
            parts += pieces or everything
            sizes[channel, code] = sum(map(len, pieces or everything))
    return Pools(pools.scale, pools.backend.xp.concatenate(parts), sizes, pools.backend)
