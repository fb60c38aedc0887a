"""The result of `association_rules`."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Self, Unpack

import polars as pl

from orework.baskets import model
from orework.baskets.algorithm import measures
from orework.baskets.algorithm.offers import OfferIndex, make_offers
from orework.baskets.algorithm.pruning import BY_LEVERAGE
from orework.baskets.algorithm.pruning import prune as pruned
from orework.baskets.dataset.forms import read_baskets
from orework.baskets.params import OfferParams
from orework.baskets.result.offers import Offers
from orework.engine import EngineChoice
from orework.engine.run import Run
from orework.io.params import Reading
from orework.io.read import Data
from orework.orders.params import OrderParams
from orework.plain_text import counted
from orework.public import public
from orework.results.models import Contents, Model, SavedModel
from orework.results.result import Result
from orework.tables import steps
from orework.tables.steps import Tables

if TYPE_CHECKING:
    from orework.reports.story import Story

_LABELS = {"antecedent": "antecedent_labels", "consequent": "consequent_labels"}
_MEASURES = ["support", "confidence", "lift", "leverage", "conviction"]


class Rules(Result, Model):
    """Association rules.

    `.table` has `antecedent` and `consequent` (lists, each with its labels if asked for), `count`,
    `support`, `confidence`, `lift`, `leverage`, `conviction`, `p_value` if asked for,
    `antecedent_count` and `consequent_count`.
    """

    KIND = "rules"

    def __init__(self, rules: model.RuleSet, run: Run) -> None:
        found, items, basket_count, tests = rules
        threads = run.engine.threads
        floats = _MEASURES if tests is None else [*_MEASURES, "p_value"]
        schema = pl.Schema(
            items.schema(_LABELS)
            | {"count": pl.Int64()}
            | dict.fromkeys(floats, pl.Float64())
            | dict.fromkeys(measures.COUNT_COLUMNS, pl.Int64())
        )

        def finish(table: pl.DataFrame) -> pl.DataFrame:
            if tests is not None:
                table = measures.with_p_value(table, basket_count, tests, threads)
            return items.decode(table, _LABELS, threads)[schema.names()]

        with run.summary.phase("finish"):
            super().__init__(found.tables.map(finish), schema, found.rows, run)
        run.summary.counts["rules"] = found.rows
        self._encoded, self._items, self._basket_count = found, items, basket_count
        self._tests = tests

    @property
    def headline(self) -> str:
        settings = self.summary.settings
        bar = (
            f"in at least {settings['min_count']:,} of {self._basket_count:,} baskets,"
            f" with a confidence of {settings['min_confidence']:.4g} or more"
        )
        if not len(self):
            lift = " or min_lift" if "min_lift" in settings else ""
            return f"No rule holds {bar}. Try a lower min_support or min_confidence{lift}."
        return f"{counted(len(self), 'rule holds', 'rules hold')} {bar}."

    def preview(self, rows: int = 10) -> pl.DataFrame:
        """The pruned rules, by falling leverage."""
        best = self._items.shown(steps.first_rows(self._pruned, BY_LEVERAGE, rows), list(_LABELS))
        return best.select(*_LABELS, "count", "confidence", "lift")

    @public(OfferParams)
    def apply(
        self,
        carts: Data,
        *,
        basket: str | Sequence[str] | None = None,
        item: str | None = None,
        quantity: str | None = None,
        leading_id: bool | None = None,
        n: int = OfferParams.n,
        engine: EngineChoice = None,
        threads: int | None = None,
        **reading: Unpack[Reading],
    ) -> Offers:
        """What to offer for each cart: the consequents of the rules whose antecedent it holds.

        An item that is in the cart is never offered. Each item is offered once, by its best rule:
        the most confident, then the one of highest lift, then of highest count.

        Args:
            carts: Baskets in any form that `association_rules` takes, or one cart as a list.

        Examples:
            >>> rules = association_rules([["tea", "jam"], ["tea", "jam"], ["tea"]], min_count=2)
            >>> rules.apply([["tea"], ["tea", "jam"]]).table["basket", "item", "rank"].rows()
            [(0, 'jam', 1)]
        """
        n = OfferParams(n=n).n
        if isinstance(carts, list | tuple | set) and all(isinstance(x, str | int) for x in carts):
            carts = [list(carts)]
        if reading.get("ignore_case") is None:
            reading["ignore_case"] = self.summary.settings.get("ignore_case", False)
        run = self._run.follow_up(carts, engine, threads)
        with run.summary.phase("read"):
            columns = OrderParams(basket=basket, item=item, quantity=quantity)
            tables = read_baskets(carts, run, columns, leading_id=leading_id, reading=reading)
        ignore_case = bool(reading["ignore_case"])
        return Offers(*make_offers(tables, self._offer_index, n, ignore_case, run), run)

    def _story(self, *, show_customers: bool = False) -> "Story":
        from orework.baskets import charts

        return charts.rules_story(self)

    def _contents(self) -> Contents:
        rules = self._encoded.tables.map(lambda table: table[[*_LABELS, *measures.COUNT_COLUMNS]])
        values = {"baskets": self._basket_count, "tests": self._tests}
        return Contents(values, {"rules": rules, "items": self._items.to_table()})

    @classmethod
    def _restore(cls, saved: SavedModel, run: Run) -> Self:
        return cls(model.from_saved(saved, run.engine), run)

    @cached_property
    def _pruned(self) -> Tables:
        if self.summary.settings["prune"]:
            return self._encoded.tables
        return pruned(self._encoded, self._run.engine).persist()

    @cached_property
    def _offer_index(self) -> OfferIndex:
        return OfferIndex.of(
            self._collect(self._encoded.tables), self._items, self._run.engine.threads
        )
