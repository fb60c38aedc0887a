"""Finds the first rules that fit each row."""

from typing import NamedTuple

from orework.kernels.arrays import Codes, Ints, Shorts, unsigned
from orework.kernels.bits import LANE, intersect, lowest_bit
from orework.kernels.jit import inlined, kernel


class Fits(NamedTuple):
    """Rules, numbered from the best.

    Attributes:
        words: Bitsets of rules, each `width` words long.
        width: A multiple of `LANE`.
        actions: For each rule, a number that it shares with those that make the same changes.
    """

    words: Ints
    width: int
    actions: Ints


class Rows(NamedTuple):
    """Row r's cell in column c leaves open the rules at `homes[starts[c] + codes[c, r]]`."""

    codes: Shorts
    starts: Ints
    homes: Ints


@kernel
def first_fits(rows: Rows, fits: Fits, most: int, room: Ints, lengths: Ints, rules: Codes) -> int:
    """List for each row its first rules, one for each action and at most `most`.

    `room` has two lanes, the first all ones. Fills in `lengths`, and returns their sum.
    """
    used = 0
    for row in range(len(lengths)):
        first = used
        for lane in range(0, fits.width, LANE):
            intersect(fits.words, _home(rows, 0, row) + lane, room, 0, LANE, LANE)
            for column in range(1, len(rows.codes)):
                intersect(fits.words, _home(rows, column, row) + lane, room, LANE, LANE, LANE)
            used = _take(room, lane, fits.actions, rules, first, used, first + most)
            if used == first + most:
                break
        lengths[row] = used - first
    return used


@inlined
def _home(rows: Rows, column: int, row: int) -> int:
    code = rows.codes[unsigned(column), unsigned(row)]
    return rows.homes[unsigned(rows.starts[unsigned(column)] + code)]  # type: ignore[no-any-return]


@inlined
def _take(
    room: Ints, lane: int, actions: Ints, rules: Codes, first: int, used: int, stop: int
) -> int:
    for word in range(LANE):
        bits = room[LANE + word]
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
