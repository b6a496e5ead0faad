"""Eight logarithms at once. The C library would take them one by one."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from shiftline.core.inline import inlined
from shiftline.core.simd import LANES, splat

_WORDS = ir.VectorType(ir.IntType(64), LANES)
_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_SERIES = tuple(2 / power for power in range(19, 0, -2))


def _unpack(_typing: Any, value: Any) -> Any:
    """`unpack(x)`: `(m, e)` such that `x = m * 2**e`, with `m` between √½ and √2."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits, shift = builder.bitcast(args[0], _WORDS), _WORDS([52] * LANES)
        power = builder.ashr(builder.sub(bits, _WORDS([_ROOT_HALF] * LANES)), shift)
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(power, shift)), args[0].type)
        narrow = builder.trunc(power, ir.VectorType(ir.IntType(32), LANES))
        parts = mantissa, builder.sitofp(narrow, args[0].type)
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(value, 2)(value), build


unpack = intrinsic(_unpack)


@inlined
def log(x: Any) -> Any:
    """Natural logarithms of positive lanes, from the series for 2 atanh."""
    mantissa, power = unpack(x)
    ratio = (mantissa - splat(1.0)) / (mantissa + splat(1.0))
    square, total = ratio * ratio, splat(0.0)
    for coefficient in _SERIES:
        total = total * square + splat(coefficient)
    return power * splat(math.log(2.0)) + ratio * total
