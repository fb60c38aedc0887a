"""What a model keeps if its customers came from order lines."""

from dataclasses import dataclass

import polars as pl

from orework.engine import Threads
from orework.orders.customers import with_scores
from orework.segments.dataset.rows import Rows
from orework.segments.model.partition import Partition


@dataclass(frozen=True)
class Rfm:
    """How to roll up and score new order lines, and what each segment is called.

    Attributes:
        roles: The column of each role, as `read_orders` takes them.
        span: The days that the lines covered.
        is_dated: Whether their times were dates, and not numbers of an unknown unit.
        cutoffs: For each measure, the four values between its five scores.
        names: The name of each segment.
    """

    roles: dict[str, str | list[str]]
    span: float
    is_dated: bool
    cutoffs: dict[str, list[float]]
    names: list[str]

    def members(
        self, customers: pl.DataFrame, partition: Partition, threads: Threads
    ) -> pl.DataFrame:
        """The rows of a result: each customer's segment and its name, measures and scores."""
        rows = Rows.encode(customers, partition.encoding, threads)
        members = partition.assign(customers["customer"], rows)
        names = pl.Series("name", self.names).gather(members["segment"])
        return members.hstack([names, *with_scores(customers.drop("customer"), self.cutoffs)])
