"""A SIMD register of floats as a value in kernels, for a loop that LLVM cannot block by itself.

Each lane is computed alone and in the same order, so the width of a register changes no result.
"""

from functools import partial
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, register_model

Vector: TypeAlias = Any


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        _, _, features = cpu_target.target_context.codegen().magic_tuple()
        self.dtype = dtype
        self.lanes = (512 if "+avx512f" in features else 256) // dtype.bitwidth
        super().__init__(f"Vector({dtype} x {self.lanes})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


@intrinsic  # type: ignore[untyped-decorator]
def lane_count(_: Any, array: Any) -> Any:
    """The number of the array's elements that a vector holds."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.intp_t(_VectorType(array.dtype).lanes)

    return types.intp(array), build


@intrinsic  # type: ignore[untyped-decorator]
def splat(_: Any, array: Any, value: Any) -> Any:
    """`value` in every lane, as the array's type of float."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        first = builder.insert_element(vector(ir.Undefined), arguments[1], cgutils.int32_t(0))
        return builder.shuffle_vector(
            first, first, ir.VectorType(cgutils.int32_t, vector.count)(None)
        )

    return _VectorType(array.dtype)(array, array.dtype), build


@intrinsic  # type: ignore[untyped-decorator]
def load(_: Any, array: Any, index: Any) -> Any:
    """The vector that starts at `array[index]`, and lies along the last axis."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = _pointer(context, builder, signature.args[:2], arguments[:2])
        return builder.load(start, typ=context.get_value_type(signature.return_type), align=4)

    return _VectorType(array.dtype)(array, _whole(index)), build


@intrinsic  # type: ignore[untyped-decorator]
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector where `load` would read it."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = _pointer(context, builder, signature.args[:2], arguments[:2])
        builder.store(arguments[2], builder.bitcast(start, arguments[2].type.as_pointer()), align=4)

    return types.void(array, _whole(index), vector), build


@intrinsic  # type: ignore[untyped-decorator]
def load_codes(_: Any, like: Any, codes: Any, index: Any) -> Any:
    """The codes that start at `codes[index]`, as a vector of the floats of `like`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        start = _pointer(context, builder, signature.args[1:], arguments[1:])
        whole = builder.load(start, typ=ir.VectorType(cgutils.int32_t, vector.count), align=4)
        return builder.sitofp(whole, vector)

    return _VectorType(like.dtype)(like, codes, _whole(index)), build


@intrinsic  # type: ignore[untyped-decorator]
def look_up(_: Any, table: Any, line: Any, codes: Any, index: Any) -> Any:
    """`table[line, code]`, for the codes that start at `codes[index]`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = _pointer(context, builder, signature.args[2:], arguments[2:])
        values = context.make_array(table)(context, builder, arguments[0])
        found = context.get_value_type(signature.return_type)(ir.Undefined)
        for lane in map(cgutils.int32_t, range(signature.return_type.lanes)):
            code = builder.zext(builder.load(builder.gep(first, [lane])), cgutils.intp_t)
            cell = _item(context, builder, table, values, [arguments[1], code])
            found = builder.insert_element(found, builder.load(cell), lane)
        return found

    return _VectorType(table.dtype)(table, types.intp, codes, _whole(index)), build


@intrinsic  # type: ignore[untyped-decorator]
def add(_: Any, one: Any, other: Any) -> Any:
    """`one + other`."""
    return one(one, other), lambda context, builder, signature, arguments: builder.fadd(*arguments)


@intrinsic  # type: ignore[untyped-decorator]
def subtract(_: Any, one: Any, other: Any) -> Any:
    """`one - other`."""
    return one(one, other), lambda context, builder, signature, arguments: builder.fsub(*arguments)


@intrinsic  # type: ignore[untyped-decorator]
def add_squared_gap(_: Any, total: Any, one: Any, other: Any) -> Any:
    """`total + (one - other) ** 2`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        gap = builder.fsub(*arguments[1:])
        return _call(builder, "fmuladd", total, gap, gap, arguments[0])

    return total(total, one, other), build


@intrinsic  # type: ignore[untyped-decorator]
def add_product(_: Any, total: Any, one: Any, other: Any) -> Any:
    """`total + one * other`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "fmuladd", total, *arguments[1:], arguments[0])

    return total(total, one, other), build


@intrinsic  # type: ignore[untyped-decorator]
def least(_: Any, vector: Any) -> Any:
    """The least of the lanes, none of which is NaN."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(arguments[0].type.element, [arguments[0].type])
        name = f"llvm.vector.reduce.fmin.v{vector.lanes}f{vector.dtype.bitwidth}"
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(function, arguments, fastmath=("nnan", "nsz"))

    return vector.dtype(vector), build


@intrinsic  # type: ignore[untyped-decorator]
def root(_: Any, vector: Any) -> Any:
    """The square root of each lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "sqrt", vector, *arguments)

    return vector(vector), build


@intrinsic  # type: ignore[untyped-decorator]
def if_less(_: Any, one: Any, other: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then if one < other else otherwise`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments[:2]), *arguments[2:])

    return then(one, other, then, otherwise), build


@intrinsic  # type: ignore[untyped-decorator]
def minimum(_: Any, one: Any, other: Any) -> Any:
    """In each lane, the less of the two."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments), *arguments)

    return one(one, other), build


@intrinsic  # type: ignore[untyped-decorator]
def maximum(_: Any, one: Any, other: Any) -> Any:
    """In each lane, the greater of the two."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)

    return one(one, other), build


@intrinsic  # type: ignore[untyped-decorator]
def where_at_most(_: Any, one: Any, other: Any) -> Any:
    """A word with a bit for each lane in which `one <= other`."""
    return types.int64(one, other), partial(_compare, "<=")


@intrinsic  # type: ignore[untyped-decorator]
def where_unequal(_: Any, one: Any, other: Any) -> Any:
    """A word with a bit for each lane in which `one != other`."""
    return types.int64(one, other), partial(_compare, "!=")


def _compare(operator: str, context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    flags = builder.fcmp_ordered(operator, *arguments)
    return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), ir.IntType(64))


def _call(builder: Any, name: str, kind: _VectorType, *vectors: Any) -> Any:
    signature = ir.FunctionType(vectors[0].type, [vector.type for vector in vectors])
    name = f"llvm.{name}.v{kind.lanes}f{kind.dtype.bitwidth}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), vectors)


def _whole(index: Any) -> Any:
    return types.UniTuple(types.intp, len(index))


def _pointer(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    array = context.make_array(kinds[0])(context, builder, values[0])
    return _item(context, builder, kinds[0], array, cgutils.unpack_tuple(builder, values[1]))


def _item(context: Any, builder: Any, kind: Any, array: Any, index: list[Any]) -> Any:
    is_checked = context.enable_boundscheck
    return cgutils.get_item_pointer(context, builder, kind, array, index, boundscheck=is_checked)
