"""The basis that a block of positions shares."""

from shiftline.subspace.backend import Array
from shiftline.subspace.formulas import halves
from shiftline.subspace.hankel import Hankel
from shiftline.subspace.plan import Plan


def shared_basis(plan: Plan, matrices: Hankel, left: Array, right: Array, widen: bool) -> Array:
    """Both keys' directions, and the vectors along which an error would cost the most.

    To `widen` is to add every row that enters or leaves within the block. On broadband signals
    those are most of what the keys miss.
    """
    backend, (blocks, kept, columns) = matrices.backend, left.shape
    moves = matrices.rows - matrices.layout.rows
    more = [right[:, k] for k in range(kept)]
    if plan.kind == "esst":
        more += [backend.zeros(blocks, 1) + signs for signs in halves(backend, columns)]
    else:
        # The first right vector follows the column sums, which move too fast for two keys.
        more.append(backend.zeros(blocks, columns) + 1)
        sums = matrices.column_sums()
        # None is at the middle, where it would hide the error from the residual taken there.
        size = moves // plan.step + 1
        inside = sorted({round(fifths * size / 5) for fifths in range(1, 5)} - {0, size})
        more += [sums[:, at * plan.step : at * plan.step + columns] for at in inside]
    if widen:
        rows = backend.windows(matrices.stretches, matrices.layout.width)
        more += [
            rows[:, :, channel, row].reshape(blocks, columns)
            for channel in range(rows.shape[2])
            for row in (*range(moves), *range(-moves, 0))
        ]
    basis = backend.empty(blocks, min(kept + len(more), columns), columns)
    basis[:, :kept] = left
    backend.extend_basis(basis, kept, more[: basis.shape[1] - kept])
    return basis
