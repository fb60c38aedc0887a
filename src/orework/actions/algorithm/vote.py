"""The MR-Random Forest vote: mine each split alone, and keep what most of the splits find."""

from collections.abc import Callable
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import polars as pl

from orework.actions.dataset.cells import Block
from orework.actions.dataset.rows import GOLDEN, scramble, with_row_numbers
from orework.actions.dataset.table import DecisionTable, to_bitmaps, to_bitsets
from orework.actions.model import measures, sets
from orework.actions.model.rules import RuleSet
from orework.actions.params import Confidences, SearchParams
from orework.engine import Blocks, Engine, Threads
from orework.engine.local import LocalEngine
from orework.engine.threads import slices_by_cost
from orework.errors import ParameterError
from orework.kernels.arrays import Codes, Ints, offsets_of
from orework.lattice.bitmaps import Bitmaps
from orework.lattice.branches import fits_a_shard
from orework.lattice.kernels.rows import END

# Finds the rules of one split that have at least this support.
Voter = Callable[[Bitmaps, int, Engine], RuleSet]


class Outcome(NamedTuple):
    """The rules that won, and the number that any split voted for."""

    rules: RuleSet
    tried: int


def hold_vote(
    dataset: DecisionTable,
    params: SearchParams,
    voter: Voter,
    min_count: int,
    least: Confidences,
    engine: Engine,
) -> Outcome:
    """The winners, with their `votes`, mean `count` and `confidence`, and summed counts."""
    if params.splits > dataset.row_count:
        raise ParameterError(
            f"{dataset.row_count:,} rows cannot be cut into {params.splits:,} splits.\n"
            "Ask for fewer."
        )
    ballots = _mine_splits(dataset, params, voter, params.least_in_split(min_count), engine)
    terms, metrics = _pool(ballots)
    keys = metrics["before"].to_numpy() * terms.row_count
    _, firsts, rules = np.unique(
        keys + metrics["after"].to_numpy(), return_index=True, return_inverse=True
    )
    counts = hits, cover, after_hits, after_cover, _ = measures.counts(metrics)
    votes, scale = np.bincount(rules), 1 if params.is_literal else params.splits

    def total(entries: Ints) -> Ints:
        return np.bincount(rules, entries).astype(np.int64)

    support = scale * total(np.minimum(hits, after_hits))
    wins = (2 * votes > params.splits) & (support >= min_count * votes)
    wins &= measures.are_confident(counts, least, rules)
    means = metrics[firsts].with_columns(
        *(pl.Series(name, total(each)) for name, each in zip(measures.COUNTS, counts, strict=True)),
        votes=votes,
        count=support / votes,
        confidence=np.bincount(rules, hits / cover * (after_hits / after_cover)) / votes,
    )
    return Outcome(RuleSet(terms, means.filter(wins)), len(votes))


def assign_splits(rows: Ints, row_count: int, params: SearchParams) -> Ints:
    """The split of each of these rows, by its number in the whole table.

    A shuffle assigns rows round-robin, and starts each turn at a random split. So the splits' sizes
    differ by one at most, and a sorted column spreads evenly.
    """
    if not params.shuffle:
        return rows * params.splits // row_count
    turns = (rows // params.splits).astype(np.uint64)
    mixed = scramble(turns + np.uint64((params.seed + 1) * GOLDEN % 2**64))
    return (rows + (mixed >> np.uint64(2)).astype(np.int64)) % params.splits


def _mine_splits(
    dataset: DecisionTable, params: SearchParams, voter: Voter, min_count: int, engine: Engine
) -> list[RuleSet]:
    """The rules of each split, in the order of the splits."""
    attributes, places, threads = dataset.attributes, dataset.places(min_count), engine.threads
    partitioned = _partition(dataset, params, places, threads)

    def mine_split(engine: Engine, blocks: Blocks[Ints]) -> RuleSet:
        return voter(to_bitmaps(blocks, attributes, places), min_count, engine)

    def mine_share(pieces: list[list[Ints]]) -> list[RuleSet]:
        splits = list(zip(*pieces, strict=True))
        alone = LocalEngine(Threads(max(threads.count // len(splits), 1)))
        return threads.map(lambda split: mine_split(alone, alone.spread(split)), splits)

    size = dataset.row_count * int(np.count_nonzero(places != END)) // 8
    if not fits_a_shard(size // params.splits, engine):
        # One split after the other has the whole engine.
        kept = partitioned.persist()
        return [mine_split(engine, kept.map(itemgetter(split))) for split in range(params.splits)]
    shares = slices_by_cost(np.ones(params.splits, np.int64), engine.shard_count(size))
    by_share = partitioned.shuffle(len(shares), lambda pieces: [pieces[share] for share in shares])
    return [ballot for share in by_share.map(mine_share).collect() for ballot in share]


def _partition(
    dataset: DecisionTable, params: SearchParams, places: Codes, threads: Threads
) -> Blocks[list[Ints]]:
    """For each block, the bitsets of its rows in each split."""
    attributes, row_count = dataset.attributes, dataset.row_count

    def partition(numbered: tuple[int, Block]) -> list[Ints]:
        start, block = numbered
        splits = assign_splits(start + np.arange(block.row_count), row_count, params)
        order = np.argsort(splits.astype(np.min_scalar_type(params.splits)), kind="stable")
        members = np.split(order, np.bincount(splits, minlength=params.splits).cumsum()[:-1])
        return threads.map(
            lambda rows: to_bitsets(block.take(rows), attributes, places, Threads(1)), members
        )

    return with_row_numbers(dataset.blocks).map(partition)


def _pool(ballots: list[RuleSet]) -> RuleSet:
    """All splits' rules in one set, where equal terms have equal indexes."""
    terms = sets.concatenate([ballot.terms for ballot in ballots])
    starts = offsets_of(np.array([ballot.terms.row_count for ballot in ballots]))[:-1]
    shifts = starts.repeat([len(ballot.metrics) for ballot in ballots])
    same, distinct = sets.encode(terms)
    pooled = RuleSet(distinct, pl.concat(each.metrics for each in ballots))
    before, after = (same[index + shifts] for index in pooled.pairs)
    return pooled._replace(metrics=pooled.metrics.with_columns(before=before, after=after))
