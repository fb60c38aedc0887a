"""From the rows of the input to blocks of whole users, in the order of their ids."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from orework import memory
from orework.engine import Blocks, Threads, ranges
from orework.engine.run import Run
from orework.engine.threads import slices_by_cost
from orework.io.read import note_case_variants
from orework.kernels.arrays import Codes, Csr, Flags, Floats, Ints, offsets_of, writable
from orework.kernels.sorter import new_sorter
from orework.orders.catalogue import Catalogue, add_labels, count_labels
from orework.recommender.dataset.histories import Histories
from orework.recommender.dataset.matrices import close_gaps, only_entries, rows_of, runs_of
from orework.recommender.distributed import partitioning
from orework.recommender.kernels.matrix import Lines, Matrix, merge_repeats
from orework.tables import steps
from orework.tables.grouping import group
from orework.tables.ids import (
    UNKNOWN,
    Vocabulary,
    all_whole,
    encode_ids,
    look_up,
    order_keys,
    without_dictionary,
)
from orework.tables.steps import Tables

# Ratings with more distinct values than this are play counts or amounts, and not a scale.
MOST_LEVELS = 20

_BYTES_PER_LINE = 32
_USUAL_LIST = 20
_LEAST_TASK_LINES = 100_000
_MOST_TASK_LINES = 1_000_000
_NONE: Floats = np.empty(0)


class Ratings(NamedTuple):
    """Some users' distinct items, ascending. `ratings` and `times` may be empty."""

    users: pl.Series
    seen: Matrix
    ratings: Floats
    times: Floats

    def only(self, is_kept: Flags) -> "Ratings":
        """The same users with some of their items."""
        if is_kept.all():
            return self
        ratings, times = (cells.compress(is_kept) if len(cells) else cells for cells in self[2:])
        return Ratings(self.users, only_entries(self.seen, is_kept), ratings, times)

    def in_runs(self) -> Iterator["Ratings"]:
        """The same users, a few at a time."""
        for rows in runs_of(self.seen, _USUAL_LIST):
            span = slice(self.seen.offsets[rows.start], self.seen.offsets[rows.stop])
            seen = rows_of(self.seen, rows)
            yield Ratings(self.users[rows], seen, self.ratings[span], self.times[span])

    def histories(self, min_rating: float | None, *, by_rating: bool = False) -> Histories:
        """Each item weighs its rating if `by_rating`, or else 1 if it is liked and 0 if not."""
        if not len(self.ratings) or (min_rating is None and not by_rating):
            return Histories(self.users, self.seen)
        weights = memory.empty(len(self.ratings), np.float32)
        weights[:] = self.ratings if by_rating else self.ratings >= (min_rating or 0)
        return Histories(self.users, self.seen._replace(values=weights))


@dataclass(frozen=True)
class Dataset:
    """All users' ratings, and the least rating that is a like, if there is such a line."""

    blocks: Blocks[Ratings]
    catalogue: Catalogue
    min_rating: float | None

    def histories(self, *, by_rating: bool) -> Blocks[Histories]:
        """The rows of X."""
        min_rating = self.min_rating
        return self.blocks.map(lambda block: block.histories(min_rating, by_rating=by_rating))


class _Statistics(NamedTuple):
    """What some lines hold. `users` is a sample, and `labels` counts the lines of each label."""

    vocabulary: Vocabulary
    levels: Floats
    users: partitioning.UserSample
    labels: pl.DataFrame | None


def encode_ratings(
    tables: Tables, run: Run, min_rating: float | None, known: Catalogue | None = None
) -> Dataset:
    """Encode and group the rows that `read_lines` gives.

    Args:
        tables: The rows. In those that a column `is_test` marks, items get the codes that follow
            the catalogue's, so that a pair can be on both sides.
        run: The run that read them.
        min_rating: The least like, or None for the middle of the ratings' scale.
        known: A model's items. All others get the one code that follows them, and the summary
            counts their lines as left out.
    """
    threads, share = run.engine.threads, ranges.sample_share(_shards(run), run.summary.rows_read)
    encoded = tables.map(partial(_encode_block, share, threads)).persist()
    statistics = encoded.map(lambda pair: pair[1]).reduce(_merge)
    catalogue = known or _catalogue_of(statistics, run)
    vocabulary, width = catalogue.vocabulary, len(catalogue)
    lines = encoded.map(lambda pair: _recoded(pair[0], pair[1].vocabulary, vocabulary, threads))
    if known is not None:
        unknown = lines.map(lambda table: int((table["item"] == width).sum())).reduce(sum)
        run.summary.leave_out({"unknown items": unknown})
    levels = statistics.levels
    if min_rating is None and 1 < len(levels) <= MOST_LEVELS:
        min_rating = float(levels[0] + levels[-1]) / 2
    return group_ratings(lines, catalogue, run, min_rating, statistics.users)


def group_ratings(
    lines: Tables,
    catalogue: Catalogue,
    run: Run,
    min_rating: float | None,
    users: partitioning.UserSample | None = None,
) -> Dataset:
    """Group lines whose items are encoded by user."""
    threads, shards, width = run.engine.threads, _shards(run), 2 * len(catalogue)
    if shards == 1:
        as_numbers, lines = None, steps.shuffle(lines, ["user"], 1)
    else:
        if users is None:
            share = ranges.sample_share(shards, run.summary.rows_read)
            lines = lines.map(lambda table: table.with_columns(without_dictionary(table["user"])))
            users = lines.map(partial(partitioning.sample_users, share)).reduce(partitioning.merge)
        as_numbers, lines = users.as_numbers, partitioning.by_user(lines, users, shards)
    blocks = lines.map(lambda table: _merged(table, width, as_numbers, threads))
    return Dataset(blocks, catalogue, min_rating)


def _shards(run: Run) -> int:
    return run.engine.shard_count(_BYTES_PER_LINE * run.summary.rows_read)


def _encode_block(
    sampled_share: float, threads: Threads, table: pl.DataFrame
) -> tuple[pl.DataFrame, _Statistics]:
    codes, vocabulary = encode_ids(table["item"], threads)
    levels = _NONE
    if "rating" in table:
        # Most columns that are not a scale show it in their first rows.
        distinct = table["rating"].head(10_000).unique()
        distinct = distinct if len(distinct) > MOST_LEVELS else table["rating"].unique()
        levels = distinct.sort().head(MOST_LEVELS + 1).to_numpy()
    if sampled_share:  # Each piece of an Enum would carry all of its ids.
        table = table.with_columns(without_dictionary(table["user"]))
    users = partitioning.sample_users(sampled_share, table)
    statistics = _Statistics(vocabulary, levels, users, count_labels(table))
    return table.drop("label", strict=False).with_columns(item=pl.Series(codes)), statistics


def _merge(parts: list[_Statistics]) -> _Statistics:
    return _Statistics(
        Vocabulary.merge([part.vocabulary for part in parts]),
        np.unique(np.concatenate([part.levels for part in parts]))[: MOST_LEVELS + 1],
        partitioning.merge([part.users for part in parts]),
        add_labels([part.labels for part in parts]),
    )


def _catalogue_of(statistics: _Statistics, run: Run) -> Catalogue:
    note_case_variants(statistics.vocabulary.ids, "items", run.summary)
    return Catalogue.labelled(statistics.vocabulary, statistics.labels)


def _recoded(
    table: pl.DataFrame, own: Vocabulary, shared: Vocabulary, threads: Threads
) -> pl.DataFrame:
    if own is not shared:
        codes = shared.encode(own.ids)
        codes[codes == UNKNOWN] = len(shared)
        items = look_up(writable(table["item"].to_numpy()), codes, threads)
        table = table.with_columns(item=pl.Series(items))
    if "is_test" in table:
        shift = pl.col("is_test").cast(pl.UInt32) * len(shared)
        table = table.with_columns(pl.col("item") + shift).drop("is_test")
    return table


def _merged(table: pl.DataFrame, width: int, as_numbers: bool | None, threads: Threads) -> Ratings:
    """The ratings in some users' lines. With no `as_numbers`, these are all the users."""
    ratings, times = (_numbers(table, name) for name in ("rating", "time"))
    lines = Lines(writable(table["item"].to_numpy()), ratings, times)
    users, lines_of = group(table["user"], np.arange(len(table), dtype=np.uint32), threads)
    users = without_dictionary(users).alias("user")
    keys = order_keys("user", all_whole(users) if as_numbers is None else as_numbers)
    order = users.to_frame().select(pl.arg_sort_by(keys)).to_series().to_numpy().astype(np.int64)
    seen, kept = _without_repeats(lines_of, order, lines, width, threads)
    ratings, times = (look_up(kept, cells, threads) if len(cells) else cells for cells in lines[1:])
    return Ratings(users.gather(order), seen, ratings, times)


def _without_repeats(
    lines_of: Csr, users: Ints, lines: Lines, width: int, threads: Threads
) -> tuple[Matrix, Codes]:
    room = offsets_of(np.diff(lines_of.offsets)[users])
    lengths = np.empty(len(users), np.int64)
    items, kept = (memory.empty(room[-1], np.uint32) for _ in range(2))

    def merge(part: slice) -> int:
        span = slice(room[part.start], room[part.stop])
        scratch = new_sorter(width), memory.empty(width, np.uint32)
        return merge_repeats(
            lines_of, users[part], lines, *scratch, lengths[part], items[span], kept[span]
        )

    count = len(threads.slices(len(items), least=_LEAST_TASK_LINES, most=_MOST_TASK_LINES))
    parts = slices_by_cost(np.diff(room), count)
    starts = [room[part.start] for part in parts]
    items, kept = close_gaps([items, kept], starts, threads.map(merge, parts))
    return Matrix(offsets_of(lengths), items), kept


def _numbers(table: pl.DataFrame, name: str) -> Floats:
    """A column as floats. A missing time is the earliest."""
    if name not in table:
        return _NONE
    return writable(table[name].to_physical().cast(pl.Float64).fill_null(-np.inf).to_numpy())
