"""Lanczos steps that stay inside one kernel, in float64 or float32."""

from dataclasses import replace

import numpy as np

from shiftline.core.inline import borrowed
from shiftline.core.kernel import kernel
from shiftline.core.parallel import stop_if_cancelled
from shiftline.core.simd import LANES, empty_lanes
from shiftline.core.types import Bools, Floats, Ints
from shiftline.subspace.cpu import fft
from shiftline.subspace.cpu.correlation import spectra
from shiftline.subspace.cpu.eigen import leading_eigenpairs
from shiftline.subspace.cpu.fft import Reals
from shiftline.subspace.cpu.orthogonal import extend, groups_for, orthonormalise
from shiftline.subspace.hankel import Hankel

_NUMBERS_PER_CALL = 1 << 22  # Often enough for Ctrl-C.
_BREAKDOWN = 0.01  # Of the rounding error. A step that finds less than this has found nothing.


class Krylov:
    """See `backend.Krylov`. A basis stays where it is when others are finished."""

    def __init__(self, matrices: Hankel, start: Floats, rough: bool = False) -> None:
        self._matrices, self._dtype = matrices, np.dtype(np.float32 if rough else np.float64)
        self._active, self._done = np.arange(len(matrices.stretches)), 0
        self._groups = groups_for(len(start))
        self._basis = np.zeros((len(self._active), 1, self._groups * LANES), self._dtype)
        self._basis[:, 0, : len(start)] = start
        self._tridiagonal = np.empty((len(self._active), 2, 0))
        self._spectra: Reals = None

    def advance(self, goal: int, count: int) -> tuple[Floats, Floats]:
        if goal >= self._basis.shape[1]:
            self._grow(min(2 * goal, self._matrices.layout.columns) + 1)
        if self._matrices.fft and self._matrices.layout.level is None:
            self._fused_steps(goal)
        else:
            self._plain_steps(goal)
        self._done, tridiagonal = goal, self._tridiagonal[self._active, :, :goal]
        values, self._vectors = leading_eigenpairs(tridiagonal, count, is_tridiagonal=True)
        return values, np.abs(self._vectors[:, :, -1]) * tridiagonal[:, 1, -1:]

    def finish(self, chosen: Bools) -> Floats:
        bases = self._basis[:, : self._done, : self._matrices.layout.columns]
        if np.count_nonzero(chosen) < len(bases):
            bases = bases[self._active[chosen]]
        found: Floats = (self._vectors[chosen].astype(self._dtype) @ bases).astype(np.float64)
        if self._dtype == np.float32:
            orthonormalise(found, 0)
        return found

    def keep(self, chosen: Bools) -> None:
        self._active, self._spectra = self._active[chosen], None
        self._matrices = replace(self._matrices, stretches=self._matrices.stretches[chosen])

    def _space(self, *shape: int) -> Reals:
        return empty_lanes(*shape, self._groups, dtype=self._dtype).reshape(*shape, -1)

    def _grow(self, room: int) -> None:
        basis = self._space(len(self._active), room)
        tridiagonal = np.empty((len(self._active), 2, room))
        basis[:, : self._done + 1] = self._basis[self._active, : self._done + 1]
        tridiagonal[..., : self._done] = self._tridiagonal[self._active, :, : self._done]
        self._basis, self._tridiagonal, self._active = basis, tridiagonal, np.arange(len(basis))

    def _plain_steps(self, goal: int) -> None:
        n = self._matrices.layout.columns
        images = np.zeros((len(self._active), self._groups * LANES))
        for j in range(self._done, goal):
            stop_if_cancelled()
            images[:, :n] = self._matrices.normal(self._basis[self._active, j, :n])
            _extend_each(self._basis, self._active, j, images, n, self._tridiagonal)

    def _fused_steps(self, goal: int) -> None:
        """Without a return to Python, or a change of layout between the two products."""
        matrices, dtype = self._matrices, self._dtype
        if self._spectra is None:
            self._spectra = spectra(matrices.stretches, matrices.shortest, dtype)
        prepared, twiddles = self._spectra
        groups, runs, channels, rows, _ = prepared.shape
        prepared = prepared.reshape(groups, -1, rows, LANES)
        shape = matrices.rows, matrices.layout.width, runs
        state = self._basis, self._active, self._tridiagonal
        space = self._space(LANES), empty_lanes(runs + channels, rows, dtype=dtype)
        stride = max(_NUMBERS_PER_CALL * (8 // dtype.itemsize) ** 2 // prepared.size, 1)
        for first in range(self._done, goal, stride):
            stop_if_cancelled()
            _advance(prepared, twiddles, shape, *state, first, min(first + stride, goal), *space)


@kernel
def _advance(
    prepared: Reals,
    twiddles: Reals,
    shape: tuple[int, int, int],
    basis: Reals,
    active: Ints,
    tridiagonal: Floats,
    done: int,
    goal: int,
    newest: Reals,
    buffers: Reals,
) -> None:
    """`newest` holds the last vector of eight bases, `buffers` their runs and then their images."""
    prepared, twiddles, basis = borrowed(prepared), borrowed(twiddles), borrowed(basis)
    newest, buffers, (rows, width, runs) = borrowed(newest), borrowed(buffers), shape
    size, stride, channels = fft.size_of(twiddles), newest.shape[1], len(buffers) - runs
    least = _BREAKDOWN * np.finfo(basis.dtype).eps
    for group in range(len(prepared)):
        members = active[group * LANES : (group + 1) * LANES]
        for lane in range(len(members)):
            for t in range(stride):
                newest[lane, t] = basis[members[lane], done, t]
        for j in range(done, goal):
            for run in range(runs):
                fft.gather(newest, (run * width, stride, len(members)), width, buffers[run], size)
            # One loop for `A` and `Aᵀ`, so that the transforms are compiled once.
            for back in range(2):
                inputs, outputs = buffers[:runs], buffers[runs:]
                taken, given, across, along = width, rows, 1, channels
                if back:
                    inputs, outputs = outputs, inputs
                    taken, given, across, along = rows, width, channels, 1
                for i in range(len(inputs)):
                    fft.prepare_vector(inputs[i], taken, twiddles)
                for o in range(len(outputs)):
                    signals = prepared[group]
                    fft.correlate(signals, o * across, along, inputs, outputs[o], given, twiddles)
            for run in range(runs):
                fft.scatter(newest, (run * width, stride, len(members)), width, buffers[run], size)
            for lane in range(len(members)):
                b = members[lane]
                parts = extend(basis[b], j + 1, newest[lane], runs * width, least)
                tridiagonal[b, 0, j], tridiagonal[b, 1, j] = parts


@kernel
def _extend_each(
    basis: Floats, active: Ints, j: int, images: Floats, n: int, tridiagonal: Floats
) -> None:
    for place, b in enumerate(active):
        parts = extend(basis[b], j + 1, images[place], n, _BREAKDOWN * np.finfo(np.float64).eps)
        tridiagonal[b, 0, j], tridiagonal[b, 1, j] = parts
