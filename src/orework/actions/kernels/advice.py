"""Finds the first rules that fit each row."""

from typing import NamedTuple

from orework.kernels.arrays import Codes, Ints, Shorts, unsigned
from orework.kernels.bits import LANE, intersect, lowest_bit
from orework.kernels.jit import inlined, kernel


class RuleIndex(NamedTuple):
    """Rules, numbered from the best.

    Attributes:
        words: Bitsets of rules, each `width` words long.
        width: A multiple of `LANE`.
        actions: For each rule, a number that it shares with those that make the same changes.
    """

    words: Ints
    width: int
    actions: Ints


class CodedRows(NamedTuple):
    """Row r's cell in column c leaves open the rules at `offsets[starts[c] + codes[c, r]]`."""

    codes: Shorts
    starts: Ints
    offsets: Ints


@kernel
def match_rules(
    rows: CodedRows, index: RuleIndex, most: int, scratch: Ints, lengths: Ints, rules: Codes
) -> int:
    """List for each row its first rules, one for each action and at most `most`.

    `scratch` has two lanes, the first all ones. Fills in `lengths`, and returns their sum.
    """
    used = 0
    for row in range(len(lengths)):
        first = used
        for lane in range(0, index.width, LANE):
            intersect(index.words, _offset(rows, 0, row) + lane, scratch, 0, LANE, LANE)
            for column in range(1, len(rows.codes)):
                intersect(index.words, _offset(rows, column, row) + lane, scratch, LANE, LANE, LANE)
            used = _take(scratch, lane, index.actions, rules, first, used, first + most)
            if used == first + most:
                break
        lengths[row] = used - first
    return used


@inlined
def _offset(rows: CodedRows, column: int, row: int) -> int:
    code = rows.codes[unsigned(column), unsigned(row)]
    return rows.offsets[unsigned(rows.starts[unsigned(column)] + code)]  # type: ignore[no-any-return]


@inlined
def _take(
    scratch: Ints, lane: int, actions: Ints, rules: Codes, first: int, used: int, stop: int
) -> int:
    for word in range(LANE):
        bits = scratch[LANE + word]
        while bits:
            rule = (lane + word) * 64 + lowest_bit(bits)
            bits &= bits - 1
            is_new = True
            for earlier in rules[first:used]:
                is_new &= actions[earlier] != actions[rule]
            rules[used] = rule
            used += is_new
            if used == stop:
                return used
    return used
