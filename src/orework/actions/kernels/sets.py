"""Dictionary encoding of sets, and their division into two parts."""

from orework.kernels.arrays import Codes, Csr, Flags, Ints, unsigned
from orework.kernels.jit import inlined, kernel

# The code of an item that is left out.
DROPPED = 0xFFFF_FFFF

_HASH_FACTOR = 0x2545_F491_4F6C_DD1D


@kernel
def encode_sets(sets: Csr, codes: Codes, table: Codes, distinct: Csr, numbers: Ints) -> int:
    """Number the sets of the items' `codes` as they first appear, and return how many there are.

    `table` is a hash table of each number plus one. It starts as zeros, and its length is a power
    of two above the number of sets. `distinct` has as much room as `sets`, and begins with a 0.
    """
    count = start = 0
    for index in range(len(numbers)):
        stop, mixed = start, 0
        for at in range(sets.offsets[index], sets.offsets[index + 1]):
            code = distinct.values[unsigned(stop)] = codes[sets.values[unsigned(at)]]
            stop += code != DROPPED
            mixed = mixed if code == DROPPED else (mixed + code + 1) * _HASH_FACTOR
        slot = unsigned(mixed >> 32 & (len(table) - 1))
        while table[slot] and not _equals(distinct, table[slot] - 1, start, stop):
            slot = (slot + unsigned(1)) & unsigned(len(table) - 1)
        if not table[slot]:
            count, start = count + 1, stop
            table[slot], distinct.offsets[count] = count, stop
        numbers[index] = table[slot] - 1
    return count


@inlined
def _equals(sets: Csr, number: int, start: int, stop: int) -> bool:
    first = sets.offsets[unsigned(number)]
    if sets.offsets[unsigned(number + 1)] - first != stop - start:
        return False
    differences = 0
    for at in range(stop - start):
        differences |= sets.values[unsigned(first + at)] ^ sets.values[unsigned(start + at)]
    return differences == 0


@kernel
def divide_sets(sets: Csr, codes: Codes, is_first: Flags, firsts: Csr, seconds: Csr) -> None:
    """Write each item's code to one of two parts of its set, and `sets` anew with the first ahead.

    Each part has room for one more than all items, and its offsets begin with a 0.
    """
    one = other = unsigned(0)
    for index in range(len(sets.offsets) - 1):
        start, stop = unsigned(sets.offsets[index]), unsigned(sets.offsets[index + 1])
        first, second = one, other
        for at in range(start, stop):
            code = firsts.values[one] = seconds.values[other] = codes[sets.values[at]]
            one, other = one + unsigned(is_first[code]), other + unsigned(not is_first[code])
        for at in range(stop - start):
            rest = second + max(at, one - first) - (one - first)
            sets.values[start + at] = (
                firsts.values[first + at] if at < one - first else seconds.values[rest]
            )
        firsts.offsets[index + 1], seconds.offsets[index + 1] = one, other
