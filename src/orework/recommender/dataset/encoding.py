"""Dictionary-encodes the items of the input's lines, and groups the lines by user."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from orework import memory
from orework.engine import Blocks, Threads, ranges
from orework.engine.run import Run
from orework.engine.threads import slices_by_cost
from orework.io.read import note_case_variants
from orework.io.sniff.ratings import MOST_LEVELS
from orework.kernels.arrays import Codes, Csr, Floats, Ints, offsets_of, writable
from orework.kernels.sorter import new_sorter
from orework.orders.catalogue import Catalogue, add_labels, count_labels
from orework.recommender.dataset.calendar import DAY, Calendar
from orework.recommender.dataset.matrices import close_gaps
from orework.recommender.dataset.ratings import NO_NUMBERS, Ratings
from orework.recommender.distributed import partitioning
from orework.recommender.kernels.grouping import Lines, Listing, merge_repeats, sort_lines
from orework.recommender.kernels.matrix import Matrix
from orework.tables import steps
from orework.tables.grouping import group
from orework.tables.ids import (
    UNKNOWN,
    Vocabulary,
    all_whole,
    decoded,
    encode_ids,
    look_up,
    order_keys,
    without_dictionary,
)
from orework.tables.steps import Tables

# Only a pair's latest orders count, so that one id for all guests cannot fill a shard.
_MOST_ORDERS = 256
_BYTES_PER_LINE = 32
_LEAST_TASK_LINES = 100_000
_MOST_TASK_LINES = 1_000_000


class EncodedLines(NamedTuple):
    """Lines whose `item` is a code, the rows of each rating, and perhaps a sample of the users.

    With `user_ids`, each `user` is a place in those.
    """

    tables: Tables
    catalogue: Catalogue
    levels: Counter[float]
    users: partitioning.UserSample | None = None
    user_ids: pl.Series | None = None


class _Statistics(NamedTuple):
    """What some lines hold. `labels` counts the lines of each label."""

    vocabulary: Vocabulary
    levels: Counter[float]
    users: partitioning.UserSample
    labels: pl.DataFrame | None


def encode_items(
    tables: Tables,
    run: Run,
    known: tuple[Catalogue, Callable[[pl.Series], Codes]] | None = None,
    dictionaries: Mapping[str, pl.Series] = {},
) -> EncodedLines:
    """Encode the rows that `read_lines` gives.

    Args:
        tables: The rows. In those that a column `is_test` marks, items get the codes that follow
            the catalogue's, so that a pair can be on both sides.
        run: The run that read them.
        known: A model's items, and what finds their codes. All other items get the one code that
            follows them, and the summary counts their lines as left out.
        dictionaries: For the columns that were read as codes, their ids.
    """
    threads, share = run.engine.threads, ranges.sample_share(_shards(run), run.summary.rows_read)
    encoded = tables.map(partial(_encode_block, share, dictionaries.get("item"), threads)).persist()
    vocabulary, levels, users, labels = encoded.map(lambda pair: pair[1]).reduce(_merge)
    catalogue, codes = Catalogue.labelled(vocabulary, labels), None
    if known is None:
        note_case_variants(vocabulary.ids, "items", run.summary)
    else:
        catalogue, codes = known[0], known[1](vocabulary.ids)
        codes[codes == UNKNOWN] = len(catalogue)
    width = len(catalogue)
    lines = encoded.map(partial(_recoded, vocabulary, codes, width, threads))
    if known is not None:
        unknown = lines.map(lambda table: int((table["item"] == width).sum())).reduce(sum)
        run.summary.leave_out({"unknown items": unknown})
    return EncodedLines(lines, catalogue, levels, users, dictionaries.get("user"))


def group_by_user(lines: EncodedLines, calendar: Calendar | None, run: Run) -> Blocks[Ratings]:
    """Each user's items. The lines of one item count once, or with a `time` once in each order.

    An order is a `basket` if the lines have one, and else a user's day.
    """
    threads, shards, width = run.engine.threads, _shards(run), 2 * len(lines.catalogue)
    day = DAY if calendar and calendar.is_dated else None
    tables, users = lines.tables, lines.users
    if shards == 1:
        as_numbers, tables = None, steps.shuffle(tables, ["user"], 1)
    else:
        if users is None:
            share = ranges.sample_share(shards, run.summary.rows_read)
            tables = tables.map(lambda table: table.with_columns(without_dictionary(table["user"])))
            users = tables.map(partial(partitioning.sample_users, share)).reduce(partitioning.merge)
        as_numbers = users.as_numbers
        tables = partitioning.by_user(tables, users, shards, partial(_thinned, day))
    return tables.map(partial(_grouped, width, day, as_numbers, lines.user_ids, threads))


def _shards(run: Run) -> int:
    return run.engine.shard_count(_BYTES_PER_LINE * run.summary.rows_read)


def _encode_block(
    sampled_share: float, item_ids: pl.Series | None, threads: Threads, table: pl.DataFrame
) -> tuple[pl.DataFrame, _Statistics]:
    codes, vocabulary = encode_ids(table["item"], threads, item_ids)
    levels = _count_levels(table["rating"]) if "rating" in table else Counter()
    if sampled_share:  # Each piece of an Enum would carry all of its ids.
        table = table.with_columns(without_dictionary(table["user"]))
    users = partitioning.sample_users(sampled_share, table)
    statistics = _Statistics(vocabulary, levels, users, count_labels(table, item_ids))
    return table.drop("label", strict=False).with_columns(item=pl.Series(codes)), statistics


def _count_levels(ratings: pl.Series) -> Counter[float]:
    """The rows of each rating. If they are too many for a scale, enough to show that."""
    # Most columns that are not a scale show it in their first rows.
    if (first := ratings.head(10_000)).n_unique() > MOST_LEVELS:
        ratings = pl.concat([first, ratings.bottom_k(1)])
    # The streaming engine counts without a list of each group's rows.
    counts = ratings.to_frame("rating").lazy().group_by("rating").len().sort("rating")
    return Counter(dict(counts.head(MOST_LEVELS + 1).collect(engine="streaming").rows()))


def _merge(parts: list[_Statistics]) -> _Statistics:
    levels = sum((part.levels for part in parts), Counter[float]())
    return _Statistics(
        Vocabulary.merge([part.vocabulary for part in parts]),
        Counter(dict(sorted(levels.items())[: MOST_LEVELS + 1])),
        partitioning.merge([part.users for part in parts]),
        add_labels([part.labels for part in parts]),
    )


def _recoded(
    merged: Vocabulary,
    final: Codes | None,
    width: int,
    threads: Threads,
    block: tuple[pl.DataFrame, _Statistics],
) -> pl.DataFrame:
    """From a block's own codes to those of the merged vocabulary, or on to their `final` ones."""
    table, own = block[0], block[1].vocabulary
    if len(own) != len(merged) or final is not None:
        codes = merged.encode(own.ids) if final is None else final[merged.encode(own.ids)]
        items = look_up(writable(table["item"].to_numpy()), codes, threads)
        table = table.with_columns(item=pl.Series(items))
    if "is_test" in table:
        shift = pl.col("is_test").cast(pl.UInt32) * width
        table = table.with_columns(pl.col("item") + shift).drop("is_test")
    return table


def _thinned(day: float | None, table: pl.DataFrame) -> pl.DataFrame:
    """Drop lines that `_grouped` would: all but an order's latest and best, and old orders."""
    pair, ranks = ["user", "item"], [name for name in ("time", "rating") if name in table]
    if "time" not in table:
        return (table.sort(ranks) if ranks else table).unique(pair, keep="last")
    if "basket" in table:
        orders = _one_line_a_basket(table).sort(ranks)
    else:
        order = (pl.col("time") / day).floor() if day else pl.col("time")
        orders = table.sort(ranks).filter(pl.struct(*pair, order).is_last_distinct())
    return orders.filter(pl.int_range(pl.len(), 0, -1).over(pair) <= _MOST_ORDERS)


def _one_line_a_basket(table: pl.DataFrame) -> pl.DataFrame:
    return table.group_by("user", "item", "basket").agg(pl.max("time")).select(table.columns)


def _grouped(
    width: int,
    day: float | None,
    as_numbers: bool | None,
    user_ids: pl.Series | None,
    threads: Threads,
    table: pl.DataFrame,
) -> Ratings:
    """The ratings in some users' lines. With no `as_numbers`, these are all the users."""
    if "basket" in table:
        table = _one_line_a_basket(table)
    ratings, times = (_numbers(table, name) for name in ("rating", "time"))
    lines = Lines(writable(table["item"].to_numpy()), ratings, times)
    users, lines_of = group(table["user"], np.arange(len(table), dtype=np.uint32), threads)
    users = without_dictionary(decoded(users, user_ids)).alias("user")
    keys = order_keys("user", all_whole(users) if as_numbers is None else as_numbers)
    order = users.to_frame().select(pl.arg_sort_by(keys)).to_series().to_numpy().astype(np.int64)
    seen, kept = _by_item(lines_of, order, lines, width, threads)
    ratings, times = (look_up(kept, cells, threads) if len(cells) else cells for cells in lines[1:])
    block = Ratings(users.gather(order), seen, ratings, times)
    if not len(times):
        return block
    return _latest_orders(block if "basket" in table else _last_of_each_day(block, day))


def _last_of_each_day(block: Ratings, day: float | None) -> Ratings:
    is_last = block.pair_edges()[1:]
    repeats = np.flatnonzero(~is_last)
    earlier, later = block.times[repeats], block.times[repeats + 1]
    is_last[repeats] = np.floor(earlier / day) != np.floor(later / day) if day else earlier != later
    return block.only(is_last)


def _latest_orders(block: Ratings) -> Ratings:
    items = block.seen.columns
    if not np.any(items[_MOST_ORDERS:] == items[:-_MOST_ORDERS]):
        return block
    edges = np.flatnonzero(block.pair_edges())
    return block.only(edges[1:].repeat(np.diff(edges)) - np.arange(len(items)) <= _MOST_ORDERS)


def _by_item(
    lines_of: Csr, users: Ints, lines: Lines, width: int, threads: Threads
) -> tuple[Matrix, Codes]:
    """These users' items, and the line that each entry comes from."""
    room = offsets_of(np.diff(lines_of.offsets)[users])
    lengths = np.empty(len(users), np.int64)
    items, kept = (memory.empty(room[-1], np.uint32) for _ in range(2))
    arrange = sort_lines if len(lines.times) else merge_repeats

    def arrange_part(part: slice) -> int:
        span = slice(room[part.start], room[part.stop])
        into = Listing(lengths[part], items[span], kept[span])
        scratch = new_sorter(width), np.zeros(width, np.uint32)
        return arrange(lines_of, users[part], lines, *scratch, into)

    count = len(threads.slices(len(items), least=_LEAST_TASK_LINES, most=_MOST_TASK_LINES))
    parts = slices_by_cost(np.diff(room), count)
    starts = [room[part.start] for part in parts]
    items, kept = close_gaps([items, kept], starts, threads.map(arrange_part, parts))
    return Matrix(offsets_of(lengths), items), kept


def _numbers(table: pl.DataFrame, name: str) -> Floats:
    """A column of floats. A missing time is the earliest."""
    return writable(table[name].fill_null(-np.inf).to_numpy()) if name in table else NO_NUMBERS
