"""Gives each customer the best rules that fit."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from orework import memory
from orework.actions.dataset.attributes import Attributes
from orework.actions.dataset.cells import Block, Text, to_block
from orework.actions.dataset.reading import columns_to_read
from orework.actions.kernels.advice import Rows, RuleIndex, match_rules
from orework.actions.model import sets
from orework.actions.model.rules import RuleModel, RuleSet
from orework.actions.model.text import RuleText
from orework.actions.params import AdviceParams
from orework.engine import Threads
from orework.io.columns import listed
from orework.io.read import Column, Role, Source
from orework.kernels.arrays import Codes, Csr, Ints, offsets_of
from orework.kernels.bits import LANE
from orework.lattice.trie import find_redundant, first_equals
from orework.tables import steps
from orework.tables.steps import Tables

_ROWS_PER_TASK = 1 << 14


class _Advised(NamedTuple):
    """A block's advice, its numbers of customers and of those advised, and its unknown values."""

    table: pl.DataFrame
    customers: int
    advised: int
    unknown: set[str]


@dataclass(frozen=True)
class _Adviser:
    """Rules indexed by what they ask. Row r of `offers` describes rule r of `index`."""

    offers: pl.DataFrame
    index: RuleIndex
    offsets: Ints
    attributes: Attributes
    most: int

    def advise(self, table: pl.DataFrame, threads: Threads) -> _Advised:
        members = self.attributes.members
        block = to_block(table.drop("id"), self.attributes.wanted, threads)
        lengths, rules = self._match(block, threads)
        rows = np.arange(len(lengths)).repeat(lengths)
        ranks = np.arange(1, len(rules) + 1) - offsets_of(lengths)[rows]
        advice = pl.DataFrame({"id": table["id"].gather(rows), "rank": ranks})
        unknown = {
            f"{attribute.name} = {value}"
            for attribute, cells in zip(members, block.columns, strict=True)
            if isinstance(cells, Text)
            for value in attribute.unknown(cells.values)
        }
        advised = int(np.count_nonzero(lengths))
        return _Advised(advice.hstack(self.offers[rules]), len(lengths), advised, unknown)

    def _match(self, block: Block, threads: Threads) -> tuple[Ints, Codes]:
        columns = self.attributes.to_columns(block, threads)
        offsets = self.offsets[np.concatenate([column.items for column in columns])]
        starts = offsets_of(np.array([len(column.items) for column in columns]))

        def match(part: slice) -> tuple[Ints, Codes]:
            rows = Rows(np.stack([column.codes[part] for column in columns]), starts, offsets)
            lengths = np.empty(part.stop - part.start, np.int64)
            rules = memory.empty(len(lengths) * self.most, np.uint32)
            used = match_rules(rows, self.index, self.most, np.full(2 * LANE, -1), lengths, rules)
            return lengths, rules[:used].copy()

        parts = threads.slices(block.row_count, least=_ROWS_PER_TASK, most=_ROWS_PER_TASK)
        lengths, rules = zip(*threads.map(match, parts), strict=True)
        return np.concatenate(lengths), np.concatenate(rules)


def give_advice(
    model: RuleModel, source: Source, params: AdviceParams
) -> tuple[Tables, pl.Schema, int]:
    """Up to `params.n` different actions for each row, with their columns and their number."""
    threads, summary, id, most = source.run.engine.threads, source.run.summary, params.id, params.n
    with summary.phase("index"):
        adviser = _new_adviser(model, most, threads)
    with summary.phase("read"):
        columns = columns_to_read(source, adviser.attributes.wanted)
        if id is None:
            tables = steps.number_rows(source.read(columns), "id")
        else:
            tables = source.read({"id": Column(id, Role.ID)} | columns)
    with summary.phase("match"):
        blocks = tables.map(lambda table: adviser.advise(table, threads)).persist()
        found = blocks.map(lambda each: (each.table.schema, len(each.table), *each[1:])).collect()
    schemas, rows, customers, advised, unknown = zip(*found, strict=True)
    summary.settings["n"] = most
    summary.counts |= {"customers": sum(customers), "advised": sum(advised)}
    if unseen := sorted(set().union(*unknown)):
        summary.notes.append(
            f"These values were not mined, so no rule tests them: {listed(unseen)}."
        )
    return blocks.map(lambda each: each.table), schemas[0], sum(rows)


def _new_adviser(model: RuleModel, most: int, threads: Threads) -> _Adviser:
    rules, atoms = _worth_advising(model), model.atoms
    changes = sets.where(rules.atoms(atoms), atoms.before != atoms.after)
    actions = first_equals(changes)
    # A rule is never chosen if a better one asks less, and either has its action or is enough.
    rivals = (actions if most > 1 else np.zeros_like(actions)).astype(np.uint32)
    tests = sets.take(rules.terms, rules.pairs.before)
    needed = np.flatnonzero(
        ~find_redundant(tests, -np.arange(len(actions), dtype=np.float64), threads, rivals)
    )
    rules, tests = rules.take(needed), sets.take(tests, needed)

    text = RuleText(rules.atoms(atoms), atoms, model.attributes)
    gain = [] if model.value is None else [pl.col("cost"), pl.col("gain").alias("profit")]
    offers = rules.metrics.select(
        text.actions().alias("action"),
        text.sentences().alias("rule"),
        (pl.col("before_hits") / pl.col("before_cover")).alias("risk"),
        pl.col("effect", "effect_low", "effect_high"),
        *gain,
    )
    attributes, tests = _only_tested(model.attributes, tests)
    index, offsets = _index(tests, attributes, actions[needed])
    return _Adviser(offers.rechunk(), index, offsets, attributes, min(most, max(len(needed), 1)))


def _worth_advising(model: RuleModel) -> RuleSet:
    """The rules that promise a gain, from the best for one customer."""
    effect = pl.col("effect")
    gain = effect if model.value is None else effect * model.value - pl.col("cost")
    # The largest effects are those of small groups, by chance. The lower bound allows for that.
    score = "effect_low" if model.value is None else "gain"
    metrics = model.rules.metrics.with_columns(gain=gain).filter(pl.col("gain") > 0)
    return RuleSet(model.rules.terms, metrics.sort(score, descending=True, maintain_order=True))


def _only_tested(attributes: Attributes, tests: Csr) -> tuple[Attributes, Csr]:
    """The attributes that the terms test, or else the first, and the terms in their items."""
    tested = np.unique(attributes.of_item[tests.values]).tolist() or [0]
    items = np.cumsum(np.isin(attributes.of_item, tested), dtype=np.uint32) - 1
    return Attributes([attributes.members[at] for at in tested]), tests._replace(
        values=items[tests.values]
    )


def _index(tests: Csr, attributes: Attributes, actions: Ints) -> tuple[RuleIndex, Ints]:
    """Bitsets of the rules, and for each item the start of those that it leaves open."""
    count = tests.row_count
    width, rules = -(-count // (64 * LANE)) * LANE, np.arange(count).repeat(sets.sizes(tests))
    # Items that no rule tests share their attribute's bitset, of the rules that ignore it.
    tested, own = np.unique(tests.values, return_inverse=True)
    shared, of_item = len(attributes.members), attributes.of_item
    words, offsets = np.zeros((shared + len(tested), width), np.int64), of_item.astype(np.int64)
    offsets[tested] = shared + np.arange(len(tested))
    bits = np.left_shift(1, rules & 63)
    words[:shared] = np.packbits(np.arange(64 * width) < count, bitorder="little").view(np.int64)
    np.bitwise_xor.at(words, (of_item[tests.values], rules >> 6), bits)
    words[shared:] = words[of_item[tested]]
    np.bitwise_or.at(words, (shared + own, rules >> 6), bits)
    return RuleIndex(words.ravel(), width, actions), offsets * width
