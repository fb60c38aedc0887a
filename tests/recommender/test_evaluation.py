"""Splits, measures and tuning."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import orework as ow
from tests.recommender import oracle
from tests.recommender.samples import lists_of, table_of, tastes

RATINGS = table_of(tastes(200, 60, 15)).with_row_index("time")
COLUMNS = {"user": "user", "item": "item", "rating": "rating"}


def test_measures_match_their_definitions(engine):
    train, test = RATINGS[400:], RATINGS[:450]
    # The test rows hold pairs that were trained on, a new item and a new user, all as text.
    test = pl.concat(
        [test, test[:2].with_columns(user=pl.Series([999, 1]), item=pl.Series([0, 999]))]
    )
    methods = ["cosine"] if engine.distributed else ["cosine", "cooccurrence"]
    as_text = test.cast({"user": pl.String, "item": pl.String})
    found = ow.evaluate_recommender(train, test=as_text, method=methods, n=5, engine=engine)
    liked = test.filter(pl.col("rating") >= 3).group_by("user").agg("item")
    wanted = {user: set(items) for user, items in liked.rows()}
    assert found.table["method"].to_list() == [*methods, "popular"]
    for method, *measures, coverage in found.table.rows():
        if method == "popular":
            fans = train.group_by("item").agg((pl.col("rating") >= 3).sum())
            order = oracle.best(dict(fans.rows()), len(fans))
            seen = {user: set(train.filter(user=user)["item"]) for user in wanted}
            lists = {user: [it for it in order if it not in seen[user]][:5] for user in wanted}
        else:
            lists = lists_of(ow.fit_recommender(train, method=method).recommend(wanted, n=5))
        assert measures == pytest.approx(oracle.measures(lists, wanted, 5))
        assert coverage == len(set().union(*lists.values())) / train["item"].n_unique()


def test_a_split_by_time_holds_out_each_users_latest(local_engine):
    place, count = pl.col("time").rank().over("user"), pl.len().over("user")
    is_late = (place > count - (count * 0.3 + 0.5).floor()) & (place > 1)
    split = ow.evaluate_recommender(
        RATINGS, **COLUMNS, time="time", test_share=0.3, engine=local_engine
    )
    given = ow.evaluate_recommender(RATINGS.filter(~is_late), test=RATINGS.filter(is_late))
    assert_frame_equal(split.table, given.table)
    assert split.table["ndcg"][0] > 1.5 * split.table["ndcg"][-1]


def test_a_random_split_depends_on_the_seed_alone(local_engine):
    first = ow.evaluate_recommender(RATINGS, seed=1).table
    respelled = RATINGS.reverse().cast({"user": pl.String})
    assert_frame_equal(ow.evaluate_recommender(respelled, seed=1, engine=local_engine).table, first)
    assert not ow.evaluate_recommender(RATINGS, seed=2).table.equals(first)


def test_auto_says_what_won_and_that_can_be_fitted_again(local_engine):
    # Users have 8 of a bundle of 12. They also have hits, at random.
    rows = [(u, u % 30 * 12 + (u // 30 + part) % 12) for u in range(720) for part in range(8)]
    hits = np.random.default_rng(0).integers(1000, 1030, (720, 10))
    rows += [(user, int(hit)) for user, row in enumerate(hits) for hit in row]
    table = pl.DataFrame(rows, ["user", "item"], orient="row")
    model = ow.fit_recommender(table, method="auto", engine=local_engine)
    assert "and chose " in model.summary.notes[-1]
    settings = {k: v for k, v in model.summary.settings.items() if k != "engine"}
    assert_frame_equal(ow.fit_recommender(table, **settings).table, model.table)
    ndcg = ow.evaluate_recommender(table, method=["auto", "rp3beta"]).table["ndcg"]
    assert ndcg[0] > ndcg[1]


def test_auto_keeps_the_default_unless_another_is_clearly_better():
    model = ow.fit_recommender(table_of(tastes(15, 10, 8)), method="auto")
    assert "kept the default" in model.summary.notes[-1]


def test_auto_never_sees_the_test_rows():
    train = RATINGS[400:]
    notes = [
        ow.evaluate_recommender(train, test=test, method="auto").summary.notes
        for test in [RATINGS[:200], RATINGS[200:400].with_columns(pl.col("item") + 30)]
    ]
    assert notes[0] == notes[1] == ow.fit_recommender(train, method="auto").summary.notes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": "time"}, "Name their column with time="),
        ({"test": RATINGS, "test_share": 0.5}, "nothing is split"),
        ({"test_share": 20}, "For 20%, pass test_share=0.2"),
        ({"test_share": 0.001}, "No user has a liked item among the test rows"),
        ({"method": []}, "one or more"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ow.OreworkError, match=message):
        ow.evaluate_recommender(RATINGS, **options)


def test_known_figures_for_movielens(public_data):
    found = ow.evaluate_recommender(
        public_data / "ratings/ml-latest-small/ratings.csv",
        user="userId",
        item="movieId",
        time="timestamp",
        method=["rp3beta", "cooccurrence"],
    )
    assert found.table["ndcg"].to_list() == pytest.approx([0.115, 0.003, 0.087], abs=0.001)


def test_a_repeated_purchase_has_its_latest_time_without_a_rating(local_engine):
    latest = RATINGS.drop("rating")
    earlier = latest.with_columns(pl.col("time") // 50)
    options = {"time": "time", "method": "cosine", "engine": local_engine}
    repeated = ow.evaluate_recommender(pl.concat([latest, latest, earlier]), **options)
    assert_frame_equal(repeated.table, ow.evaluate_recommender(latest, **options).table)
