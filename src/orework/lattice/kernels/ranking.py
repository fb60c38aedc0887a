"""The instruction by which a short row is sorted without a branch."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from orework.kernels.bits import BLOCK, lanes_of

_CELL, _WORD = ir.IntType(32), ir.IntType(64)
_CELLS = ir.VectorType(_CELL, BLOCK)


@intrinsic  # type: ignore[untyped-decorator]
def count_below(_: Any, cells: Any, value: Any) -> Any:
    """How many of the first `BLOCK` cells are below this value."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block = lanes_of(context, builder, cells, arguments[0], _WORD(0), BLOCK)(_WORD(0))
        first = builder.insert_element(_CELLS(None), arguments[1], _CELL(0))
        repeated = builder.shuffle_vector(first, first, _CELLS(None))
        flags = builder.icmp_unsigned("<", builder.load(block, align=4), repeated)
        return builder.ctpop(builder.zext(builder.bitcast(flags, ir.IntType(BLOCK)), _WORD))

    return types.int64(cells, types.uint32), build
