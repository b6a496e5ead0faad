"""Score a stretch of positions in blocks, halving a block until its shared basis is good enough.

Only the key positions at the ends of a block get a decomposition of their own. Their leading
directions together are the block's basis. Where that basis is in doubt for many positions, it is
widened, or else the middle becomes a key too; where for a few, those are decomposed alone.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from shiftline.core.parallel import stop_if_cancelled
from shiftline.core.types import Bools, Ints
from shiftline.subspace.backend import Array, Backend
from shiftline.subspace.basis import shared_basis
from shiftline.subspace.doubt import doubtful, swamped
from shiftline.subspace.formulas import block_scores
from shiftline.subspace.hankel import Hankel
from shiftline.subspace.lanczos import leading_directions
from shiftline.subspace.plan import Plan, Side
from shiftline.subspace.projection import Projection, Ritz

# Halving a block costs about as much as decomposing this many positions alone, and widening it
# as much as a third of its positions.
_WORTH_HALVING = 5


class Stretch:
    """Positions of a `(channels, samples)` signal, the first of which starts at sample 0.

    `valid` says which positions can be scored. Its last entry is for the position after the
    stretch, which serves only as a key.
    """

    def __init__(self, backend: Backend, plan: Plan, x: Array, valid: Bools) -> None:
        self._backend, self._plan, self._x, self._valid = backend, plan, x, valid
        self._scores = backend.zeros(len(valid) - 1) + np.nan
        self._open = valid[:-1].copy()

    def scores(self) -> Array:
        """One score per position, NaN where it is not valid."""
        plan = self._plan
        if plan.block > 1:
            starts, wanted = self._cover(plan.block)
            if plan.direct:
                for part in self._batches(len(starts), plan.block):
                    self._score_unshared(starts[part], wanted[part])
            elif len(starts):
                ends, index = np.unique([starts, starts + plan.block], return_inverse=True)
                keys = self._keys(ends)
                self._descend(starts, wanted, keys, index.reshape(2, -1))
        alone = np.flatnonzero(self._open)
        for part in self._batches(len(alone), 1):
            self._score_unshared(alone[part], np.ones((len(alone[part]), 1), bool))
        return self._scores

    def _cover(self, size: int) -> tuple[Ints, Bools]:
        """Blocks on a fixed grid, and the positions that each answers for.

        A block that would reach an invalid position is moved away from it, so that a gap changes
        nothing beyond the blocks that it touches.
        """
        edges = np.flatnonzero(np.diff(self._valid, prepend=False, append=False)).reshape(-1, 2)
        edges = edges[edges[:, 1] - edges[:, 0] > size]
        grids = [np.arange(first - first % size, stop - 1, size) for first, stop in edges]
        if not grids:
            return np.empty(0, np.int64), np.empty((0, size), bool)
        first, stop = np.repeat(edges, list(map(len, grids)), axis=0).T
        grid = np.concat(grids)
        starts = np.clip(grid, first, stop - 1 - size)
        return starts, (starts[:, None] + np.arange(size)) // size == grid[:, None] // size

    def _descend(
        self, starts: Ints, wanted: Bools, keys: list[Array], ends: Ints, widen: bool = False
    ) -> None:
        """`ends (2, K)` says which of each side's `keys` lie left and right of each block."""
        backend, plan, size = self._backend, self._plan, wanted.shape[1]
        failed = []
        for part in self._batches(len(starts), size, widen):
            left, right = backend.put(ends[:, part])
            bases = [
                shared_basis(
                    plan,
                    self._matrices(side, starts[part], size),
                    key[left],
                    key[right],
                    widen and not side.offset_only,
                )
                for side, key in zip(plan.sides, keys, strict=True)
            ]
            failed.append(part.start + self._score_shared(starts[part], wanted[part], bases, widen))
        again = np.concat(failed)
        if len(again) and not widen and self._can_widen(size):
            self._descend(starts[again], wanted[again], keys, ends[:, again], widen=True)
            return
        # The halves of an odd block overlap by one position, for which the second answers.
        half, rest = size // 2, size - size // 2
        for part in self._batches(len(again), 1):
            chosen = again[part]
            count, middles = len(chosen), starts[chosen] + half
            outer = backend.put(ends[:, chosen].ravel())
            new_keys = [
                backend.xp.concat([key[outer], middle])
                for key, middle in zip(keys, self._keys(middles), strict=True)
            ]
            left_end, right_end, middle = np.arange(3 * count).reshape(3, count)
            self._descend(
                np.concat([starts[chosen], middles]),
                np.concat(
                    [wanted[chosen, :rest] & (np.arange(rest) < half), wanted[chosen, half:]]
                ),
                new_keys,
                np.block([[left_end, middle], [middle, right_end]]),
                widen=self._can_widen(rest),
            )

    def _can_widen(self, size: int) -> bool:
        """A block of over a fourteenth of the window is halved first, which costs less."""
        window = self._plan.sides[0].layout.rows
        is_short = 14 * (size - 1) * self._plan.step <= window
        return is_short and self._moving_rows(size) <= self._backend.widest(len(self._x) * window)

    def _moving_rows(self, size: int) -> int:
        return 2 * (size - 1) * self._plan.step * len(self._x)

    def _score_shared(self, starts: Ints, wanted: Bools, bases: list[Array], widen: bool) -> Ints:
        """Score what the bases are good for. Returns which blocks need a better one."""
        plan, size = self._plan, wanted.shape[1]
        solved = self._solve(starts, size, bases, spare=1)
        scores, influences = block_scores(plan, solved)
        doubt = np.zeros_like(wanted)
        for side, ritz, influence in zip(plan.sides, solved, influences, strict=True):
            middle = self._matrices(side, starts + size // 2)
            doubt |= swamped(ritz) | doubtful(plan, ritz, influence, middle, widen)
        few = size // 3 if self._can_widen(size) and not widen else _WORTH_HALVING
        again = (doubt & wanted).sum(1) > few
        self._record(starts, wanted & ~doubt & ~again[:, None], scores)
        return np.flatnonzero(again)

    def _score_unshared(self, starts: Ints, wanted: Bools) -> None:
        bases = (
            [None] * len(self._plan.sides) if self._plan.direct else self._keys(starts, alone=True)
        )
        solved = self._solve(starts, wanted.shape[1], bases, spare=0)
        for ritz in solved:
            wanted = wanted & ~swamped(ritz)
        self._record(starts, wanted, block_scores(self._plan, solved)[0])

    def _solve(self, starts: Ints, size: int, bases: list[Array], spare: int) -> list[Ritz]:
        stop_if_cancelled()
        plan = self._plan
        return [
            Projection.of(self._matrices(side, starts, size), basis, plan.step).solve(side, spare)
            for side, basis in zip(plan.sides, bases, strict=True)
        ]

    def _record(self, starts: Ints, chosen: Bools, scores: Array) -> None:
        positions = (starts[:, None] + np.arange(chosen.shape[1]))[chosen]
        put = self._backend.put
        self._scores[put(positions)] = scores.reshape(-1)[put(np.flatnonzero(chosen))]
        self._open[positions] = False

    def _keys(self, positions: Ints, alone: bool = False) -> list[Array]:
        """Each side's directions. A position that is `alone` has no block to keep spares for."""
        sides = [replace(s, kept=s.rank) if alone and not s.exact else s for s in self._plan.sides]
        return [
            self._backend.xp.concat(
                [
                    leading_directions(self._matrices(side, positions[part]), side)
                    for part in self._batches(len(positions), 1)
                ]
            )
            for side in sides
        ]

    def _matrices(self, side: Side, starts: Ints, size: int = 1) -> Hankel:
        backend, layout, step = self._backend, side.layout, self._plan.step
        runs = backend.windows(self._x, layout.rows + layout.width - 1 + (size - 1) * step)
        stretches = runs.swapaxes(0, 1)[backend.put(starts[:, None] * step + layout.runs)]
        return Hankel(backend, layout, stretches, self._plan.fft)

    def _batches(self, total: int, size: int, widen: bool = False) -> Iterator[slice]:
        """Slices of `total` blocks of `size` positions, each within the backend's budget."""
        plan, side, channels = self._plan, self._plan.sides[0], len(self._x)
        rows, columns = side.layout.rows + size * plan.step * (size > 1), side.layout.columns
        p = columns if plan.direct else side.kept if size == 1 else 2 * side.kept + 4
        p += widen * self._moving_rows(size)
        numbers = p * (channels * rows + 2 * size * p)
        if not plan.direct:
            is_rough = self._backend.rough_krylov and side.may_be_rough(plan.fft)
            steps = side.first_steps * (1 if is_rough else 2)
            numbers += columns * (steps if size == 1 else 2 * p)
        if plan.fft:  # Eight at a time cost the same as one.
            batch = 8 * max(self._backend.budget // (8 * numbers), 1)
        else:
            batch = max(self._backend.budget // (numbers + channels * columns * rows), 1)
        return (slice(first, first + batch) for first in range(0, total, batch))
