"""Probes a block of an adjacency list without a branch. Numba would test each vertex by itself."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from orework.kernels.bits import lanes_of

# The vertices of one block.
PROBED = 8
# A mark is the high bit of a byte, which one instruction collects from a vector.
MARKED = 0x80

_WORD = ir.IntType(64)


@intrinsic  # type: ignore[untyped-decorator]
def probe(_: Any, vertices: Any, at: Any, wanted: Any, marks: Any, sought: Any) -> Any:
    """Of the block from `vertices[at]`: how many are marked, and a bit for any that is `sought`.

    Only those count that have a bit in `wanted`.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block = lanes_of(context, builder, vertices, arguments[0], arguments[1], PROBED)(_WORD(0))
        mark_at = lanes_of(context, builder, marks, arguments[3], _WORD(0), 1)
        first = builder.bitcast(block, cgutils.int32_t.as_pointer())
        found = nothing = ir.VectorType(cgutils.int8_t, PROBED)(None)
        for place in map(_WORD, range(PROBED)):
            # Atomic, or LLVM would extract each from the vector, which is slower than a load.
            vertex = builder.load_atomic(builder.gep(first, [place]), "unordered", 4)
            mark = builder.bitcast(mark_at(builder.zext(vertex, _WORD)), cgutils.voidptr_t)
            found = builder.insert_element(found, builder.load(mark), place)
        ends = builder.load(block, align=4)
        one = builder.insert_element(ends, arguments[4], _WORD(0))
        everywhere = builder.shuffle_vector(one, one, ends.type(None))
        tests = (
            builder.icmp_signed("<", found, nothing),
            builder.icmp_signed("==", ends, everywhere),
        )
        marked, equal = (
            builder.and_(builder.zext(builder.bitcast(each, cgutils.int8_t), _WORD), arguments[2])
            for each in tests
        )
        return context.make_tuple(builder, signature.return_type, [builder.ctpop(marked), equal])

    pair = types.UniTuple(types.int64, 2)
    return pair(vertices, types.int64, types.int64, marks, types.uint32), build
