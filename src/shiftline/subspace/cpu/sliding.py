"""Products over a sliding window of rows: one row in, one row out."""

import math

import numpy as np

from shiftline.core.inline import borrowed, inlined
from shiftline.core.kernel import kernel
from shiftline.core.simd import LANES, across, load_at, splat, store_at
from shiftline.core.types import Floats


def slide(left: Floats, right: Floats, rows: int, step: int) -> Floats:
    """See `Backend`."""
    (blocks, channels, p, length), q, is_symmetric = left.shape, right.shape[2], left is right
    shape = (blocks, (length - rows) // step + 1, p, q)
    products = np.empty(math.prod(shape) + LANES)
    if length < LANES:
        left, right = (np.pad(side, [(0, 0)] * 3 + [(0, LANES)]) for side in (left, right))
    left, right = map(np.ascontiguousarray, (left, right))
    edges = np.zeros((2, 2 * step * channels if shape[1] > 1 else 0, max(p, q) + LANES))
    _slide(left, right, is_symmetric, rows, step, shape[1], edges[0], edges[1], products)
    return products[:-LANES].reshape(shape)


@inlined
def _first(
    left: Floats, right: Floats, is_symmetric: bool, rows: int, tail: Floats, out: Floats
) -> None:
    """One block's products over its first `rows`, two by two.

    The last eight rows are weighted by `tail`, which leaves out those that are already counted.
    """
    (channels, p, length), q = left.shape, right.shape[1]
    whole, last, weights = rows - rows % LANES, max(rows - LANES, 0), load_at(tail, 0)
    for i in range(0, p, 2):
        for j in range(i if is_symmetric else 0, q, 2):
            i2, j2 = min(i + 1, p - 1), min(j + 1, q - 1)
            ac = ad = bc = bd = splat(0.0)
            for channel in range(channels):
                a, b = (channel * p + i) * length, (channel * p + i2) * length
                c, d = (channel * q + j) * length, (channel * q + j2) * length
                for t in range(0, whole, LANES):
                    one, two = load_at(left, a + t), load_at(left, b + t)
                    three, four = load_at(right, c + t), load_at(right, d + t)
                    ac, ad, bc, bd = (
                        ac + one * three,
                        ad + one * four,
                        bc + two * three,
                        bd + two * four,
                    )
                one, two = load_at(left, a + last) * weights, load_at(left, b + last) * weights
                three, four = load_at(right, c + last), load_at(right, d + last)
                ac, ad, bc, bd = (
                    ac + one * three,
                    ad + one * four,
                    bc + two * three,
                    bd + two * four,
                )
            out[i * q + j], out[i * q + j2] = across(ac), across(ad)
            out[i2 * q + j], out[i2 * q + j2] = across(bc), across(bd)
    for i in range(p if is_symmetric else 0):
        for j in range(i):
            out[i * q + j] = out[j * q + i]


@kernel
def _slide(
    left: Floats,
    right: Floats,
    is_symmetric: bool,
    rows: int,
    step: int,
    windows: int,
    left_edges: Floats,
    right_edges: Floats,
    products: Floats,
) -> None:
    """A store may run past the end of its row, where a later store overwrites it."""
    left, right, products = borrowed(left), borrowed(right), borrowed(products)
    p, q, (terms, stride) = left.shape[2], right.shape[2], right_edges.shape
    at, tail = 0, np.empty(LANES)
    for lane in range(LANES):
        tail[lane] = rows - rows % LANES <= max(rows - LANES, 0) + lane < rows
    for b in range(len(left)):
        _first(left[b], right[b], is_symmetric, rows, tail, products[at:])
        at += p * q
        for start in range(0, (windows - 1) * step, step):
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
                # The first pair of rows is often the only one, so it is kept out of the loop.
                out, entered = left_edges[0, i], left_edges[1, i]
                for j in range(0, q, LANES):
                    leaving = out * load_at(right_edges, j)
                    entering = load_at(products, at - p * q + j)
                    entering += entered * load_at(right_edges, stride + j)
                    for term in range(2, terms, 2):
                        edge = term * stride + j
                        leaving += left_edges[term, i] * load_at(right_edges, edge)
                        entering += left_edges[term + 1, i] * load_at(right_edges, edge + stride)
                    store_at(products, at + j, leaving + entering)
                at += q
