"""Runs a search, and puts its results in an order that no number of shards or threads changes."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from orework.engine import Engine
from orework.engine.threads import slices_by_cost
from orework.lattice import families
from orework.lattice.branches import search_branches
from orework.lattice.kernels.families import Families
from orework.lattice.problem import Outcome, Problem, Searchable
from orework.tables import steps
from orework.tables.steps import Keys, Tables

Item = TypeVar("Item")

_BYTES_PER_RESULT = 200
# Ctrl-C waits for Polars to finish a sort or a join, so none is given more rows than these.
_MOST_ROWS_PER_STEP = 1_000_000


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
        quick = self.rows // _MOST_ROWS_PER_STEP + 1
        return max(engine.shard_count(self.rows * _BYTES_PER_RESULT), quick)

    def pieces(self) -> Tables:
        """The tables, cut short enough to go into such a step."""
        return self.tables.flat_map(partial(_slices, most=_MOST_ROWS_PER_STEP))

    def sorted(self, by: Keys, engine: Engine) -> "Found":
        """The same rows in ascending order of `by`."""
        return Found(steps.sort(self.pieces(), by, self.shard_count(engine)), self.rows)


def find(data: Searchable, problem: Problem, engine: Engine) -> Found:
    """All sets or rules that the problem asks for."""
    outcomes = search_branches(data, problem, engine).persist()
    by_root = outcomes.map(lambda shard: [(root, sets) for root, _, sets in shard]).reduce(_joined)
    roots, sets = np.array(sorted(by_root), np.int64).reshape(-1, 2).T
    total = int(sets.sum())
    problem.cap.check(total)

    shards = engine.shard_count(total * _BYTES_PER_RESULT)
    boundaries = roots[[part.start for part in slices_by_cost(sets, shards)[1:]]]
    code_count, threads = len(data.item_counts), engine.threads

    def split(shard: list[Outcome]) -> list[list[Outcome]]:
        pieces: list[list[Outcome]] = [[] for _ in range(len(boundaries) + 1)]
        for found in shard:
            pieces[np.searchsorted(boundaries, found.root, "right")].append(found)
        return pieces

    def write_out(pieces: list[list[Outcome]]) -> Iterator[pl.DataFrame]:
        in_order = sorted(_joined(pieces), key=lambda found: found.root)
        table = families.to_table(
            chunks_of(in_order),
            problem.sizes,
            code_count,
            problem.cap,
            threads,
            as_rules=problem.target == "rules",
        )
        # One task can hold most of the results, and later steps need blocks of bounded size.
        yield from _slices(table, 2 * total // shards + 1)

    return Found(outcomes.shuffle(len(boundaries) + 1, split).flat_map(write_out), total)


def count(data: Searchable, problem: Problem, engine: Engine) -> int:
    """The number of results, which are not written out."""
    outcomes = search_branches(data, problem, engine)
    return outcomes.map(lambda shard: sum(found.sets for found in shard)).reduce(sum)


def chunks_of(outcomes: list[Outcome]) -> list[Families]:
    """The families of some branches."""
    return _joined([found.chunks for found in outcomes])


def _slices(table: pl.DataFrame, most: int) -> list[pl.DataFrame]:
    return list(table.iter_slices(most)) or [table]


def _joined(lists: list[list[Item]]) -> list[Item]:
    return [item for items in lists for item in items]
