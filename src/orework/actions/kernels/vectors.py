"""Arithmetic on short vectors. Numba would emit one instruction for each element."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from orework.kernels.bits import lanes_of

FLOATS, INTS = 16, 4

_ZERO = cgutils.intp_t(0)


@intrinsic  # type: ignore[untyped-decorator]
def add_ints(_: Any, target: Any, to: Any, source: Any, start: Any) -> Any:
    """Add the `INTS` numbers from `source[start]` to those from `target[to]`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = lanes_of(context, builder, target, arguments[0], arguments[1], INTS)(_ZERO)
        added = lanes_of(context, builder, source, arguments[2], arguments[3], INTS)(_ZERO)
        total = builder.add(builder.load(place, align=8), builder.load(added, align=8))
        builder.store(total, place, align=8)

    return types.void(target, types.int64, source, types.int64), build


@intrinsic  # type: ignore[untyped-decorator]
def add_floats(_: Any, target: Any, to: Any, source: Any, start: Any, scale: Any) -> Any:
    """Add the `FLOATS` numbers from `source[start]`, times `scale`, to those from `target[to]`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = lanes_of(context, builder, target, arguments[0], arguments[1], FLOATS)(_ZERO)
        source_at = lanes_of(context, builder, source, arguments[2], arguments[3], FLOATS)
        added = builder.load(source_at(_ZERO), align=4)
        first = builder.insert_element(added, arguments[4], _ZERO)
        scales = builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, FLOATS)(None))
        total = builder.fadd(builder.load(place, align=4), builder.fmul(added, scales))
        builder.store(total, place, align=4)

    return types.void(target, types.int64, source, types.int64, types.float32), build


@intrinsic  # type: ignore[untyped-decorator]
def dot_pairs(
    _: Any, features: Any, start: Any, values: Any, first: Any, length: Any, pairs: Any
) -> Any:
    """The sum of `length` products, of `values[first + i]` and `pairs[features[start + i]]`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        feature_at = lanes_of(context, builder, features, arguments[0], arguments[1], 1)
        value_at = lanes_of(context, builder, values, arguments[2], arguments[3], 1)
        pair_at = lanes_of(context, builder, pairs, arguments[5], _ZERO, 2)
        total = cgutils.alloca_once_value(builder, ir.VectorType(ir.FloatType(), 2)(None))
        both = ir.VectorType(cgutils.int32_t, 2)(None)
        with cgutils.for_range(builder, arguments[4]) as loop:
            feature = builder.extract_element(builder.load(feature_at(loop.index), align=2), _ZERO)
            place = builder.mul(builder.zext(feature, cgutils.intp_t), cgutils.intp_t(2))
            value = builder.load(value_at(loop.index), align=4)
            scales = builder.shuffle_vector(value, value, both)
            product = builder.fmul(builder.load(pair_at(place), align=4), scales)
            builder.store(builder.fadd(builder.load(total), product), total)
        halves = [builder.extract_element(builder.load(total), cgutils.intp_t(at)) for at in (0, 1)]
        return context.make_tuple(builder, signature.return_type, halves)

    pair = types.UniTuple(types.float32, 2)
    return pair(features, types.int64, values, types.int64, types.int64, pairs), build


@intrinsic  # type: ignore[untyped-decorator]
def list_bits(_: Any, word: Any, base: Any, target: Any, to: Any) -> Any:
    """Write `base` plus the place of each set bit from `target[to]`, and return their number.

    Places are written `INTS` at a time, so the target needs that many to spare. A loop with one
    turn for each bit would end at a turn that the processor cannot predict.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place_at = lanes_of(context, builder, target, arguments[2], arguments[3], 1)
        count, rest = builder.ctpop(arguments[0]), cgutils.alloca_once_value(builder, arguments[0])
        stop = builder.add(count, builder.zext(cgutils.is_null(builder, count), count.type))
        with cgutils.for_range_slice(builder, _ZERO, stop, cgutils.intp_t(INTS)) as (first, _):
            bits = builder.load(rest)
            for step in range(INTS):
                place = place_at(builder.add(first, cgutils.intp_t(step)))
                found = builder.add(arguments[1], builder.cttz(bits, cgutils.false_bit))
                builder.store(found, builder.bitcast(place, found.type.as_pointer()))
                bits = builder.and_(bits, builder.sub(bits, cgutils.intp_t(1)))
            builder.store(bits, rest)
        return count

    return types.int64(types.int64, types.int64, target, types.int64), build
