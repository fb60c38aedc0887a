"""Each method's weights, against their definitions."""

from decimal import Decimal

import numba
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy import sparse

import orework as ow
from orework import memory
from orework.engine import Threads
from orework.engine.local import LocalEngine
from orework.recommender.kernels.likelihood import likelihood_ratio
from tests.recommender import oracle
from tests.recommender.samples import WORKED, small_ratings, table_of, tastes, weights_of

jit_ratio = numba.njit(lambda both, one, other, users: likelihood_ratio(both, one, other, users))

NEIGHBOR_METHODS = [
    {"method": "rp3beta"},
    {"method": "rp3beta", "alpha": 0.5, "beta": 0.8, "prune": "candidate"},
    {"method": "rp3beta", "power": 1.5, "discount": 0.4},
    {"method": "cosine"},
    {"method": "cosine", "shrink": 2.5, "prune": "candidate"},
    {"method": "jaccard"},
    {"method": "llr"},
    {"method": "rp3beta", "power": 1.5, "discount": 0.4, "symmetry": 0.3},
]


def close_to(weights):
    return pytest.approx(weights, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("method", NEIGHBOR_METHODS, ids=str)
@settings(max_examples=20)
@given(ratings=small_ratings)
def test_weights_follow_their_formula(local_engine, method, ratings):
    ratings[0][0] = 5
    model = ow.fit_recommender(table_of(ratings), min_rating=2, **method, engine=local_engine)
    likes = oracle.likes_of(ratings, 2)
    expected = oracle.neighbor_weights(likes, oracle.items_of(ratings), **method)
    assert weights_of(model) == close_to(expected)
    assert len(model) == len(expected)


@pytest.mark.parametrize("method", ["cosine", "jaccard"])
@settings(max_examples=30)
@given(ratings=small_ratings, k=st.integers(1, 4), prune=st.sampled_from(["owned", "candidate"]))
def test_pruning_keeps_the_best_and_ties_go_to_the_smaller(local_engine, method, ratings, k, prune):
    chosen = {"method": method, "neighbors": k, "prune": prune}
    model = ow.fit_recommender(table_of(ratings).drop("rating"), **chosen, engine=local_engine)
    expected = oracle.neighbor_weights(oracle.likes_of(ratings), oracle.items_of(ratings), **chosen)
    assert weights_of(model) == close_to(expected)


@pytest.mark.parametrize("method", [NEIGHBOR_METHODS[place] for place in (0, 1, 2, 6, 7)], ids=str)
def test_pruned_weights(local_engine, method):
    check_pruned_weights(local_engine, method)


def test_pruned_weights_on_spark(spark_engine):
    check_pruned_weights(spark_engine, NEIGHBOR_METHODS[1] | NEIGHBOR_METHODS[2])


def check_pruned_weights(engine, method):
    ratings = tastes(150, 40, 15)
    table = table_of(ratings).drop("rating")
    model = ow.fit_recommender(table, neighbors=5, **method, engine=engine)
    items = oracle.items_of(ratings)
    expected = oracle.neighbor_weights(oracle.likes_of(ratings), items, neighbors=5, **method)
    assert weights_of(model) == close_to(expected)


@pytest.mark.parametrize(("items", "neighbors"), [(3000, 3), (3000, 150), (200_000, 20)])
def test_wide_catalogues_match_a_plain_product(items, neighbors):
    """Rows of few terms and of many are read in different ways, and so are 16 and 32-bit items."""
    ratings = tastes(4000, items, 60) | {-1: dict.fromkeys(range(0, items, items // 700), 1)}
    table = table_of(ratings).drop("rating").with_columns(pl.all().rank("dense").cast(int) - 1)
    model = ow.fit_recommender(table, method="jaccard", neighbors=neighbors)
    likes = sparse.csr_array((np.ones(len(table)), tuple(table.to_numpy().T)))
    counts, users = (likes.T @ likes).tocoo(), likes.sum(0)
    score = counts.data / (users[counts.row] + users[counts.col] - counts.data)
    expected = (
        pl.DataFrame({"item": counts.row, "neighbor": counts.col, "score": score})
        .filter(pl.col("item") != pl.col("neighbor"))
        .sort("item", -pl.col("score"), "neighbor")
        .filter(pl.int_range(pl.len()).over("item") < neighbors)
    )
    assert_frame_equal(model.table.drop("rank"), expected, check_dtypes=False)


@pytest.mark.parametrize("method", ["rp3beta", "ease", "cooccurrence"])
def test_threads_shards_and_row_order_change_nothing(method):
    table = table_of(tastes(2000, 300, 40))
    one = ow.fit_recommender(table, method=method, threads=1)
    other = ow.fit_recommender(table.reverse(), method=method, engine=LocalEngine(Threads(2), 5))
    assert_frame_equal(one.recommend().table, other.recommend().table, check_exact=True)


def test_ease_solves_its_regressions(engine):
    ratings = tastes(60, 20, 8)
    model = ow.fit_recommender(table_of(ratings), method="ease", regularization=4, engine=engine)
    expected = oracle.ease_weights(oracle.likes_of(ratings, 3), oracle.items_of(ratings), 4)
    assert weights_of(model) == close_to(expected)


def test_ease_is_refused_before_it_starts_if_it_cannot_fit():
    items = int((memory.free_bytes() / 8) ** 0.5)
    with pytest.raises(ow.LimitError, match=f"EASE on {items:,} items would need .*\n.*rp3beta"):
        ow.fit_recommender({"user": range(items), "item": range(items)}, method="ease")


def test_cooccurrence_gives_the_worked_example(local_engine):
    model = ow.fit_recommender(table_of(WORKED), method="cooccurrence", engine=local_engine)
    scores = model.recommend(include_seen=True).table.sort("user", "item")["score"]
    expected = [3.2, 19 / 7, 8 / 3, 1.5, 2.6, 15 / 7, 7 / 3, 1, 1.6, 2, 4 / 3, 3]
    assert scores.to_list() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "als"}, "method is one of rp3beta, cosine.*'als'"),
        ({"neighbors": 0}, "neighbors is a whole number of at least 1"),
        ({"alpha": 9}, "alpha is a number of at most 2, but got 9"),
        ({"beta": float("nan")}, "beta is a number"),
        ({"shrink": 5, "method": "rp3beta"}, "shrink= does not apply to rp3beta, only to cosine"),
        ({"method": "cooccurrence", "min_rating": 3}, "every rating as it is"),
        ({"rating": "", "min_rating": 3}, "needs the ratings"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(ow.ParameterError, match=message):
        ow.fit_recommender(table_of(WORKED), **options)


@pytest.mark.parametrize("users", [7, 1000, 10_000_000, 900_000_000])
def test_the_likelihood_ratio_keeps_its_digits(users):
    """Also near chance, where the plain formula loses them all in 32-bit floats."""
    random = np.random.default_rng(0)
    for _ in range(300):
        one, other = (int(min(users, 2**24) ** random.random()) for _ in range(2))
        near = one * other // users + random.choice([0, 1, random.integers(one)])
        both = int(np.clip(near, max(1, one + other - users), min(one, other)))
        cells = [
            (both, one, other),
            (one - both, one, users - other),
            (other - both, users - one, other),
            (users - one - other + both, users - one, users - other),
        ]
        exact = 2 * sum(n * (Decimal(n * users) / (a * b)).ln() for n, a, b in cells if n)
        found = jit_ratio(*np.float32([both, one, other]), float(users))
        assert found == pytest.approx(float(exact), rel=4e-6, abs=0)
