"""What a miner tells the trials about itself."""

from collections.abc import Callable
from typing import NamedTuple


class Cost(NamedTuple):
    """Spark's stages, the bytes of all shuffles, and the bytes that reach the driver."""

    rounds: float
    shuffled: float
    collected: float


class Race(NamedTuple):
    """Two ways to one answer, each `function(spark, folder)`, from the same Parquet files.

    Attributes:
        name: What is computed.
        peer: The name of the other way.
        rows: The size of the input.
        ours: Does all the work, and returns a small value.
        theirs: The same for the peer.
        agree: `agree(our value, their value)`.
        target: The least ratio.
    """

    name: str
    peer: str
    rows: int
    ours: Callable
    theirs: Callable
    agree: Callable
    target: float


class Case(NamedTuple):
    """One miner's workload.

    Attributes:
        generate: `generate(rows, skewed)` yields Polars tables, a few million rows at a time.
        row_bytes: The size of one row in memory.
        mine: `mine(spark, folder)` returns a result, which the trial writes as Parquet.
        formula: `formula(rows, result)` gives the `Cost` that the manual states. It may look at
            what the result's summary counts, such as items or steps.
        skew: What is skewed in the skewed input.
        races: Empty if Spark has no other way.
    """

    generate: Callable
    row_bytes: int
    mine: Callable
    formula: Callable
    skew: str
    races: tuple[Race, ...] = ()
