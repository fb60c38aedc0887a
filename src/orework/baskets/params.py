"""The options of itemsets, rules and offers."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from orework import checks
from orework.errors import ParameterError
from orework.params import (
    COLUMN,
    FLAG,
    KEY,
    NAMES,
    LimitParams,
    Params,
    Share,
    choice,
    number,
    option,
    share,
    whole_number,
)

ItemNames: TypeAlias = str | int | Iterable[object]
Kind: TypeAlias = Literal["all", "closed", "maximal"]
Algorithm: TypeAlias = Literal["auto", "apriori"]


@dataclass(frozen=True, kw_only=True)
class FormParams(Params):
    """How to read baskets that are not order lines."""

    leading_id: bool | None = option(
        None, FLAG, "Whether each basket line starts with the basket's id.", panel="Input"
    )


@dataclass(frozen=True, kw_only=True)
class SearchParams(LimitParams):
    """The options of both itemsets and rules."""

    min_support: Share | None = option(
        None,
        share("a share of baskets"),
        "The share of baskets that must hold all items of a result, such as 0.01. Inclusive.",
    )
    min_count: int | None = option(None, whole_number(), "The same, as a number of baskets.")
    max_size: int | None = option(None, whole_number(), "The most items in a set or a rule.")
    exclude: ItemNames | None = option(
        None, NAMES, "Items to leave out, by id or label. Their baskets still count."
    )
    sort: bool = option(
        False, FLAG, "Order itemsets by falling count, and rules by falling leverage."
    )


@dataclass(frozen=True, kw_only=True)
class ItemsetParams(SearchParams):
    """Which itemsets to find."""

    top: int | None = option(
        None, whole_number(), "Find only this many of the most frequent sets. Needs no threshold."
    )
    min_size: int = option(1, whole_number(), "The fewest items in a set.")
    kind: Kind = option(
        "all",
        choice("all", "closed", "maximal"),
        "all; closed, for sets that no superset equals in count; or maximal, for sets with no"
        " frequent superset.",
    )
    algorithm: Algorithm = option(
        "auto",
        choice("auto", "apriori"),
        "auto is the fastest. apriori finds the same sets level by level, and reports its passes.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_size is not None:
            checks.whole_number("max_size", self.max_size, least=self.min_size)
        if self.top is not None and self.top > self.max_results:
            raise ParameterError(
                f"top is at most max_results, {self.max_results:,}, but got {self.top:,}."
            )


@dataclass(frozen=True, kw_only=True)
class RuleParams(SearchParams):
    """Which rules to find."""

    min_confidence: Share = option(
        0.5,
        share(zero=True),
        "The share of the antecedent's baskets that must hold the consequent.",
    )
    min_lift: float | None = option(
        None, number("RATIO"), "The least ratio of confidence to the consequent's own support."
    )
    max_consequent: int = option(1, whole_number(), "The most items in a consequent.")
    consequent: ItemNames | None = option(
        None, NAMES, "The only items that rules may conclude, by id or label."
    )
    prune: bool = option(
        False,
        FLAG,
        "Drop a rule when a simpler one is as confident, and keep each itemset's best rule.",
    )
    p_value: bool = option(False, FLAG, "Add a p-value, corrected for multiple testing.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_size is not None:
            checks.whole_number("max_size", self.max_size, least=2)


@dataclass(frozen=True, kw_only=True)
class OfferParams(FormParams):
    """The options of `Rules.apply`."""

    basket: str | Iterable[str] | None = option(None, KEY, "The column of carts, or several.")
    item: str | None = option(None, COLUMN, "The column of items.")
    quantity: str | None = option(None, COLUMN, "Leave out lines of zero or less.")
    n: int = option(10, whole_number(), "The most rows for each.", flags=["-n"])
