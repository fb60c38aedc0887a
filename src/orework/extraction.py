"""Copies the rows of any input as they are stored."""

from typing import Unpack

from orework.engine import EngineChoice
from orework.engine.run import Run
from orework.io.params import Reading
from orework.io.read import Column, Data, Role, open_source
from orework.public import public
from orework.results.result import Result

__all__ = ["extract"]


@public()
def extract(
    data: Data,
    *,
    engine: EngineChoice = None,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> Result:
    """All rows and columns of an input, to look at or to `.write`. No value is cleaned.

    Args:
        data: A database, or any other input. The cells of a text file stay text.
        reading: How to read the input.

    Examples:
        >>> extract({"id": [1, 2, 3]}, where="id > 1").table.rows()
        [(2,), (3,)]
    """
    run = Run.start(data, engine, threads)
    with run.summary.phase("read"):
        source = open_source(data, run, reading)
        if (spec := source.spec) and spec.shown_nulls:  # A copy keeps the words as they are.
            nulls = [word for word in spec.quoting.nulls if word not in spec.shown_nulls]
            source = source.reopen({"null_values": nulls})
        columns = {name: Column(name, Role.RAW) for name in source.columns}
        tables = source.read(columns, may_be_empty=True)
    return Result(tables, source.schema, run.summary.rows_kept, run)
