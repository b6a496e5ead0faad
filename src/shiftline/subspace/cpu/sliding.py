"""Products over a sliding window of rows: one row in, one row out."""

import math

import numpy as np

from shiftline.core.kernel import kernel
from shiftline.core.simd import LANES, load_at, splat, store_at
from shiftline.core.types import Floats


def slide(first: Floats, left: Floats, right: Floats, rows: int, step: int) -> Floats:
    """See `Backend`."""
    blocks, p, q = first.shape
    shape = (blocks, (left.shape[3] - rows) // step + 1, p, q)
    if shape[1] == 1:
        return first[:, None]
    products = np.empty(math.prod(shape) + LANES)
    edges = np.zeros((2, 2 * step * left.shape[1], max(p, q) + LANES))
    first, left, right = map(np.ascontiguousarray, (first, left, right))
    _slide(first, left, right, rows, step, edges[0], edges[1], products)
    return products[:-LANES].reshape(shape)


@kernel
def _slide(
    first: Floats,
    left: Floats,
    right: Floats,
    rows: int,
    step: int,
    left_edges: Floats,
    right_edges: Floats,
    products: Floats,
) -> None:
    """A store may run past the end of its row, where a later store overwrites it."""
    blocks, p, q = first.shape
    terms, stride = right_edges.shape
    at = 0
    for b in range(blocks):
        for i in range(p):
            for j in range(q):
                products[at] = first[b, i, j]
                at += 1
        for start in range(0, left.shape[3] - rows, step):
            term = 0
            for channel in range(left.shape[1]):
                for old in range(start, start + step):
                    for i in range(p):
                        left_edges[term, i] = -left[b, channel, i, old]
                        left_edges[term + 1, i] = left[b, channel, i, old + rows]
                    for j in range(q):
                        right_edges[term, j] = right[b, channel, j, old]
                        right_edges[term + 1, j] = right[b, channel, j, old + rows]
                    term += 2
            for i in range(p):
                for j in range(0, q, LANES):
                    leaving, entering = splat(0.0), load_at(products, at - p * q + j)
                    for term in range(0, terms, 2):
                        edge = term * stride + j
                        leaving += splat(left_edges[term, i]) * load_at(right_edges, edge)
                        entering += splat(left_edges[term + 1, i]) * load_at(
                            right_edges, edge + stride
                        )
                    store_at(products, at + j, leaving + entering)
                at += q
