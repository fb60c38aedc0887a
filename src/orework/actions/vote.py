"""The MR-Random Forest vote: mine each split alone, and keep what most of the splits find."""

from collections.abc import Callable
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import polars as pl

from orework.actions import measures, sets
from orework.actions.cases import Cases, to_bitmaps, to_bitsets
from orework.actions.cells import Block
from orework.actions.request import Confidences, Vote
from orework.actions.ruleset import RuleSet
from orework.engine import Blocks, Engine, Threads
from orework.engine.local import LocalEngine
from orework.engine.threads import slices_by_cost
from orework.errors import ParameterError
from orework.kernels.arrays import Codes, Ints, offsets_of
from orework.lattice.bitmaps import Bitmaps
from orework.lattice.branches import fits_a_shard
from orework.lattice.kernels.rows import END
from orework.lattice.trie import first_equals

_GOLDEN = 0x9E37_79B9_7F4A_7C15

# Finds the rules of one split that have at least this support.
Voter = Callable[[Bitmaps, int, Engine], RuleSet]


class Outcome(NamedTuple):
    """The rules that won, and the number that any split voted for."""

    rules: RuleSet
    tried: int


def hold_vote(
    cases: Cases, vote: Vote, voter: Voter, min_count: int, least: Confidences, engine: Engine
) -> Outcome:
    """The winners, with their `votes`, mean `count` and `confidence`, and summed counts."""
    if vote.splits > cases.row_count:
        raise ParameterError(
            f"{cases.row_count:,} rows cannot be cut into {vote.splits:,} splits.\nAsk for fewer."
        )
    ballots = _poll(cases, vote, voter, vote.least_in_split(min_count), engine)
    terms, figures = _pool(ballots)
    keys = figures["before"].to_numpy() * terms.row_count
    _, firsts, rules = np.unique(
        keys + figures["after"].to_numpy(), return_index=True, return_inverse=True
    )
    counts = hits, cover, after_hits, after_cover, _ = measures.counts(figures)
    votes, scale = np.bincount(rules), 1 if vote.is_literal else vote.splits

    def total(entries: Ints) -> Ints:
        return np.bincount(rules, entries).astype(np.int64)

    support = scale * total(np.minimum(hits, after_hits))
    wins = (2 * votes > vote.splits) & (support >= min_count * votes)
    wins &= measures.are_confident(counts, least, rules)
    means = figures[firsts].with_columns(
        *(pl.Series(name, total(each)) for name, each in zip(measures.COUNTS, counts, strict=True)),
        votes=votes,
        count=support / votes,
        confidence=np.bincount(rules, hits / cover * (after_hits / after_cover)) / votes,
    )
    return Outcome(RuleSet(terms, means.filter(wins)), len(votes))


def assign_splits(rows: Ints, row_count: int, vote: Vote) -> Ints:
    """The split of each of these rows, by its number in the whole table.

    A shuffle deals the rows like cards, each round from a random split on. So the splits' sizes
    differ by one at most, and a sorted column spreads evenly.
    """
    if not vote.shuffle:
        return rows * vote.splits // row_count
    mixed = (rows // vote.splits).astype(np.uint64) + np.uint64((vote.seed + 1) * _GOLDEN % 2**64)
    for shift in (32, 29, 32):
        mixed *= np.uint64(_GOLDEN)
        mixed ^= mixed >> np.uint64(shift)
    return (rows + (mixed >> np.uint64(2)).astype(np.int64)) % vote.splits


def _poll(cases: Cases, vote: Vote, voter: Voter, min_count: int, engine: Engine) -> list[RuleSet]:
    """The rules of each split, in the order of the splits."""
    attributes, places, threads = cases.attributes, cases.places(min_count), engine.threads
    dealt = _deal(cases, vote, places, threads)

    def mine_split(engine: Engine, blocks: Blocks[Ints]) -> RuleSet:
        return voter(to_bitmaps(blocks, attributes, places), min_count, engine)

    def mine_share(pieces: list[list[Ints]]) -> list[RuleSet]:
        splits = list(zip(*pieces, strict=True))
        alone = LocalEngine(Threads(max(threads.count // len(splits), 1)))
        return threads.map(lambda split: mine_split(alone, alone.spread(split)), splits)

    size = cases.row_count * int(np.count_nonzero(places != END)) // 8
    if not fits_a_shard(size // vote.splits, engine):
        # One split after the other has the whole engine.
        kept = dealt.persist()
        return [mine_split(engine, kept.map(itemgetter(split))) for split in range(vote.splits)]
    shares = slices_by_cost(np.ones(vote.splits, np.int64), engine.shard_count(size))
    by_share = dealt.shuffle(len(shares), lambda pieces: [pieces[share] for share in shares])
    return [ballot for share in by_share.map(mine_share).collect() for ballot in share]


def _deal(cases: Cases, vote: Vote, places: Codes, threads: Threads) -> Blocks[list[Ints]]:
    """For each block, the bitsets of its rows in each split."""
    attributes, row_count, numbered = cases.attributes, cases.row_count, cases.blocks.enumerate()
    starts = offsets_of(np.array(numbered.map(lambda pair: pair[1].row_count).collect()))

    def deal(numbered_block: tuple[int, Block]) -> list[Ints]:
        index, block = numbered_block
        splits = assign_splits(np.arange(starts[index], starts[index + 1]), row_count, vote)
        order = np.argsort(splits.astype(np.min_scalar_type(vote.splits)), kind="stable")
        members = np.split(order, np.bincount(splits, minlength=vote.splits).cumsum()[:-1])
        return threads.map(
            lambda rows: to_bitsets(block.take(rows), attributes, places, Threads(1)), members
        )

    return numbered.map(deal)


def _pool(ballots: list[RuleSet]) -> RuleSet:
    """All splits' rules in one set, where equal terms have equal indexes."""
    terms = sets.concatenate([ballot.terms for ballot in ballots])
    starts = offsets_of(np.array([ballot.terms.row_count for ballot in ballots]))[:-1]
    shifts = starts.repeat([len(ballot.figures) for ballot in ballots])
    pooled, same = RuleSet(terms, pl.concat(each.figures for each in ballots)), first_equals(terms)
    before, after = (same[index + shifts] for index in pooled.pairs)
    return pooled._replace(figures=pooled.figures.with_columns(before=before, after=after))
