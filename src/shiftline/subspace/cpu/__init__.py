"""The CPU backend: NumPy, with the hot inner steps as kernels."""

from functools import partial

import numpy as np
from numpy.lib.stride_tricks import as_strided

from shiftline.core.types import Floats
from shiftline.subspace.backend import Backend
from shiftline.subspace.cpu.correlation import correlate, spectra
from shiftline.subspace.cpu.eigen import leading_eigenpairs
from shiftline.subspace.cpu.extremes import extremes
from shiftline.subspace.cpu.krylov import Krylov
from shiftline.subspace.cpu.orthogonal import extend_basis
from shiftline.subspace.cpu.sliding import slide

# glibc hands freed memory back to the system, to be faulted in again for the next batch, unless
# it has once seen a larger block freed. That halved the speed. These pages are never touched.
np.empty(4_000_000)


def _windows(array: Floats, length: int) -> Floats:
    shape = (*array.shape[:-1], array.shape[-1] - length + 1, length)
    return as_strided(array, shape, (*array.strides, array.strides[-1]), writeable=False)


CPU = Backend(
    np,
    "cpu",
    most_threads=5,  # At up to 35 MB each, working memory stays under 200 MB.
    budget=1 << 21,
    key_spacing=2,
    widest=lambda rows: 28 if rows < 2000 else 40,
    to_host=np.asarray,
    windows=_windows,
    eigenpairs=leading_eigenpairs,
    extend_basis=extend_basis,
    krylov=Krylov,
    rough_krylov=partial(Krylov, rough=True),
    extremes=extremes,
    spectra=spectra,
    correlate=correlate,
    slide=slide,
)
