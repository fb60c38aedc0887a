"""Applies rules to carts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from orework.baskets.algorithm.pruning import TIES, without_redundant
from orework.baskets.dataset.blocks import encode_lists, whole_baskets
from orework.baskets.dataset.items import Items
from orework.baskets.kernels.matching import EXCLUDED, NO_RULE, CartScratch, RuleIndex, find_offers
from orework.baskets.params import ItemNames
from orework.engine import Threads
from orework.engine.run import Run
from orework.kernels.arrays import Codes, Csr, Ints, offsets_of, writable
from orework.kernels.sorter import new_sorter
from orework.lattice.trie import Trie, build_trie
from orework.orders.dataset import Orders
from orework.progress import stop_if_cancelled
from orework.summary import Summary
from orework.tables import lists, steps
from orework.tables.grouping import group
from orework.tables.ids import UNKNOWN, Vocabulary, all_whole, decoded, look_up, order_keys
from orework.tables.steps import Tables

_BEST_FIRST = [-pl.col("confidence"), -pl.col("lift"), -pl.col("count"), *TIES]
_BYTES_PER_OFFER = 100


@dataclass(frozen=True)
class OfferIndex:
    """Rules indexed by their antecedents. Row r of `offers` is what rule r of the index offers."""

    offers: pl.DataFrame
    index: RuleIndex
    trie: Trie
    items: Items

    @classmethod
    def of(cls, rules: pl.DataFrame, items: Items, threads: Threads) -> "OfferIndex":
        """Index rules that hold codes. One with several consequents offers each of them."""
        # A rule is never the best for a cart if a better one needs only part of its antecedent.
        ranked = rules.sort(_BEST_FIRST).explode("consequent", empty_as_null=False)
        scored = ranked.with_columns(score=np.arange(len(ranked), 0, -1.0))
        single = without_redundant(scored, "score", threads)
        trie = build_trie(lists.to_csr(single["antecedent"]))
        by_node = np.argsort(trie.nodes).astype(np.uint32)
        rules_at = Csr(offsets_of(np.bincount(trie.nodes, minlength=len(trie.edges))), by_node)
        codes = single["consequent"]
        offers = pl.DataFrame(items.gather(codes))
        reasons = single["confidence", "lift", "antecedent"]
        offers = offers.hstack(items.decode(reasons, {"antecedent": "antecedent_labels"}, threads))
        index = RuleIndex(trie.edges, rules_at, codes.to_numpy().astype(np.uint32))
        return cls(offers.rechunk(), index, trie, items)

    def match(
        self, ids: pl.Series, rows: Csr, most: int, excluded: Codes, threads: Threads
    ) -> pl.DataFrame:
        """Each `basket` that a rule fits, and its best `rules`."""

        def new_worker() -> Callable[[slice], tuple[Ints, Codes]]:
            scratch = self.new_scratch()
            scratch.best[excluded] = EXCLUDED
            return partial(self.best_rules, rows, most, scratch)

        found = threads.map_with(new_worker, threads.slices(rows.row_count, least=100, most=5000))
        lengths, rules = (np.concatenate(column) for column in zip(*found, strict=True))
        fitted = np.flatnonzero(lengths)
        best = lists.from_arrays(offsets_of(lengths[fitted]), rules)
        return pl.DataFrame({"basket": ids[fitted], "rules": best})

    def new_scratch(self) -> CartScratch:
        """One thread's memory."""
        item_count = len(self.items)
        return CartScratch(
            walk=self.trie.new_walk(),
            item_sorter=new_sorter(item_count),
            rule_sorter=new_sorter(len(self.offers)),
            held=np.empty(item_count, np.uint32),
            offered=np.empty(item_count + 1, np.uint32),
            best=np.full(item_count, NO_RULE),
        )

    def best_rules(
        self, carts: Csr, most: int, scratch: CartScratch, part: slice
    ) -> tuple[Ints, Codes]:
        """For some of the carts, the number of their offers, and the rules behind those."""
        most, lengths = min(most, len(scratch.best)), np.empty(part.stop - part.start, np.int64)
        rules = np.empty(len(lengths) * most, np.uint32)
        done = used = 0
        while done < len(lengths):
            stop_if_cancelled()
            more_carts, more_rules = find_offers(
                carts, part.start + done, self.index, most, scratch, lengths[done:], rules[used:]
            )
            done, used = done + more_carts, used + more_rules
        return lengths, rules[:used].copy()


def _spell_out(matches: pl.DataFrame, offers: pl.DataFrame) -> pl.DataFrame:
    """A row for each of the rules that `OfferIndex.match` gave."""
    offsets, rules = lists.to_csr(matches["rules"])
    cart = np.arange(len(matches)).repeat(np.diff(offsets))
    table = offers[rules].insert_column(0, matches["basket"][cart])
    return with_ranks(table, pl.Series("rank", np.arange(1, len(rules) + 1) - offsets[cart]))


def with_ranks(offers: pl.DataFrame, ranks: pl.Series) -> pl.DataFrame:
    """Put the column of ranks in its place."""
    return offers.insert_column(offers.get_column_index("confidence"), ranks)


class _MatchStatistics(NamedTuple):
    """What the driver must know of some matches, and the carts' items that no rule has met."""

    rows: int
    size: int
    empty: pl.DataFrame
    has_whole_ids: bool
    unknown: Vocabulary

    @classmethod
    def of(cls, served: tuple[pl.DataFrame, pl.Series]) -> "_MatchStatistics":
        table, unknown = served
        rows, size = int(table["rules"].list.len().sum()), int(table.estimated_size())
        return cls(rows, size, table.clear(), all_whole(table["basket"]), Vocabulary(unknown))

    @classmethod
    def merge(cls, parts: list["_MatchStatistics"]) -> "_MatchStatistics":
        rows, sizes, empties, are_whole, unknown = zip(*parts, strict=True)
        return cls(sum(rows), sum(sizes), empties[0], all(are_whole), Vocabulary.merge(unknown))


def note_offers(
    summary: Summary, rows: int, most: int, unknown: pl.Series | Sequence[object]
) -> None:
    """Put the number of offers in the summary, and the carts' items that no rule has met."""
    if len(unknown):
        summary.notes.append(
            f"The rules have never met {len(unknown):,} of the carts' items,"
            f" such as {unknown[0]!r}."
        )
    summary.settings["n"], summary.counts["offers"] = most, rows


def make_offers(
    read: Orders | Tables,
    offer_index: OfferIndex,
    most: int,
    exclude: ItemNames | None,
    ignore_case: bool,
    run: Run,
) -> tuple[Tables, pl.Schema, int]:
    """The offers for what `read_baskets` gives, their columns and their number."""
    engine, threads = run.engine, run.engine.threads
    excluded = offer_index.items.find("exclude", [] if exclude is None else exclude)
    encode = partial(offer_index.items.encode, ignore_case=ignore_case)
    carts, known, basket_ids = read, None, None
    if isinstance(carts, Orders):
        carts.require(["basket", "item"], "carts")
        basket_ids = carts.basket_ids
        carts, catalogue = carts.select(["basket", "item"])
        known = catalogue.vocabulary

    def serve(table: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
        if known is None:
            ids, offsets, (values, vocabulary) = encode_lists(table, threads)
        else:
            ids, (offsets, values) = group(
                table["basket"], writable(table["item"].to_numpy()), threads
            )
            ids, vocabulary = decoded(ids, basket_ids), known
        assert ids is not None
        codes = encode(vocabulary.ids)
        rows = Csr(offsets, look_up(values, codes, threads))
        matches = offer_index.match(ids, rows, most, excluded, threads)
        return matches, vocabulary.ids.filter(codes == UNKNOWN)

    with run.summary.phase("match"):
        if "basket" not in steps.schema_of(carts):
            carts = steps.number_rows(carts, "basket")
        served = whole_baskets(carts, engine).map(serve).persist()
        rows, size, empty, as_numbers, unknown = served.map(_MatchStatistics.of).reduce(
            _MatchStatistics.merge
        )
        shards = engine.shard_count(size + rows * _BYTES_PER_OFFER)
        matches = steps.sort(
            served.map(lambda pair: pair[0]), order_keys("basket", as_numbers), shards
        )
        tables = matches.map(partial(_spell_out, offers=offer_index.offers))
    note_offers(run.summary, rows, most, unknown.ids)
    return tables, _spell_out(empty, offer_index.offers).schema, rows
