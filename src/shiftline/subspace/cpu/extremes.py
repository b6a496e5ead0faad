"""The extreme entries of singular vectors, without writing the vectors out."""

import numpy as np

from shiftline.core.kernel import kernel
from shiftline.core.simd import LANES, empty_lanes, if_above, load, splat, store
from shiftline.core.types import Floats


def extremes(vectors: Floats, basis: Floats | None) -> tuple[Floats, Floats]:
    """See `Backend`."""
    if basis is None:
        return vectors.min(2), vectors.max(2)
    blocks, count, p = vectors.shape
    found = np.empty((2, blocks, count + LANES))
    _expand(np.ascontiguousarray(vectors), basis, empty_lanes(p + 2), found)
    return found[0, :, :count], found[1, :, :count]


@kernel
def _expand(vectors: Floats, basis: Floats, lanes: Floats, found: Floats) -> None:
    """Eight vectors at a time, and four columns, so that the products never reach memory."""
    blocks, count, p = vectors.shape
    last = basis.shape[2] - 1
    for b in range(blocks):
        for first in range(0, count, LANES):
            for lane in range(LANES):
                for j in range(p):
                    lanes[j, lane] = vectors[b, min(first + lane, count - 1), j]
            low, high = splat(np.inf), splat(-np.inf)
            for t in range(0, last + 1, 4):
                t0, t1 = np.uint64(t), np.uint64(min(t + 1, last))
                t2, t3 = np.uint64(min(t + 2, last)), np.uint64(min(t + 3, last))
                s0 = s1 = s2 = s3 = splat(0.0)
                for j in range(p):
                    weight = load(lanes, j)
                    s0 += weight * splat(basis[b, j, t0])
                    s1 += weight * splat(basis[b, j, t1])
                    s2 += weight * splat(basis[b, j, t2])
                    s3 += weight * splat(basis[b, j, t3])
                low, high = if_above(low, s0, s0, low), if_above(s0, high, s0, high)
                low, high = if_above(low, s1, s1, low), if_above(s1, high, s1, high)
                low, high = if_above(low, s2, s2, low), if_above(s2, high, s2, high)
                low, high = if_above(low, s3, s3, low), if_above(s3, high, s3, high)
            store(lanes, p, low)
            store(lanes, p + 1, high)
            for lane in range(LANES):
                found[0, b, first + lane] = lanes[p, lane]
                found[1, b, first + lane] = lanes[p + 1, lane]
