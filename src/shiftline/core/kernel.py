"""Numba's one home: the decorators that every compiled function uses."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

# What vectorising needs. Full fastmath would also make isnan(nan) false.
_VECTOR_FLAGS = {"contract", "reassoc", "nsz", "arcp"}


def _compile(function: F, **options: Any) -> F:
    # Unless it is inlined, a callee exists in several differently optimised copies. A first run
    # would use another than later runs do, and differ from them in the last digits.
    options |= {"nogil": True, "error_model": "numpy", "forceinline": True}
    options["no_cfunc_wrapper"] = True  # Only kernels passed as values need it, and it is slow.
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # No writable cache folder: compile in every process.
        return cast(F, numba.njit(**options)(function))


def kernel(function: F) -> F:
    """Compile with strict floating point: cached, without the GIL, and x/0 as in NumPy."""
    return _compile(function, fastmath=False)


def vector_kernel(function: F) -> F:
    """Like `kernel`, but sums may be reordered and fused so that loops fill vector lanes."""
    return _compile(function, fastmath=_VECTOR_FLAGS)
