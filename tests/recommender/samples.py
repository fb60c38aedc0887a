"""Inputs, and plain views of results."""

from datetime import datetime, timedelta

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


def purchases(users=300, items=150, days=180, seed=0, kinds=5):
    """Half a year of a shop. Users buy their kind's items in season, and repeat recent ones."""
    random, rows, start = np.random.default_rng(seed), [], datetime(2024, 1, 1)
    peaks, appeal = random.uniform(0, days + 30, items), random.uniform(0.3, 1, items)
    for user in range(users):
        own, fit = [], np.where(np.arange(items) % kinds == user % kinds, 1, 0.03) * appeal
        for day in np.sort(random.choice(days, random.integers(1, 16), replace=False)):
            chances = fit * (np.exp(-(((day - peaks) / 25) ** 2)) + 0.02)
            order = [*random.choice(items, 3, p=chances / chances.sum())]
            own += order + ([*random.choice(own[-8:], 2)] if own else [])
            time = start + timedelta(days=int(day), minutes=int(random.integers(1440)))
            rows += [(user, int(item), time) for item in own[-5:]]
    return pl.DataFrame(rows, ["user", "item", "time"], orient="row")


def weights_of(model):
    return {(a, b): w for a, b, w in model.table["item", "neighbor", "score"].rows()}


def lists_of(result):
    lists = {}
    for user, item in result.table["user", "item"].rows():
        lists.setdefault(user, []).append(item)
    return lists
