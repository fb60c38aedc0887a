"""The plan of a search: where each branch of the lattice is searched.

A set's root is its rarest item, and a root's branch needs only the rows that hold it. If these are
few, one shuffle brings them to a shard, which searches the branch on its own. If they are many,
they stay where they are, and the blocks count for a tree on the driver. So no shard grows with the
input. A single shard has all the rows already, so only a huge branch is left to the tree.
"""

from collections.abc import Callable, Iterable
from functools import partial, reduce
from itertools import pairwise
from operator import add
from typing import TypeVar

import numpy as np

from orework.engine import Blocks, Engine
from orework.engine.threads import slices_by_cost
from orework.kernels.arrays import Array, Codes, Flags, Ints, Structs
from orework.lattice import database
from orework.lattice.bitmaps import Bitmaps, tiles
from orework.lattice.database import Transactions
from orework.lattice.kernels import state
from orework.lattice.kernels.rows import END
from orework.lattice.kernels.state import Query
from orework.lattice.limits import Monitor
from orework.lattice.pace import Pace
from orework.lattice.problem import Outcome, Problem, Searchable
from orework.lattice.shard import Shard, new_roots
from orework.lattice.tree import Count, Tree

Block = TypeVar("Block")
Outcomes = Blocks[list[Outcome]]
# Makes a shard's monitor, given the least count.
NewMonitor = Callable[..., Monitor]

_TASKS_PER_THREAD = 16
_BYTES_PER_CELL = 4
# A branch is shuffled only if a shard has room for this many like it.
_BRANCHES_PER_SHARD = 8


def search_branches(
    data: Searchable, problem: Problem, engine: Engine, top: int | None = None
) -> Outcomes:
    """The outcomes of all branches. With `top`, those below the top are partly left out."""
    new_monitor = partial(Monitor, problem.cap, problem.pace, top=top, item_counts=data.item_counts)
    if isinstance(data, Bitmaps):
        return _search_bitmaps(data, problem, new_monitor, engine)
    return _search_rows(data, problem, new_monitor, engine)


def fits_a_shard(size: int, engine: Engine) -> bool:
    """Whether one shard may hold this many bytes: if each had as many, no more would be needed."""
    fewest = engine.shard_count(0)
    return engine.shard_count(size * fewest) == fewest


def _search_rows(
    data: Transactions, problem: Problem, new_monitor: NewMonitor, engine: Engine
) -> Outcomes:
    codes, floors = problem.ranked(data.item_counts)
    counts, ranks = data.item_counts[codes], database.ranks_of(codes, len(data.item_counts))
    is_root = (
        np.ones(len(codes), np.bool_) if problem.antecedents is None else problem.antecedents[codes]
    )
    query, threads, pace = problem.to_query(codes, data), engine.threads, problem.pace
    packed = data.blocks.map(lambda block: database.pack(block, ranks, threads))
    in_shards = partial(new_monitor, floors=floors) if problem.groups else new_monitor
    shuffle = partial(
        _shuffle, counts=counts, floors=floors, new_monitor=in_shards, engine=engine, pace=pace
    )
    if _looks_light(counts, data.row_count, engine, pace):
        return shuffle(packed, counts * is_root, query)

    packed = packed.persist()
    cells = _measure_branches(packed, query) * is_root
    is_light = np.array([_is_light(size, engine, pace) for size in cells.tolist()], np.bool_)
    if is_light.all():
        return shuffle(packed, cells, query)

    count = _counting(
        packed, lambda runs: (Shard.of_rows([run], counts, threads, pace) for run in runs)
    )
    outcomes: list[Outcome] = []
    for floor in np.unique(floors[~is_light]).tolist():
        monitor = new_monitor(floor)
        # The tree extends a root by the later ones, and those must be the more frequent.
        tree = Tree(new_roots(counts)[::-1], 0, query, monitor)
        outcomes += tree.search(np.flatnonzero((~is_light & (floors == floor))[::-1]), count)
    if monitor.top is not None:
        query = query._replace(min_count=monitor.min_count)
    found, cells = _spread(outcomes, engine), cells * (is_light & (counts >= query.min_count))
    return found.chain(shuffle(packed, cells, query)) if cells.any() else found


def _looks_light(counts: Ints, row_count: int, engine: Engine, pace: Pace) -> bool:
    """Whether the branches need no measuring: each is sure to fit, and likely to be quick."""
    items = int(counts.sum())
    usual_row = items / row_count + 2
    is_quick = int(counts.max(initial=0)) * usual_row <= pace.cells_per_branch
    # With a row's weight and end, there are at most three cells for each item.
    return is_quick and fits_a_shard(3 * items * _BYTES_PER_CELL * _BRANCHES_PER_SHARD, engine)


def _is_light(cells: int, engine: Engine, pace: Pace) -> bool:
    fits = fits_a_shard(cells * _BYTES_PER_CELL * _BRANCHES_PER_SHARD, engine)
    return fits and cells <= pace.cells_per_branch


def _measure_branches(packed: Blocks[list[Codes]], query: Query) -> Ints:
    """For each root, the cells of the rows that its branch needs."""
    each, whole = np.arange(len(query.codes), dtype=np.uint32), _whole(query)

    def measure(runs: list[Codes]) -> Ints:
        return reduce(
            add, (database.partition_sizes(run, each, len(each), whole=whole) for run in runs)
        )

    return packed.map(measure).reduce(database.total)


def _whole(query: Query) -> bool:
    """Whether a branch needs the items of its rows that are rarer than its root."""
    return query.target != state.ALL


def _shuffle(
    packed: Blocks[list[Codes]],
    cells: Ints,
    query: Query,
    *,
    counts: Ints,
    floors: Ints,
    new_monitor: NewMonitor,
    engine: Engine,
    pace: Pace,
) -> Outcomes:
    """Search in shards the branches that have cells. Runs of roots go to them round-robin."""
    shards, threads = engine.shard_count(int(cells.sum()) * _BYTES_PER_CELL), engine.threads
    tasks = _runs(cells, _TASKS_PER_THREAD * threads.count * shards, floors)
    owners = np.full(len(counts), END)
    for number, task in enumerate(tasks):
        owners[task] = number % shards
    whole = _whole(query)

    def cut(runs: list[Codes]) -> list[Codes]:
        rows = database.concatenate(runs, threads)
        copies = int(database.partition_sizes(rows, owners, shards, whole=whole).sum())
        return database.cut(rows, copies // pace.cells_per_split + 1)

    def search_shard(shard: int, pieces: list[Codes]) -> list[Outcome]:
        # Frequent roots raise a threshold soonest. Otherwise the rare ones go first, because on
        # dense data their tasks are by far the longest.
        monitor = new_monitor(query.min_count)
        own = tasks[shard::shards][:: 1 if monitor.top else -1]
        return Shard.of_rows(pieces, counts, threads, pace).search(own, query, monitor)

    if shards == 1:
        return _in_shards(packed.flat_map(iter), 1, lambda rows: [rows], search_shard)
    split = partial(database.partition, owners=owners, owner_count=shards, whole=whole)
    return _in_shards(packed.flat_map(cut), shards, split, search_shard)


def _runs(costs: Ints, parts: int, floors: Ints | int = 1) -> list[slice]:
    """Runs of about equal cost and of one threshold, which leave out whatever costs nothing."""
    gaps = np.flatnonzero(np.diff((costs > 0) * floors)) + 1
    edges = {len(costs), *gaps.tolist(), *(run.start for run in slices_by_cost(costs, parts))}
    return [slice(start, stop) for start, stop in pairwise(sorted(edges)) if costs[start]]


def _search_bitmaps(
    data: Bitmaps, problem: Problem, new_monitor: NewMonitor, engine: Engine
) -> Outcomes:
    """Every branch needs all bitsets, so either each shard gets a copy, or they all stay."""
    assert problem.target == "rules"
    is_class = np.isin(np.arange(len(data.item_counts)), data.classes)
    is_wanted = is_class if problem.consequents is None else is_class & problem.consequents
    codes = _classes_first(data.item_counts, is_class, is_wanted, problem.min_count)
    class_count, counts = int(is_class[codes].sum()), data.item_counts[codes]
    query = problem.to_query(codes, data)._replace(consequents=is_wanted, are_classes=True)
    shards, threads = engine.shard_count(0), engine.threads
    depth = min(data.longest, problem.sizes.most) + 1
    prepare = partial(
        Shard.of_bitsets,
        counts=counts,
        places=data.places[codes],
        depth=depth,
        threads=threads,
        pace=problem.pace,
    )
    if not fits_a_shard(data.size, engine):
        tree = Tree(new_roots(counts), class_count, query, new_monitor(query.min_count))
        width = problem.pace.words_per_tile
        count = _counting(data.blocks, lambda words: (prepare([x]) for x in tiles(words, width)))
        return _spread(tree.search(np.arange(class_count, len(codes)), count), engine)

    tasks = _runs(
        (~is_class[codes]).astype(np.int64), _TASKS_PER_THREAD // 2 * threads.count * shards
    )

    def search_shard(shard: int, pieces: list[Ints]) -> list[Outcome]:
        monitor = new_monitor(query.min_count)
        return prepare(pieces).search(
            tasks[shard::shards][:: -1 if monitor.top else 1], query, monitor
        )

    return _in_shards(data.blocks, shards, lambda words: [words] * shards, search_shard)


def _classes_first(counts: Ints, is_class: Flags, is_wanted: Flags, min_count: int) -> Codes:
    """The frequent items, rarest first. Classes lead and are nobody's root, so all count them."""
    frequent = np.flatnonzero((counts >= min_count) & (is_wanted | ~is_class))
    return frequent[np.lexsort((counts[frequent], ~is_class[frequent]))].astype(np.uint32)


def _in_shards(
    blocks: Blocks[Block],
    shards: int,
    split: Callable[[Block], list[Block]],
    search_shard: Callable[[int, list[Block]], list[Outcome]],
) -> Outcomes:
    numbered = blocks.shuffle(shards, lambda block: list(enumerate(split(block))))
    return numbered.map(lambda pieces: search_shard(pieces[0][0], [piece for _, piece in pieces]))


def _counting(blocks: Blocks[Block], parts_of: Callable[[Block], Iterable[Shard]]) -> Count:
    """Counts each block in parts, which are small enough to stay in the cache."""

    def count(guide: Structs, length: int) -> Array:
        def count_block(block: Block) -> Array:
            return reduce(add, (part.counts_for(guide, length) for part in parts_of(block)))

        return blocks.map(count_block).reduce(database.total)

    return count


def _spread(found: list[Outcome], engine: Engine) -> Outcomes:
    sizes = np.array([sum(part.nbytes for part in each.chunks[0]) for each in found], np.int64)
    parts = slices_by_cost(sizes, engine.shard_count(int(sizes.sum())))
    return engine.spread([found[part] for part in parts])
