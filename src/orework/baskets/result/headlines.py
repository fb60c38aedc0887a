"""The words that the results of baskets share."""

import re
from collections.abc import Mapping

import polars as pl

from orework.baskets.algorithm.scope import FEWEST_BASKETS
from orework.baskets.dataset.codebook import Codebook
from orework.baskets.dataset.encoding import BasketSpec
from orework.baskets.dataset.groups import split_periods
from orework.baskets.model import RuleSet
from orework.plain_text import counted

_UNITS = {
    "s": "second",
    "h": "hour",
    "d": "day",
    "w": "week",
    "mo": "month",
    "q": "quarter",
    "y": "year",
}


def of_rules(rules: RuleSet, standing: int) -> str:
    """The headline, given how many of the rules stand out from chance."""
    selection, count = rules.selection, rules.found.rows
    baskets = all_baskets(rules.basket_count, rules.codebook, rules.spec)
    if selection.is_recounted:
        other = counted(rules.basket_count, f"other {basket_noun(rules.spec)}")
        verb = "stands" if standing == 1 else "stand"
        return f"{standing:,} of {counted(count, 'rule')} {verb} out from chance in {other}."
    if selection.is_significant and count:
        return f"{counted(count, 'rule stands', 'rules stand')} out from chance in {baskets}."
    if selection.is_significant:
        counts = rules.statistics.item_counts
        is_enough = counts.max() >= min(
            selection.min_count, FEWEST_BASKETS
        ) and rules.chance.can_tell(counts)
        why = "" if is_enough else " That is too little data to tell any rule from chance."
        return (
            f"No rule stands out from chance in {baskets}.{why}"
            " To see the frequent rules all the same, set min_support."
        )
    least = threshold(selection.min_count, selection.min_support, rules.codebook, baskets)
    bar = f"in {least}, with a confidence of {selection.min_confidence:.4g} or more"
    if not count:
        lift = "" if selection.min_lift is None else " or min_lift"
        return f"No rule holds {bar}. Try a lower min_support or min_confidence{lift}."
    doubt = "" if standing else " None stands out from chance."
    return f"{counted(count, 'rule holds', 'rules hold')} {bar}.{doubt}"


def threshold(min_count: int, min_support: float | None, codebook: Codebook, baskets: str) -> str:
    """Such as "at least 5 of 100 baskets"."""
    if codebook.groups is None:
        return f"at least {min_count:,} of {baskets}"
    least = f"{min_count:,}" if min_support is None else f"{min_support * 100:.4g}%"
    return f"at least {least} of a group's baskets, among {baskets}"


def all_baskets(count: int, codebook: Codebook, spec: BasketSpec) -> str:
    """Such as "100 baskets of 4 quarters"."""
    text = counted(count, basket_noun(spec))
    if codebook.groups is not None:
        text += f" of {counted(codebook.group_count, group_noun(codebook, spec))}"
    return text if spec.within is None else f"{text} and what followed within {span(spec.within)}"


def group_noun(codebook: Codebook, spec: BasketSpec) -> str:
    """Such as "quarter", if the groups are periods and nothing else."""
    if codebook.groups is None or spec.scope.every is None:
        return "group"
    return spec.scope.every if split_periods(codebook.groups)[0].has_nulls() else "group"


def basket_noun(spec: BasketSpec) -> str:
    """What a rule starts from."""
    if spec.within is None:
        return "basket"
    return "first order" if spec.sequence.first_order else "order"


def span(within: str) -> str:
    """Such as "60 days" for "60d"."""
    unit = re.sub(r"[\d.]", "", within)
    return counted(int(within.removesuffix(unit)), _UNITS[unit]) if unit else within


def by_name(table: pl.DataFrame, labels: Mapping[str, str]) -> pl.DataFrame:
    """A table for a person: where items have labels, those lead and their ids come last."""
    ids = {name: f"{name}_ids" for name, label in labels.items() if label in table}
    named = table.rename(ids).rename({labels[name]: name for name in ids})
    return named.select(pl.exclude(*ids.values()), *ids.values()) if ids else table
