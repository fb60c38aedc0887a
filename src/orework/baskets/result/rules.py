"""The result of `association_rules`."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Self, Unpack

import polars as pl

from orework import checks
from orework.baskets.algorithm import comparison
from orework.baskets.algorithm.measures import COUNT_COLUMNS, SIDES, with_baseline
from orework.baskets.algorithm.offers import OfferIndex, make_offers, note_offers
from orework.baskets.algorithm.one_cart import OneCart
from orework.baskets.algorithm.validation import recount, spec_for
from orework.baskets.dataset.encoding import Baskets, BasketSpec, load_baskets
from orework.baskets.dataset.forms import read_baskets
from orework.baskets.kernels.measures import Measures
from orework.baskets.model import TOTALS, RuleSet
from orework.baskets.params import FormParams, ItemNames, OfferParams, ScopeParams
from orework.baskets.result import headlines
from orework.baskets.result.comparison import LABELS, Comparison
from orework.baskets.result.highlights import Highlights
from orework.baskets.result.offers import Offers
from orework.engine import EngineChoice, moved
from orework.engine.run import Run
from orework.errors import ParameterError
from orework.io.params import Reading
from orework.io.read import Data
from orework.lattice.search import Found
from orework.orders.dataset import Orders
from orework.orders.labels import Labels
from orework.orders.params import OrderParams
from orework.public import public
from orework.results.models import Contents, Model, SavedModel
from orework.results.result import Result
from orework.tables import steps

if TYPE_CHECKING:
    from orework.reports.story import Story


class Rules(Result, Model):
    """Association rules.

    `.table` has `antecedent` and `consequent` (lists, each with its labels if there are any),
    `count`, `support`, `confidence`, `lift`, `leverage`, `conviction`, `antecedent_count` and
    `consequent_count`. The options add `group`, `baseline`, `revenue`, `customers` and `p_value`.
    Rules that were selected by a test against chance have `expected` and `strength`.
    """

    KIND = "rules"

    def __init__(self, rules: RuleSet, run: Run, baskets: Baskets | None = None) -> None:
        threads, selection, found = run.engine.threads, rules.selection, rules.found
        codebook, sizes, known = rules.codebook, rules.group_sizes, steps.schema_of(found.tables)
        has_baseline = rules.spec.within is not None
        floats = [*Measures._fields[:2], *["baseline"] * has_baseline, *Measures._fields[2:]]
        floats += ["expected", "strength"] * selection.is_significant
        floats += ["p_value"] * selection.shows_p_value
        schema = pl.Schema(
            codebook.schema(LABELS)
            | {"count": pl.Int64()}
            | dict.fromkeys(floats, pl.Float64())
            | dict.fromkeys(COUNT_COLUMNS, pl.Int64())
            | {name: dtype for name, dtype in TOTALS.items() if name in known}
        )

        def finish(table: pl.DataFrame) -> pl.DataFrame:
            if has_baseline:
                table = with_baseline(table, sizes)
            return codebook.decode(table, LABELS, threads)[schema.names()]

        with run.summary.phase("finish"):
            tables = rules.judged(found.tables, threads) if "p_value" in schema else found.tables
            super().__init__(tables.map(finish), schema, found.rows, run)
        run.summary.counts["rules"] = found.rows
        self._rules, self._offer_indexes = rules, dict[int | None, OfferIndex]()
        self._one_cart = dict[int | None, OneCart]()
        self._group_codes = dict[str | int | None, int | None]()
        self._highlights = Highlights(rules, run.engine)
        # Only a comparison of groups needs the baskets again.
        self._baskets = baskets if codebook.groups is not None else None

    @cached_property
    def headline(self) -> str:
        return headlines.of_rules(self._rules, self._highlights.standing_count)

    def preview(self, rows: int = 10) -> pl.DataFrame:
        """The best rules, without those that repeat others. With groups, the best of each."""
        best = self._highlights.best(checks.whole_number("rows", rows, least=0)).head(rows)
        shown = ["group", *SIDES, "count", "confidence", "baseline", "lift", *TOTALS]
        best = self._rules.codebook.shown(best, LABELS)
        return best.select(name for name in shown if name in self._schema)

    @public(OfferParams)
    def apply(
        self,
        carts: "Data | Orders",
        *,
        basket: str | Sequence[str] | None = None,
        item: str | None = None,
        quantity: str | None = None,
        leading_id: bool | None = None,
        n: int = OfferParams.n,
        exclude: ItemNames | None = None,
        group: str | int | None = None,
        engine: EngineChoice = None,
        threads: int | None = None,
        **reading: Unpack[Reading],
    ) -> Offers:
        """What to offer for each cart: the consequents of the rules whose antecedent it holds.

        An item that is in the cart is never offered. Each item is offered once, by its best rule:
        the most confident, then the one of highest lift, then of highest count. Carts without an
        id are numbered from 0. `engine` and `ignore_case` are by default as for the rules.

        Args:
            carts: Baskets in any form that `association_rules` takes, or one cart as a list.

        Examples:
            >>> import orework as ow
            >>> rules = ow.association_rules([["tea", "jam"], ["tea", "jam"], ["tea"]], min_count=2)
            >>> rules.apply([["tea"], ["tea", "jam"]]).table["basket", "item", "rank"].rows()
            [(0, 'jam', 1)]
        """
        n, code = checks.whole_number("n", n), self._group_code(group)
        if isinstance(carts, list | tuple | set) and all(isinstance(x, str | int) for x in carts):
            carts = [list(carts)]
        if all(x is None for x in (basket, item, quantity, leading_id, engine, threads, *reading)):
            offers = self._for_one_cart(carts, code, n, exclude)
            if offers is not None:
                return offers
        index = self._offer_index(code)
        columns = OrderParams(basket=basket, item=item, quantity=quantity)
        if isinstance(carts, Orders):
            given = {**columns.present(), "leading_id": leading_id, **reading}
            orders = carts.for_call(given, engine, threads)
            offered = make_offers(orders, index, n, exclude, orders.ignore_case, orders.run)
            return Offers(*offered, orders.run)
        if reading.get("ignore_case") is None:
            reading["ignore_case"] = self._rules.spec.ignore_case
        run = self._run.follow_up(carts, engine, threads)
        with run.summary.phase("read"):
            read = read_baskets(carts, run, columns, leading_id=leading_id, reading=reading)
        return Offers(*make_offers(read, index, n, exclude, bool(reading["ignore_case"]), run), run)

    @public(OrderParams, FormParams, ScopeParams)
    def validate(
        self,
        rows: "Data | Orders",
        *,
        basket: str | Sequence[str] | None = None,
        item: str | None = None,
        customer: str | None = None,
        time: str | None = None,
        quantity: str | None = None,
        price: str | None = None,
        amount: str | None = None,
        labels: "Labels | None" = None,
        by: "str | Data | Result | None" = None,
        groups: "Data | Result | None" = None,
        leading_id: bool | None = None,
        engine: EngineChoice = None,
        threads: int | None = None,
        **reading: Unpack[Reading],
    ) -> "Rules":
        """The same rules in the same order, counted on other rows, such as those of a later month.

        The columns are by default those that the rules were mined from. A group's rules are counted
        in the same group, and a period's in all of the rows.

        Args:
            rows: Baskets in any form that `association_rules` takes.

        Examples:
            >>> import orework as ow
            >>> rules = ow.association_rules([["tea", "jam"]], min_count=1, antecedent="tea")
            >>> rules.validate([["tea", "jam"], ["tea"]]).table["count", "confidence"].rows()
            [(1, 0.5)]
        """
        spec = spec_for(rows, BasketSpec.of(locals()), self._rules)
        if spec.ignore_case and not isinstance(rows, Orders):
            reading.setdefault("ignore_case", True)
        chosen = self._run.follow_up(rows, engine, threads).engine
        baskets, run = load_baskets(rows, spec, reading, chosen, None)
        run.inputs += self._run.inputs
        run.summary.settings |= self._rules.selection.settings()
        with run.summary.phase("count"):
            found = Found(moved(self._rules.found.tables, self._run.engine, chosen), len(self))
            return Rules(recount(self._rules, found, baskets, chosen), run)

    def compare(self, group: ItemNames | None = None) -> Comparison:
        """Each rule in every group, with the clear differences marked.

        A group is compared with all others together, and a period with the one before.

        Args:
            group: The groups to give rows for, if not all. With both `by` and `every`, a value
                or a period stands for all groups that have it.
        """
        are_periods = self._rules.spec.scope.every is not None
        wanted = self._rules.codebook.find_groups(
            [] if group is None else group, are_periods=are_periods
        )
        if self._baskets is None:
            raise ParameterError(
                "A comparison needs the baskets, which saved or validated rules do not have.\n"
                "Call compare on the result of association_rules."
            )
        run = self._run.branch()
        with run.summary.phase("compare"):
            wanted_or_all = None if group is None else wanted
            compared = comparison.compare(self._rules, self._baskets, wanted_or_all, run.engine)
            return Comparison(compared, self._rules, run)

    def _story(self, *, show_customers: bool = False) -> "Story":
        from orework.baskets.charts.rules import rules_story

        rules = self._rules
        codebook = rules.codebook if show_customers else rules.codebook.anonymous()
        return rules_story(self, codebook)

    def _readable(self) -> pl.DataFrame:
        rules = self._rules
        table = self.table
        if not rules.selection.is_significant:
            order = [-pl.col("leverage"), -pl.col("confidence")]
            table = table.sort(
                ["group"] * ("group" in table) + order, maintain_order=True, nulls_last=True
            )
        return headlines.by_name(table, LABELS)

    def _contents(self) -> Contents:
        return self._rules.to_contents()

    @classmethod
    def _restore(cls, saved: SavedModel, run: Run) -> Self:
        return cls(RuleSet.from_saved(saved, run.engine), run)

    def _for_one_cart(
        self, carts: object, code: int | None, n: int, exclude: ItemNames | None
    ) -> Offers | None:
        """The offers, if `carts` is one list of ids that need no reader."""
        if self._run.engine.distributed or not (isinstance(carts, list) and len(carts) == 1):
            return None
        if code not in self._one_cart:
            ignore_case = self._rules.spec.ignore_case
            self._one_cart[code] = OneCart(self._offer_index(code), ignore_case=ignore_case)
        one_cart = self._one_cart[code]
        if not isinstance(carts[0], list) or (encoded := one_cart.encode(carts[0])) is None:
            return None
        offers = one_cart.offers(encoded[0], n, exclude)
        run = self._run.follow_up(None, None, None)
        run.summary.rows_read = 1
        note_offers(run.summary, len(offers), n, encoded[1])
        return Offers(run.engine.spread([offers]), one_cart.schema, len(offers), run)

    def _group_code(self, group: str | int | None) -> int | None:
        codebook = self._rules.codebook
        if group is None and codebook.groups is not None:
            raise ParameterError(
                "Each group has rules of its own.\n"
                f"Say whose to apply, as in group={codebook.groups[0]!r}."
            )
        checks.expect(checks.is_single(group), "group", group, "one group")
        if group is not None and group not in self._group_codes:
            self._group_codes[group] = int(codebook.find_groups(group)[0])
        return self._group_codes.get(group)

    def _offer_index(self, code: int | None) -> OfferIndex:
        codebook, threads = self._rules.codebook, self._run.engine.threads
        if code not in self._offer_indexes:
            is_used = (pl.col("count") > 0) & (True if code is None else pl.col("group") == code)
            rules = self._collect(self._rules.found.tables.map(lambda x: x.filter(is_used)))
            rules = codebook.as_items(rules, LABELS, threads)
            self._offer_indexes[code] = OfferIndex.of(rules, codebook.items, threads)
        return self._offer_indexes[code]
