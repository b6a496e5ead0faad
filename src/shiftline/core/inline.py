"""Functions that run as plain Python, and melt into any kernel that calls them."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba.core import cgutils
from numba.extending import intrinsic, overload, register_jitable

F = TypeVar("F", bound=Callable[..., Any])


def inlined(function: F) -> F:
    """Let kernels call `function` at no cost.

    Unlike a kernel, it can be handed to another such function without spoiling the cache.
    """
    return cast(F, register_jitable(forceinline=True, error_model="numpy")(function))


def dispatched(function: F) -> F:
    """In a kernel, `function(record, ...)` becomes the method of that name of `record`.

    `record` is a NamedTuple, so its class is known when the kernel is compiled.
    """
    options = {"forceinline": True, "error_model": "numpy"}
    overload(function, strict=False, jit_options=options)(
        lambda record, *_: getattr(record.instance_class, function.__name__)
    )
    return function


def _borrowed(_typing: Any, array: Any) -> Any:
    """`borrowed(array)`, in a kernel: the same memory, with no reference count to keep.

    Counting is atomic, and can cost more than a short step itself. Use it on a kernel's own
    arguments, which outlive the call, and never return the result.
    """

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        view = cgutils.create_struct_proxy(array)(context, builder, value=args[0])
        view.meminfo = cgutils.get_null_value(view.meminfo.type)
        return view._getvalue()

    return array(array), build


borrowed: Callable[[Any], Any] = intrinsic(_borrowed)
