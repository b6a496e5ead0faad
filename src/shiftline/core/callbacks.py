"""Compiled functions that a kernel takes as an argument, and calls by address."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
from numba.extending import typeof_impl

from shiftline.core.kernel import cached


class _Callback(numba.types.WrapperAddressProtocol):  # type: ignore[misc]
    """Remembers its type, which Numba would work out again in 20 µs at every call."""

    def __init__(self, compiled: Any) -> None:
        self.compiled, self.kind = compiled, numba.typeof(compiled)

    def __wrapper_address__(self) -> int:
        return int(self.compiled.address)

    def signature(self) -> Any:
        return self.kind.signature


typeof_impl.register(_Callback)(lambda value, _context: value.kind)


def callback(function: Callable[..., Any], result: Any, *arguments: Any) -> Any:
    """Compile `function`, cached, for values like `arguments` and a result like `result`.

    A kernel compiles a copy of everything that it calls by name. Handing it a large function this
    way spares that, and unlike handing it a kernel, leaves its cache valid.
    """
    signature = numba.typeof(result)(*map(numba.typeof, arguments))
    return _Callback(cached(partial(numba.cfunc, signature), function))
