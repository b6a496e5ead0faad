"""Exact quantiles of squared projections, without ever holding them all.

Every projection is taken in float32 and kept as a 16-bit key. Counting keys brackets the wanted
rank. The bracket is widened by a bound on the float32 error, and only the laws inside it are
projected again in float64 and ordered.
"""

import math
from typing import Any

import numpy as np

from shiftline.core.inline import borrowed, inlined
from shiftline.core.kernel import kernel
from shiftline.core.keys import BLOCK, ROWS, TOP, WORD, between, lowest_bit, project
from shiftline.core.simd import LANES
from shiftline.core.types import Floats, Ints, Singles
from shiftline.laws.cpu.selection import close_in, key_of, select, size_of

# A larger pool is shuffled, bracketed on its first SAMPLE laws, and then streamed past in pieces.
SAMPLE = 32768 - WORD
_PIECE = 2048
_SIGMAS = 4.0
# Until it is projected exactly, a found law is its key and its place, packed in one float64.
_PLACE_BITS = 36


class PoolSearch:
    """The pools' laws in float32 blocks, ready for the kernel."""

    def __init__(self, vectors: Floats, bounds: Ints) -> None:
        sizes = np.diff(bounds)
        padded = -(-sizes // WORD) * WORD
        steps = [_shuffling_step(size) for size in sizes.tolist()]
        self.vectors = vectors
        self.pools = np.column_stack([bounds[:-1], sizes, np.cumsum(padded) - padded, steps])
        self.coarse = _aligned(int(padded.sum()) * vectors.shape[1], np.float32)
        self.largest_sums = np.empty(len(sizes))
        _coarsen(vectors, self.pools, self.coarse, self.largest_sums)

    def __call__(self, windows: Floats, channel_of: Ints, chosen: slice, levels: Floats) -> Floats:
        pools = self.pools[chosen]
        largest = int(pools[:, 1].max())
        streamed = largest > SAMPLE
        width = SAMPLE + _PIECE if streamed else -(-largest // WORD) * WORD
        curves = np.empty((len(pools), len(levels), windows.shape[1]))
        _search(
            np.ascontiguousarray(windows),
            channel_of,
            self.vectors,
            self.coarse,
            pools,
            self.largest_sums[chosen],
            levels,
            _aligned(ROWS * width, np.int16).reshape(ROWS, width),
            np.empty((windows.shape[2], ROWS), np.float32),
            np.empty((ROWS, largest + LANES)),  # Only ties make it touch more than a few pages.
            np.empty((ROWS, 4), np.int64),
            np.empty(ROWS),
            np.empty((2, width // WORD), np.int64),
            np.full(len(levels), key_of(0.01)),
            np.empty(TOP if streamed else 0, np.int64),
            curves,
        )
        return curves


def _aligned(size: int, dtype: Any) -> Any:
    space = np.empty(size + 64, dtype)
    start = -space.ctypes.data % 64 // space.itemsize
    return space[start : start + size]


def _shuffling_step(size: int) -> int:
    """Steps of the golden ratio visit every law once, and any first part of them is even."""
    step = 1 if size <= SAMPLE else int(size * 0.6180339887498949)
    while math.gcd(step, size) > 1:
        step += 1
    return step


@kernel
def _coarsen(vectors: Floats, pools: Ints, coarse: Singles, largest_sums: Floats) -> None:
    """w·v = w₀ Σv + Σ (wⱼ - w₀) vⱼ, in which an offset in the data costs float32 no digits."""
    dimension = vectors.shape[1]
    for pool in range(len(pools)):
        first, size, origin, step = pools[pool, 0], pools[pool, 1], pools[pool, 2], pools[pool, 3]
        largest = 1e-30
        for law in range(first, first + size):
            total = 0.0
            for j in range(dimension):
                total += vectors[law, j]
            largest = max(largest, abs(total))
        largest_sums[pool] = largest
        for place in range(-(-size // WORD) * WORD):
            law = first + (min(place, size - 1) if step == 1 else place * step % size)
            at = (origin + place - place % BLOCK) * dimension + place % BLOCK
            total = 0.0
            for j in range(dimension):
                total += vectors[law, j]
                coarse[at + j * BLOCK] = vectors[law, j]
            coarse[at] = total / largest if place < size else np.nan


@inlined
def _set_taps(window: Floats, largest_sum: float, taps: Singles, row: int) -> float:
    """Scale a window so that no projection passes a half. Returns the unit, NaN at a gap."""
    # The small term makes the float32 error bound cover float64's own rounding.
    unit = abs(window[0]) * (largest_sum + 1e-8 * len(window))
    for j in range(1, len(window)):
        unit += abs(window[j] - window[0])
    unit *= 2
    taps[0, row] = window[0] * largest_sum / unit
    for j in range(1, len(window)):
        taps[j, row] = (window[j] - window[0]) / unit
    return float(unit)


@inlined
def _exact(window: Floats, vectors: Floats, law: int) -> float:
    total = 0.0
    for j in range(len(window)):
        total += window[j] * vectors[np.uint64(law), j]
    return abs(total)


@inlined
def _widen(low: int, high: int, error: float) -> tuple[int, int]:
    return key_of(size_of(low) - 3 * error), min(key_of(size_of(high) + 3 * error) + 1, TOP)


@inlined
def _gather(
    keys: Any,
    row: int,
    shift: int,
    start: int,
    stop: int,
    brackets: Ints,
    masks: Ints,
    found: Floats,
) -> None:
    """Add the laws `start` to `stop` to a row's bracket. Their keys lie `shift` further on.

    It takes two flat loops, since the end of a loop over each word's bits would be mispredicted.
    """
    low, high = brackets[row, 0], brackets[row, 1]
    below, inside = brackets[row, 2], brackets[row, 3]
    words = word = np.uint64(0)
    for at in range(start, stop, WORD):
        under, mask = between(keys, row * keys.shape[1] + shift + at, low, high)
        masks[0, words], masks[1, words] = mask, at
        below += under
        words += np.uint64(mask != 0)
    while word < words:
        mask = masks[0, word]
        place = masks[1, word] + lowest_bit(mask)
        key = np.int64(keys[row, np.uint64(place + shift)])
        found[row, np.uint64(inside)] = key << _PLACE_BITS | place
        masks[0, word] = mask = mask & (mask - 1)
        inside += 1
        word += np.uint64(mask == 0)
    brackets[row, 2], brackets[row, 3] = below, inside


@inlined
def _narrow(
    found: Floats, count: int, rank: int, low: int, high: int, error: float, histogram: Ints
) -> tuple[int, int, int, int]:
    """Tighten a sample's bracket on the keys found in it, since each exact law is a cache miss.

    Returns the new bracket, how many of the found laws fell below it, and how many are left.
    """
    for key in range(low, high):
        histogram[key] = 0
    for i in range(count):
        histogram[int(found[i]) >> _PLACE_BITS] += 1
    first, last, seen = low, low, 0
    while seen <= rank + 1:
        first = last if seen <= rank else first
        seen += histogram[last]
        last += 1
    first, last = _widen(first, last, error)
    low, high, passed, kept = max(low, first), min(high, last), 0, 0
    for i in range(count):
        key = int(found[i]) >> _PLACE_BITS
        found[kept] = found[i]
        passed += key < low
        kept += (low <= key) & (key < high)
    return low, high, passed, kept


@kernel
def _search(
    windows: Floats,
    channel_of: Ints,
    vectors: Floats,
    coarse: Singles,
    pools: Ints,
    largest_sums: Floats,
    levels: Floats,
    keys: Any,
    taps: Singles,
    found: Floats,
    brackets: Ints,
    units: Floats,
    masks: Ints,
    guesses: Ints,
    histogram: Ints,
    curves: Floats,
) -> None:
    windows, vectors, found = borrowed(windows), borrowed(vectors), borrowed(found)
    keys, taps, brackets, masks = (
        borrowed(keys),
        borrowed(taps),
        borrowed(brackets),
        borrowed(masks),
    )
    _, count, dimension = windows.shape
    error = (dimension + 4) * 2.0**-25
    for pool in range(len(pools)):
        first, size, origin, step = pools[pool, 0], pools[pool, 1], pools[pool, 2], pools[pool, 3]
        channel, padded, sample = channel_of[pool], -(-size // WORD) * WORD, min(size, SAMPLE)
        held = min(padded, SAMPLE)
        for top in range(0, count, ROWS):
            rows = min(ROWS, count - top)
            for row in range(ROWS):
                window = windows[channel, top + min(row, rows - 1)]
                units[row] = _set_taps(window, largest_sums[pool], taps, row)
            for at in range(0, held, BLOCK):
                project(coarse, (origin + at) * dimension, taps, dimension, keys, at)

            for index in range(len(levels)):
                level = levels[index]
                rank = int(level * (size - 1))
                weight = level * (size - 1) - rank
                least, most = rank, min(rank + 1, size - 1)
                if sample < size:
                    doubt = _SIGMAS * math.sqrt(sample * level * (1 - level)) + 8
                    least, most = int(level * sample - doubt), int(level * sample + doubt)

                # A bracket is its two keys, the laws below it, and the laws found within it.
                for row in range(rows):
                    low, high, under, guess = 0, TOP, 0, guesses[index]
                    for side in range(2):
                        wanted = most if side else least
                        if units[row] > 0 and under <= wanted < sample:
                            at = row * keys.shape[1]
                            guess, above, under = close_in(keys, at, sample, wanted, guess)
                            low = low if side else guess
                            high = above if under > most else TOP
                            guess = guesses[index] = max((guess + above) // 2, above - 256)
                    brackets[row, 0], brackets[row, 1] = _widen(low, high, error)
                    brackets[row, 2] = brackets[row, 3] = 0

                start, stop = 0, held
                while start < padded:
                    shift = SAMPLE - start if start else 0
                    for at in range(max(start, held), stop, BLOCK):
                        project(
                            coarse, (origin + at) * dimension, taps, dimension, keys, at + shift
                        )
                    for row in range(rows):
                        if units[row] > 0:
                            _gather(keys, row, shift, start, stop, brackets, masks, found)
                    start, stop = stop, min(stop + _PIECE, padded)

                for row in range(rows):
                    unit, window, values = units[row], windows[channel, top + row], found[row]
                    if not unit > 0:
                        curves[pool, index, top + row] = unit
                        continue
                    low, high = brackets[row, 0], brackets[row, 1]
                    below, inside = brackets[row, 2], brackets[row, 3]
                    if sample < size and below <= rank < below + inside - 1:
                        low, high, passed, inside = _narrow(
                            values, inside, rank - below, low, high, error, histogram
                        )
                        below += passed
                    for i in range(inside):
                        place = int(values[i]) & ((1 << _PLACE_BITS) - 1)
                        law = first + (place if step == 1 else place * step % size)
                        values[i] = _exact(window, vectors, law)
                    floor = (size_of(low) + error) * unit if low else 0.0
                    ceiling = (size_of(high) - error) * unit if high < TOP else np.inf
                    while True:
                        if below <= rank < below + inside:
                            lower, upper = select(values, inside, rank - below)
                            upper = upper if weight else lower
                            if inside == size or floor <= lower <= upper < ceiling:
                                break
                        # The sample misled, which is rare: order the whole pool.
                        below, inside = 0, size
                        for i in range(size):
                            values[i] = _exact(window, vectors, first + i)
                    lower, upper = lower * lower, upper * upper
                    curves[pool, index, top + row] = lower + weight * (upper - lower)
