"""Eight float64 or float32 values that a kernel handles as one number.

Small problems, such as 16 × 16 eigenproblems, have loops too short to vectorise. Solving eight
of them side by side, one per lane, fills the vector unit on any processor. These functions exist
only inside kernels, where `+`, `-`, `*` and `/` also take one float for every lane. Pass arrays
between kernels, never `Lanes`: a type of our own in a cached signature would break the cache if
this module moved. Lanes have the width of the array that they come from. Those of float32 have
only loads, stores, arithmetic, `if_above`, `zeros_for` and `across`.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD


def empty_lanes(*shape: int, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """An array of `(*shape, LANES)` in which no group of lanes straddles two cache lines."""
    size = math.prod(shape) * LANES
    space = np.empty(size + LANES, dtype)
    start = -space.__array_interface__["data"][0] // space.itemsize % LANES
    return space[start : start + size].reshape(*shape, LANES)


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, name: str, element: Any, vector: Any) -> None:
        super().__init__(name=name)
        self.element, self.vector = element, vector


_lanes = _Lanes("Lanes", types.float64, _VECTOR)
_singles = _Lanes("SingleLanes", types.float32, ir.VectorType(ir.FloatType(), LANES))
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def _lanes_of(array: Any) -> Any:
    if array.layout != "C" or array.dtype not in (types.float64, types.float32):
        raise TypeError(f"lanes need a contiguous array of floats, not {array}")
    return _lanes if array.dtype == types.float64 else _singles


def _element(context: Any, builder: Any, kind: Any, array: Any, index: Any, width: int = 1) -> Any:
    """Where `width` elements from `index` on lie. Checked when Numba checks its own indices."""
    view = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        starts = builder.sub(view.nitems, index.type(width - 1))
        cgutils.do_boundscheck(context, builder, index, starts)
    return builder.gep(view.data, [index])


def _memory_access(scale: int) -> tuple[Any, Any]:
    """Loads and stores at element `scale * index` of a contiguous array."""

    def address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
        start = builder.mul(index, index.type(scale))
        first = _element(context, builder, kind, array, start, LANES)
        return builder.bitcast(first, _lanes_of(kind).vector.as_pointer())

    def read(_typing: Any, array: Any, _index: Any) -> Any:
        def build(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            place = address(context, builder, array, *args)
            return builder.load(place, typ=_lanes_of(array).vector, align=4)

        return _lanes_of(array)(array, types.intp), build

    def write(_typing: Any, array: Any, _index: Any, _value: Any) -> Any:
        def build(context: Any, builder: Any, _signature: Any, args: Any) -> None:
            builder.store(args[2], address(context, builder, array, *args[:2]), align=4)

        return types.none(array, types.intp, _lanes_of(array)), build

    return intrinsic(read), intrinsic(write)


def _spread(context: Any, builder: Any, kind: Any, args: Any) -> list[Any]:
    array, start, stride, count = args[:4]
    last = builder.sub(count, count.type(1))
    lanes = [count.type(lane) for lane in range(LANES)]
    lanes = [builder.select(builder.icmp_signed("<", lane, last), lane, last) for lane in lanes]
    places = [builder.add(start, builder.mul(lane, stride)) for lane in lanes]
    return [_element(context, builder, kind, array, place) for place in places]


def _load_apart(_typing: Any, array: Any, _start: Any, _stride: Any, _count: Any) -> Any:
    """`load_apart(array, start, stride, count)`: `count` elements; spare lanes repeat the last."""

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        vector = _lanes_of(array).vector(ir.Undefined)
        for lane, address in enumerate(_spread(context, builder, array, args)):
            vector = builder.insert_element(vector, builder.load(address), ir.IntType(32)(lane))
        return vector

    return _lanes_of(array)(array, *[types.intp] * 3), build


def _store_apart(
    _typing: Any, array: Any, _start: Any, _stride: Any, _count: Any, _value: Any
) -> Any:
    """`store_apart(array, start, stride, count, lanes)`: the reverse of `load_apart`."""

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        # Backwards, so that the last real lane overwrites the spare ones.
        for lane, address in reversed(list(enumerate(_spread(context, builder, array, args)))):
            builder.store(builder.extract_element(args[4], ir.IntType(32)(lane)), address)

    return types.none(array, *[types.intp] * 3, _lanes_of(array)), build


def _across(_typing: Any, value: Any) -> Any:
    """`across(lanes)`: the sum of the eight, as a float64."""

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        vector = args[0]
        while half := vector.type.count // 2:
            order = ir.VectorType(ir.IntType(32), half)
            halves = (order(list(range(first, first + half))) for first in (0, half))
            vector = builder.fadd(*(builder.shuffle_vector(vector, vector, h) for h in halves))
        total = builder.extract_element(vector, ir.IntType(32)(0))
        return context.cast(builder, total, value.element, types.float64)

    return types.float64(value), build


def _zeros_for(_typing: Any, array: Any) -> Any:
    """`zeros_for(array)`: zeros that can be stored in it."""
    return _lanes_of(array)(array), lambda *_: _lanes_of(array).vector(None)


def _in_every_lane(builder: Any, value: Any) -> Any:
    vector = ir.VectorType(value.type, LANES)(ir.Undefined)
    for lane in range(LANES):
        vector = builder.insert_element(vector, value, ir.IntType(32)(lane))
    return vector


def _splat(_typing: Any, _number: Any) -> Any:
    """`splat(x)`: `x` in every lane."""

    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return _in_every_lane(builder, args[0])

    return _lanes(types.float64), build


def _call(builder: Any, name: str, args: Any) -> Any:
    vector = args[0].type
    kind = ir.FunctionType(vector, [vector] * len(args))
    name = f"llvm.{name}.v{LANES}f{64 if vector == _VECTOR else 32}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _root(_typing: Any, _value: Any) -> Any:
    """`root(lanes)`: square roots."""

    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return _call(builder, "sqrt", args)

    return _lanes(_lanes), build


def _if_above(_typing: Any, left: Any, _right: Any, _then: Any, _otherwise: Any) -> Any:
    """`if_above(a, b, c, d)`: `c` in the lanes where `a > b`, and `d` in the rest."""

    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *args[:2]), *args[2:])

    return left(left, left, left, left), build


def _unpack(_typing: Any, value: Any) -> Any:
    """`unpack(x)`, for lanes or one float: `(m, e)` with `x = m * 2**e` and √½ ≤ m < √2."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def whole(bits: int) -> Any:
            return ir.VectorType(ir.IntType(bits), LANES) if value == _lanes else ir.IntType(bits)

        bits, shift = builder.bitcast(args[0], whole(64)), whole(64)(52)
        power = builder.ashr(builder.sub(bits, whole(64)(_ROOT_HALF_BITS)), shift)
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(power, shift)), args[0].type)
        parts = mantissa, builder.sitofp(builder.trunc(power, whole(32)), args[0].type)
        return context.make_tuple(builder, signature.return_type, parts)

    kind = _lanes if value == _lanes else types.float64
    return types.UniTuple(kind, 2)(kind), build


def _is_product(value: Any) -> bool:
    return getattr(value, "opname", None) == "fmul"


def _define(operation: Callable[..., Any], instruction: str) -> None:
    def typer(left: Any, right: Any) -> Any:
        kinds = {left, right} - {types.float64, types.float32}
        return kinds.pop() if kinds in ({_lanes}, {_singles}) else None

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = signature.return_type
        left, right = (
            value
            if kind == lanes
            else _in_every_lane(builder, context.cast(builder, value, kind, lanes.element))
            for kind, value in zip(signature.args, args, strict=True)
        )
        if instruction not in ("fadd", "fsub") or not (_is_product(left) or _is_product(right)):
            return getattr(builder, instruction)(left, right)
        # Fused here rather than by the optimiser, whose choices differ between a fresh kernel
        # and a cached one, and with them the last digits.
        sign = builder.fneg if instruction == "fsub" else lambda value: value
        if _is_product(right):
            terms = [sign(right.operands[0]), right.operands[1], left]
        else:
            terms = [*left.operands, sign(right)]
        return _call(builder, "fmuladd", terms)

    type_callable(operation)(lambda _context: typer)
    for operands in (_Lanes, _Lanes), (_Lanes, types.Float), (types.Float, _Lanes):
        lower_builtin(operation, *operands)(build)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _instruction)
    _define(getattr(operator, f"i{_name}"), _instruction)

# `load(array, i)` and `store(array, i, lanes)` count in groups of eight, the `_at` pair in ones.
load, store = _memory_access(LANES)
load_at, store_at = _memory_access(1)
load_apart, store_apart = map(intrinsic, (_load_apart, _store_apart))
across, splat, root, if_above = map(intrinsic, (_across, _splat, _root, _if_above))
unpack, zeros_for = map(intrinsic, (_unpack, _zeros_for))
