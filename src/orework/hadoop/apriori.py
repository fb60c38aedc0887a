"""The Apriori job: a folder for each pass, with lines such as `[1, 2]<TAB>4`."""

from functools import partial
from os import PathLike, fspath
from typing import Unpack

import polars as pl

from orework import checks
from orework.baskets.algorithm.itemsets import find_itemsets
from orework.baskets.dataset.encoding import BasketSpec, load_baskets
from orework.baskets.params import FormParams, ItemsetParams
from orework.baskets.result.itemsets import Itemsets
from orework.engine import EngineChoice, Threads
from orework.errors import ParameterError
from orework.io import write
from orework.io.params import Reading
from orework.io.read import Data
from orework.public import public
from orework.tables.ids import Vocabulary


@public(FormParams, ItemsetParams)
def run_apriori(
    data: Data,
    prefix: str | PathLike[str],
    passes: int,
    min_support: float,
    transactions: int | None = None,
    *,
    leading_id: bool | None = None,
    overwrite: bool = False,
    max_results: int = ItemsetParams.max_results,
    engine: EngineChoice = None,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> Itemsets:
    """Mine basket lines, and write the sets of size k to the folder `{prefix}{k}`.

    Args:
        data: Basket lines.
        prefix: The start of each output folder's path.
        passes: The size of the largest sets. Every pass gets a folder, even if it finds nothing.
        transactions: The number of baskets. It is not needed, but a wrong one is an error.
        overwrite: Replace the folders of an earlier run.
    """
    passes = checks.whole_number("PASSES", passes)
    share = checks.share("MINSUP", min_support, meaning="a share of baskets")
    params = ItemsetParams(
        min_support=share, max_size=passes, algorithm="apriori", max_results=max_results
    )
    folders = {size: f"{fspath(prefix)}{size}" for size in range(1, passes + 1)}

    baskets, run = load_baskets(data, BasketSpec(leading_id=leading_id), reading, engine, threads)
    write.check_job_folders(list(folders.values()), run.inputs, overwrite)
    if transactions is not None and transactions != len(baskets):
        raise ParameterError(
            f"TRANSACTIONS is {transactions}, but the input has {len(baskets)} baskets.\n"
            "Correct it, or leave it out."
        )
    sets = find_itemsets(baskets, params, run, advice="Raise MINSUP, or lower PASSES")
    format_lines = partial(_lines, baskets.codebook.items.vocabulary, run.engine.threads)
    lines = {
        path: sets.found.tables.map(partial(format_lines, size)) for size, path in folders.items()
    }
    write.write_job_folders(lines, run, overwrite=overwrite)
    return Itemsets(sets, baskets, params, run)


def _lines(vocabulary: Vocabulary, threads: Threads, size: int, sets: pl.DataFrame) -> pl.Series:
    sets = sets.filter(pl.col("items").list.len() == size)
    items = vocabulary.decode_lists(sets["items"], threads).cast(pl.List(pl.String)).list.join(", ")
    return "[" + items + "]\t" + sets["count"].cast(pl.String)
