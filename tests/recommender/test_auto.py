"""The default method: its choice of settings, and what it makes of time."""

from datetime import timedelta
from functools import partial

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import orework as ow
from orework.engine.run import Run
from orework.recommender.algorithm import tuning
from orework.recommender.algorithm.learning import regress
from tests.recommender import oracle
from tests.recommender.samples import lists_of, purchases, table_of, tastes, weights_of

SHOP = purchases()


@pytest.fixture(scope="module")
def model():
    return ow.fit_recommender(SHOP, time="time")


def test_auto_says_what_won_and_that_can_be_fitted_again(local_engine):
    # Users have 8 of a bundle of 12. They also have hits, at random.
    rows = [(u, u % 30 * 12 + (u // 30 + part) % 12) for u in range(720) for part in range(8)]
    hits = np.random.default_rng(0).integers(1000, 1030, (720, 10))
    rows += [(user, int(hit)) for user, row in enumerate(hits) for hit in row]
    table = pl.DataFrame(rows, ["user", "item"], orient="row")
    model = ow.fit_recommender(table, engine=local_engine)
    assert "and chose " in model.summary.notes[0]
    settings = {k: v for k, v in model.summary.settings.items() if k != "engine"}
    assert_frame_equal(ow.fit_recommender(table, **settings).table, model.table)
    ndcg = ow.evaluate_recommender(table, method=["auto", "rp3beta"]).table["ndcg"]
    assert ndcg[0] > ndcg[1]


def test_too_few_rows_get_plain_rp3beta():
    model = ow.fit_recommender(table_of(tastes(15, 10, 8)))
    assert "kept plain rp3beta" in model.summary.notes[-1]


def test_auto_never_sees_the_test_rows():
    ratings = table_of(tastes(200, 60, 15))
    train = ratings[400:]
    notes = [
        ow.evaluate_recommender(train, test=test, method="auto").summary.notes[-1]
        for test in [ratings[:200], ratings[200:400].with_columns(pl.col("item") + 30)]
    ]
    assert notes[0] == notes[1] == ow.fit_recommender(train).summary.notes[-1]


@pytest.mark.parametrize(
    ("options", "method"),
    [({"neighbors": 100}, "rp3beta"), ({"shrink": 2}, "cosine"), ({"regularization": 9}, "ease")],
)
def test_a_setting_alone_names_its_method_and_time_then_changes_nothing(options, method):
    found = ow.fit_recommender(SHOP, time="time", **options).recommend().table
    expected = ow.fit_recommender(SHOP, method=method, **options).recommend().table
    assert_frame_equal(found, expected, check_exact=True)


def test_every_engine_chooses_the_same_model(engine, model):
    other = ow.fit_recommender(SHOP.reverse(), time="time", engine=engine)
    assert other.summary.notes == model.summary.notes
    later = SHOP.tail(200)
    for ask in [
        lambda it: it.recommend(include_seen=True, reasons=True),
        lambda it: it.apply(later),
        lambda it: it.audience(3),
    ]:
        assert_frame_equal(ask(other).table, ask(model).table, check_exact=True)


def test_a_sample_is_the_same_in_any_shards(local_engine, model):
    rows = ow.fit_recommender(
        SHOP, time="time", method="llr", engine=local_engine
    )._fitted.timed_rows
    runs = Run(local_engine), Run(model._run.engine)
    one = tuning.choose(rows, 0, runs[0], most_entries=5000)
    other = tuning.choose(model._fitted.timed_rows, 0, runs[1], most_entries=5000)
    assert 0.2 < one.coefficients.share < 0.8
    assert runs[0].summary.notes == runs[1].summary.notes
    assert one.coefficients.trend.tolist() == other.coefficients.trend.tolist()


def test_orders_stand_for_their_rows(model):
    shop = ow.read_orders(SHOP, customer="user", item="item", time="time")
    assert_frame_equal(ow.fit_recommender(shop).recommend().table, model.recommend().table)
    with pytest.raises(ow.ParameterError, match="read already, so user= does not apply"):
        ow.fit_recommender(shop, user="user")
    with pytest.raises(ow.ParameterError, match="need customer="):
        ow.fit_recommender(ow.read_orders(SHOP, basket="user", item="item"))


def test_scores_are_faded_histories_times_weights_times_trends(model):
    items, weights, now = sorted(set(SHOP["item"])), weights_of(model), SHOP["time"].max()
    trends = dict(zip(items, model._fitted.recency.trends, strict=True))
    for user in range(5):
        history = oracle.faded_history(SHOP.filter(user=user)["item", "time"].rows(), now)
        scores = oracle.scores_of(history, weights, items)
        scores = {it: score * trends[it] for it, score in scores.items() if it not in history}
        best = {item: scores[item] for item in oracle.best(scores, 10)}
        assert dict(model.recommend(user).table["item", "score"].rows()) == pytest.approx(
            best, 1e-4
        )


def test_habits_come_first_and_old_ones_fade():
    now, usual = SHOP["time"].max(), SHOP["item"].mode().min()
    weeks = [now - timedelta(7 * week) for week in range(24)]
    own = [(-1, usual, it) for it in weeks[:6]] + [(-2, usual, it) for it in weeks[-6:]]
    table = pl.concat([SHOP, pl.DataFrame(own, SHOP.schema, orient="row")])
    model = ow.fit_recommender(table, time="time")
    assert lists_of(model.recommend(-1, n=1, include_seen=True)) == {-1: [usual]}
    assert model.explain(-1, usual).score > 2 * model.explain(-2, usual).score
    assert "% of the purchases are repeats" in model.summary.notes[-1]
    assert "include_seen=True" in model.summary.notes[-1]


@pytest.mark.parametrize("user", [pl.col("user"), pl.int_range(pl.len())], ids=["loyal", "once"])
def test_an_unknown_user_gets_recent_best_sellers(user):
    table = SHOP.with_columns(user=user)
    ranking = oracle.baselines(table.rows(), table["time"].max(), [-1])["recent"][-1]
    assert lists_of(ow.fit_recommender(table, time="time").recommend(-1)) == {-1: ranking[:10]}


def test_explanations_add_up_and_lead_with_the_reason(model):
    offers = model.recommend(range(4), n=30, include_seen=True, reasons=True).table
    assert 0 < (offers["item"] == offers["reason"]).mean() < 1
    for user, item, score, reason in offers["user", "item", "score", "reason"].rows()[::3]:
        found = model.explain(user, item)
        assert (found.score, found.table["item"][0]) == (pytest.approx(score, rel=1e-5), reason)


def test_the_same_rows_get_the_same_lists_after_saving(model, tmp_path):
    model.save(tmp_path / "model")
    loaded, cart = ow.load(tmp_path / "model"), [3, 8, 13]
    for seen in (False, True):
        expected = model.recommend(include_seen=seen).table
        assert_frame_equal(loaded.recommend(include_seen=seen).table, expected, check_exact=True)
        assert_frame_equal(loaded.apply(SHOP, include_seen=seen).table, expected, check_exact=True)
    assert_frame_equal(
        loaded.apply(cart).table, model.apply(pl.Series(cart)).table, check_exact=True
    )
    assert "keeps no times" in loaded._repr_html_()


@pytest.mark.parametrize(
    "time",
    [
        pl.lit(5),
        pl.lit(None, pl.Date),
        pl.when(pl.col("item") % 3 > 0).then("time"),
        pl.int_range(pl.len()).shuffle(0),
        pl.when(pl.int_range(pl.len()) > 0).then("time").otherwise(pl.datetime(2999, 1, 1)),
    ],
    ids=["constant", "blank", "partly blank", "meaningless", "one far off"],
)
def test_odd_times_still_give_sound_lists(time):
    table = SHOP.with_columns(time=time)
    lists = ow.fit_recommender(table, time="time").recommend(n=3, include_seen=True).table
    assert lists["score"].is_finite().all()
    assert (lists["item"] % 5 == lists["user"] % 5).mean() > 0.6


def test_regression_finds_planted_coefficients():
    random, planted = np.random.default_rng(0), np.array([-2, 1.5, -0.5])
    features = np.column_stack([np.ones(100_000), random.normal(size=(100_000, 2))])
    outcomes = random.random(100_000) < 1 / (1 + np.exp(-features @ planted))
    assert regress(features, outcomes, np.zeros(3)) == pytest.approx(planted, abs=0.05)


def test_items_that_are_new_in_the_test_month_do_not_sway_the_tuning():
    last = SHOP["time"].max()
    novel = pl.DataFrame({"user": 0, "item": range(1000, 4000), "time": last})
    notes = [
        ow.evaluate_recommender(table, time="time", method="auto").summary.notes[-1]
        for table in (SHOP, pl.concat([SHOP, novel], how="vertical_relaxed"))
    ]
    train = SHOP.filter(pl.col("time") <= last - timedelta(30))
    assert notes[0] == notes[1] == ow.fit_recommender(train, time="time").summary.notes[0]


def test_neither_the_order_of_rows_nor_the_names_of_items_decide_a_test_by_time():
    tables = SHOP, SHOP.reverse(), SHOP.with_columns(item=-pl.col("item"))
    plain, turned, renamed = (
        ow.evaluate_recommender(table, time="time", method="auto").table for table in tables
    )
    assert_frame_equal(turned, plain, check_exact=True)
    assert renamed["users"].equals(plain["users"])
    # Only items that tie within a list may swap.
    assert renamed["ndcg"][0] == pytest.approx(plain["ndcg"][0], abs=1e-3)


def test_a_misdated_row_does_not_move_the_end_of_the_calendar(local_engine):
    late = SHOP.head(1).with_columns(user=pl.lit(-1, pl.Int64))
    right, wrong = (
        pl.concat([SHOP, late.with_columns(time=time)])
        for time in (SHOP["time"].max(), pl.datetime(9999, 12, 31))
    )
    for call in ow.fit_recommender, partial(ow.evaluate_recommender, method="auto"):
        found, expected = (call(it, time="time", engine=local_engine) for it in (wrong, right))
        assert "far later one in 1 row" in found.summary.notes[0]
        assert found.summary.notes[1:] == expected.summary.notes
        assert_frame_equal(found.table, expected.table, check_exact=True)
    named = [ow.fit_recommender(it, time="time", method="cosine") for it in (wrong, right)]
    assert named[0]._story().detail == named[1]._story().detail


def test_a_report_tests_auto_even_if_it_learnt_no_trends():
    once = SHOP.with_columns(user=pl.col("time").rank("dense"))
    assert (
        "are not clearly better than recent" in ow.fit_recommender(once, time="time")._repr_html_()
    )


def test_orders_can_be_applied_to(local_engine, model):
    later = SHOP.tail(200)
    orders = ow.read_orders(later, customer="user", item="item", time="time", engine=local_engine)
    assert_frame_equal(model.apply(orders).table, model.apply(later).table, check_exact=True)
    with pytest.raises(ow.ParameterError, match="read already, so item= does not apply"):
        model.apply(orders, item="item")


def test_orders_that_ignore_case_make_a_model_and_a_test_that_do():
    rows = {"user": ["Ann", "ANN", "Bo"], "item": ["Jam", "Tea", "TEA"]}
    read = partial(ow.read_orders, rows, customer="user", item="item")
    model = ow.fit_recommender(shop := read(ignore_case=True))
    assert model.recommend("BO").table["user", "item", "source"].rows() == [("bo", "jam", "model")]
    assert model.apply(["TEA"]).table["item", "source"].rows() == [("jam", "model")]
    found = ow.evaluate_recommender(shop, test={"user": ["BO"], "item": ["JAM"]}, method="cosine")
    assert found.verdict.ndcg == 1
    with pytest.raises(ow.ParameterError, match="Read them with ignore_case=True"):
        model.apply(read())
