"""A set of rules with all that is needed to judge, apply and recount it, and its saved form."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from orework.baskets.algorithm import measures
from orework.baskets.algorithm.chance import Chance
from orework.baskets.algorithm.measures import COUNT_COLUMNS, SIDES
from orework.baskets.dataset.codebook import Codebook
from orework.baskets.dataset.encoding import BasketSpec
from orework.baskets.dataset.items import Items
from orework.baskets.dataset.statistics import SizeHistogram, Statistics
from orework.baskets.kernels.measures import Measures
from orework.baskets.params import RuleParams
from orework.engine import Engine, Threads
from orework.kernels.arrays import Ints
from orework.lattice.search import Found
from orework.results import validation
from orework.results.models import Contents, SavedModel
from orework.tables.steps import Tables

_JUDGEMENT = dict.fromkeys(["expected", "strength", "p_value"], pl.Float64())
TOTALS = {"revenue": pl.Float64(), "customers": pl.Int64()}


@dataclass(frozen=True)
class Selection:
    """How rules were selected. With groups, `min_count` is that of the smallest."""

    min_count: int
    min_confidence: float
    min_support: float | None = None
    min_lift: float | None = None
    max_consequent: int = 1
    is_significant: bool = False
    is_pruned: bool = False
    shows_p_value: bool = False
    is_recounted: bool = False

    @classmethod
    def of(cls, params: RuleParams, min_count: int, min_confidence: float) -> "Selection":
        """From a call's options, and the thresholds that were in force."""
        support = None if params.min_support is None else float(params.min_support)
        thresholds = min_count, min_confidence, support, params.min_lift, params.max_consequent
        return cls(*thresholds, params.wants_significant, params.prune, params.p_value)

    def settings(self) -> dict[str, object]:
        """What the summary says of it."""
        lift = {} if self.min_lift is None else {"min_lift": self.min_lift}
        significant = {"significant": True} if self.is_significant else {}
        return {
            "min_confidence": self.min_confidence,
            "prune": self.is_pruned,
            **lift,
            **significant,
        }


@dataclass(frozen=True)
class RuleSet:
    """Rules and their origin.

    Attributes:
        found: Lists of codes, counts and measures; and `group`, `TOTALS` and the columns of
            `Chance.judged`, as far as they are known.
        codebook: What the codes stand for.
        group_sizes: The baskets that each group's rules were counted in.
        basket_count: The number of all those baskets.
        statistics: Of the baskets that the rules were found in.
        spec: How those were made.
        selection: Why these rules.
    """

    found: Found
    codebook: Codebook
    group_sizes: Ints
    basket_count: int
    statistics: Statistics
    spec: BasketSpec
    selection: Selection

    @cached_property
    def chance(self) -> Chance:
        """What chance gives in the baskets that the rules were found in."""
        most = self.selection.max_consequent
        return Chance.fit(self.statistics, self.codebook, self.group_sizes, most)

    def judged(self, tables: Tables, threads: Threads) -> Tables:
        """Some of the rules with the columns of `Chance.judged`, which take time to make."""
        chance = self.chance
        return tables.map(lambda x: x if "p_value" in x else chance.judged(x, threads))

    def to_contents(self) -> Contents:
        """All but the measures, which follow from the counts, and the tables among the options."""
        codebook, spec = self.codebook, self.spec
        options = spec.columns.present() | spec.scope.present() | spec.sequence.present()
        options = {name: x for name, x in options.items() if name not in ("labels", "groups")}
        codes = {"count": self.statistics.item_counts}
        codes |= {} if codebook.keys is None else {"key": codebook.keys}
        groups = {} if codebook.groups is None else {"id": codebook.groups}
        values = {
            "baskets": self.basket_count,
            "tests": None,
            "selection": asdict(self.selection),
            "options": options | {"leading_id": spec.leading_id, "ignore_case": spec.ignore_case},
        }
        tables: dict[str, pl.DataFrame | Tables] = {
            "rules": self.found.tables.map(
                lambda x: x.drop(*Measures._fields, "group", strict=False)
            ),
            "items": codebook.items.to_table(),
            "codes": pl.DataFrame(codes),
            "sizes": pl.DataFrame(self.statistics.sizes._asdict()),
            "groups": pl.DataFrame(groups | {"baskets": self.group_sizes}),
        }
        members = codebook.items.members
        return Contents(values, tables | ({} if members is None else {"members": members}))

    @classmethod
    def from_saved(cls, saved: SavedModel, engine: Engine) -> "RuleSet":
        """The rules, once it is clear that no kernel can stray on them."""
        saved.require(validation.are_items(table := saved.table("items")), "its items are unsound")
        items, found = Items.from_table(table), Found(engine.spread([pl.DataFrame()]), 0)
        read = _origin if "selection" in saved.manifest["values"] else _origin_in_summary
        rules = cls(found, *read(saved, items))
        table = _rules(saved, rules)
        table = measures.with_measures(table, rules.group_sizes, engine.threads).fill_nan(None)
        if saved.value("tests", int | None) is not None:
            table = _with_fisher(table, rules, saved.count("tests"), engine.threads)
        return replace(rules, found=Found(engine.spread([table]), len(table)))


_Origin = tuple[Codebook, Ints, int, Statistics, BasketSpec, Selection]


def _origin(saved: SavedModel, items: Items) -> _Origin:
    codes, sizes, groups = (saved.table(name) for name in ("codes", "sizes", "groups"))
    counts = [codes, sizes[list(SizeHistogram._fields)], groups[["baskets"]]]
    saved.require(all(map(_are_counts, counts)), "its statistics are no counts")
    if "members" in saved.manifest["tables"]:
        members = saved.table("members")["id", "code"]
        are_codes = validation.has_columns(members, {"code": pl.UInt32})
        is_sound = are_codes and validation.are_ids(members["id"])
        saved.require(is_sound and (members["code"] < len(items)).all(), "its levels are unsound")
        items = replace(items, members=members)
    keys = codes["key"].to_numpy() if "key" in codes else None
    codebook = Codebook(items, groups.get_column("id", default=None), keys)
    are_named = codebook.groups is None or (
        validation.are_ids(codebook.groups) and keys is not None
    )
    last_key = 0 if keys is None else keys.max()
    fits = len(codebook) == len(codes) and len(groups) == codebook.group_count
    fits = fits and last_key < 2 * len(items) * len(groups) and (sizes["group"] < len(groups)).all()
    saved.require(are_named and fits, "its groups do not fit its items")
    histogram = SizeHistogram(*(sizes[name].to_numpy() for name in SizeHistogram._fields))
    options = saved.value("options", dict[str, str | int | bool | list[str | int] | None])
    spec = BasketSpec.of(options | {"reading": options})
    codebook = replace(codebook, are_groups_customers=spec.is_by_customer)
    selection = saved.value("selection", Selection)
    statistics, group_sizes = Statistics(codes["count"].to_numpy(), histogram), groups["baskets"]
    return (
        codebook,
        group_sizes.to_numpy(writable=True),
        saved.count("baskets"),
        statistics,
        spec,
        selection,
    )


def _origin_in_summary(saved: SavedModel, items: Items) -> _Origin:
    """A model without statistics. Its rules are judged against plain independence."""
    settings: dict[str, Any] = saved.summary.settings
    saved.require("prune" in settings, "its summary lacks a setting")
    selection = Selection(
        int(settings["min_count"]),
        float(settings["min_confidence"]),
        min_lift=settings.get("min_lift"),
        is_pruned=bool(settings["prune"]),
        shows_p_value=saved.value("tests", int | None) is not None,
    )
    statistics = Statistics(
        np.zeros(len(items), np.int64), SizeHistogram(*np.zeros((4, 0), np.int64))
    )
    spec, count = BasketSpec(ignore_case=bool(settings.get("ignore_case"))), saved.count("baskets")
    return Codebook(items), np.array([count]), count, statistics, spec, selection


def _rules(saved: SavedModel, origin: RuleSet) -> pl.DataFrame:
    rules, selection = saved.table("rules"), origin.selection
    types = dict.fromkeys(COUNT_COLUMNS, pl.Int64()) | {
        x: y for x, y in TOTALS.items() if x in rules
    }
    types |= _JUDGEMENT if "p_value" in rules or selection.is_significant else {}
    rules = rules[[*SIDES, *types]]
    are_sets = all(validation.are_sets(rules[side], len(origin.codebook)) for side in SIDES)
    is_one_type = rules["antecedent"].dtype == rules["consequent"].dtype
    saved.require(are_sets and is_one_type, "a side of a rule is no set of its items")
    fault = "a rule's counts do not fit each other"
    saved.require(validation.has_columns(rules, types), fault)
    rules = origin.codebook.with_group(rules, "consequent")
    both, antecedent, consequent = measures.counts_of(rules)
    fits = (both >= (not selection.is_recounted)) & (both <= antecedent) & (both <= consequent)
    fits &= antecedent - both <= measures.totals_of(rules, origin.group_sizes) - consequent
    saved.require(fits.all(), fault)
    return rules


def _are_counts(table: pl.DataFrame) -> bool:
    are_whole = validation.has_columns(table, dict.fromkeys(table.columns, pl.Int64))
    return are_whole and all(column.is_between(0, 2**53).all() for column in table)


def _with_fisher(table: pl.DataFrame, rules: RuleSet, tests: int, threads: Threads) -> pl.DataFrame:
    """A model with a number of `tests` has Fisher's p-value times that."""
    totals = measures.totals_of(table, rules.group_sizes)
    chances = measures.fisher(measures.counts_of(table), totals, threads)
    return rules.chance.judged(table, threads).with_columns(p_value=np.minimum(chances * tests, 1))
