"""`analyze`."""

from collections.abc import Iterable, Sequence
from typing import Unpack

from orework.analysis.params import AnalysisParams
from orework.analysis.parts import mine_parts
from orework.analysis.result import Analysis
from orework.analysis.totals import add_up
from orework.engine import EngineChoice
from orework.io.params import Reading
from orework.io.read import Data
from orework.orders.api import Orders, read_orders
from orework.orders.labels import Labels
from orework.orders.params import OrderParams
from orework.public import public

__all__ = ["Analysis", "analyze"]


@public(OrderParams, AnalysisParams)
def analyze(
    data: "Data | Orders",
    *,
    customer: str | None = None,
    basket: str | Sequence[str] | None = None,
    item: str | None = None,
    time: str | None = None,
    quantity: str | None = None,
    price: str | None = None,
    amount: str | None = None,
    label: str | None = None,
    labels: "Labels | None" = None,
    by: str | None = None,
    exclude: str | int | Iterable[object] | None = None,
    engine: EngineChoice = None,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> Analysis:
    """Find a shop's bundles, trends, product families, segments and offers, from one read.

    Each part is a public call with its default settings. A part whose columns are missing is
    skipped, and the result says which option adds it.

    Args:
        data: Order lines, or what `read_orders` gave.
    """
    roles, params = OrderParams.of(locals()).present(), AnalysisParams.of(locals())
    if isinstance(data, Orders):
        shop = data.for_call({**roles, **reading}, engine, threads)
    else:
        keep = [] if params.by is None else [params.by]
        shop = read_orders(data, **roles, keep=keep, engine=engine, threads=threads, **reading)
    if params.by is not None:
        shop.with_column(params.by, "group")  # A wrong name is an error, and not a skipped part.
    if params.exclude is not None:
        shop = shop.without(params.exclude)
    run = shop.run.branch()
    with run.summary.phase("add up"):
        totals = add_up(shop)
    return Analysis(shop, totals, mine_parts(shop, params.by, totals.calendar, run), run)
