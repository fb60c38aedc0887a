"""Skewed and growing inputs give the same answers in shards, and no shard gets too much."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import orework as ow
from orework.engine import Threads, ranges
from orework.engine.local import LocalEngine
from orework.hadoop.itemcf import run_itemcf
from orework.recommender.algorithm.training import Training
from orework.recommender.distributed import partitioning

SHARDED = LocalEngine(Threads(1), shards=10)


@dataclass(frozen=True)
class SmallShards(LocalEngine):
    """Makes more shards for more bytes, as Spark does."""

    def shard_count(self, size):
        return size // 50_000 + 1


def likes(users, each=8, items=400, hubs=0):
    """Users with up to twice `each` items at random, and the first `hubs` items too."""
    random = np.random.default_rng(users)
    owners = np.arange(users).repeat(random.integers(1, 2 * each, users))
    rest = pl.DataFrame({"user": owners, "item": random.integers(hubs, items, len(owners))})
    shared = {"user": np.arange(users).repeat(hubs), "item": np.tile(np.arange(hubs), users)}
    return pl.concat([pl.DataFrame(shared), rest])


def tiles_of(table, engine):
    fitted = ow.fit_recommender(table, method="cosine", neighbors=1, engine=engine)._fitted
    return Training.of(fitted.histories, len(fitted.index.catalogue), engine).tiles.collect()


def size_of(tile):
    return len(tile.by_item.columns) + len(tile.by_user.columns)


def work_of(tile):
    return tile.by_user.lengths[tile.by_item.columns].sum()


@pytest.mark.parametrize(
    "method",
    [
        {"method": "rp3beta"},
        {"alpha": 1.7, "discount": 0.4},
        {"method": "llr"},
        {"method": "cooccurrence"},
    ],
    ids=str,
)
def test_items_that_nearly_everyone_has_change_nothing(method):
    table = likes(3000, each=2, items=60, hubs=3).sample(fraction=0.9, seed=0)
    pruning = {} if method.get("method") == "cooccurrence" else {"neighbors": 7}
    one, many = (
        ow.fit_recommender(table, **method, **pruning, engine=it) for it in ("local", SHARDED)
    )
    assert any(len(tile.copies) for tile in tiles_of(table, SHARDED))
    assert_frame_equal(one.table, many.table, check_exact=True)
    assert_frame_equal(one.recommend().table, many.recommend().table, check_exact=True)


@pytest.mark.parametrize(("each", "hubs"), [(40, 0), (2, 1), (1, 3)])
def test_tiles_stay_small_as_the_input_grows(each, hubs):
    tables = [likes(rows // (each + hubs), each, hubs=hubs) for rows in (25_000, 100_000)]
    small, large = (max(map(size_of, tiles_of(it, SmallShards(Threads(1))))) for it in tables)
    assert large < 1.5 * small
    assert large < len(tables[1]) / 10


def test_a_huge_history_is_shared_out_evenly():
    huge = pl.DataFrame({"user": np.full(20_000, -1), "item": np.arange(20_000)})
    work = [work_of(tile) for tile in tiles_of(pl.concat([huge, likes(500)]), SHARDED)]
    assert len(work) == 16
    assert max(work) < 1.05 * min(work)


@pytest.mark.parametrize("columns", [{}, {"rating": "rating"}, {"rating": "rating", "time": "day"}])
def test_one_id_for_all_guests_changes_nothing(columns):
    table, random = likes(2000, items=300), np.random.default_rng(0)
    table = table.with_columns(
        user=pl.when(pl.col("user") % 2 == 0).then(pl.lit("guest")).otherwise(pl.col("user")),
        rating=random.integers(1, 6, len(table)),
        day=pl.Series(random.integers(0, 40, len(table))).replace(0, None).cast(pl.Date),
    )
    one, many = (
        ow.fit_recommender(table, **{"rating": ""} | columns, engine=it)
        for it in ("local", SHARDED)
    )
    assert (one.summary.counts, one.summary.left_out) == (
        many.summary.counts,
        many.summary.left_out,
    )
    assert_frame_equal(one.table, many.table, check_exact=True)


def test_one_id_for_all_guests_fills_no_shard():
    table = likes(5000).with_columns(pl.col("user") * (pl.int_range(pl.len()) % 2))
    sample = partitioning.sample_users(ranges.sample_share(10, len(table)), table)
    shards = partitioning.by_user(
        SHARDED.spread([table]), sample, 10, pl.DataFrame.unique
    ).collect()
    assert max(map(len, shards)) < len(table) / 10


@pytest.mark.parametrize("method", ["rp3beta", "cooccurrence"])
def test_users_taken_a_few_at_a_time_get_the_same(method):
    """Lists of 450 items for 5,000 users are too many to be made in one run."""
    model = ow.fit_recommender(likes(5000, each=2, items=450), method=method)
    lists = model.recommend(n=450)
    assert len(lists._tables.collect()) > 1
    last = model.recommend(range(4900, 5000), n=450).table
    assert_frame_equal(lists.table.tail(len(last)), last)


def test_lists_that_cannot_fit_are_refused_before_any_is_made():
    model = ow.fit_recommender({"user": range(300_000), "item": range(300_000)}, method="llr")
    with pytest.raises(ow.LimitError, match=r"The result would need 5,760\.0 GB.*\nLower n"):
        model.recommend(n=300_000)


def test_the_hadoop_jobs_count_items_that_everyone_has(tmp_path):
    table = likes(1500, each=1, items=12, hubs=2).with_columns(rating=2)
    for name, engine in [("one", "local"), ("many", SHARDED)]:
        run_itemcf(table, [tmp_path / f"{name}{job}" for job in range(1, 6)], engine=engine)
    one, many = (
        "".join(part.read_text() for part in sorted(tmp_path.glob(f"{name}2/part-*")))
        for name in ("one", "many")
    )
    assert "\n0:1\t1500\n" in one
    assert many == one


@pytest.mark.parametrize("basket", [None, "order"])
def test_only_the_latest_orders_of_all_guests_count(basket):
    table = likes(1500, each=2, items=5).with_row_index("order")
    table = table.with_columns(
        pl.col("user") * (pl.col("order") % 5 == 0), day=pl.col("order") // 2
    )
    shop = ow.read_orders(table, customer="user", basket=basket, item="item", time="day")
    one, many = (ow.fit_recommender(shop, engine=it) for it in ("local", SHARDED))
    assert one.summary.left_out["repeated pairs"] > len(table) / 4
    assert_frame_equal(*(it.recommend(include_seen=True).table for it in (one, many)))
