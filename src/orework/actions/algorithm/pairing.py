"""Pairs terms of the undesired class with terms of the desired one: AAR, SARGS and ARAS.

Each method gives its candidates in batches, which are made on demand. There can be far more of
them than of rules, so they never exist all at once.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from orework import memory
from orework.actions.algorithm.terms import minimal
from orework.actions.dataset.attributes import Attributes
from orework.actions.kernels import aras as kernels
from orework.actions.kernels.pairs import Pairs, Terms, cross
from orework.actions.model import sets
from orework.engine import Threads
from orework.engine.threads import slices_by_cost
from orework.kernels.arrays import Csr, Ints, offsets_of
from orework.kernels.encoding import scatter
from orework.lattice.limits import Cap
from orework.lattice.trie import build_trie, find_redundant
from orework.params import LimitParams

Batch = Callable[[], Pairs]

_PAIRS_PER_BATCH = 1 << 18
_PAIRS_PER_RESULT = 20


class Sides(NamedTuple):
    """The terms, and which may stand before and after. Each of those tests something flexible."""

    terms: Terms
    before: Ints
    after: Ints
    attributes: Attributes


def aar(sides: Sides, cap: Cap, threads: Threads) -> list[Batch]:
    """All pairs with the same stable tests and the same flexible attributes."""
    attributes, items = sides.attributes, sides.terms.sets
    own = np.arange(attributes.item_count)
    shape_of = np.where(attributes.is_flexible, attributes.firsts[attributes.of_item], own)
    shapes, _ = sets.encode(items, shape_of)
    return _join(Pairs(sides.before, sides.after), shapes[sides.before], shapes[sides.after], cap)


def sargs(sides: Sides, cap: Cap, threads: Threads) -> list[Batch]:
    """As for AAR, with a schema after. It is for the caller to see that every attribute changes."""
    return aar(sides._replace(after=_schemas(sides, threads)), cap, threads)


def aras(sides: Sides, cap: Cap, threads: Threads) -> list[Batch]:
    """The pairs that ARAS makes of each schema. `sides` has all pure terms, and no others.

    ARAS extends a schema's stable part until it fits only undesired rows. So a before-term is a
    pure term that is minimal among those that hold that stable part.
    """
    items, attributes = sides.terms.sets, sides.attributes
    schemas = _schemas(sides, threads)
    stable_parts = sets.where(sets.take(items, schemas), ~attributes.is_flexible)
    part_of, _ = sets.encode(stable_parts)
    extensions = _pure_extensions(sides, stable_parts, part_of, cap, threads)
    goals = _index(sets.take(items, sides.after), sides.after)

    def fill(batch: Batch) -> Ints:
        pairs, scratch = batch(), np.empty(len(attributes.members), np.uint32)
        kept = kernels.fill_schemas(
            pairs, items, attributes.of_item, attributes.is_flexible, goals, scratch
        )
        return pairs.before[:kept] * items.row_count + pairs.after[:kept]

    batches = _join(Pairs(extensions.before, schemas), extensions.after, part_of, cap)
    keys = np.unique(np.concatenate(threads.map(fill, batches)))
    return [lambda: Pairs(*np.divmod(keys, max(items.row_count, 1)))]


METHODS = {"aar": aar, "aras": aras, "sargs": sargs}


def _schemas(sides: Sides, threads: Threads) -> Ints:
    """The certain rules of the desired class that test something flexible."""
    certain = minimal(sides.terms.sets, _pure(sides.terms, sides.attributes.classes[1]), threads)
    return np.intersect1d(certain, sides.after)


def _pure(terms: Terms, of_class: int) -> Ints:
    return np.flatnonzero((terms.classes == of_class) & (terms.hits == terms.cover))


def _pure_extensions(
    sides: Sides, stable_parts: Csr, part_of: Ints, cap: Cap, threads: Threads
) -> Pairs:
    """Pairs of a term and a stable part of which it is a minimal pure extension."""
    # An extension by stable tests alone gives no rule, but it blocks its supersets.
    pure = _pure(sides.terms, sides.attributes.classes[0])
    items = sets.take(sides.terms.sets, pure)
    index, walk = _index(stable_parts, part_of), build_trie(stable_parts).new_walk()
    length = kernels.find_stable_parts(items, index, walk, Pairs(*np.empty((2, 0), np.int64)))
    cap.check_memory(200 * length)
    terms, groups = found = Pairs(*np.empty((2, length), np.int64))
    kernels.find_stable_parts(items, index, walk, found)
    if (empty := index.number_at[len(index.edges)]) >= 0:
        terms = np.append(terms, np.arange(len(pure)))
        groups = np.append(groups, np.full(len(pure), empty))
    is_blocked = find_redundant(
        sets.take(items, terms), np.zeros(len(terms)), threads, groups.astype(np.uint32)
    )
    is_kept = ~is_blocked & np.isin(pure, sides.before)[terms]
    return Pairs(pure[terms[is_kept]], groups[is_kept])


def _index(items: Csr, numbers: Ints) -> kernels.Index:
    trie = build_trie(items)
    number_at = np.full(len(trie.edges) + 1, -1)
    number_at[trie.nodes] = numbers
    return kernels.Index(trie.edges, number_at)


def _join(terms: Pairs, before_keys: Ints, after_keys: Ints, cap: Cap) -> list[Batch]:
    """Pair each term before with each term after that has the same key, a small number."""
    sizes = np.bincount(after_keys, minlength=before_keys.max(initial=0) + 1)
    offsets, after = offsets_of(sizes), np.empty(len(after_keys), np.uint32)
    scatter(after_keys.astype(np.uint32), terms.after.astype(np.uint32), offsets.copy(), after)
    starts, lengths = offsets[before_keys], sizes[before_keys]
    total = int(lengths.sum())
    if total > (most := _PAIRS_PER_RESULT * max(cap.results, LimitParams.max_results)):
        raise cap.error(f"The search for {cap.noun} would try more than {most:,} of them")

    def make(part: slice) -> Pairs:
        pairs = Pairs(*(memory.empty(lengths[part].sum(), np.int64) for _ in range(2)))
        cross(terms.before[part], starts[part], lengths[part], after, pairs)
        return pairs

    return [partial(make, part) for part in slices_by_cost(lengths, total // _PAIRS_PER_BATCH + 1)]
