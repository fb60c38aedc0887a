"""Baskets to test on, and ways to read results."""

import random
from datetime import date, timedelta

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


SHOP = {"basket": "order", "item": "sku", "customer": "who", "amount": "paid", "time": "when"}


def shop_lines(seed, orders=40, items=6):
    """Order lines with repeats, a few blanks, and `shelf`, which differs within an order."""
    chance, rows = random.Random(seed), []
    for order in range(orders):
        head = {
            "order": order,
            "who": chance.choice([None, *"abcdef"]) if order else "a",
            "when": date(2024, 1, 1) + timedelta(5 * chance.randrange(50) if order else 0),
            "store": chance.choice(["north", "north", "south", "west"]),
        }
        for _ in range(chance.randint(1, 5)):
            paid = None if chance.random() < 0.05 else chance.randrange(1000) / 100
            rows.append(
                head | {"sku": chance.randrange(items), "paid": paid, "shelf": chance.randrange(2)}
            )
    chance.shuffle(rows)
    return pl.DataFrame(rows)


shops = st.builds(shop_lines, st.integers(0, 9999))


def noise(seed, count=3000, items=60):
    """Independent items of falling popularity, in baskets of very different sizes."""
    chance = random.Random(seed)
    weights = [1 / (rank + 3) for rank in range(items)]
    sizes = (1 + int(chance.lognormvariate(1.2, 0.9)) for _ in range(count))
    return [set(chance.choices(range(items), weights, k=size)) for size in sizes]


def plant(baskets, left, right, share, seed=0):
    """Add `right` to this share of the baskets that hold all of `left`."""
    chance = random.Random(seed)
    return [x | {right} if set(left) <= x and chance.random() < share else x for x in baskets]
