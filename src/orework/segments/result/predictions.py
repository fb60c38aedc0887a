"""The segments of new customers, from a table of them or from their order lines."""

import datetime as dt
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from orework.engine.run import Run
from orework.errors import InputError, ParameterError
from orework.io.read import Column, Role, Source
from orework.kernels.arrays import Floats
from orework.orders.dataset import Orders
from orework.orders.encoding import encode_orders
from orework.orders.params import OrderParams
from orework.plain_text import counted
from orework.results.result import Result
from orework.segments.dataset import ids
from orework.segments.dataset.customers import read_encoded
from orework.segments.dataset.ids import ID
from orework.segments.dataset.orders import refuse_id, roll_up, with_overrides
from orework.segments.dataset.rows import Rows
from orework.segments.model.partition import Partition
from orework.segments.model.rfm import Rfm
from orework.segments.params import ROLES, PredictParams
from orework.tables import steps
from orework.tables.steps import Tables

if TYPE_CHECKING:
    from orework.reports.story import Story

# Lines that cover this many times less or more than the model's are worth a note.
_OTHER_SPAN = 2


class Origin(NamedTuple):
    """Where the rows of a result come from.

    Attributes:
        partition: The centres that they were assigned to.
        id: The column of their ids, if they are not numbered.
        names: The names of the segments, if they have any.
    """

    partition: Partition
    id: str | None
    names: list[str] | None


class Predictions(Result):
    """New customers: `id`, `segment`, `distance`, and the segment's `description` and profile.

    From order lines they also have the `name`, measures and scores that `Segments.table` has.
    """

    def __init__(self, tables: Tables, origin: Origin, run: Run) -> None:
        blocks = tables.map(lambda table: (table.schema, len(table))).collect()
        super().__init__(tables, blocks[0][0], sum(rows for _, rows in blocks), run)
        self._origin = origin

    @property
    def headline(self) -> str:
        return f"The segments of {counted(len(self), 'customer')}."

    def preview(self, rows: int = 10) -> pl.DataFrame:
        words = "name" if self._origin.names else "description"
        return super().preview(rows)["id", "segment", "distance", words]

    def _story(self, *, show_customers: bool = False) -> "Story":
        from orework.segments.charts import follow_ups

        return follow_ups.of_predictions(self, show_customers)


def assign_new(
    data: Source | Orders, params: PredictParams, origin: Origin, rfm: Rfm | None
) -> tuple[Tables, Origin]:
    """The new customers with their segments, and where they come from."""
    partition, threads = origin.partition, data.run.engine.threads
    given = {role: name for role, name in params.present().items() if role in ROLES}
    has_lines = isinstance(data, Orders) or given or params.as_of is not None
    if isinstance(data, Source) and not has_lines and not _holds_lines(data, rfm):
        # The table of a result from order lines calls its customers `id`.
        known = ids.find_again(origin.id, data) or (ids.find_again("id", data) if rfm else None)
        tables, id_name = _read_table(data, params.id or known, partition)
        names = pl.Series("name", rfm.names) if rfm else None

        def assign(table: pl.DataFrame) -> pl.DataFrame:
            rows = partition.assign(table[ID], table, threads)
            return rows if names is None else rows.hstack([names.gather(rows["segment"])])

        return tables.map(assign), origin._replace(id=id_name)
    if rfm is None:
        raise ParameterError(
            "These segments were not found from order lines.\nPass a row for each customer."
        )
    orders = data if isinstance(data, Orders) else _read_lines(data, rfm.roles, given)
    refuse_id(params.id)
    orders.require(["amount"] * ("spend" in rfm.cutoffs), "the model's spend")
    customers = roll_up(orders, params.as_of)
    if isinstance(customers.as_of, dt.date) != rfm.is_dated:
        kinds = (
            "numbers, where the model has dates" if rfm.is_dated else "dates, and the model numbers"
        )
        raise InputError(f"Column {orders.roles['time']!r} holds {kinds}.\nCheck date_format=.")
    if not rfm.span / _OTHER_SPAN <= customers.span <= rfm.span * _OTHER_SPAN:
        orders.summary.notes.append(
            f"These lines cover {customers.span:,g} days and the model's covered {rfm.span:,g}, so"
            " frequency and spend are on another scale. Pass as long a history, or refit with"
            " like=."
        )
    rows = customers.tables.map(lambda table: rfm.members(table, partition, threads))
    return rows, origin._replace(id=orders.roles["customer"])


def with_segment_columns(members: Tables, columns: list[pl.Series], run: Run) -> Tables:
    """Give each member its segment's cell of these columns, which have one for each segment."""
    threads = run.engine.threads

    def extend(table: pl.DataFrame) -> pl.DataFrame:
        rows = table["segment"].cast(pl.get_index_type())
        return table.with_columns(threads.map(lambda cells: cells.gather(rows), columns))

    return members.map(extend).persist()


def distances_from_centers(source: Source, partition: Partition) -> Floats:
    """For each row of a table in memory, its distance from each segment's centre."""
    table = steps.concat(read_encoded(source, partition.encoding, {}).collect())
    rows = Rows.encode(table, partition.encoding, source.run.engine.threads)
    squares = [rows.nearest(point[None]).best for point in partition.points[partition.order]]
    return np.sqrt(np.column_stack(squares))


def _holds_lines(source: Source, rfm: Rfm | None) -> bool:
    """A table that has its `recency` is rolled up already."""
    return rfm is not None and not ids.find_again("recency", source)


def _read_lines(source: Source, saved: Mapping[str, Any], given: Mapping[str, Any]) -> Orders:
    return encode_orders(source, OrderParams(**with_overrides(saved, given)), daily_baskets=False)


def _read_table(
    source: Source, name: str | None, partition: Partition
) -> tuple[Tables, str | None]:
    tables = read_encoded(source, partition.encoding, {ID: Column(name, Role.ID)} if name else {})
    if name is None:
        return steps.number_rows(tables, ID), None
    ids.require_unique(tables, name, source.run.summary.rows_kept, source.run.engine)
    return tables, name
