"""The options of itemsets, rules and offers."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Literal, TypeAlias

from orework import checks
from orework.errors import ParameterError
from orework.params import (
    COLUMN,
    FLAG,
    KEY,
    NAMES,
    TABLE,
    LimitParams,
    Params,
    Share,
    choice,
    number,
    option,
    share,
    whole_number,
)
from orework.params import Kind as OptionKind

if TYPE_CHECKING:
    from orework.io.read import Data
    from orework.results.result import Result

Period: TypeAlias = Literal["day", "week", "month", "quarter", "year"]
ItemNames: TypeAlias = str | int | Iterable[object]
Kind: TypeAlias = Literal["all", "closed", "maximal"]
Algorithm: TypeAlias = Literal["auto", "apriori"]


@dataclass(frozen=True, kw_only=True)
class FormParams(Params):
    """How to read baskets that are not order lines."""

    leading_id: bool | None = option(
        None, FLAG, "Whether each basket line starts with the basket's id.", panel="Input"
    )


_scope = partial(option, panel="Groups and levels")


@dataclass(frozen=True, kw_only=True)
class ScopeParams(Params):
    """Which baskets are mined together, and what counts as an item."""

    by: "str | Data | Result | None" = _scope(
        None,
        COLUMN,
        "Mine each value of this column apart, such as each store. In Python also segments, or a"
        " table of customers and their groups.",
    )
    groups: "Data | Result | None" = _scope(
        None, TABLE, "A table of customers and their groups. by= then names one of its columns."
    )
    every: Period | None = _scope(
        None,
        choice("day", "week", "month", "quarter", "year"),
        "Mine each day, week, month, quarter or year apart, also within the groups of by=. Needs"
        " time=.",
    )
    level: str | None = _scope(
        None, COLUMN, "Mine this column of the labels= table, such as a category, not the items."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.by is not None and not isinstance(self.by, str):
            is_names = isinstance(self.by, list | tuple) and all(map(checks.is_single, self.by))
            is_table = self.groups is None and not is_names and not isinstance(self.by, int)
            checks.expect(is_table, "by", self.by, "the name of one column")
            object.__setattr__(self, "groups", self.by)
            object.__setattr__(self, "by", None)


def _span(name: str, value: object) -> str:
    """A span of time as Polars spells it, or a plain number as text."""
    if isinstance(value, timedelta):
        value = f"{value.days}d" if not value.seconds else f"{value // timedelta(seconds=1)}s"
    span = str(value).replace(" ", "").lower()
    is_span = re.fullmatch(r"\d{1,9}(s|h)|\d{1,4}(d|w|mo|q|y)|\d+(\.\d+)?", span)
    is_sound = is_span and re.search("[1-9]", span)
    checks.expect(is_sound, name, value, 'a span of time such as "60d", "8w" or "3mo"')
    return span


@dataclass(frozen=True, kw_only=True)
class SequenceParams(Params):
    """Rules from one order to the later ones."""

    within: str | float | timedelta | None = option(
        None,
        OptionKind("SPAN", _span),
        "Find what the same customer buys in later orders within this time, such as 60d, 8w or"
        " 3mo. Needs customer= and time=.",
        panel="Later orders",
    )
    first_order: bool = option(
        False,
        FLAG,
        "With within=, start only from each customer's first order.",
        panel="Later orders",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.first_order and self.within is None:
            raise ParameterError('first_order= needs a span of time.\nAdd within="60d", say.')


@dataclass(frozen=True, kw_only=True)
class SearchParams(LimitParams):
    """The options of both itemsets and rules."""

    min_support: Share | None = option(
        None,
        share("a share of baskets"),
        "The share of baskets that must hold all items of a result, such as 0.01. Inclusive.",
    )
    min_count: int | None = option(
        None, whole_number(), "The same, as a number of baskets. With groups, both may be given."
    )
    max_size: int | None = option(None, whole_number(), "The most items in a set or a rule.")
    exclude: ItemNames | None = option(
        None, NAMES, "Items to leave out, by id or label. Their baskets still count."
    )
    sort: bool = option(
        False,
        FLAG,
        "Order itemsets by falling revenue or else count, and rules by falling leverage.",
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

    min_confidence: Share | None = option(
        None,
        share(zero=True),
        "The share of the antecedent's baskets that must hold the consequent. 0.5 if another"
        " threshold is given.",
    )
    min_lift: float | None = option(
        None, number("RATIO"), "The least ratio of confidence to the consequent's own support."
    )
    significant: bool | None = option(
        None,
        FLAG,
        "Find only rules that stand out from chance, strongest first. It is the default when no"
        " threshold is given.",
    )
    max_consequent: int = option(1, whole_number(), "The most items in a consequent.")
    antecedent: ItemNames | None = option(
        None, NAMES, "The only items that rules may start from, by id or label."
    )
    consequent: ItemNames | None = option(
        None, NAMES, "The only items that rules may conclude, by id or label."
    )
    prune: bool = option(
        False,
        FLAG,
        "Drop a rule when a simpler one is as confident, and keep each itemset's best rule.",
    )
    p_value: bool = option(
        False, FLAG, "Add a p-value, corrected for all rules that could have been found."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_size is not None:
            checks.whole_number("max_size", self.max_size, least=2)
        if self.significant and self.max_consequent > 1:
            raise ParameterError(
                "significant= finds rules with one consequent.\nLeave out max_consequent=."
            )

    @property
    def wants_significant(self) -> bool:
        """Whether a test against chance selects the rules, and not the thresholds alone."""
        if self.significant is not None:
            return self.significant
        thresholds = self.min_support, self.min_count, self.min_confidence, self.min_lift
        return self.max_consequent == 1 and all(each is None for each in thresholds)


@dataclass(frozen=True, kw_only=True)
class OfferParams(FormParams):
    """The options of `Rules.apply`."""

    basket: str | Iterable[str] | None = option(None, KEY, "The column of carts, or several.")
    item: str | None = option(None, COLUMN, "The column of items.")
    quantity: str | None = option(None, COLUMN, "Leave out lines of zero or less.")
    n: int = option(10, whole_number(), "The most rows for each.", flags=["-n"])
    exclude: ItemNames | None = option(None, NAMES, "Never offer these items, by id or label.")
    group: str | int | None = option(
        None, OptionKind("NAME"), "If the rules were mined by group, the group whose rules to use."
    )


@dataclass(frozen=True, kw_only=True)
class FollowUpParams(Params):
    """The flags of `orework rules` that stand for methods of its result."""

    compare: bool = _scope(
        False, FLAG, "Give each rule in every group, with the clear differences marked."
    )
    group: list[str] | None = _scope(None, NAMES, "With compare=, give only these groups.")
    validate: str | None = option(
        None, TABLE, "Give the rules as counted on this other input, which has the same columns."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.compare and self.validate is not None:
            raise ParameterError("compare= and validate= give different tables.\nPass one of them.")
        if self.group is not None and not self.compare:
            raise ParameterError("group= picks from a comparison.\nAdd compare=True.")
