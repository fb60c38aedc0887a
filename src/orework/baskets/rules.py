"""`association_rules` and its result."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self, Unpack

import polars as pl

from orework import checks
from orework.baskets import measures, scope, storing
from orework.baskets.consequents import find_rules
from orework.baskets.dataset.encoding import code_baskets
from orework.baskets.dataset.forms import read_baskets
from orework.baskets.dataset.items import Items
from orework.baskets.offers import Offers, Rulebook, make_offers
from orework.baskets.pruning import TIES
from orework.baskets.pruning import prune as pruned
from orework.engine import EngineChoice
from orework.engine.run import Run
from orework.io.params import Reading
from orework.io.read import Data
from orework.lattice.kernels.families import Sizes
from orework.lattice.limits import Cap
from orework.lattice.problem import ANY_SIZE, Problem
from orework.lattice.search import Found
from orework.lattice.threshold import Threshold
from orework.orders.catalogue import Ids
from orework.orders.params import OrderParams
from orework.plain_text import counted
from orework.public import public
from orework.results.models import Contents, Model, SavedModel
from orework.results.result import Result
from orework.tables import steps
from orework.tables.steps import Tables

BY_LEVERAGE = [-pl.col("leverage"), -pl.col("confidence"), *TIES]
_LABELS = {"antecedent": "antecedent_labels", "consequent": "consequent_labels"}
_MEASURES = ["support", "confidence", "lift", "leverage", "conviction"]


class Rules(Result, Model):
    """Association rules.

    `.table` has `antecedent` and `consequent` (lists, each with its labels if asked for), `count`,
    `support`, `confidence`, `lift`, `leverage`, `conviction`, `p_value` if asked for,
    `antecedent_count` and `consequent_count`.
    """

    KIND = "rules"

    def __init__(
        self, found: Found, items: Items, basket_count: int, tests: int | None, run: Run
    ) -> None:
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
        self._coded, self._items, self._basket_count = found, items, basket_count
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

    @public()
    def apply(
        self,
        carts: Data,
        *,
        basket: str | Sequence[str] | None = None,
        item: str | None = None,
        quantity: str | None = None,
        leading_id: bool | None = None,
        n: int = 10,
        engine: EngineChoice = None,
        threads: int | None = None,
        **reading: Unpack[Reading],
    ) -> Offers:
        """What to offer for each cart: the consequents of the rules whose antecedent it holds.

        An item that is in the cart is never offered. Each item is offered once, by its best rule:
        the most confident, then the one of highest lift, then of highest count.

        Args:
            carts: Baskets in any form that `association_rules` takes, or one cart as a list.
            basket: The column that identifies the cart. Carts without one are numbered from 0.
            item: The column of items, or of lists of items.
            quantity: A column of quantities. Lines of zero or less are left out.
            leading_id: Whether each basket line starts with the cart's id.
            n: The most offers for one cart.
            engine: Where the work runs. By default, where the rules were found.
            threads: The threads for kernels.
            **reading: How to read a file. `ignore_case` is by default as it was for the rules.

        Examples:
            >>> rules = association_rules([["tea", "jam"], ["tea", "jam"], ["tea"]], min_count=2)
            >>> rules.apply([["tea"], ["tea", "jam"]]).table["basket", "item", "rank"].rows()
            [(0, 'jam', 1)]
        """
        n = checks.whole_number("n", n)
        if isinstance(carts, list | tuple | set) and all(isinstance(x, str | int) for x in carts):
            carts = [list(carts)]
        if reading.get("ignore_case") is None:
            reading["ignore_case"] = self.summary.settings.get("ignore_case", False)
        run = self._run.follow_up(carts, engine, threads)
        with run.summary.phase("read"):
            columns = OrderParams(basket=basket, item=item, quantity=quantity)
            tables = read_baskets(carts, run, columns, leading_id=leading_id, reading=reading)
        return make_offers(tables, self._rulebook, n, bool(reading["ignore_case"]), run)

    def _contents(self) -> Contents:
        rules = self._coded.tables.map(lambda table: table[[*_LABELS, *measures.COUNT_COLUMNS]])
        values = {"baskets": self._basket_count, "tests": self._tests}
        return Contents(values, {"rules": rules, "items": self._items.to_table()})

    @classmethod
    def _restore(cls, saved: SavedModel, run: Run) -> Self:
        rules, items, basket_count, tests = storing.from_saved(saved)
        found = Found(run.engine.spread([rules]), len(rules))
        return cls(_measured(found, basket_count, None, run), items, basket_count, tests, run)

    @cached_property
    def _pruned(self) -> Tables:
        if self.summary.settings["prune"]:
            return self._coded.tables
        return pruned(self._coded, self._run.engine).persist()

    @cached_property
    def _rulebook(self) -> Rulebook:
        return Rulebook.of(self._collect(self._coded.tables), self._items, self._run.engine.threads)


@public()
def association_rules(
    data: Data,
    *,
    basket: str | Sequence[str] | None = None,
    item: str | None = None,
    label: str | None = None,
    quantity: str | None = None,
    leading_id: bool | None = None,
    min_support: float | None = None,
    min_count: int | None = None,
    min_confidence: float = 0.5,
    min_lift: float | None = None,
    max_size: int | None = None,
    max_consequent: int = 1,
    consequent: Ids | None = None,
    exclude: Ids | None = None,
    prune: bool = False,
    p_value: bool = False,
    sort: bool = False,
    max_results: int = checks.DEFAULT_MAX_RESULTS,
    engine: EngineChoice = None,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> Rules:
    """Find rules of the form "a basket with these items tends to have those too".

    With no `min_support` or `min_count`, a threshold is chosen that gives a readable number of
    rules, and the summary says which. All thresholds are inclusive.

    Args:
        data: Order lines, one row a basket, or a file of basket lines.
        basket: The column that identifies the basket. Repeated lines count once.
        item: The column of items, or of lists of items.
        label: A column of display names. Each item gets its commonest one.
        quantity: A column of quantities. Lines of zero or less are returns, and are left out.
        leading_id: Whether each basket line starts with the basket's id.
        min_support: The share of baskets, in (0, 1], that must hold both sides of a rule.
        min_count: The same, as a number of baskets.
        min_confidence: The share of the antecedent's baskets that must hold the consequent.
        min_lift: The least ratio of confidence to the consequent's own support.
        max_size: The most items in a rule, on both sides together.
        max_consequent: The most items in a consequent.
        consequent: The only items that rules may conclude, by id or label.
        exclude: Items to leave out of the search. Their baskets still count.
        prune: Drop a rule when one with part of its antecedent is as confident, and of the rest
            keep the most confident for each itemset.
        p_value: Add Fisher's one-sided p-value, times the number of rules before pruning.
        sort: Order the rows by falling leverage. They have a reproducible order in any case.
        max_results: Stop with a `LimitError` rather than find more rules than this.
        engine: `"local"`, `"spark"` or a SparkSession. A Spark DataFrame implies Spark.
        threads: The threads for kernels. By default all cores, or on Spark those of a task.
        **reading: How to read a file, and `where=` to keep only some rows.

    Examples:
        >>> sales = pl.DataFrame({"order": [1, 1, 2], "sku": ["jam", "tea", "tea"]})
        >>> rules = association_rules(sales, basket="order", item="sku", min_count=1)
        >>> rules.table["antecedent", "consequent", "confidence"].rows()
        [(['tea'], ['jam'], 0.5), (['jam'], ['tea'], 1.0)]
    """
    threshold = Threshold.from_options(min_support, min_count, "baskets")
    problem = _rule_problem(min_confidence, max_size, max_results)
    max_consequent = checks.whole_number("max_consequent", max_consequent)
    min_lift = None if min_lift is None else checks.number("min_lift", min_lift)
    if min_lift is not None and max_consequent == 1:
        # A longer rule can have a higher lift than the rules that it is chained from.
        problem = replace(problem, min_lift=min_lift)

    run = Run.start(data, engine, threads)
    with run.summary.phase("read"):
        columns = OrderParams(basket=basket, item=item, label=label, quantity=quantity)
        tables = read_baskets(data, run, columns, leading_id=leading_id, reading=reading)
        baskets = scope.without(code_baskets(tables, run), exclude)
    if consequent is not None:
        wanted = baskets.items.named("consequent", consequent, must_exist=True)
        problem = replace(problem, consequents=wanted)
    problem = scope.with_threshold(problem, threshold, baskets, run)
    run.summary.settings |= {"min_confidence": problem.min_confidence, "prune": prune}
    if reading.get("ignore_case"):
        run.summary.settings["ignore_case"] = True

    with run.summary.phase("search"):
        found = find_rules(baskets.data, problem, max_consequent, run.engine)
        found = _measured(found, baskets.data.row_count, min_lift, run)
    tests = found.rows if p_value else None
    if prune:
        with run.summary.phase("prune"):
            found = Found.counted(pruned(found, run.engine))
    # A shuffle leaves rows in an order that depends on the shards, and only a sort undoes that.
    if sort or prune or max_consequent > 1:
        found = found.sorted(BY_LEVERAGE, run.engine)
    return Rules(found, baskets.items, baskets.data.row_count, tests, run)


def _rule_problem(min_confidence: float, max_size: int | None, max_results: int) -> Problem:
    confidence = checks.share("min_confidence", min_confidence, zero=True)
    most = ANY_SIZE if max_size is None else checks.whole_number("max_size", max_size, least=2)
    advice = "Raise min_support or min_confidence, or set max_size"
    cap = Cap(checks.whole_number("max_results", max_results), "rules", advice)
    return Problem("rules", 1, Sizes(1, most - 1), cap, float(confidence))


def _measured(found: Found, basket_count: int, min_lift: float | None, run: Run) -> Found:
    threads = run.engine.threads
    tables = found.tables.map(lambda table: measures.with_measures(table, basket_count, threads))
    if min_lift is None:
        return Found(tables, found.rows)
    run.summary.settings["min_lift"] = min_lift
    return Found.counted(tables.map(lambda table: table.filter(pl.col("lift") >= min_lift)))
