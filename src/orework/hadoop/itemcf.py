"""The five jobs of item-based collaborative filtering, each with its folder of lines."""

from collections.abc import Sequence
from functools import partial
from os import PathLike, fspath
from typing import Any, Unpack

import numpy as np
import polars as pl

from orework import memory
from orework.engine import EngineChoice
from orework.engine.run import Run
from orework.errors import InputError, LimitError, ParameterError
from orework.io import write
from orework.io.params import Reading
from orework.io.read import Data, open_source
from orework.kernels.arrays import Ints
from orework.params import LimitParams
from orework.public import public
from orework.recommender.algorithm.training import Statistics, Training
from orework.recommender.dataset import matrices
from orework.recommender.dataset.encoding import encode_items, group_by_user
from orework.recommender.dataset.ratings import Ratings
from orework.recommender.dataset.reading import read_lines
from orework.recommender.distributed.tiles import Tile
from orework.recommender.kernels.matrix import Matrix
from orework.results.result import Result
from orework.tables import steps
from orework.tables.steps import Tables

_BYTES_PER_PRODUCT = 160
_INSTEAD = "The same scores come without them from: orework recommend --method cooccurrence"


class Sums(Result):
    """What the last job wrote: the `score` of each `user` and `item`."""

    @property
    def headline(self) -> str:
        return f"{len(self):,} scores, from {self.summary.counts['products']:,} products."


@public(LimitParams)
def run_itemcf(
    data: Data,
    folders: Sequence[str | PathLike[str]],
    *,
    overwrite: bool = False,
    max_results: int = LimitParams.max_results,
    engine: EngineChoice = None,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> Sums:
    """Read lines of user, item and rating, and write each job's output to its folder.

    Args:
        data: The ratings, in the first three columns.
        folders: Five folders: for the ratings by user, the co-occurrences, their shares, the
            products of ratings and shares, and the sums of those.
        overwrite: Replace the folders of an earlier run.
    """
    paths, most = [fspath(it) for it in folders], LimitParams.of(locals()).max_results
    if len(set(paths)) != 5 or len(paths) != 5:
        raise ParameterError(f"The jobs need five different folders, but got {paths}.")
    run = Run.start(data, engine, threads)
    with run.summary.phase("read"):
        source = open_source(data, run, reading)
        if len(source.columns) < 3:
            raise InputError(f"{source.name} lacks a column: its lines must be user,item,rating.")
        write.check_job_folders(paths, run.inputs, overwrite)
        columns = dict(zip(["user", "item", "rating"], source.columns, strict=False))
        lines = encode_items(read_lines(source, columns), run)
        ids, blocks = lines.catalogue.vocabulary.ids, group_by_user(lines, None, run).persist()
        ratings = blocks.enumerate().map(_rating_table).persist()

    with run.summary.phase("multiply"):
        histories = blocks.map(lambda block: block.histories(None))
        training = Training.of(histories, len(ids), run.engine, by_rating=True)
        statistics, advice = training.statistics, f"Raise max_results. {_INSTEAD}"
        # No row of C is shorter than its users' mean, which rules out the worst inputs at once.
        _check_products(int(statistics.reach.sum()), most, advice)
        pairs = _pairs(training)
        count = pairs.map(partial(_count_products, statistics)).reduce(sum)
        _check_products(count, most, advice)
        products = _products(ratings, pairs, count, run)
        sums = products.map(_sums).persist()

    run.summary.counts |= {"users": statistics.users, "items": len(ids), "products": count}
    jobs = [
        ratings.map(partial(_histories_as_lines, ids)),
        pairs.map(partial(_as_lines, ids, "{}:{}\t{}", ["owned", "item", "count"])),
        pairs.map(partial(_as_lines, ids, "{}\t{}={}", ["owned", "item", "share"])),
        products.map(partial(_as_lines, ids, "{}:{}\t{}", ["user", "item", "score"])),
        sums.map(partial(_as_lines, ids, "{}:{}\t{}", ["user", "item", "score"])),
    ]
    write.write_job_folders(dict(zip(paths, jobs, strict=True)), run, overwrite=overwrite)
    scores = sums.map(lambda table: table.with_columns(item=ids.gather(table["item"])))
    return Sums(scores, steps.schema_of(scores), steps.count_rows(scores), run)


def _rating_table(numbered: tuple[int, Ratings]) -> pl.DataFrame:
    """Each `user`, `owned` item and `rating`, with the user's `place` in the order of users."""
    index, block = numbered
    rows = matrices.row_of_each(block.seen)
    places = (index << 32) + rows.astype(np.int64)
    columns = {"place": places, "user": block.users.gather(rows), "owned": block.seen.columns}
    return pl.DataFrame(columns | {"rating": block.ratings})


def _pairs(training: Training) -> Tables:
    """The rows of `_pair_table` for all tiles, in order."""
    reach = training.statistics.reach
    most = int(np.minimum(reach, training.width).sum())
    shards = training.engine.shard_count(most * _BYTES_PER_PRODUCT)
    pairs = training.tiles.map(partial(_pair_table, reach))
    return steps.sort(pairs, ["owned", "item"], shards).persist()


def _pair_table(reach: Ints, tile: Tile) -> pl.DataFrame:
    """For a tile's `owned` items b and each `item` a of its other group, C[a, b] and N[a, b]."""
    from scipy.sparse import csr_array

    def as_array(matrix: Matrix, width: int) -> Any:
        ones = np.ones(len(matrix.columns), np.int64)
        return csr_array((ones, matrix.columns, matrix.offsets), (matrix.row_count, width))

    # These are written out in full, so they are integers and doubles, not the model's floats.
    owners = as_array(tile.by_item, tile.by_user.row_count)[tile.items]
    if len(tile.copies):
        owners.data *= tile.copies[owners.indices]
    counts = (owners @ as_array(tile.by_user, len(reach))).tocoo()
    codes = {"owned": tile.items[counts.row], "item": counts.col}
    table = pl.DataFrame(codes).cast(pl.UInt32)
    return table.with_columns(count=counts.data, share=counts.data / reach[counts.col])


def _count_products(statistics: Statistics, pairs: pl.DataFrame) -> int:
    return int(statistics.popularity[pairs["owned"].to_numpy()].sum())


def _check_products(count: int, most: int, advice: str) -> None:
    if count > most:
        raise LimitError(f"Job 4 would write {count:,} products or more, past {most:,}.\n{advice}")


def _products(ratings: Tables, pairs: Tables, count: int, run: Run) -> Tables:
    """Each rating times each share of its item, by user, then by item, then by owned item."""
    shards = run.engine.shard_count(count * _BYTES_PER_PRODUCT)
    memory.require(count * _BYTES_PER_PRODUCT // shards, "Job 4's products", _INSTEAD)
    score = pl.col("rating") * pl.col("share")
    products = steps.join(ratings, pairs, "owned", shards).map(
        lambda table: table.select("place", "user", "item", "owned", score=score)
    )
    by_key = steps.sort(products, ["place", "item"], shards)
    return by_key.map(lambda table: table.sort("place", "item", "owned")).persist()


def _sums(products: pl.DataFrame) -> pl.DataFrame:
    sums = products.group_by("place", "item", maintain_order=True)
    return sums.agg(pl.first("user"), pl.sum("score")).select("user", "item", "score")


def _histories_as_lines(ids: pl.Series, ratings: pl.DataFrame) -> pl.Series:
    rating = pl.col("rating").cast(pl.String).str.strip_suffix(".0")
    cells = ratings.select("user", cell=pl.format("{}:{}", ids.gather(ratings["owned"]), rating))
    by_user = cells.group_by("user", maintain_order=True).agg(pl.col("cell").str.join(","))
    return by_user.select(pl.format("{}\t{}", "user", "cell")).to_series()


def _as_lines(ids: pl.Series, pattern: str, columns: list[str], table: pl.DataFrame) -> pl.Series:
    items = {name: ids.gather(table[name]) for name in {"owned", "item"} & set(columns)}
    return table.with_columns(**items).select(pl.format(pattern, *columns)).to_series()
