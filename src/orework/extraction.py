"""Copies the rows of any input as they are stored."""

from typing import Unpack

from orework.engine import EngineChoice
from orework.engine.run import Run
from orework.io.params import Reading
from orework.io.parts import Part, RowIndex
from orework.io.read import Data, open_source
from orework.io.read.condition import Condition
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
        parts = source.origin.parts(source.columns, run.engine, cut=False)
        if sql := source.reading.get("where"):
            separator = source.spec.separator if source.spec else None
            condition = Condition.parse(sql, source.resolve, source.reading, separator)
            parts = condition.apply(parts, source.schema)
        parts = parts.persist()
        part_stats = RowIndex(parts.map(Part.stats).collect()).part_stats
    for each in part_stats:
        run.summary.leave_out(each.left_out)
    rows = sum(each.kept for each in part_stats)
    run.summary.rows_read = rows + sum(run.summary.left_out.values())
    return Result(parts.map(lambda part: part.table), source.schema, rows, run)
