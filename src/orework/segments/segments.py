"""`find_segments`."""

from collections.abc import Sequence
from typing import Unpack

import polars as pl

from orework import checks
from orework.engine import EngineChoice
from orework.engine.run import Run
from orework.errors import ParameterError
from orework.io.params import Reading
from orework.io.read import Data, Source, open_source
from orework.public import public
from orework.segments.identity import ID
from orework.segments.lloyd import Pace
from orework.segments.partition import divide
from orework.segments.reading import Wishes, read_customers
from orework.segments.result import Segments
from orework.segments.rows import Rows
from orework.segments.sampling import Customers
from orework.segments.scaling import SCALES, learn_encoding
from orework.segments.starts import Start, find_centers
from orework.segments.weights import WeightOptions, Weights, parse_weights

__all__ = ["Segments", "find_segments"]

Names = str | Sequence[str] | None


@public()
def find_segments(
    data: Data,
    *,
    id: str | None = None,
    columns: Names = None,
    categories: Names = None,
    k: int | None = None,
    max_k: int = 10,
    weights: WeightOptions | None = None,
    scale: str = "standard",
    log: Names = None,
    init: "str | Data" = "auto",
    t1: float | None = None,
    t2: float | None = None,
    max_iter: int = 300,
    tol: float = 1e-4,
    seed: int = 0,
    engine: EngineChoice = None,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> Segments:
    """Divide customers into segments of those who are alike, by k-means.

    The distance is `sqrt(sum of weight * difference ** 2)`, where a category has a 0/1 flag for
    each level. A missing number takes its column's centre, and a missing category is a level.

    Args:
        data: One row for each customer, with numbers, dates and categories.
        id: The column that identifies a customer. A repeat is an error. By default one that is
            called like an id, or else the row's number from 0.
        columns: The columns to use. By default all but ids, constants and free text.
        categories: Columns that are categories although they hold numbers.
        k: The number of segments. By default it is chosen, and `.scores` shows how.
        max_k: The most segments to choose.
        weights: Such as `{"turnover": 2, "trade:Carpenter": 5}`, for a column and for a level.
        scale: `"standard"` gives the columns equal variance, but never stretches a rare flag or
            level beyond an even split. `"robust"` uses median and quartiles, and clips outliers.
            `"none"` leaves the numbers as they are.
        log: Columns to replace with log(1 + x), or for negative x with -log(1 - x).
        init: `"auto"` searches for the best centres. `"canopy"` starts from canopies. A table
            gives the first centres, in the columns' own units.
        t1: A customer joins every canopy whose founder is nearer than this.
        t2: A customer founds a canopy if no founder is nearer than this.
        max_iter: The most steps of Lloyd's method.
        tol: Stop once a step's squared moves add up to this share of a column's mean variance,
            where each level counts as a column. With 0, stop when nothing moves.
        seed: Decides the sample and the draws of `init="auto"`.
        engine: `"local"`, `"spark"` or a SparkSession. A Spark DataFrame implies Spark.
        threads: The threads for kernels. By default all cores, or on Spark those of a task.
        **reading: How to read a file, and `where=` to keep only some rows.

    Examples:
        >>> customers = pl.DataFrame({"id": [7, 8, 9], "spend": [10, 20, 900]})
        >>> found = find_segments(customers, k=2, scale="none")
        >>> found.table.rows()
        [(7, 0, 5.0), (8, 0, 5.0), (9, 1, 0.0)]
        >>> found.centers.rows()
        [(0, 15.0), (1, 900.0)]
    """
    chosen_scale = checks.one_of("scale", scale, SCALES)
    start = Start.from_options(init, k, max_k, t1, t2, seed)
    max_iter, tol = checks.whole_number("max_iter", max_iter, least=0), checks.number("tol", tol)

    run = Run.start(data, engine, threads)
    summary, workers = run.summary, run.engine.threads
    with summary.phase("read"):
        source = open_source(data, run, reading)
        parsed = parse_weights(weights, source.resolve)
        wishes = _wishes(source, id, columns, categories, log, parsed)
        table = read_customers(source, wishes)
        encoding = learn_encoding(table, chosen_scale, parsed, wishes.log, workers)

        def encode(rows: pl.DataFrame) -> Customers:
            return Customers(rows[ID], Rows.encode(rows, encoding, workers))

        blocks = table.tables.map(encode).persist()
    summary.counts |= {"customers": table.facts.rows, "columns": len(encoding.columns)}
    pace = Pace.of(max_iter, tol, encoding)
    centers, scores = find_centers(blocks, table.facts.rows, encoding, start, pace, run)
    with summary.phase("finish"):
        partition, members = divide(blocks, centers, encoding, workers)
    summary.settings |= {"k": len(centers), "scale": chosen_scale, **start.settings}
    return Segments(partition, members, (table.id, table.id_type), scores, source, run)


def _wishes(
    source: Source, id: str | None, columns: Names, categories: Names, log: Names, weights: Weights
) -> Wishes:
    def resolved(names: Names) -> list[str]:
        return list(dict.fromkeys(map(source.resolve, checks.as_list(names))))

    if columns is not None and not resolved(columns):
        raise ParameterError("columns is a list of one or more names, but got none.")
    by_option = {"weights": [*weights], "categories": resolved(categories), "log": resolved(log)}
    return Wishes(
        None if id is None else source.resolve(id),
        resolved(columns),
        {name: option for option, names in by_option.items() for name in names},
        by_option["categories"],
        by_option["log"],
    )
