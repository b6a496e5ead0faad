"""The quantile search as one Triton kernel, in float64, with no projection ever stored.

A program holds a few windows. It counts their projections below two probes until few laws are
left between them, first on every eighth law and then on all, and writes those few out.
"""

# mypy: disable-error-code="untyped-decorator, no-untyped-def, no-untyped-call, assignment, misc"
from contextlib import nullcontext
from typing import Any

import numpy as np
import triton
import triton.language as tl

from shiftline.core.types import Floats, Ints
from shiftline.laws.backend import Array, Backend
from shiftline.laws.methods import rank_of

# More windows than this spill registers.
WINDOWS, LAWS, WARPS = 4, 64, 1
KEPT = 32


class FusedSearch:
    """Gives NaN where ties left too many laws between the probes."""

    def __init__(self, vectors: Array, bounds: Ints, backend: Backend) -> None:
        self.columns, self.bounds, self.backend = vectors.T.contiguous(), bounds, backend

    def __call__(self, windows: Array, channel_of: Ints, chosen: slice, levels: Floats) -> Any:
        torch, put = self.backend.xp, self.backend.put
        firsts, sizes = self.bounds[chosen], np.diff(self.bounds)[chosen]
        ranks, weights = np.stack([rank_of(level, sizes) for level in levels], axis=2)
        # One job per pool and level: its channel, first law, laws and rank.
        columns = np.broadcast_arrays(channel_of[:, None], firsts[:, None], sizes[:, None], ranks)
        jobs = put(np.stack(columns, axis=2).astype(np.int64))
        _, count, dimension = windows.shape
        found = windows.new_full((*ranks.shape, count, KEPT), np.inf)
        below, inside = found.new_zeros((2, *ranks.shape, count), dtype=torch.int32)
        with torch.cuda.device(windows.device) if windows.is_cuda else nullcontext():
            _search[(triton.cdiv(count, WINDOWS) * ranks.size,)](
                *(windows.contiguous(), self.columns, jobs, found, below, inside),
                *(count, self.columns.shape[1], dimension, WINDOWS, LAWS, KEPT),
                num_warps=WARPS,
                enable_fp_fusion=True,
            )
        weight = put(weights)[..., None]
        first = jobs[..., 3:] - below
        places = torch.stack([first, first + (weight > 0)], dim=-1)
        pairs = found.sort().values.gather(-1, places.clamp(0, KEPT - 1)).square()
        solved = (first >= 0) & (places[..., 1] < inside) & (inside <= KEPT)
        return torch.where(solved, pairs[..., 0] + weight * pairs.diff()[..., 0], np.nan)


@triton.jit
def _sizes(taps, laws, places, size, total, L: tl.constexpr):
    """|w·v| for a tile of windows by laws, and infinity past the pool's end."""
    real = places < size
    sums = taps[0] * tl.load(laws + places, mask=real, other=0.0)
    sums += tl.where(real, 0.0, float("inf"))
    for j in tl.static_range(1, L):
        laws += total
        sums += taps[j] * tl.load(laws + places, mask=real, other=0.0)
    return tl.abs(sums)


@triton.jit
def _close_in(
    taps, laws, size, total, step, rank, goal, top, a, b, L: tl.constexpr, LAWS: tl.constexpr
):
    """Sizes `low` and `high` around both `rank` and the next, among every `step`-th law."""
    low, high = tl.zeros_like(top), top
    under_low = tl.zeros(top.shape, tl.int32)
    under_high = under_low + tl.cdiv(size, step)
    passes = 0
    while (passes < 16) & (tl.max(tl.where(top > 0, under_high - under_low, 0)) > goal):
        counts_a = tl.zeros((top.shape[0], LAWS), tl.int32)
        counts_b = tl.zeros((top.shape[0], LAWS), tl.int32)
        start = 0
        while start < size:
            places = start + tl.arange(0, LAWS)[None, :] * step
            sizes = _sizes(taps, laws, places, size, total, L)
            counts_a += (sizes < a).to(tl.int32)
            counts_b += (sizes < b).to(tl.int32)
            start += LAWS * step
        for side in tl.static_range(2):
            probe = b if side else a
            under = tl.sum(counts_b if side else counts_a, axis=1, keep_dims=True)
            raises, lowers = (under <= rank) & (probe > low), (under > rank + 1) & (probe < high)
            low, under_low = tl.where(raises, probe, low), tl.where(raises, under, under_low)
            high, under_high = tl.where(lowers, probe, high), tl.where(lowers, under, under_high)
        passes += 1
        # As on the CPU: interpolate, or while nothing is known above, extrapolate from zero.
        unbounded = high == top
        wanted = rank + 1 - under_low
        distance = tl.where(unbounded, wanted, tl.minimum(wanted, under_high - rank))
        distance = distance.to(tl.float32)
        slope = tl.where(
            unbounded, low / (under_low + 0.5), (high - low) / (under_high - under_low)
        )
        doubt = tl.where(unbounded | (low == 0), 0.25, 0.02)
        margin = slope * (goal * 0.25 + tl.sqrt(distance) + doubt * distance)
        centre = low + slope * wanted
        # Probes stay inside, and later ones further inside, so that the bracket always shrinks.
        edge = (high - low) * tl.where(passes < 5, 0.0001, 0.25)
        a = tl.minimum(
            tl.maximum(tl.maximum(centre - margin, centre / 8), low + edge), high - 2 * edge
        )
        b = tl.minimum(tl.maximum(centre + margin, a + edge), high - edge)
    return low, high


@triton.jit(do_not_specialize=["count", "total"])
def _search(
    windows,
    laws,
    jobs,
    found,
    below,
    inside,
    count,
    total,
    L: tl.constexpr,
    WINDOWS: tl.constexpr,
    LAWS: tl.constexpr,
    KEPT: tl.constexpr,
):
    tiles = tl.cdiv(count, WINDOWS)
    job = (tl.program_id(0) // tiles).to(tl.int64)
    rows = tl.program_id(0) % tiles * WINDOWS + tl.arange(0, WINDOWS)[:, None]
    windows += (tl.load(jobs + 4 * job) * count + tl.minimum(rows, count - 1)) * L
    laws += tl.load(jobs + 4 * job + 1)
    size, rank = tl.load(jobs + 4 * job + 2).to(tl.int32), tl.load(jobs + 4 * job + 3).to(tl.int32)
    top, swing = tl.zeros((WINDOWS, 1), tl.float64), tl.zeros((WINDOWS, 1), tl.float64)
    taps = ()  # Loaded once: the compiler does not move loads out of the loops.
    for j in tl.static_range(L):
        taps = taps + (tl.load(windows + j),)  # noqa: RUF005
        top += 2 * tl.abs(taps[j])
        swing += tl.abs(taps[j] - taps[0])
    guess = (swing + 1e-6 * top) * (rank + 1) / size / L
    a, b = guess / 4, guess
    if size > 32 * KEPT:
        a, b = _close_in(taps, laws, size, total, 8, rank // 8, 24, top, a, b, L, LAWS)
    low, high = _close_in(taps, laws, size, total, 1, rank, KEPT, top, a, b, L, LAWS)

    places = job * count + rows
    counts = tl.zeros((WINDOWS, LAWS), tl.int32)
    filled = tl.zeros((WINDOWS, 1), tl.int32)
    start = 0
    while start < size:
        sizes = _sizes(taps, laws, start + tl.arange(0, LAWS)[None, :], size, total, L)
        counts += (sizes < low).to(tl.int32)
        hits = (sizes >= low) & (sizes < high) & (rows < count)
        if tl.max(hits.to(tl.int32)) > 0:
            slot = filled + tl.cumsum(hits.to(tl.int32), axis=1) - 1
            filled += tl.sum(hits.to(tl.int32), axis=1, keep_dims=True)
            tl.store(found + places * KEPT + slot, sizes, mask=hits & (slot < KEPT))
        start += LAWS
    tl.store(inside + places, filled, mask=rows < count)
    tl.store(below + places, tl.sum(counts, axis=1, keep_dims=True), mask=rows < count)
