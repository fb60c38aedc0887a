"""Vector instructions on `BLOCK` cells of a row, by which a short row takes no branch."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from orework.kernels.bits import BLOCK, lanes_of

_CELL, _WORD = ir.IntType(32), ir.IntType(64)
_CELLS = ir.VectorType(_CELL, BLOCK)


@intrinsic  # type: ignore[untyped-decorator]
def count_below(_: Any, cells: Any, value: Any) -> Any:
    """How many of the first `BLOCK` cells are below this value."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block = _block(context, builder, cells, arguments[0], _WORD(0))
        return builder.ctpop(_bits_below(builder, block, arguments[1]))

    return types.int64(cells, types.uint32), build


@intrinsic  # type: ignore[untyped-decorator]
def leading_below(_: Any, cells: Any, at: Any, value: Any) -> Any:
    """How many cells from `at` on are below this value before one is not. At most `BLOCK`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = _bits_below(builder, _block(context, builder, cells, *arguments[:2]), arguments[2])
        return builder.cttz(builder.not_(bits), cgutils.true_bit)

    return types.int64(cells, types.int64, types.uint32), build


@intrinsic  # type: ignore[untyped-decorator]
def move_block(_: Any, source: Any, at: Any, target: Any, to: Any) -> Any:
    """Copy the `BLOCK` cells from `source[at]` to `target[to]`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cells = builder.load(_block(context, builder, source, *arguments[:2]), align=4)
        builder.store(cells, _block(context, builder, target, *arguments[2:]), align=4)

    return types.void(source, types.int64, target, types.int64), build


@intrinsic  # type: ignore[untyped-decorator]
def fill_block(_: Any, cells: Any, at: Any, value: Any) -> Any:
    """Set the `BLOCK` cells from `at` on to this value."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block = _block(context, builder, cells, *arguments[:2])
        builder.store(_repeated(builder, arguments[2]), block, align=4)

    return types.void(cells, types.int64, types.uint32), build


def _block(context: Any, builder: Any, array_type: Any, array: Any, at: Any) -> Any:
    return lanes_of(context, builder, array_type, array, at, BLOCK)(_WORD(0))


def _repeated(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_CELLS(None), value, _CELL(0))
    return builder.shuffle_vector(first, first, _CELLS(None))


def _bits_below(builder: Any, block: Any, value: Any) -> Any:
    flags = builder.icmp_unsigned("<", builder.load(block, align=4), _repeated(builder, value))
    return builder.zext(builder.bitcast(flags, ir.IntType(BLOCK)), _WORD)
