"""`find_segments`."""

from typing import Unpack

from orework.engine import EngineChoice
from orework.engine.run import Run
from orework.io.params import Reading
from orework.io.read import Data, open_source
from orework.public import public
from orework.segments.algorithm.fit import fit
from orework.segments.dataset.points import encode_customers
from orework.segments.params import ColumnParams, FitParams, Names, WeightOptions
from orework.segments.result.profiles import Profile
from orework.segments.result.segments import Predictions, Segments

__all__ = ["Predictions", "Profile", "Segments", "find_segments"]


@public(ColumnParams, FitParams)
def find_segments(
    data: Data,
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
    engine: EngineChoice = None,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> Segments:
    """Divide customers into segments of those who are alike, by k-means.

    The distance is `sqrt(sum of weight * difference ** 2)`, where a category has a 0/1 flag for
    each level. A missing number takes its column's centre, and a missing category is a level.

    Args:
        data: One row for each customer, with numbers, dates and categories.

    Examples:
        >>> customers = pl.DataFrame({"id": [7, 8, 9], "spend": [10, 20, 900]})
        >>> found = find_segments(customers, k=2, scale="none")
        >>> found.table.rows()
        [(7, 0, 5.0), (8, 0, 5.0), (9, 1, 0.0)]
        >>> found.centers.rows()
        [(0, 15.0), (1, 900.0)]
    """
    column_params, fit_params = ColumnParams.of(locals()), FitParams.of(locals())
    run = Run.start(data, engine, threads)
    with run.summary.phase("read"):
        source = open_source(data, run, reading)
        dataset = encode_customers(source, column_params)
    partition, members, scores = fit(dataset, fit_params, run)
    return Segments(
        partition, members, (dataset.table.id, dataset.table.id_type), scores, source, run
    )
