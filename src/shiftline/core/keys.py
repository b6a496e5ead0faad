"""Vector steps on keys: the top bits of a float32 projection's size, as an int16.

Keys sort as the sizes do, and sixteen fit where four float64 values would. These functions exist
only inside kernels and check bounds only under NUMBA_BOUNDSCHECK. Their IR names no processor.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

ROWS = 4  # Windows that share each load of the laws.
BLOCK = 16  # Laws in one vector.
WORD = 64  # Keys in one bit mask.
DROPPED_BITS = 15
TOP = 0x7F00  # The key of 1.0. Projections are scaled below it, and NaN padding lies above.

_SINGLES = ir.VectorType(ir.FloatType(), BLOCK)
_INT16, _INT32, _INT64 = ir.IntType(16), ir.IntType(32), ir.IntType(64)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any, of: Any) -> Any:
    view = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        starts = builder.sub(view.nitems, index.type(getattr(of, "count", 1) - 1))
        cgutils.do_boundscheck(context, builder, index, starts)
    return builder.bitcast(builder.gep(view.data, [index]), of.as_pointer())


def _splat(builder: Any, value: Any, width: int) -> Any:
    empty = ir.VectorType(value.type, width)(ir.Undefined)
    first = builder.insert_element(empty, value, _INT32(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_INT32, width)(None))


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _project(
    _typing: Any, laws: Any, _first: Any, taps: Any, _dimension: Any, keys: Any, _at: Any
) -> Any:
    """`project(laws, first, taps, L, keys, at)`: one block of laws against `ROWS` windows.

    The block is `(L, BLOCK)` from element `first`, and `taps` is `(L, ROWS)`. Each window's keys
    go to elements `at, at + 1, ...` of its row of `keys`.
    """

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        sums = [cgutils.alloca_once_value(builder, _SINGLES(None)) for _ in range(ROWS)]
        with cgutils.for_range(builder, args[3]) as loop:
            index = builder.add(args[1], builder.mul(loop.index, _INT64(BLOCK)))
            address = _address(context, builder, laws, args[0], index, _SINGLES)
            block = builder.load(address, typ=_SINGLES, align=4)
            for row, total in enumerate(sums):
                index = builder.add(builder.mul(loop.index, _INT64(ROWS)), _INT64(row))
                tap = builder.load(_address(context, builder, taps, args[2], index, ir.FloatType()))
                terms = (block, _splat(builder, tap, BLOCK), builder.load(total))
                builder.store(_call(builder, f"llvm.fmuladd.v{BLOCK}f32", _SINGLES, *terms), total)
        shape = context.make_array(keys)(context, builder, args[4]).shape
        wide, narrow = ir.VectorType(_INT32, BLOCK), ir.VectorType(_INT16, BLOCK)
        for row, total in enumerate(sums):
            bits = builder.lshr(builder.bitcast(builder.load(total), wide), wide(DROPPED_BITS))
            key = builder.trunc(builder.and_(bits, wide(0x7FFF)), narrow)
            index = builder.add(args[5], builder.mul(builder.extract_value(shape, 1), _INT64(row)))
            builder.store(key, _address(context, builder, keys, args[4], index, narrow), align=2)

    return types.none(laws, types.int64, taps, types.int64, keys, types.int64), build


def _below(context: Any, builder: Any, kind: Any, args: Any, index: Any, width: int) -> list[Any]:
    vector = ir.VectorType(_INT16, width)
    address = _address(context, builder, kind, args[0], index, vector)
    keys = builder.load(address, typ=vector, align=2)
    limits = [_splat(builder, builder.trunc(limit, _INT16), width) for limit in args[-2:]]
    return [builder.icmp_signed("<", keys, limit) for limit in limits]


def _count_below(_typing: Any, keys: Any, _at: Any, _size: Any, _a: Any, _b: Any) -> Any:
    """`count_below(keys, at, size, a, b)`: how many of under 2¹⁵ keys are below each limit."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        width = WORD // 2
        vector = ir.VectorType(_INT16, width)
        counts = [cgutils.alloca_once_value(builder, vector(None)) for _ in range(2)]
        end = builder.add(args[1], args[2])
        with cgutils.for_range_slice(builder, args[1], end, _INT64(width)) as (index, _):
            masks = _below(context, builder, keys, args, index, width)
            for count, mask in zip(counts, masks, strict=True):
                builder.store(builder.sub(builder.load(count), builder.sext(mask, vector)), count)
        name = f"llvm.vector.reduce.add.v{width}i16"
        sums = [builder.zext(_call(builder, name, _INT16, builder.load(c)), _INT64) for c in counts]
        return context.make_tuple(builder, signature.return_type, sums)

    return types.UniTuple(types.int64, 2)(keys, *[types.int64] * 4), build


def _between(_typing: Any, keys: Any, _at: Any, _low: Any, _high: Any) -> Any:
    """`between(keys, at, low, high)`: of `WORD` keys, the count below and a mask of those in."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        masks = _below(context, builder, keys, args, args[1], WORD)
        low, high = (builder.bitcast(mask, _INT64) for mask in masks)
        results = [builder.ctpop(low), builder.xor(low, high)]
        return context.make_tuple(builder, signature.return_type, results)

    return types.UniTuple(types.int64, 2)(keys, *[types.int64] * 3), build


def _lowest_bit(_typing: Any, _mask: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.int64(types.int64), build


project, count_below = intrinsic(_project), intrinsic(_count_below)
between, lowest_bit = intrinsic(_between), intrinsic(_lowest_bit)
