"""`find_segments`."""

import datetime as dt
from collections.abc import Sequence
from os import PathLike
from typing import Unpack

import polars as pl

from orework.engine import EngineChoice
from orework.engine.run import Run
from orework.errors import ParameterError
from orework.io.params import Reading
from orework.io.read import Data, Source, open_source
from orework.orders.dataset import Orders
from orework.orders.encoding import encode_orders
from orework.orders.labels import Labels
from orework.orders.params import OrderParams
from orework.public import public
from orework.results.models import SavedModel
from orework.segments.algorithm.fit import fit
from orework.segments.dataset import orders as rolling
from orework.segments.dataset.points import encode_customers
from orework.segments.params import (
    ColumnParams,
    Day,
    DayParams,
    Earlier,
    FitParams,
    Names,
    WeightOptions,
)
from orework.segments.result.members import Members
from orework.segments.result.moves import Moves
from orework.segments.result.predictions import Predictions
from orework.segments.result.profiles import Profile
from orework.segments.result.purchases import describe_purchases, names_to_keep
from orework.segments.result.segments import Segments
from orework.tables import steps

__all__ = ["Moves", "Predictions", "Profile", "Segments", "find_segments"]


@public(ColumnParams, FitParams, OrderParams, DayParams)
def find_segments(
    data: "Data | Orders",
    *,
    id: str | None = None,
    columns: Names = None,
    categories: Names = None,
    k: int | None = None,
    max_k: int = FitParams.max_k,
    weights: WeightOptions | None = None,
    scale: str = ColumnParams.scale,
    log: Names = None,
    init: "str | Data" = FitParams.init,
    t1: float | None = None,
    t2: float | None = None,
    max_iter: int = FitParams.max_iter,
    tol: float = FitParams.tol,
    seed: int = FitParams.seed,
    like: Earlier = None,
    customer: str | None = None,
    basket: str | Sequence[str] | None = None,
    item: str | None = None,
    time: str | None = None,
    quantity: str | None = None,
    price: str | None = None,
    amount: str | None = None,
    label: str | None = None,
    labels: "Labels | None" = None,
    as_of: Day = None,
    engine: EngineChoice = None,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> Segments:
    """Divide customers into segments of those who are alike, by k-means.

    The distance is `sqrt(sum of weight * difference ** 2)`, where a category has a 0/1 flag for
    each level. A missing number takes its column's centre, and a missing category is a level.

    Args:
        data: One row for each customer, with numbers, dates and categories. Or order lines, with
            `customer=` and `time=` or from `read_orders`, which are rolled up to each customer's
            recency, frequency and spend.

    Examples:
        >>> customers = pl.DataFrame({"id": [7, 8, 9], "spend": [10, 20, 900]})
        >>> found = find_segments(customers, k=2, scale="none")
        >>> found.table.rows()
        [(7, 0, 5.0), (8, 0, 5.0), (9, 1, 0.0)]
        >>> found.centers.rows()
        [(0, 15.0), (1, 900.0)]
    """
    column_params, fit_params = ColumnParams.of(locals()), FitParams.of(locals())
    roles, day = OrderParams.of(locals()), DayParams.of(locals()).as_of
    if isinstance(data, Orders):
        orders = data.for_call(roles.present() | reading, engine, threads)
        return _of_orders(orders, day, column_params, fit_params, _opened(like, orders.run))
    run = Run.start(data, engine, threads)
    earlier, given = _opened(like, run), roles.present()
    if earlier and earlier._purchases:
        given = rolling.with_overrides(earlier._purchases.rfm.roles, given)
    with run.summary.phase("read"):
        source = open_source(data, run, reading)
    if not given and day is None:
        return _of_table(source, column_params, fit_params, earlier)
    if not {"customer", "time"} <= given.keys():
        raise ParameterError("Segments of order lines need customer= and time=.")
    with run.summary.phase("read"):
        orders = encode_orders(source, OrderParams(**given), daily_baskets=False)
    return _of_orders(orders, day, column_params, fit_params, earlier)


def _of_table(
    source: Source, columns: ColumnParams, params: FitParams, like: Segments | None
) -> Segments:
    run, earlier = source.run, like._partition if like else None
    with run.summary.phase("read"):
        dataset = encode_customers(source, columns, earlier.encoding if earlier else None)
    (partition, assigned, scores), table = fit(dataset, params, earlier, run), dataset.table
    del dataset  # The rows of the result can have the memory of the points.
    threads = run.engine.threads
    with run.summary.phase("finish"):
        rows = assigned.map(lambda x: partition.members(x.ids, x.labels, x.distances, threads))
    schema = pl.Schema({"id": table.id_type, "segment": pl.Int64(), "distance": pl.Float64()})
    members = Members(table.tables, partition, run.engine)
    return Segments(partition, rows, schema, table.id, scores, run, source, members)


def _of_orders(
    orders: Orders,
    day: dt.date | float | None,
    columns: ColumnParams,
    params: FitParams,
    like: Segments | None,
) -> Segments:
    run, earlier = orders.run, like._partition if like else None
    with run.summary.phase("roll up"):
        customers = rolling.roll_up(orders, day)
        source = rolling.as_source(customers, run)
        dataset = rolling.encode_rolled_up(source, columns, earlier.encoding if earlier else None)
    partition, _, scores = fit(dataset, params, earlier, run)
    with run.summary.phase("finish"):
        kept = names_to_keep(partition, like._origin) if like else {}
        purchases, rows = describe_purchases(orders, customers, partition, kept)
    members = Members(dataset.table.tables, partition, run.engine)
    schema, id_name = steps.schema_of(rows), orders.roles["customer"]
    return Segments(partition, rows, schema, id_name, scores, run, source, members, purchases)


def _opened(like: Earlier, run: Run) -> Segments | None:
    """The earlier segments, whose files the run must then not write over."""
    if isinstance(like, str | PathLike) and (saved := SavedModel.open(like)).kind == Segments.KIND:
        like = Segments.restore(saved, Run(run.engine))
    if like is not None and not isinstance(like, Segments):
        raise ParameterError("like is earlier segments, or the folder that they were saved in.")
    run.inputs += like._run.inputs if like else []
    return like
