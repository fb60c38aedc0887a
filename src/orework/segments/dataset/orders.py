"""Order lines as the input: read, rolled up to a row for each customer, and offered as a table."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from orework.engine.run import Run
from orework.errors import ParameterError
from orework.io.parts import Spread
from orework.io.read import Source
from orework.orders.customers import MEASURES, Customers, roll_up_customers
from orework.orders.dataset import Orders
from orework.segments.dataset.encoding import Encoding
from orework.segments.dataset.ids import ID
from orework.segments.dataset.points import Dataset, encode_customers
from orework.segments.params import ColumnParams
from orework.tables import steps

# With fewer segments, new customers share one with those who have lapsed.
_LEAST_K, _LEAST_SIZE = 5, 20


def roll_up(orders: Orders, as_of: dt.date | float | None) -> Customers:
    """A row for each customer, with the day noted in the summary."""
    customers = roll_up_customers(orders, as_of)
    day = customers.as_of
    orders.summary.settings["as_of"] = day.isoformat() if isinstance(day, dt.date) else day
    if not isinstance(day, dt.date):
        orders.summary.notes.append(
            f"Column {orders.roles['time']!r} holds plain numbers, so recency is in their unit."
        )
    return customers


def as_source(customers: Customers, run: Run) -> Source:
    """The rolled-up table as an input."""
    schema = steps.schema_of(customers.tables)
    return Source(Spread(customers.tables, schema, "The table of customers"), run, {})


def encode_rolled_up(source: Source, params: ColumnParams, earlier: Encoding | None) -> Dataset:
    """Encode the table of `as_source`, by default its recency, frequency and spend."""
    refuse_id(params.id)
    if params.columns is None and earlier is None:
        params = replace(params, columns=[name for name in MEASURES if name in source.columns])
    summary, lines = source.run.summary, source.run.summary.rows_read
    dataset = encode_customers(source, replace(params, id="customer"), earlier, MEASURES)
    summary.rows_read = lines  # The customers are no further rows of the input.
    del source.run.id_forms[ID]  # Their ids have the form that they had in the lines.
    return dataset._replace(least_k=min(_LEAST_K, dataset.size // _LEAST_SIZE))


def refuse_id(name: str | None) -> None:
    """Raise a `ParameterError` if `id=` is given with order lines."""
    if name is not None:
        raise ParameterError("In order lines, customer= names the id.\nLeave out id=.")


def with_overrides(saved: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The columns that a model remembers, but for those that a call names anew."""
    replaced = {"price", "amount"} if given.keys() & {"price", "amount"} else ()
    return {role: name for role, name in saved.items() if role not in replaced} | dict(given)
