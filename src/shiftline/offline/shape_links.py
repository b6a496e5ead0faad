"""Kernels of the shape splitter: windows, their nearest neighbours, and the links' crossings."""

import math

import numpy as np

from shiftline.core.kernel import vector_kernel
from shiftline.core.types import Floats, Ints, Singles
from shiftline.core.vectors import running_mean

NEIGHBOURS = 3
_POINTS = 32
_TILT = 0.4  # What a window keeps of its slope, beyond the trend around it.


@vector_kernel
def _between(sums: Floats, at: int, share: float) -> float:
    return float(sums[at] + share * (sums[at + np.uint32(1)] - sums[at]))


@vector_kernel
def outlines(sums: Floats, starts: Floats, pitch: int, width: int, pedestal: float) -> Singles:
    """The window at each of `starts` as a column: 32 averages or fewer, levelled, of length one.

    The starts are `pitch` apart on average, and may lie between samples. Each window first gets a
    constant, whose length is `pedestal` times that of the windows nearby. Nearly flat windows then
    match each other, and not their magnified noise.
    """
    count, points = len(starts), min(width, max(width // 2, 16), _POINTS)
    span, middle = width // points, (points - 1) / 2
    rows, out = np.empty((points, count)), np.empty((points, count), np.float32)
    mean, slope, energy = np.zeros(count), np.zeros(count), np.zeros(count)
    whole, reached = np.empty(count, np.uint32), np.empty(count)
    for i in range(count):
        whole[i] = starts[i]
        reached[i] = _between(sums, whole[i], starts[i] - whole[i])
    for j in range(points):
        row, ahead = rows[j], sums[(j + 1) * span :]
        for i in range(count):
            total = _between(ahead, whole[i], starts[i] - whole[i])
            row[i], reached[i] = total - reached[i], total
        for i in range(count):
            mean[i] += row[i] / points
            slope[i] += row[i] * ((j - middle) * 12 / (points * (points * points - 1)))
    trend = running_mean(slope, max(3 * width, 96) // pitch + 1)
    for i in range(count):
        slope[i] -= _TILT * (slope[i] - trend[i])
    for j in range(points):
        row = rows[j]
        for i in range(count):
            row[i] -= mean[i] + slope[i] * (j - middle)
            energy[i] += row[i] * row[i]
    lift = running_mean(np.sqrt(energy), max(4 * width, 256) // pitch + 1)
    for i in range(count):
        lift[i] = max(pedestal * lift[i], 1e-150) / math.sqrt(points)
        energy[i] = 1 / math.sqrt(energy[i] + points * lift[i] ** 2)
    for j in range(points):
        for i in range(count):
            out[j, i] = (rows[j, i] + lift[i]) * energy[i]
    return out


@vector_kernel
def nearest(pool: Singles, every: int, overlap: int) -> Ints:
    """For every `every`-th window, its best matches that overlap neither it nor much of each other.

    A window spans `overlap` places of the `pool`, which has at most 4,096.
    """
    points, size = pool.shape
    count = (size - 1) // every + 1
    found = np.empty((count, NEIGHBOURS), np.int64)
    one, two = np.empty(size, np.float32), np.empty(size, np.float32)
    for q in range(0, count, 2):  # Two at a time, since reading the pool is the main cost.
        u, v = pool[:, q * every], pool[:, min(q + 1, count - 1) * every]
        for i in range(size):
            one[i] = two[i] = 1.0001
        for j in range(0, points, 4):
            first, second, third, fourth = pool[j], pool[j + 1], pool[j + 2], pool[j + 3]
            a, b, c, d = u[j], u[j + 1], u[j + 2], u[j + 3]
            e, f, g, h = v[j], v[j + 1], v[j + 2], v[j + 3]
            for i in range(size):
                w, x, y, z = first[i], second[i], third[i], fourth[i]
                one[i] -= a * w + b * x + c * y + d * z
                two[i] -= e * w + f * x + g * y + h * z
        for k in range(min(2, count - q)):
            # Positive floats sort as their bits do. With the place in the low bits, one integer
            # minimum, which vectorises, gives the best match and where it is.
            keys = (two if k else one).view(np.int32)
            for i in range(size):
                keys[i] = np.int32(keys[i] & 0x7FFFF000) | np.int32(i)
            place, reach = (q + k) * every, overlap
            for rank in range(NEIGHBOURS):
                for i in range(max(place - reach, 0), min(place + reach + 1, size)):
                    keys[i] = 0x7FFFF000
                least = np.int32(0x7FFFFFFF)
                for i in range(size):
                    least = min(least, keys[i])
                place, reach = int(least & 0xFFF), max(overlap // 2, 1)
                found[q + k, rank] = place
    return found


@vector_kernel
def add_crossings(
    found: Ints,
    stride: int,
    pitch: int,
    width: int,
    n: int,
    weight: float,
    scores: Floats,
    cells: Floats,
) -> None:
    """Add to `scores` how much less often than by chance the links cross each place.

    The links are also counted between `cells` of time, from which the score's noise is judged.
    """
    places, size = len(scores), len(cells)
    sources, rightward, leftward = np.zeros(places + 1), np.zeros(places + 1), np.zeros(places + 1)
    for q in range(len(found)):
        source = q * stride + width // 2
        start = source * places // n + 1
        sources[start] += NEIGHBOURS
        for rank in range(NEIGHBOURS):
            target = found[q, rank] * pitch + width // 2
            stop = target * places // n + 1
            crossing = rightward if target > source else leftward
            crossing[min(start, stop)] += 1
            crossing[max(start, stop)] -= 1
            cells[source * size // n, target * size // n] += weight / found.size
    on_left = to_right = to_left = 0.0
    for i in range(places):
        on_left += sources[i]
        to_right += rightward[i]
        to_left += leftward[i]
        left = i * n / places - width / 2
        right = n - width - left
        if min(left, right) > width:
            # Overlapping windows cannot be linked, so that chance alone favours crossing.
            across = left * right - width * width / 2
            chance = across / (across + (left - width) ** 2) + across / (
                across + (right - width) ** 2
            )
            seen = to_right / max(on_left, 1.0) + to_left / max(found.size - on_left, 1.0)
            scores[i] += weight * (chance - seen) * min(min(left, right) / (2 * width), 1.0)
