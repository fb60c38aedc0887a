"""Each side of each comparison, as `measure_call` takes it."""

import tempfile

import numpy as np
import polars as pl

import orework as ow
from benchmarks.recommender import data, peers

USERS_ASKED = 1000


def ours(name, method="cosine"):
    table = data.load(name)
    return lambda: ow.fit_recommender(table, method=method).recommend(n=peers.N).table, scores


def theirs(peer, name):
    table = data.load(name)
    return lambda: getattr(peers, f"with_{peer}")(table), scores


def fit(name, method):
    table = data.load(name)
    return lambda: ow.fit_recommender(table, method=method), bool


def scores(lists):
    """The number of scored rows, the sum of their scores, and the offers to about 2,000 users."""
    found = lists.filter(pl.col("score") > 0)
    offers = found.select(pl.col("user", "item").cast(pl.String))
    sample = offers.filter(pl.col("user").hash(0) % (1 + found["user"].n_unique() // 2000) == 0)
    return len(found), found["score"].cast(pl.Float64).sum(), set(sample.rows())


def carts(name):
    table = data.load(name)
    model, items = ow.fit_recommender(table, method="cosine"), table["item"]
    asked = [[*items.sample(5, seed=seed), "a new item"] for seed in range(USERS_ASKED)]
    return lambda: [model.recommend_for(cart, n=peers.N).table for cart in asked], len


def our_single_users(name):
    table = data.load(name)
    with tempfile.TemporaryDirectory() as folder:
        ow.fit_recommender(table, method="cosine").save(f"{folder}/model")
        model = ow.load(f"{folder}/model")
    asked = _some_users(table)
    return lambda: [model.recommend([user], n=peers.N).table for user in asked], len


def implicit_single_users(name):
    table = data.load(name)
    users, _, likes = peers.to_matrix(table)
    likes = likes.astype(np.float64)
    model, row_of = peers.fit_implicit(likes), {user: row for row, user in enumerate(users)}
    asked = [row_of[user] for user in _some_users(table)]
    return lambda: [model.recommend(row, likes[row], peers.N) for row in asked], len


def _some_users(table):
    return (
        table["user"].unique().sort().sample(USERS_ASKED, with_replacement=True, seed=0).to_list()
    )


def with_one_huge_user(items):
    table = data.power_law(50_000, 100_000, 1_000_000)
    huge = pl.DataFrame({"item": table["item"].unique().sort().head(items)}).with_columns(user=-1)
    table = pl.concat([table, huge.select(pl.col("user").cast(int), "item")])
    return lambda: ow.fit_recommender(table, method="rp3beta").recommend().table, scores
