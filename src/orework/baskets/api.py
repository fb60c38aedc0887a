"""`frequent_itemsets` and `association_rules`."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Unpack

from orework.baskets.algorithm.itemsets import find_itemsets
from orework.baskets.algorithm.rules import find_rules
from orework.baskets.dataset.encoding import BasketSpec, load_baskets
from orework.baskets.params import (
    Algorithm,
    FormParams,
    ItemNames,
    ItemsetParams,
    Kind,
    Period,
    RuleParams,
    ScopeParams,
    SequenceParams,
)
from orework.baskets.result.comparison import Comparison
from orework.baskets.result.itemsets import Itemsets
from orework.baskets.result.offers import Offers
from orework.baskets.result.rules import Rules
from orework.engine import EngineChoice
from orework.io.params import Reading
from orework.io.read import Data
from orework.orders.dataset import Orders
from orework.orders.labels import Labels
from orework.orders.params import OrderParams
from orework.params import Share
from orework.public import public
from orework.results.result import Result

__all__ = ["Comparison", "Itemsets", "Offers", "Rules", "association_rules", "frequent_itemsets"]


@public(OrderParams, FormParams, ScopeParams, ItemsetParams)
def frequent_itemsets(
    data: "Data | Orders",
    *,
    basket: str | Sequence[str] | None = None,
    item: str | None = None,
    customer: str | None = None,
    time: str | None = None,
    quantity: str | None = None,
    price: str | None = None,
    amount: str | None = None,
    label: str | None = None,
    labels: "Labels | None" = None,
    level: str | None = None,
    by: "str | Data | Result | None" = None,
    groups: "Data | Result | None" = None,
    every: Period | None = None,
    leading_id: bool | None = None,
    min_support: Share | None = None,
    min_count: int | None = None,
    top: int | None = None,
    min_size: int = ItemsetParams.min_size,
    max_size: int | None = None,
    kind: Kind = ItemsetParams.kind,
    algorithm: Algorithm = ItemsetParams.algorithm,
    exclude: ItemNames | None = None,
    sort: bool = ItemsetParams.sort,
    max_results: int = ItemsetParams.max_results,
    engine: EngineChoice = None,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> Itemsets:
    """Find the sets of items that often share a basket.

    With no `min_support`, `min_count` or `top`, a threshold is chosen that gives a readable number
    of sets, and the summary says which.

    Args:
        data: Order lines, one row a basket, a file of basket lines, or what `read_orders` gave.

    Examples:
        >>> sales = {"order": [1, 1, 2], "sku": ["jam", "tea", "tea"]}
        >>> frequent_itemsets(sales, basket="order", item="sku", min_support=1).table.rows()
        [(['tea'], 2, 1.0)]
    """
    params = ItemsetParams.of(locals())
    baskets, run = load_baskets(data, BasketSpec.of(locals()), reading, engine, threads)
    return Itemsets(find_itemsets(baskets, params, run), baskets, params, run)


@public(OrderParams, FormParams, ScopeParams, SequenceParams, RuleParams)
def association_rules(
    data: "Data | Orders",
    *,
    basket: str | Sequence[str] | None = None,
    item: str | None = None,
    customer: str | None = None,
    time: str | None = None,
    quantity: str | None = None,
    price: str | None = None,
    amount: str | None = None,
    label: str | None = None,
    labels: "Labels | None" = None,
    level: str | None = None,
    by: "str | Data | Result | None" = None,
    groups: "Data | Result | None" = None,
    every: Period | None = None,
    within: str | float | timedelta | None = None,
    first_order: bool = SequenceParams.first_order,
    leading_id: bool | None = None,
    min_support: Share | None = None,
    min_count: int | None = None,
    min_confidence: Share | None = None,
    min_lift: float | None = None,
    significant: bool | None = None,
    max_size: int | None = None,
    max_consequent: int = RuleParams.max_consequent,
    antecedent: ItemNames | None = None,
    consequent: ItemNames | None = None,
    exclude: ItemNames | None = None,
    prune: bool = RuleParams.prune,
    p_value: bool = RuleParams.p_value,
    sort: bool = RuleParams.sort,
    max_results: int = RuleParams.max_results,
    engine: EngineChoice = None,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> Rules:
    """Find rules of the form "a basket with these items tends to have those too".

    With no threshold, it finds the rules that stand out from chance given the baskets' sizes,
    strongest first. With `min_support`, `min_count`, `min_confidence` or `min_lift` it finds all
    rules that reach them, and picks a support that gives a readable number if none is given.

    Args:
        data: Order lines, one row a basket, a file of basket lines, or what `read_orders` gave.

    Examples:
        >>> sales = {"order": [1, 1, 2], "sku": ["jam", "tea", "tea"]}
        >>> rules = association_rules(sales, basket="order", item="sku", min_count=1)
        >>> rules.table["antecedent", "consequent", "confidence"].rows()
        [(['tea'], ['jam'], 0.5), (['jam'], ['tea'], 1.0)]
    """
    params = RuleParams.of(locals())
    baskets, run = load_baskets(data, BasketSpec.of(locals()), reading, engine, threads)
    return Rules(find_rules(baskets, params, run), run, baskets)
