"""`frequent_itemsets` and `association_rules`."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from orework.baskets.algorithm.itemsets import find_itemsets
from orework.baskets.algorithm.rules import find_rules
from orework.baskets.dataset.encoding import Baskets, encode_baskets
from orework.baskets.dataset.forms import read_baskets
from orework.baskets.params import Algorithm, FormParams, ItemNames, ItemsetParams, Kind, RuleParams
from orework.baskets.result.itemsets import Itemsets
from orework.baskets.result.offers import Offers
from orework.baskets.result.rules import Rules
from orework.engine import EngineChoice
from orework.engine.run import Run
from orework.io.params import Reading
from orework.io.read import Data
from orework.orders.dataset import Orders
from orework.orders.params import OrderParams
from orework.params import Share
from orework.public import public

__all__ = ["Itemsets", "Offers", "Rules", "association_rules", "frequent_itemsets"]


@public(OrderParams, FormParams, ItemsetParams)
def frequent_itemsets(
    data: "Data | Orders",
    *,
    basket: str | Sequence[str] | None = None,
    item: str | None = None,
    label: str | None = None,
    quantity: str | None = None,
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
    baskets, run = _load(locals())
    return Itemsets(find_itemsets(baskets, params, run), baskets, run)


@public(OrderParams, FormParams, RuleParams)
def association_rules(
    data: "Data | Orders",
    *,
    basket: str | Sequence[str] | None = None,
    item: str | None = None,
    label: str | None = None,
    quantity: str | None = None,
    leading_id: bool | None = None,
    min_support: Share | None = None,
    min_count: int | None = None,
    min_confidence: Share = RuleParams.min_confidence,
    min_lift: float | None = None,
    max_size: int | None = None,
    max_consequent: int = RuleParams.max_consequent,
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

    With no `min_support` or `min_count`, a threshold is chosen that gives a readable number of
    rules, and the summary says which. All thresholds are inclusive.

    Args:
        data: Order lines, one row a basket, a file of basket lines, or what `read_orders` gave.

    Examples:
        >>> sales = {"order": [1, 1, 2], "sku": ["jam", "tea", "tea"]}
        >>> rules = association_rules(sales, basket="order", item="sku", min_count=1)
        >>> rules.table["antecedent", "consequent", "confidence"].rows()
        [(['tea'], ['jam'], 0.5), (['jam'], ['tea'], 1.0)]
    """
    params = RuleParams.of(locals())
    baskets, run = _load(locals())
    return Rules(find_rules(baskets, params, run), run)


def _load(call: Mapping[str, Any]) -> tuple[Baskets, Run]:
    """Read and encode the `data` among a call's arguments."""
    data, columns, reading = call["data"], OrderParams.of(call), call["reading"]
    form = FormParams.of(call).present()
    if isinstance(data, Orders):
        data = data.for_call(columns.present() | form | reading, call["engine"], call["threads"])
        return encode_baskets(data, data.run), data.run
    run = Run.start(data, call["engine"], call["threads"])
    if reading.get("ignore_case"):
        run.summary.settings["ignore_case"] = True
    with run.summary.phase("read"):
        return encode_baskets(read_baskets(data, run, columns, **form, reading=reading), run), run
