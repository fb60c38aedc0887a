"""Splits, measures, baselines and verdicts."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import orework as ow
from tests.recommender import oracle
from tests.recommender.samples import lists_of, purchases, table_of, tastes

RATINGS = table_of(tastes(200, 60, 15)).with_row_index("time")
SHOP = purchases()
CUT = SHOP["time"].max() - timedelta(30)
PAST, FUTURE = SHOP.filter(pl.col("time") <= CUT), SHOP.filter(pl.col("time") > CUT)


def sets_of(table):
    return {user: set(items) for user, items in table.group_by("user").agg("item").rows()}


def check_row(found, target, method, lists, wanted, n):
    row = found.table.filter(target=target, method=method).row(0, named=True)
    wanted = {user: items for user, items in wanted.items() if items}
    assert [row["precision"], row["recall"], row["ndcg"]] == pytest.approx(
        oracle.measures(lists, wanted, n)
    )
    offered = set().union(*(lists[user] for user in wanted))
    assert row["coverage"] == len(offered) / found.summary.counts["items"]
    assert row["users"] == len(wanted)


def test_measures_match_their_definitions(engine):
    train, test = RATINGS[400:], RATINGS[:450]
    # The test rows hold pairs that were trained on, a new item and a new user, all as text.
    test = pl.concat(
        [test, test[:2].with_columns(user=pl.Series([999, 1]), item=pl.Series([0, 999]))]
    )
    methods = ["cosine"] if engine.distributed else ["cosine", "cooccurrence"]
    as_text = test.cast({"user": pl.String, "item": pl.String})
    found = ow.evaluate_recommender(train, test=as_text, method=methods, n=5, engine=engine)
    liked, seen = sets_of(test.filter(pl.col("rating") >= 3)), sets_of(train)
    wanted = {user: items - seen.get(user, set()) for user, items in liked.items()}
    assert found.table.filter(target="new")["method"].to_list() == [*methods, "popular"]
    for method in methods:
        lists = lists_of(ow.fit_recommender(train, method=method).recommend(wanted, n=5))
        check_row(found, "new", method, lists, wanted, 5)
    fans = train.group_by("item").agg((pl.col("rating") >= 3).sum())
    order = oracle.best(dict(fans.rows()), len(fans))
    lists = {user: [it for it in order if it not in seen.get(user, ())][:5] for user in wanted}
    check_row(found, "new", "popular", lists, wanted, 5)
    overlap = sum(len(items & seen.get(user, set())) for user, items in liked.items())
    assert found.headline.endswith(f"The training rows overlap {overlap} test rows.")


def test_a_cut_in_the_calendar_measures_what_a_fit_of_the_past_offers(local_engine):
    found = ow.evaluate_recommender(
        SHOP, time="time", method=["auto", "cosine"], include_seen=True, engine=local_engine
    )
    assert found.summary.settings["holdout"] == "30d"
    bought, seen = sets_of(FUTURE), sets_of(PAST)
    wanted = {
        "all": bought,
        "new": {user: items - seen.get(user, set()) for user, items in bought.items()},
        "repeat": {user: items & seen.get(user, set()) for user, items in bought.items()},
    }
    models = {it: ow.fit_recommender(PAST, time="time", method=it) for it in ["auto", "cosine"]}
    baselines = oracle.baselines(PAST.rows(), PAST["time"].max(), bought)
    for target, items in wanted.items():
        for name, model in models.items():
            lists = lists_of(model.recommend(bought, include_seen=target != "new"))
            check_row(found, target, name, lists, items, 10)
        for name, rankings in baselines.items():
            banned = seen if target == "new" else {}
            lists = {
                u: [i for i in r if i not in banned.get(u, ())][:10] for u, r in rankings.items()
            }
            if (target, name) != ("new", "buy it again"):
                check_row(found, target, name, lists, items, 10)


def test_the_verdict_is_against_the_strongest_baseline():
    found = ow.evaluate_recommender(SHOP, time="time")
    assert [(it.target, it.method, it.baseline) for it in found.verdicts.values()] == [
        ("new", "auto", "recent"),
        ("repeat", "auto", "buy it again"),
    ]
    rows = dict(found.table.filter(target="new")["method", "ndcg"].rows())
    assert found.verdict.outcome == "wins"
    assert found.verdict.ratio == rows["auto"] / rows["recent"]
    assert rows["auto"] > 1.1 * max(rows["rp3beta"], rows["recent"])
    lost = ow.evaluate_recommender(SHOP, time="time", method="cosine", include_seen=True)
    assert "cosine loses to a buy-it-again list" in lost.headline


def test_nothing_wins_once_the_items_are_shuffled():
    shuffled = SHOP.with_columns(pl.col("item").shuffle(0))
    found = ow.evaluate_recommender(shuffled, time="time", method="auto", include_seen=True)
    assert "wins" not in [verdict.outcome for verdict in found.verdicts.values()]


def test_an_interval_is_that_of_the_users_own_scores():
    found = ow.evaluate_recommender(PAST, test=FUTURE, method="cosine", include_seen=True)
    lists = lists_of(
        ow.fit_recommender(PAST, method="cosine").recommend(FUTURE["user"], include_seen=True)
    )
    each = [oracle.measures(lists, {user: items}, 10)[2] for user, items in sets_of(FUTURE).items()]
    low, high = found.table["ndcg_low", "ndcg_high"].row(0)
    assert high - low == pytest.approx(2 * 1.96 * np.std(each) / len(each) ** 0.5, rel=0.2)


def test_the_same_cut_however_it_is_given():
    options = {"time": "time", "method": "cosine"}
    expected = ow.evaluate_recommender(SHOP, **options).table
    seconds = SHOP.with_columns(pl.col("time").dt.epoch("s"))
    for table, more in [
        (SHOP, {"holdout": "720h"}),
        (SHOP.reverse(), {"holdout": timedelta(30)}),
        (seconds, {"holdout": "30d"}),
        (seconds.with_columns(pl.col("time") * 1000), {}),
        (PAST, {"test": FUTURE}),
    ]:
        assert_frame_equal(ow.evaluate_recommender(table, **options, **more).table, expected)
    share = ow.evaluate_recommender(SHOP, **options, test_share=0.5).summary.settings["holdout"]
    assert float(share.removesuffix("d")) == pytest.approx(87, abs=8)


def test_dates_as_numbers_and_plain_counts_of_days():
    days = SHOP.with_columns(pl.col("time").dt.date())
    expected = ow.evaluate_recommender(days, time="time", method="cosine").table
    for time in [pl.col("time").dt.strftime("%Y%m%d").cast(int), pl.col("time").cast(int)]:
        table = days.with_columns(time)
        found = ow.evaluate_recommender(table, time="time", method="cosine", holdout=30)
        assert_frame_equal(found.table, expected)


def test_renaming_the_items_changes_no_split():
    renamed = SHOP.with_columns(item=999 - pl.col("item"))
    one, other = (ow.evaluate_recommender(it, time="time", method="ease") for it in (SHOP, renamed))
    assert one.summary.counts == other.summary.counts
    assert one.verdict.ndcg == pytest.approx(other.verdict.ndcg, rel=0.01)


def test_buy_it_again_counts_orders(local_engine):
    # On one day ann orders tea three times. She has jam on two days, in three lines.
    items, days = ["tea"] * 3 + ["jam"] * 3 + ["tea"], [1, 1, 1, 2, 3, 3, 9]
    lines = {"who": ["ann"] * 7, "order": [1, 2, 3, 4, 5, 5, 6], "item": items, "day": days}
    for basket, recall in [("order", 1), (None, 0)]:
        shop = ow.read_orders(lines, customer="who", basket=basket, item="item", time="day")
        found = ow.evaluate_recommender(shop, holdout=2, n=1, engine=local_engine)
        assert found.table.filter(method="buy it again")["recall"].item() == recall


def test_orders_can_be_tested_on_other_orders_or_rows():
    past, future = (
        ow.read_orders(it, customer="user", item="item", time="time") for it in (PAST, FUTURE)
    )
    expected = ow.evaluate_recommender(PAST, time="time", test=FUTURE, method="llr").table
    for test in [future, FUTURE]:
        assert_frame_equal(ow.evaluate_recommender(past, test=test, method="llr").table, expected)


def test_test_rows_from_before_the_last_training_row_are_named():
    found = ow.evaluate_recommender(PAST, time="time", test=SHOP, method="cosine")
    early = (SHOP["time"] < PAST["time"].max()).sum()
    assert f"test= overlaps the training rows: {early:,} of" in found.summary.notes[-1]
    apart = ow.evaluate_recommender(PAST, time="time", test=FUTURE, method="cosine")
    assert not apart.summary.notes


def test_a_random_split_depends_on_the_seed_alone(local_engine):
    first = ow.evaluate_recommender(RATINGS, seed=1).table
    respelled = RATINGS.reverse().cast({"user": pl.String})
    assert_frame_equal(ow.evaluate_recommender(respelled, seed=1, engine=local_engine).table, first)
    assert not ow.evaluate_recommender(RATINGS, seed=2).table.equals(first)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": "time"}, "Name their column with time="),
        ({"holdout": "30d"}, "Name their column with time="),
        ({"time": "time", "holdout": "30d"}, "plain numbers.*\nGive holdout= in their unit"),
        ({"time": "time", "holdout": 1e5}, "leaves none to train on"),
        ({"holdout": "a while"}, "holdout is a length of time"),
        ({"holdout": 3, "split": "random"}, "a cut in the calendar"),
        ({"test": RATINGS, "test_share": 0.5}, "nothing is split"),
        ({"test_share": 20}, "For 20%, pass test_share=0.2"),
        ({"test_share": 0.001}, "No user has a liked item among the test rows"),
        ({"method": []}, "one or more"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ow.OreworkError, match=message):
        ow.evaluate_recommender(RATINGS, **options)


def test_the_default_beats_next_months_baselines_in_a_real_shop(public_data):
    found = ow.evaluate_recommender(
        public_data / "baskets/online_retail.csv.gz",
        user="CustomerID",
        item="StockCode",
        time="InvoiceDate",
        quantity="Quantity",
        method=["auto", "rp3beta"],
        include_seen=True,
    )
    assert [verdict.outcome for verdict in found.verdicts.values()] == ["wins"] * 3
    assert found.verdicts["new"].ratio > 1.4


def test_overlap_is_named_if_only_the_training_rows_have_times():
    rows = {"user": [1, 1, 2], "item": ["jam", "tea", "tea"], "time": [1, 2, 3]}
    test = ow.read_orders({"user": [1, 2], "item": ["jam", "jam"]}, customer="user", item="item")
    found = ow.evaluate_recommender(rows, time="time", test=test, method="cosine")
    assert found.headline.endswith("The training rows overlap 1 test row.")
