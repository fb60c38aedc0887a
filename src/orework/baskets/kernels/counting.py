"""Passes over the baskets that count items, and sets of them."""

from typing import NamedTuple

import numpy as np

from orework.kernels.arrays import Codes, Csr, Ints, Structs, struct
from orework.kernels.bits import prefetch
from orework.kernels.jit import inlined, kernel

_PREFETCH_DISTANCE = 4

# What the baskets that hold a set add up to, and the last of their customers, counted from 1.
TOTALS = struct(
    baskets=np.int64,
    sizes=np.int64,
    money=np.int64,
    customers=np.int64,
    anonymous=np.int64,
    last=np.int64,
)
# A node that is yet to be visited, and the basket's money on its set.
VISIT = struct(node=np.int64, money=np.int64)


class PrefixTree(NamedTuple):
    """Sets of codes. Node n ends in `items[n]`, and its children are the range `children[n]`.

    `roots` has the node of each code on its own, or -1.
    """

    roots: Ints
    children: Ints
    items: Codes


class Purchases(NamedTuple):
    """Baskets, the money on each of their values, and the customer of each, or -1."""

    rows: Csr
    amounts: Ints
    customers: Ints


class CountScratch(NamedTuple):
    """For each code, the last basket that held it (from 1) and its money there; and a stack."""

    last_seen: Ints
    money: Ints
    stack: Structs


@kernel
def count_items(
    baskets: Csr, first: int, last: int, last_seen: Ints, counts: Ints, sizes: Codes
) -> None:
    """Count for each item the baskets among first..last that hold it, and for each its items.

    `last_seen` must be zero. It is what lets a repeated item count once.
    """
    for basket in range(first, last):
        size = 0
        for item in baskets.values[baskets.offsets[basket] : baskets.offsets[basket + 1]]:
            is_new = last_seen[item] != basket + 1
            counts[item] += is_new
            size += is_new
            last_seen[item] = basket + 1
        sizes[basket] = size


@kernel
def count_sets(
    purchases: Purchases, chosen: Ints, tree: PrefixTree, scratch: CountScratch, totals: Structs
) -> None:
    """Add the chosen baskets to the `TOTALS` of each node whose set they hold.

    A customer's baskets must come one after another. Amounts and customers may be empty.
    """
    last_seen, money, stack = scratch
    for index, basket in enumerate(chosen):
        _prefetch_later(purchases, chosen, index)
        customer = purchases.customers[basket] if len(purchases.customers) else -1
        depth, size = _start(purchases, basket, tree, scratch)
        while depth:
            depth -= 1
            node = stack[depth].node
            spent = stack[depth].money + money[tree.items[node]]
            total = totals[node]
            total.baskets += 1
            total.sizes += size
            total.money += spent
            total.anonymous += customer < 0
            total.customers += (customer >= 0) & (total.last != customer + 1)
            total.last = customer + 1
            for child in range(tree.children[node, 0], tree.children[node, 1]):
                stack[depth].node, stack[depth].money = child, spent
                depth += last_seen[tree.items[child]] == basket + 1


@inlined
def _prefetch_later(purchases: Purchases, chosen: Ints, index: int) -> None:
    """The baskets of a customer or a group lie far apart."""
    rows, amounts, customers = purchases
    if index + 2 * _PREFETCH_DISTANCE < len(chosen):
        prefetch(rows.offsets, chosen[index + 2 * _PREFETCH_DISTANCE])
        prefetch(customers, chosen[index + 2 * _PREFETCH_DISTANCE])
        line = rows.offsets[chosen[index + _PREFETCH_DISTANCE]]
        for step in range(0, 24, 8):
            prefetch(rows.values, line + step)
            prefetch(amounts, line + step)


@inlined
def _start(
    purchases: Purchases, basket: int, tree: PrefixTree, scratch: CountScratch
) -> tuple[int, int]:
    """Mark the basket's items, add up the money on each, and stack their nodes.

    Returns the depth of the stack, and the number of distinct items.
    """
    last_seen, money, stack = scratch
    depth = size = 0
    for line in range(purchases.rows.offsets[basket], purchases.rows.offsets[basket + 1]):
        item = purchases.rows.values[line]
        if last_seen[item] != basket + 1:
            last_seen[item], money[item] = basket + 1, 0
            stack[depth].node, stack[depth].money = tree.roots[item], 0
            depth += tree.roots[item] >= 0
            size += 1
        if len(purchases.amounts):
            money[item] += purchases.amounts[line]
    return depth, size
