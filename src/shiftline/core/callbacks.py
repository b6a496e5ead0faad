"""Compiled functions that a kernel takes as an argument, and calls by address."""

from collections.abc import Callable
from typing import Any

import numba


def callback(function: Callable[..., Any], result: Any, *arguments: Any) -> Any:
    """Compile `function`, cached, for values like `arguments` and a result like `result`.

    A kernel compiles a copy of everything that it calls by name. Handing it a large function this
    way spares that, and unlike handing it a kernel, leaves its cache valid.
    """
    signature = numba.typeof(result)(*map(numba.typeof, arguments))
    try:
        return numba.cfunc(signature, cache=True, error_model="numpy")(function)
    except RuntimeError:  # No writable cache folder: compile in every process.
        return numba.cfunc(signature, error_model="numpy")(function)
