"""The plan of a search: one shuffle of the rows by root, then each shard on its own.

A set's root is its rarest item. Consecutive roots form a task, and tasks are dealt to the shards in
turn. Results are put back in the order of their tasks, which makes the order of the rows the same
for any number of shards and threads.

Rows that each have a class and a few values of fixed attributes are searched as bitsets from the
start. These are so much smaller than the rows that every shard gets all of them.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple, TypeVar

import numpy as np
import polars as pl

from orework.engine import Blocks, Engine
from orework.engine.threads import slices_by_cost
from orework.kernels.arrays import Codes, Csr, Flags, Ints
from orework.lattice import bitmaps, database, families
from orework.lattice.bitmaps import Bitmaps
from orework.lattice.database import Transactions
from orework.lattice.kernels import state
from orework.lattice.kernels.families import Families, Sizes
from orework.lattice.limits import Cap, Watch
from orework.lattice.searcher import Searcher
from orework.tables import steps
from orework.tables.steps import Keys, Tables

Item = TypeVar("Item")
Searchable = Transactions | Bitmaps
Target = Literal["all", "closed", "maximal", "rules"]

_TARGETS = {
    "all": state.ALL,
    "closed": state.CLOSED,
    "maximal": state.MAXIMAL,
    "rules": state.RULES,
}
_TASKS_PER_THREAD = 16
# A row goes to every shard that owns one of its items, so shards hold more than the input does.
_SHARD_BYTES_PER_ITEM = 32
_BYTES_PER_RESULT = 200

ANY_SIZE = 1 << 32


@dataclass(frozen=True)
class Problem:
    """What to search for.

    Attributes:
        target: Which sets to report, or rules with one consequent.
        min_count: The least count of a set or a rule.
        sizes: The sizes of the sets, or of the antecedents.
        cap: When to give up.
        min_confidence: The least confidence of a rule.
        min_lift: Skip rules that are clearly below this lift. Those within rounding are kept.
        consequents: For each code, whether a rule may conclude it. All may by default.
            With `Bitmaps` only a class may.
        stops_when_certain: With `Bitmaps`, leave out most rules that extend a certain one.
    """

    target: Target
    min_count: int
    sizes: Sizes
    cap: Cap
    min_confidence: float = 0.0
    consequents: Flags | None = None
    stops_when_certain: bool = False
    min_lift: float = 0.0


class Found(NamedTuple):
    """Tables as `families.to_table` makes them, and their number of rows."""

    tables: Tables
    rows: int

    @classmethod
    def counted(cls, tables: Tables) -> "Found":
        """Tables whose number of rows is not yet known."""
        kept = tables.persist()
        return cls(kept, steps.count_rows(kept))

    def shard_count(self, engine: Engine) -> int:
        """How many shards a step on these tables needs."""
        return engine.shard_count(self.rows * _BYTES_PER_RESULT)

    def sorted(self, by: Keys, engine: Engine) -> "Found":
        """The same rows in ascending order of `by`."""
        return Found(steps.sort(self.tables, by, self.shard_count(engine)), self.rows)


class Outcome(NamedTuple):
    """What one task found, and the number of sets in it."""

    task: int
    chunks: list[Families]
    sets: int


def find(data: Searchable, problem: Problem, engine: Engine) -> Found:
    """All sets or rules that the problem asks for."""
    outcomes = search_shards(data, problem, engine).persist()
    sets_by_task = outcomes.map(lambda shard: [(task, sets) for task, _, sets in shard]).reduce(
        _joined
    )
    sets = np.array([sets for _, sets in sorted(sets_by_task)], np.int64)
    total = int(sets.sum())
    problem.cap.check(total)

    shards = engine.shard_count(total * _BYTES_PER_RESULT)
    parts = slices_by_cost(sets, shards)
    code_count, threads = len(data.item_counts), engine.threads

    def split(shard: list[Outcome]) -> list[list[Outcome]]:
        return [
            [found for found in shard if part.start <= found.task < part.stop] for part in parts
        ]

    def write_out(pieces: list[list[Outcome]]) -> Iterator[pl.DataFrame]:
        in_order = sorted(_joined(pieces), key=lambda found: found.task)
        table = families.to_table(
            chunks_of(in_order),
            problem.sizes,
            code_count,
            problem.cap,
            threads,
            as_rules=problem.target == "rules",
        )
        # One task can hold most of the results, and later steps need blocks of bounded size.
        yield from table.iter_slices(2 * total // shards + 1) if len(table) else [table]

    return Found(outcomes.regroup(len(parts), split).flat_map(write_out), total)


def count(data: Searchable, problem: Problem, engine: Engine) -> int:
    """The number of results, which are not written out."""
    outcomes = search_shards(data, problem, engine)
    return outcomes.map(lambda shard: sum(found.sets for found in shard)).reduce(sum)


def chunks_of(outcomes: list[Outcome]) -> list[Families]:
    """The families of some tasks."""
    return _joined([found.chunks for found in outcomes])


def search_shards(
    data: Searchable, problem: Problem, engine: Engine, top: int | None = None
) -> Blocks[list[Outcome]]:
    """The outcomes of each shard. With `top`, those below the top are partly left out."""
    if isinstance(data, Bitmaps):
        return _search_bitmaps(data, problem, engine, top)
    return _search_rows(data, problem, engine, top)


def _search_rows(
    data: Transactions, problem: Problem, engine: Engine, top: int | None
) -> Blocks[list[Outcome]]:
    frequent = np.flatnonzero(data.item_counts >= problem.min_count)
    codes = frequent[np.argsort(-data.item_counts[frequent], kind="stable")].astype(np.uint32)
    counts, ranks = data.item_counts[codes], database.ranks_of(codes, len(data.item_counts))
    shards, threads = engine.shard_count(int(counts.sum()) * _SHARD_BYTES_PER_ITEM), engine.threads
    tasks = slices_by_cost(counts, _TASKS_PER_THREAD * threads.count * shards)
    owners = np.repeat(
        np.arange(len(tasks), dtype=np.uint32) % shards, [task.stop - task.start for task in tasks]
    )
    query, item_counts = _query(problem, codes, data), data.item_counts

    def search_shard(shard: int, pieces: list[Codes]) -> list[Outcome]:
        indexed, offsets = database.index(database.concatenate(pieces), len(codes), threads)
        roots = np.empty(len(codes), state.CANDIDATE)
        roots["item"], roots["count"] = np.arange(len(codes)), counts
        roots["start"], roots["stop"] = offsets[:-1], offsets[1:]
        # Frequent roots raise a threshold soonest. Otherwise the rare ones go first, because on
        # dense data their tasks are by far the longest.
        own = range(shard, len(tasks), shards)[:: 1 if top else -1]
        watch = Watch(problem.cap, problem.min_count, top, item_counts)
        found = threads.map_with(
            lambda: Searcher(indexed, query, watch), [roots[tasks[task]] for task in own]
        )
        return [Outcome(task, *outcome) for task, outcome in zip(own, found, strict=True)]

    def split(block: Csr) -> list[tuple[int, Codes]]:
        rows = database.concatenate(database.pack(block, ranks, threads))
        return list(enumerate(database.split(rows, owners, shards, whole=problem.target != "all")))

    return data.blocks.regroup(shards, split).map(
        lambda pieces: search_shard(pieces[0][0], [rows for _, rows in pieces])
    )


def _search_bitmaps(
    data: Bitmaps, problem: Problem, engine: Engine, top: int | None
) -> Blocks[list[Outcome]]:
    assert problem.target == "rules"
    counts = data.item_counts
    is_class = np.isin(np.arange(len(counts)), data.classes)
    is_wanted = is_class if problem.consequents is None else is_class & problem.consequents
    # The classes come first and are nobody's root, so every branch watches them.
    frequent = np.flatnonzero((counts >= problem.min_count) & (is_wanted | ~is_class))
    codes = frequent[np.lexsort((counts[frequent], ~is_class[frequent]))].astype(np.uint32)
    class_count = int(is_class[codes].sum())
    shards, threads = engine.shard_count(0), engine.threads
    cuts = slices_by_cost(np.ones(len(codes) - class_count, np.int64), 8 * threads.count * shards)
    tasks = [slice(class_count + cut.start, class_count + cut.stop) for cut in cuts]
    query = _query(problem, codes, data)._replace(consequents=is_wanted, are_classes=True)
    places, depth = data.places[codes], min(data.longest, problem.sizes.most) + 1

    def search_shard(shard: int, pieces: list[Ints]) -> list[Outcome]:
        words = bitmaps.join(pieces, spare=depth * threads.count)
        width, watch = words.shape[1], Watch(problem.cap, problem.min_count, top, counts)
        roots = np.zeros(len(codes), state.CANDIDATE)
        roots["item"], roots["count"] = np.arange(len(codes)), counts[codes]
        roots["start"] = (places.astype(np.int64) + 1) * width
        # Threads share the bitsets, and each keeps its paths in spare rows of its own.
        spare_rows = list(range(len(pieces[0]), len(words), depth))

        def new_worker() -> Callable[[slice], tuple[list[Families], int]]:
            searcher = Searcher(state.Database(*np.empty((2, 0), np.uint32)), query, watch)
            searcher.start_from_bitsets(words.ravel(), width, spare_rows.pop() * width)
            return partial(searcher.search, roots)

        own = range(shard, len(tasks), shards)[:: -1 if top else 1]
        found = threads.map_with(new_worker, [tasks[task] for task in own])
        return [Outcome(task, *outcome) for task, outcome in zip(own, found, strict=True)]

    copies = data.blocks.regroup(shards, lambda block: list(enumerate([block] * shards)))
    return copies.map(lambda pieces: search_shard(pieces[0][0], [words for _, words in pieces]))


def _query(problem: Problem, codes: Codes, data: Searchable) -> state.Query:
    for_lift = data.item_counts * (problem.min_lift * (1 - 1e-12) / max(data.row_count, 1))
    everything = np.ones(len(data.item_counts), np.bool_)
    return state.Query(
        target=_TARGETS[problem.target],
        min_count=problem.min_count,
        confidences=np.maximum(for_lift, problem.min_confidence),
        sizes=problem.sizes,
        codes=codes,
        consequents=everything if problem.consequents is None else problem.consequents,
        stops_when_certain=problem.stops_when_certain,
    )


def _joined(lists: list[list[Item]]) -> list[Item]:
    return [item for items in lists for item in items]
