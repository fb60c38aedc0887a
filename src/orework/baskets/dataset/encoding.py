"""From the input to encoded baskets, with every item counted."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from orework.baskets.dataset.blocks import (
    BasketBlock,
    encode_lists,
    whole_baskets,
    with_shared_codes,
)
from orework.baskets.dataset.checks import check_baskets
from orework.baskets.dataset.codebook import Codebook
from orework.baskets.dataset.forms import read_baskets
from orework.baskets.dataset.groups import group_names, with_groups
from orework.baskets.dataset.items import Items
from orework.baskets.dataset.lines import Encoding, encode_lines
from orework.baskets.dataset.sequences import with_later_items
from orework.baskets.dataset.statistics import Statistics
from orework.baskets.params import ScopeParams, SequenceParams
from orework.engine import Blocks, EngineChoice, Threads
from orework.engine.run import Run
from orework.errors import InputError, ParameterError
from orework.io.read import Data, note_case_variants
from orework.kernels.arrays import Csr, Ints
from orework.lattice.database import Transactions
from orework.orders.dataset import Orders
from orework.orders.labels import with_labels
from orework.orders.params import OrderParams
from orework.tables.ids import Encoded, encode_ids, look_up
from orework.tables.steps import Tables


@dataclass(frozen=True)
class BasketSpec:
    """How to make baskets from an input."""

    columns: OrderParams = field(default_factory=OrderParams)
    scope: ScopeParams = field(default_factory=ScopeParams)
    sequence: SequenceParams = field(default_factory=SequenceParams)
    leading_id: bool | None = None
    ignore_case: bool = False

    @classmethod
    def of(cls, call: Mapping[str, Any]) -> "BasketSpec":
        """From a call's arguments."""
        params = OrderParams.of(call), ScopeParams.of(call), SequenceParams.of(call)
        return cls(*params, call["leading_id"], bool(call["reading"].get("ignore_case")))

    @property
    def is_by_customer(self) -> bool:
        """Whether the column of groups is that of the customers."""
        by, customer = (
            str(name).strip().casefold() for name in (self.scope.by, self.columns.customer)
        )
        return self.scope.by is not None and by == customer

    @property
    def within(self) -> str | None:
        """The span of time in which later orders count."""
        return None if self.sequence.within is None else str(self.sequence.within)


@dataclass(frozen=True)
class Baskets:
    """Encoded baskets, ready to be searched and counted.

    Attributes:
        blocks: The baskets.
        codebook: What their codes stand for.
        statistics: The counts of the codes, and the sizes of the baskets.
        spec: How they were made.
        money_scale: The units of a block's `amounts` in one of money, if it has those.
        has_customers: Whether the blocks have `customers`.
    """

    blocks: Blocks[BasketBlock]
    codebook: Codebook
    statistics: Statistics
    spec: BasketSpec
    money_scale: float | None
    has_customers: bool

    @cached_property
    def group_sizes(self) -> Ints:
        """The number of baskets in each group."""
        return self.statistics.group_sizes(self.codebook.group_count)

    @property
    def transactions(self) -> Transactions:
        """The baskets as a search takes them."""
        rows = self.blocks.map(lambda block: block.rows)
        return Transactions(rows, self.statistics.item_counts, int(self.group_sizes.sum()))

    def without_totals(self) -> "Baskets":
        """The same baskets without money and customers, which are quicker to count in."""
        blocks = self.blocks.map(lambda block: block._replace(amounts=None, customers=None))
        return replace(self, blocks=blocks, money_scale=None, has_customers=False)

    def __len__(self) -> int:
        return int(self.group_sizes.sum())


def load_baskets(
    data: "Data | Orders",
    spec: BasketSpec,
    reading: Mapping[str, Any],
    engine: EngineChoice,
    threads: int | None,
) -> tuple[Baskets, Run]:
    """Read and encode the `data` of a call. The run is for the call to go on with."""
    if isinstance(data, Orders):
        given = {**spec.columns.present(), "leading_id": spec.leading_id, **reading}
        orders = data.for_call(given, engine, threads)
        spec = replace(spec, columns=orders.params, ignore_case=orders.ignore_case)
        with orders.summary.phase("read"):
            return _encode(orders, spec, None, orders.run), orders.run
    run = Run.start(data, engine, threads)
    with run.summary.phase("read"):
        return _encode(
            _read(data, spec, reading, run), spec, reading, run, isinstance(data, list | tuple)
        ), run


def _read(data: Data, spec: BasketSpec, reading: Mapping[str, Any], run: Run) -> Orders | Tables:
    """A table of labels is joined later, as it suits every form of baskets."""
    columns, scope = spec.columns, spec.scope
    if columns.labels is not None:
        columns = replace(columns, label=None, labels=None)
    keep = [scope.by] if isinstance(scope.by, str) and scope.groups is None else []
    read = read_baskets(data, run, columns, keep=keep, leading_id=spec.leading_id, reading=reading)
    return replace(read, basket_ids=None) if isinstance(read, Orders) else read  # No rule has one.


def _encode(
    read: Orders | Tables,
    spec: BasketSpec,
    reading: Mapping[str, Any] | None,
    run: Run,
    is_listed: bool = False,
) -> Baskets:
    if isinstance(read, Orders):
        orders = with_groups(read, spec.scope, ignore_case=spec.ignore_case)
        encoding = encode_lines(orders, spec.within)
    else:
        encoding = _encode_lists(read, spec, run)
    blocks, items, threads = encoding.blocks, encoding.items, run.engine.threads
    if (columns := spec.columns).labels is not None and reading is not None:
        items = Items.of(
            with_labels(items, columns.labels, columns.item, columns.label, run, reading)
        )
    if spec.scope.level is not None:
        items, codes = items.at_level(spec.scope.level)
        blocks = blocks.map(lambda x: x.with_codes(look_up(x.rows.values, codes, threads)))
    if spec.within is not None:
        blocks = with_later_items(blocks, len(items), spec.sequence.first_order, run)
    codebook = Codebook(items)
    if encoding.groups is not None or spec.within is not None:
        groups = None if encoding.groups is None else group_names(encoding.groups, spec.scope)
        blocks, keys = _with_key_codes(blocks, len(items), threads)
        codebook = Codebook(items, groups, keys, spec.is_by_customer)
    blocks, code_count = blocks.persist(), len(codebook)
    counted = blocks.map(lambda block: Statistics.of(block, code_count, threads))
    statistics = counted.reduce(Statistics.merge)
    baskets = Baskets(blocks, codebook, statistics, spec, *encoding[-2:])
    if spec.within is None and spec.scope.level is None:
        check_baskets(
            items.vocabulary.ids,
            len(baskets),
            int(statistics.item_counts.sum()),
            is_listed=is_listed,
            may_be_single=(run.summary.reading if reading is None else reading).get(
                "item_separator"
            )
            == "",
        )
    _note(baskets, run)
    return baskets


def _encode_lists(tables: Tables, spec: BasketSpec, run: Run) -> Encoding:
    for option in (spec.scope.present() | {"within": spec.within}).items():
        if option[0] != "level" and option[1] is not None:
            raise ParameterError(
                f"{option[0]}= is for order lines.\nName their columns with basket= and item=."
            )
    threads = run.engine.threads
    encoded = whole_baskets(tables, run.engine).map(lambda table: encode_lists(table, threads)[1:])
    shared, vocabulary = with_shared_codes(encoded, threads)
    if not len(vocabulary):
        raise InputError("The input has no basket with an item in it.")
    note_case_variants(vocabulary.ids, "items", run.summary)
    return Encoding(shared.map(lambda pair: BasketBlock(Csr(*pair))), Items(vocabulary))


def _with_key_codes(
    blocks: Blocks[BasketBlock], item_count: int, threads: Threads
) -> tuple[Blocks[BasketBlock], Ints]:
    """The baskets with a code for each of `Codebook.keys`, and those keys."""

    def encode(block: BasketBlock) -> tuple[BasketBlock, Encoded]:
        offsets, slots = block.rows
        groups = np.zeros(len(offsets) - 1, np.uint32) if block.groups is None else block.groups
        keys = (groups * np.int64(2 * item_count)).repeat(np.diff(offsets))
        keys += slots
        return block.with_codes(slots[:0]), encode_ids(pl.Series(keys), threads)

    shared, vocabulary = with_shared_codes(blocks.map(encode), threads)
    return shared.map(lambda pair: pair[0].with_codes(pair[1])), vocabulary.ids.to_numpy()


def _note(baskets: Baskets, run: Run) -> None:
    summary, spec, codebook = run.summary, baskets.spec, baskets.codebook
    empty = int(baskets.statistics.sizes.baskets.sum()) - len(baskets)
    summary.leave_out({"baskets with no item": empty})
    summary.counts |= {"baskets": len(baskets), "items": len(codebook.items)}
    if codebook.groups is not None:
        summary.counts["groups"] = codebook.group_count
    settings = {name: x for name, x in spec.scope.present().items() if name != "groups"}
    settings |= spec.sequence.present() | {"ignore_case": spec.ignore_case}
    summary.settings |= {name: value for name, value in settings.items() if value}
