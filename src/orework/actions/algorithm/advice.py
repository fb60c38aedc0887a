"""Gives each customer a risk, and the best rules that fit."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from orework import memory
from orework.actions.dataset.attributes import Attribute, Attributes
from orework.actions.dataset.cells import Block, ColumnSpec, Text, to_block
from orework.actions.dataset.reading import columns_to_read
from orework.actions.dataset.rows import Rows
from orework.actions.kernels.advice import CodedRows, RuleIndex, match_rules
from orework.actions.model import sets
from orework.actions.model.risk import RiskModel
from orework.actions.model.rules import ADJUSTED, RAW, RuleModel, RuleSet, encode_actions
from orework.actions.model.text import RuleText
from orework.actions.params import AdviceParams
from orework.engine import Threads
from orework.errors import InputError
from orework.io.columns import listed
from orework.io.read import Column, Role, Source
from orework.kernels.arrays import Codes, Csr, Floats, Ints, offsets_of
from orework.kernels.bits import LANE
from orework.lattice.trie import find_redundant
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
    """Rules indexed by what they ask, and the model of risk.

    Attributes:
        offers: Row r describes rule r of `index`.
        index: The rules.
        offsets: For each item of `tested`, the start of the rules that it leaves open.
        tested: The attributes that the rules test, which are the first to be read.
        read: All attributes to read, under their places in the model.
        most: The most actions for one customer.
        risk: Without it, only the customers whom a rule fits get a row.
    """

    offers: pl.DataFrame
    index: RuleIndex
    offsets: Ints
    tested: Attributes
    read: dict[int, Attribute]
    most: int
    risk: RiskModel | None

    @property
    def wanted(self) -> list[ColumnSpec]:
        return [ColumnSpec(each.name, each.holds_numbers) for each in self.read.values()]

    def advise(self, table: pl.DataFrame, threads: Threads) -> _Advised:
        block = to_block(table.drop("id"), self.wanted, threads)
        lengths, rules = self._match(block, threads)
        shown = np.maximum(lengths, 1) if self.risk else lengths
        rows = np.arange(len(shown)).repeat(shown)
        ranks = pl.Series("rank", np.arange(1, len(rows) + 1) - offsets_of(shown)[rows])
        places, has_action = np.zeros(len(rows), np.uint32), pl.Series(lengths[rows] > 0)
        places[has_action.to_numpy()] = rules
        offers = self.offers.select(pl.all().gather(pl.when(has_action).then(pl.Series(places))))
        if self.risk:
            risks = self._predict(self.risk, block, threads)
            offers, ranks = offers.with_columns(risk=risks[rows]), ranks.set(~has_action, None)
        unknown = {
            f"{attribute.name} = {value}"
            for attribute, cells in zip(self.read.values(), block.columns, strict=True)
            if isinstance(cells, Text)
            for value in attribute.unknown(cells.values)
        }
        advice = pl.DataFrame([table["id"].gather(rows), ranks]).hstack(offers)
        return _Advised(advice, len(lengths), int(np.count_nonzero(lengths)), unknown)

    def _predict(self, risk: RiskModel, block: Block, threads: Threads) -> Floats:
        def predict(part: slice) -> Floats:
            cells = block.take(part)
            codes = Rows.of(cells, list(self.read.values())).codes
            return risk.predict(dict(zip(self.read, codes, strict=True)), cells.row_count)

        parts = threads.slices(block.row_count, least=_ROWS_PER_TASK, most=4 * _ROWS_PER_TASK)
        return np.concatenate(threads.map(predict, parts))

    def _match(self, block: Block, threads: Threads) -> tuple[Ints, Codes]:
        columns = self.tested.to_columns(block, threads)
        offsets = self.offsets[np.concatenate([column.items for column in columns])]
        starts = offsets_of(np.array([len(column.items) for column in columns]))

        def match(part: slice) -> tuple[Ints, Codes]:
            rows = CodedRows(np.stack([column.codes[part] for column in columns]), starts, offsets)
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
        adviser = _new_adviser(model, source, most)
    with summary.phase("read"):
        columns = columns_to_read(source, adviser.wanted)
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


def _new_adviser(model: RuleModel, source: Source, most: int) -> _Adviser:
    threads = source.run.engine.threads
    rules, atoms = _worth_advising(model), model.atoms
    actions, _ = encode_actions(rules.atoms(atoms), atoms)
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
        pl.col(*RAW, *(ADJUSTED if rules.is_adjusted else ())),
        *gain,
    )
    tested, tests = _only_tested(model.attributes, tests)
    attributes, risk = Attributes(list(tested.values())), model.risk.model if model.risk else None
    index, offsets = _index(tests, attributes, actions[needed])
    read = tested | (_predictors(model.attributes, risk, source) if risk else {})
    most = min(most, max(len(needed), 1))
    return _Adviser(offers.rechunk(), index, offsets, attributes, read, most, risk)


def _predictors(attributes: Attributes, risk: RiskModel, source: Source) -> dict[int, Attribute]:
    """Those of the risk's attributes that the rows have."""
    found, absent = {}, []
    for column in sorted(risk.columns):
        try:
            source.resolve((attribute := attributes.members[column]).name)
            found[column] = attribute
        except InputError:
            absent.append(attribute.name)
    if absent:
        source.run.summary.notes.append(
            f"The rows have no {listed(absent)}, so the risk is that of an average customer there."
        )
    return found


def _worth_advising(model: RuleModel) -> RuleSet:
    """The rules that promise a gain, from the best for one customer."""
    effect, low, _ = map(pl.col, model.rules.deciding)
    gain = effect if model.value is None else effect * model.value - pl.col("cost")
    is_worthy = (gain > 0) & (low > 0) if model.rules.is_adjusted else gain > 0
    # The largest effects are those of small groups, by chance. The lower bound allows for that.
    score = low if model.value is None else gain
    metrics = model.rules.metrics.with_columns(gain=gain).filter(is_worthy)
    return RuleSet(model.rules.terms, metrics.sort(score, descending=True, maintain_order=True))


def _only_tested(attributes: Attributes, tests: Csr) -> tuple[dict[int, Attribute], Csr]:
    """The attributes that the terms test, or else a flexible one, and the terms in their items."""
    tested = np.unique(attributes.of_item[tests.values]).tolist() or [len(attributes.members) - 2]
    items = np.cumsum(np.isin(attributes.of_item, tested), dtype=np.uint32) - 1
    return {at: attributes.members[at] for at in tested}, tests._replace(values=items[tests.values])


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
