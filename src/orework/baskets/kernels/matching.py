"""Kernels that find the rules whose antecedent lies within a set of items."""

from typing import NamedTuple

from orework.kernels.arrays import Codes, Csr, Ints, signed
from orework.kernels.jit import inlined, kernel
from orework.kernels.sorter import Sorter, add, drain
from orework.lattice.kernels.trie import Walk, first_subset, next_subset


class RuleIndex(NamedTuple):
    """Rules of one consequent each, numbered from the best.

    Attributes:
        edges: The trie of their antecedents.
        rules_at: For each node, the rules that have its set as their antecedent.
        consequents: The item that each rule offers.
    """

    edges: Ints
    rules_at: Csr
    consequents: Codes


class CartScratch(NamedTuple):
    """One thread's memory. `best` is each item's best rule so far.

    Between carts it is `NO_RULE`, or `EXCLUDED` for an item that is never to be offered.
    """

    walk: Walk
    item_sorter: Sorter
    rule_sorter: Sorter
    held: Codes
    offered: Codes
    best: Ints


NO_RULE = 1 << 62
HELD, EXCLUDED = -1, -2
_WORK_PER_CALL = 10_000_000


@kernel
def find_offers(
    carts: Csr,
    first: int,
    index: RuleIndex,
    most: int,
    scratch: CartScratch,
    lengths: Ints,
    rules: Codes,
) -> tuple[int, int]:
    """List for each cart from `first` on its best rules, one for each item that it lacks.

    Fills in `lengths`, none above `most`, until it is full or some milliseconds have passed.
    Returns the number of carts done, and of rules listed.
    """
    best, used, work = scratch.best, 0, 0
    for cart in range(len(lengths)):
        if work > _WORK_PER_CALL:
            return cart, used
        for item in carts.values[carts.offsets[first + cart] : carts.offsets[first + cart + 1]]:
            if item < len(best):  # Any other is an item that the rules have never met.
                add(scratch.item_sorter, item)
                best[item] = min(best[item], HELD)
        held = scratch.held[: drain(scratch.item_sorter, scratch.held, 0)]
        offered, matched = _match(held, index, scratch)
        work += (matched + 1) * len(held)
        for item in scratch.offered[:offered]:
            add(scratch.rule_sorter, best[item])
            best[item] = NO_RULE
        for item in held:
            if best[item] == HELD:
                best[item] = NO_RULE
        lengths[cart] = min(drain(scratch.rule_sorter, scratch.offered, 0), most)
        for rule in scratch.offered[: lengths[cart]]:
            rules[used] = rule
            used += 1
    return len(lengths), used


@inlined
def _match(held: Codes, index: RuleIndex, scratch: CartScratch) -> tuple[int, int]:
    """Set `best`, and list in `offered` the items that some rule offers.

    Returns their number, and that of the trie's nodes that the cart matched.
    """
    matched = 0
    offsets, rules = index.rules_at
    offered, depth = 0, first_subset(index.edges, 0, held, scratch.walk)
    while depth >= 0:
        node, matched = scratch.walk.nodes[depth], matched + 1
        for rule in rules[offsets[node] : offsets[node + 1]]:
            item = index.consequents[rule]
            scratch.offered[offered] = item
            offered += scratch.best[item] == NO_RULE
            scratch.best[item] = min(scratch.best[item], signed(rule))
        depth = next_subset(index.edges, held, scratch.walk, depth)
    return offered, matched
