"""Counts given sets in the baskets: how many hold each, their money on it, and their customers.

The sets go to every block as a prefix tree, and the blocks' totals are added. A customer's baskets
are all in one block, so the numbers of distinct customers add up too.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from orework import memory
from orework.baskets.dataset.blocks import BasketBlock
from orework.baskets.dataset.encoding import Baskets
from orework.baskets.kernels import counting as kernels
from orework.baskets.kernels.counting import CountScratch, PrefixTree, Purchases
from orework.engine import Engine, Threads
from orework.errors import LimitError
from orework.kernels.arrays import Csr, Ints, offsets_of
from orework.lattice.database import total
from orework.lattice.search import Found
from orework.lattice.trie import build_trie
from orework.progress import stop_if_cancelled
from orework.results.result import MAX_COLLECTED_ROWS
from orework.tables import lists
from orework.tables.ids import look_up

_BASKETS_PER_CALL = 1000
_NOTHING = np.empty(0, np.int64)


class Totals(NamedTuple):
    """For each set, its baskets, the sum of their sizes, their money on it, and who bought it.

    Money is in fixed point. `anonymous` counts the baskets that have no customer.
    """

    baskets: Ints
    sizes: Ints
    money: Ints
    customers: Ints
    anonymous: Ints

    def columns(self, baskets: Baskets) -> dict[str, np.ndarray]:
        """`revenue` and `customers`, as far as these baskets have money and customers."""
        scale = baskets.money_scale
        revenue = {} if scale is None else {"revenue": self.money / scale}
        return revenue | ({"customers": self.customers} if baskets.has_customers else {})


def count_sets(baskets: Baskets, sets: Sequence[Csr], threads: Threads) -> list[Totals]:
    """The totals of each run of sets. The code after the codebook's last is in no basket."""
    tree, nodes = _prefix_tree(sets, len(baskets.codebook) + 1)

    def count(block: BasketBlock) -> Ints:
        return _count(block, np.arange(block.rows.row_count), tree, threads)

    totals = baskets.blocks.map(count).reduce(total)
    return [Totals(*totals[:, own]) for own in nodes]


def count_in_groups(
    baskets: Baskets, sets: Sequence[Csr], groups: Ints, threads: Threads
) -> tuple[Totals, list[Ints]]:
    """Count sets of `Codebook.slot_of`. The totals have a column for each of these groups.

    Their rows are the nodes of a tree, and the second value has those of each run of sets.
    """
    slots, group_count = baskets.codebook.slot_of, baskets.codebook.group_count
    tree, nodes = _prefix_tree(sets, 2 * len(baskets.codebook.items))

    def count(block: BasketBlock) -> Ints:
        assert block.groups is not None
        ends = np.bincount(block.groups, minlength=group_count).cumsum()
        narrow = block.groups.astype(np.min_scalar_type(group_count))  # For a radix sort.
        members = np.split(np.argsort(narrow, kind="stable"), ends[:-1])
        block = block.with_codes(look_up(block.rows.values, slots, threads))
        return np.stack([_count(block, members[group], tree, threads) for group in groups], axis=1)

    return Totals(*baskets.blocks.map(count).reduce(total).transpose(0, 2, 1)), nodes


def with_totals(
    found: Found, sets_of: Callable[[pl.DataFrame], pl.Series], baskets: Baskets, engine: Engine
) -> Found:
    """The same rows, with `revenue` and `customers` if the baskets have money and customers."""
    if baskets.money_scale is None and not baskets.has_customers:
        return found

    def add(table: pl.DataFrame) -> pl.DataFrame:
        [totals] = count_sets(baskets, [lists.to_csr(sets_of(table))], engine.threads)
        return table.with_columns(**totals.columns(baskets))

    return Found(engine.spread(list(map(add, gathered(found, engine)))), found.rows)


def gathered(found: Found, engine: Engine, most: int = 1_000_000) -> list[pl.DataFrame]:
    """The rows on the driver, in as few tables of `most` rows as can be."""
    if engine.distributed and found.rows > MAX_COLLECTED_ROWS:
        raise LimitError(
            f"There are {found.rows:,} results to count, and at most {MAX_COLLECTED_ROWS:,} are"
            " brought to Spark's driver.\nRaise min_support, or set max_size."
        )
    table = pl.concat(found.tables.collect())
    return list(table.iter_slices(most)) or [table]


def _prefix_tree(runs: Sequence[Csr], code_count: int) -> tuple[PrefixTree, list[Ints]]:
    """The tree of all sets, and the nodes of each run of them."""
    lengths = np.concatenate([np.diff(run.offsets) for run in runs])
    trie = build_trie(Csr(offsets_of(lengths), np.concatenate([run.values for run in runs])))
    # An edge's key is its parent's slot and then its item, so siblings sort together.
    slots = np.flatnonzero(trie.edges != -1)
    slots = slots[np.argsort(trie.edges[slots])]
    parents, items = trie.edges[slots] >> 32, trie.edges[slots].astype(np.uint32)
    node_at = memory.empty(len(trie.edges), np.uint32)
    node_at[slots] = np.arange(len(slots))
    roots, first_root = np.full(code_count, -1), np.searchsorted(parents, len(trie.edges))
    roots[items[first_root:]] = np.arange(first_root, len(slots))
    cuts = np.flatnonzero(np.diff(parents[:first_root], prepend=-1, append=-1))
    children = np.zeros((len(slots), 2), np.int64)
    children[node_at[parents[cuts[:-1]]]] = np.stack([cuts[:-1], cuts[1:]], axis=1)
    ends = np.cumsum([run.row_count for run in runs])[:-1]
    return PrefixTree(roots, children, items), np.split(node_at[trie.nodes].astype(np.int64), ends)


def _count(block: BasketBlock, chosen: Ints, tree: PrefixTree, threads: Threads) -> Ints:
    """A row for each field of `Totals`, and a column for each node."""
    amounts, customers = (_NOTHING if x is None else x for x in (block.amounts, block.customers))
    parts = threads.slices(len(chosen), least=2000, most=1 << 62)
    edges = np.array([*(part.start for part in parts), len(chosen)])
    if len(customers):
        # No customer is shared between threads.
        keys = np.sort(customers[chosen] << 32 | chosen)
        chosen, ordered, cuts = keys & 0xFFFF_FFFF, keys >> 32, edges[1:-1]
        edges[1:-1] = np.where(ordered[cuts] < 0, cuts, np.searchsorted(ordered, ordered[cuts]))
    count = partial(_count_part, Purchases(block.rows, amounts, customers), tree)
    return total(threads.map(count, [chosen[start:stop] for start, stop in pairwise(edges)]))


def _count_part(purchases: Purchases, tree: PrefixTree, chosen: Ints) -> Ints:
    totals = np.zeros(len(tree.items), kernels.TOTALS)
    last_seen, money = np.zeros((2, len(tree.roots)), np.int64)
    scratch = CountScratch(last_seen, money, np.empty(len(tree.items) + 1, kernels.VISIT))
    for first in range(0, len(chosen), _BASKETS_PER_CALL):
        stop_if_cancelled()
        kernels.count_sets(purchases, chosen[first:][:_BASKETS_PER_CALL], tree, scratch, totals)
    return np.array([totals[name] for name in Totals._fields])
