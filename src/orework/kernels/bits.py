"""Processor instructions that Numba does not expose. LLVM picks the best form for each machine."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

# Bitsets are handled in lanes of this many 64-bit words: one AVX-512 register, or two of AVX2.
LANE = 8

# `copy_block` moves this many elements at once.
BLOCK = 16

# Text is searched and copied this many bytes at a time.
WINDOW = 32

_WORD = ir.IntType(64)
_VECTOR = ir.VectorType(_WORD, LANE)


@intrinsic  # type: ignore[untyped-decorator]
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest set bit of a word that is not zero."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.int64), build


@intrinsic  # type: ignore[untyped-decorator]
def without_lowest_bit(_: Any, word: Any) -> Any:
    """`word & (word - 1)`, where Numba's own subtraction must not overflow."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.and_(arguments[0], builder.sub(arguments[0], _WORD(1)))

    return types.int64(types.int64), build


@intrinsic  # type: ignore[untyped-decorator]
def bit_count(_: Any, word: Any) -> Any:
    """The number of set bits in a word."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), build


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to load `array[index]` into the cache. Any index is safe."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        for_reading, keep_close, as_data = (cgutils.int32_t(flag) for flag in (0, 3, 1))
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, for_reading, keep_close, as_data)

    return types.void(array, types.int64), build


@intrinsic  # type: ignore[untyped-decorator]
def count_common(_: Any, words: Any, home: Any, paths: Any, path: Any, width: Any) -> Any:
    """The weighted number of bits that the bitsets `words[home:]` and `paths[path:]` share.

    A bit in word w of a bitset weighs `1 << words[w]`. `width` is a multiple of `LANE`.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shifts = lanes_of(context, builder, words, arguments[0], _WORD(0))
        one = lanes_of(context, builder, words, *arguments[0:2])
        other = lanes_of(context, builder, paths, *arguments[2:4])
        totals = cgutils.alloca_once(builder, _VECTOR)
        builder.store(_VECTOR(None), totals)
        with cgutils.for_range_slice(builder, _WORD(0), arguments[4], _WORD(LANE)) as (word, _):
            common = builder.and_(_load(builder, one(word)), _load(builder, other(word)))
            bits = _call(builder, f"llvm.ctpop.v{LANE}i64", _VECTOR, common)
            weighted = builder.shl(bits, _load(builder, shifts(word)))
            builder.store(builder.add(builder.load(totals), weighted), totals)
        return _call(builder, f"llvm.vector.reduce.add.v{LANE}i64", _WORD, builder.load(totals))

    return types.int64(words, types.int64, paths, types.int64, types.int64), build


@intrinsic  # type: ignore[untyped-decorator]
def intersect(_: Any, words: Any, home: Any, paths: Any, path: Any, into: Any, width: Any) -> Any:
    """Store the common bits of `words[home:]` and `paths[path:]` at `paths[into:]`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        one = lanes_of(context, builder, words, *arguments[0:2])
        other = lanes_of(context, builder, paths, *arguments[2:4])
        both = lanes_of(context, builder, paths, arguments[2], arguments[4])
        with cgutils.for_range_slice(builder, _WORD(0), arguments[5], _WORD(LANE)) as (word, _):
            common = builder.and_(_load(builder, one(word)), _load(builder, other(word)))
            builder.store(common, both(word), align=8)

    return types.void(words, types.int64, paths, types.int64, types.int64, types.int64), build


@intrinsic  # type: ignore[untyped-decorator]
def copy_block(_: Any, array: Any, source: Any, target: Any) -> Any:
    """Copy `array[source : source + BLOCK]` to `target`. The two may overlap."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block_at = lanes_of(context, builder, array, arguments[0], _WORD(0), BLOCK)
        builder.store(
            builder.load(block_at(arguments[1]), align=1), block_at(arguments[2]), align=1
        )

    return types.void(array, types.int64, types.int64), build


@intrinsic  # type: ignore[untyped-decorator]
def mark_bytes(_: Any, text: Any, at: Any, one: Any, up_to: Any) -> Any:
    """A bit for each of the `WINDOW` bytes from `text[at]` that is `one`, or at most `up_to`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = lanes_of(context, builder, text, arguments[0], _WORD(0), WINDOW)(arguments[1])
        window = builder.load(place, align=1)
        everywhere = ir.VectorType(cgutils.int32_t, WINDOW)(None)
        firsts = [builder.insert_element(window, byte, _WORD(0)) for byte in arguments[2:]]
        ones, limits = (builder.shuffle_vector(first, first, everywhere) for first in firsts)
        marks = builder.or_(
            builder.icmp_unsigned("==", window, ones), builder.icmp_unsigned("<=", window, limits)
        )
        return builder.zext(builder.bitcast(marks, ir.IntType(WINDOW)), _WORD)

    return types.int64(text, types.int64, types.uint8, types.uint8), build


@intrinsic  # type: ignore[untyped-decorator]
def word_at(_: Any, text: Any, at: Any) -> Any:
    """The 8 bytes from `text[at]`, the first of them lowest."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = lanes_of(context, builder, text, arguments[0], _WORD(0), 8)(arguments[1])
        return builder.bitcast(builder.load(place, align=1), _WORD)

    return types.int64(text, types.int64), build


@intrinsic  # type: ignore[untyped-decorator]
def copy_window(_: Any, text: Any, at: Any, target: Any, to: Any) -> Any:
    """Copy the `WINDOW` bytes from `text[at]` to `target[to]`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = lanes_of(context, builder, text, arguments[0], _WORD(0), WINDOW)(arguments[1])
        place = lanes_of(context, builder, target, arguments[2], _WORD(0), WINDOW)(arguments[3])
        builder.store(builder.load(source, align=1), place, align=1)

    return types.void(text, types.int64, target, types.int64), build


@intrinsic  # type: ignore[untyped-decorator]
def swap_if(_: Any, array: Any, index: Any, expected: Any, new: Any) -> Any:
    """Atomically set `array[index]` to `new` if it is `expected`. Returns what was there."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lane = lanes_of(context, builder, array, arguments[0], _WORD(0), 1)(arguments[1])
        address = builder.bitcast(lane, arguments[2].type.as_pointer())
        return builder.extract_value(builder.cmpxchg(address, *arguments[2:], "monotonic"), 0)

    return array.dtype(array, types.int64, array.dtype, array.dtype), build


@intrinsic  # type: ignore[untyped-decorator]
def product_exceeds(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Whether a * b > c * d, without overflow. None of the four is negative."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = [builder.zext(argument, ir.IntType(128)) for argument in arguments]
        return builder.icmp_unsigned(">", builder.mul(*wide[:2]), builder.mul(*wide[2:]))

    return types.boolean(*[types.int64] * 4), build


@intrinsic  # type: ignore[untyped-decorator]
def tally_equal(_: Any, array: Any, one: Any, other: Any, tallies: Any) -> Any:
    """Add to `tallies[i]` whether `array[one + i] == array[other + i]`, for i below `BLOCK`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block_at = lanes_of(context, builder, array, arguments[0], _WORD(0), BLOCK)
        blocks = [builder.load(block_at(start), align=1) for start in arguments[1:3]]
        place = lanes_of(context, builder, tallies, arguments[3], _WORD(0), BLOCK)(_WORD(0))
        before = builder.load(place, align=1)
        matches = builder.zext(builder.icmp_unsigned("==", *blocks), before.type)
        builder.store(builder.add(before, matches), place, align=1)

    return types.void(array, types.int64, types.int64, tallies), build


def lanes_of(
    context: Any, builder: Any, array_type: Any, value: Any, start: Any, length: int = LANE
) -> Any:
    """A function from an index of `array[start:]` to a pointer to the vector there."""
    array = context.make_array(array_type)(context, builder, value)

    def lane_at(word: Any) -> Any:
        index = builder.add(start, word)
        if context.enable_boundscheck:
            last = builder.add(index, _WORD(length - 1))
            cgutils.do_boundscheck(context, builder, last, array.nitems)
        vector = ir.VectorType(context.get_data_type(array_type.dtype), length)
        return builder.bitcast(builder.gep(array.data, [index]), vector.as_pointer())

    return lane_at


def _load(builder: Any, lane: Any) -> Any:
    return builder.load(lane, align=8)


def _call(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)
