"""What a model keeps if its customers came from order lines."""

import datetime as dt
from dataclasses import asdict, dataclass

import polars as pl

from orework.engine import Threads
from orework.orders.customers import with_scores
from orework.segments.model.partition import Partition


@dataclass(frozen=True)
class Rfm:
    """How to roll up and score new order lines, and what each segment is called.

    Attributes:
        roles: The column of each role, as `read_orders` takes them.
        as_of: The last day that counted, or a number if the times' unit is unknown.
        span: The days that the lines covered.
        cutoffs: For each measure, the four values between its five scores.
        names: The name of each segment.
    """

    roles: dict[str, str | list[str]]
    as_of: dt.date | float
    span: float
    cutoffs: dict[str, list[float]]
    names: list[str]

    @property
    def is_dated(self) -> bool:
        return isinstance(self.as_of, dt.date)

    def to_values(self) -> dict[str, object]:
        """As JSON can hold it."""
        return asdict(self) | ({"as_of": str(self.as_of)} if self.is_dated else {})

    def members(
        self, customers: pl.DataFrame, partition: Partition, threads: Threads
    ) -> pl.DataFrame:
        """The rows of a result: each customer's segment and its name, measures and scores."""
        members = partition.assign(customers["customer"], customers, threads)
        names = pl.Series("name", self.names).gather(members["segment"])
        return members.hstack([names, *with_scores(customers.drop("customer"), self.cutoffs)])
