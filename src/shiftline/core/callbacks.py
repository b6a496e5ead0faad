"""Compiled functions that a kernel takes as an argument, and calls by address.

A kernel compiles a copy of everything that it calls by name, once for each type of argument.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, typeof_impl
from numpy.typing import NDArray

from shiftline.core.kernel import VECTOR_FLAGS, cached, kernel

_RECORD_WORDS = 256


class _Callback(types.WrapperAddressProtocol):  # type: ignore[misc]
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

    Unlike handing a kernel another kernel, handing it this leaves its cache valid.
    """
    signature = numba.typeof(result)(*map(numba.typeof, arguments))
    return _Callback(cached(partial(numba.cfunc, signature), function))


def method(function: Callable[..., None], record: Any, *arguments: Any) -> Any:
    """Compile `function([record], *arguments)` as a vector kernel, for values like these.

    `call(its.address, packed(record), *arguments)` runs it from a kernel, which so serves
    records of every type with one compilation. Nothing checks the types of that call.
    """
    signature = types.none(types.CPointer(numba.typeof(record)), *map(numba.typeof, arguments))
    return cached(partial(numba.cfunc, signature, fastmath=VECTOR_FLAGS), function)


def packed(record: Any) -> NDArray[np.int64]:
    """A tuple of numbers, arrays and such tuples, as plain words. Keep it alive beside them."""
    words = np.empty(_RECORD_WORDS, np.int64)
    _pack(record, words)
    return words


def _store(_typing: Any, record: Any, words: Any) -> Any:
    def borrowed(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, types.Array):  # Its reference count ends with this call.
            view = context.make_array(kind)(context, builder, value)
            view.meminfo = cgutils.get_null_value(view.meminfo.type)
            return view._getvalue()
        if isinstance(kind, types.BaseTuple):
            parts = zip(kind, cgutils.unpack_tuple(builder, value), strict=True)
            values = [borrowed(context, builder, *part) for part in parts]
            return context.make_tuple(builder, kind, values)
        return value

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        stored = context.get_data_type(record)
        if context.get_abi_sizeof(stored) > 8 * _RECORD_WORDS:
            raise TypeError(f"{record} is too large to pack")
        start = context.make_array(words)(context, builder, args[1]).data
        value = borrowed(context, builder, record, args[0])
        context.pack_value(builder, record, value, builder.bitcast(start, stored.as_pointer()))

    return types.none(record, words), build


def _call(_typing: Any, _address: Any, words: Any, *arguments: Any) -> Any:
    """`call(address, words, *arguments)`, in a kernel: see `method`."""

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        start = context.make_array(words)(context, builder, args[1]).data
        values = [start, *cgutils.unpack_tuple(builder, args[2])]
        kind = ir.FunctionType(context.get_value_type(types.none), [v.type for v in values])
        builder.call(builder.inttoptr(args[0], kind.as_pointer()), values)

    return types.none(types.intp, words, types.StarArgTuple.from_types(arguments)), build


_store_record = intrinsic(_store)
call: Callable[..., None] = intrinsic(_call)


@kernel
def _pack(record: Any, words: NDArray[np.int64]) -> None:
    _store_record(record, words)
