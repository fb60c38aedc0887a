"""Inputs, and plain views of results."""

import numpy as np
import polars as pl
from hypothesis import strategies as st

# The worked example of the five jobs.
WORKED = {1: {10: 5, 20: 3}, 2: {10: 4, 20: 2, 30: 1}, 3: {20: 4, 40: 2}}

small_ratings = st.lists(
    st.dictionaries(st.integers(0, 9), st.integers(1, 5), min_size=1), min_size=1, max_size=9
).map(lambda rows: dict(enumerate(rows)))


def table_of(ratings):
    rows = [(user, item, rating) for user, row in ratings.items() for item, rating in row.items()]
    table = pl.DataFrame(rows, ["user", "item", "rating"], orient="row")
    return table.sample(fraction=1, shuffle=True, seed=0)


def tastes(users, items, most, seed=0, kinds=5):
    """Users of a few kinds, who mostly rate the items of their kind, the first ones above all."""
    random, ratings = np.random.default_rng(seed), {}
    for user in range(users):
        count = random.integers(1, most + 1)
        kind = np.where(random.random(count) < 0.8, user % kinds, random.integers(0, kinds, count))
        chosen = (random.random(count) ** 2 * (items // kinds)).astype(int) * kinds + kind
        ratings[user] = {int(item): int(random.integers(1, 6)) for item in chosen}
    return ratings


def weights_of(model):
    return {(a, b): w for a, b, w in model.table["item", "neighbor", "score"].rows()}


def lists_of(result):
    lists = {}
    for user, item in result.table["user", "item"].rows():
        lists.setdefault(user, []).append(item)
    return lists
