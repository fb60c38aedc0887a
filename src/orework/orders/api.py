"""`read_orders`."""

from collections.abc import Sequence
from typing import Unpack

from orework.engine import EngineChoice
from orework.engine.run import Run
from orework.io.params import Reading
from orework.io.read import Data, open_source
from orework.orders.dataset import Orders
from orework.orders.encoding import encode_orders
from orework.orders.labels import Labels
from orework.orders.params import KeepParams, OrderParams
from orework.public import public

__all__ = ["Orders", "read_orders"]


@public(OrderParams, KeepParams)
def read_orders(
    data: Data,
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
    keep: str | Sequence[str] | None = None,
    engine: EngineChoice = None,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> Orders:
    """Read and encode order lines once, to mine them many times.

    The result stands for `data` and its columns in every call that takes order lines.

    Args:
        data: A row for each product of each order.

    Examples:
        >>> lines = {"order": [1, 1, 2], "sku": ["jam", "tea", "tea"]}
        >>> len(read_orders(lines, basket="order", item="sku"))
        3
    """
    roles = OrderParams.of(locals())
    run = Run.start(data, engine, threads)
    with run.summary.phase("read"):
        return encode_orders(open_source(data, run, reading), roles, keep)
