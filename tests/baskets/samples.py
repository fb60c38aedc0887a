"""Baskets to test on, and ways to read results."""

import random

import polars as pl
from hypothesis import strategies as st

SIX = [[1, 3, 4, 2, 5], [2, 3, 5], [1, 2, 3, 5], [2, 5], [2, 5, 6, 1], [1, 2, 3, 4]]


def random_baskets(seed, count, items, longest):
    """Skewed baskets with repeated items. Some baskets recur, up to hundreds of times."""
    chance = random.Random(seed)
    weights = [1 / (rank + 3) for rank in range(items)]
    ids = chance.sample(range(-5, 10 * items), items)
    baskets = [chance.choices(ids, weights, k=chance.randint(1, longest)) for _ in range(count)]
    for basket in chance.sample(baskets, 3):
        baskets += [basket] * chance.choice([1, 6, 300])
    chance.shuffle(baskets)
    return baskets


# The tiny ones find edge cases. The sparse ones make the search read rows at several depths, and
# the dense ones need bitsets of several lanes.
tiny = st.lists(st.lists(st.integers(0, 7), min_size=1, max_size=8), min_size=1, max_size=12)
sparse = st.builds(random_baskets, st.integers(0, 999), st.just(600), st.just(400), st.just(7))
dense = st.builds(random_baskets, st.integers(0, 999), st.just(1500), st.just(16), st.just(7))


def lines(baskets):
    """The keyword arguments that give these baskets as order lines."""
    table = pl.DataFrame({"item": baskets}).with_row_index("basket").explode("item")
    return {"data": table, "basket": "basket", "item": "item"}


def counts_of(result):
    rows = result.table["items", "count"].rows()
    counts = {tuple(items): count for items, count in rows}
    assert len(counts) == len(rows) == len(result)
    return counts


def rules_of(result):
    columns = ["antecedent", "consequent", "count", "antecedent_count", "consequent_count"]
    rows = result.table[columns].rows()
    rules = {(tuple(left), tuple(right)): tuple(counts) for left, right, *counts in rows}
    assert len(rules) == len(rows) == len(result)
    return rules
