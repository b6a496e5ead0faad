"""Numba's one home: the decorators that every compiled function uses."""

import re
import sys
import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])

# What vectorising needs. Full fastmath would also make isnan(nan) false.
VECTOR_FLAGS = {"contract", "reassoc", "nsz", "arcp"}
_HOLDS_KERNELS = re.compile(rb"shiftline\.core\.(?:kernel|inline|simd|callbacks)|numba")


def kernel(function: F) -> F:
    """Compile with strict floating point: cached, without the GIL, and x/0 as in NumPy."""
    return _compile(function, fastmath=False)


def brief_kernel(function: F) -> F:
    """Like `kernel`, but keeps the GIL: for a call that is shorter than handing it over."""
    return _compile(function, fastmath=False, nogil=False)


def vector_kernel(function: F) -> F:
    """Like `kernel`, but sums may be reordered and fused so that loops fill vector lanes."""
    return _compile(function, fastmath=VECTOR_FLAGS)


def _compile(function: F, **options: Any) -> F:
    # Unless it is inlined, a callee exists in several differently optimised copies. A first run
    # would use another than later runs do, and differ from them in the last digits.
    options = {"nogil": True, "forceinline": True} | options
    options["no_cfunc_wrapper"] = True  # Only kernels passed as values need it, and it is slow.
    return cast(F, cached(partial(numba.njit, **options), function))


def cached(decorator: Callable[..., Any], function: Callable[..., Any]) -> Any:
    """`function` under one of Numba's decorators, cached until its package's kernels change."""
    # Numba names a cache file after its function, and notices edits to that function's file
    # alone. After an upgrade it would go on running the old version of a callee in another file.
    package = function.__module__.removeprefix("shiftline.").partition(".")[0]
    tag = f"_{_fingerprint(package):08x}"
    function.__qualname__ = function.__qualname__.removesuffix(tag) + tag
    try:
        return decorator(cache=True, error_model="numpy")(function)
    except RuntimeError:  # No writable cache folder: compile in every process.
        return decorator(error_model="numpy")(function)


@cache
def _fingerprint(package: str) -> int:
    """A checksum of a package's compiled code and core's, and of whether indices are checked."""
    checksum = int(bool(numba.config.BOUNDSCHECK)) if package == "core" else _fingerprint("core")
    for path in sorted((Path(__file__).parents[1] / package).rglob("*.py")):
        if _HOLDS_KERNELS.search(source := path.read_bytes()):
            checksum = zlib.crc32(source, checksum)
    return checksum


class _FirstUseNotice(event.Listener):  # type: ignore[misc]
    """Tells a person at a terminal why nothing seems to happen."""

    told = False

    def on_start(self, started: Any) -> None:
        if not self.told and started.data["dispatcher"].__module__.startswith("shiftline."):
            self.told = True
            if sys.stderr is not None and sys.stderr.isatty():
                print("shiftline: compiling on first use; later runs skip this", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _FirstUseNotice())
