"""A till's export with all its flaws at once, against counts that are made line by line."""

import random
from collections import defaultdict
from itertools import combinations

import polars as pl
import pytest

import orework as ow
from tests.lattice.engines import Cramped

COLUMNS = {"basket": "order", "item": "sku", "customer": "who", "quantity": "units"}
COLUMNS |= {"price": "price", "time": "day"}
RULES = {"min_count": 1, "min_confidence": 0, "max_size": 3}
SPAN = 9

pytestmark = [
    pytest.mark.parametrize("engine", [None, Cramped()], ids=["whole", "shards"]),
    pytest.mark.parametrize("by", [None, "store"]),
]


def till(seed, skus="abcde"):
    """Lines in no order, with repeats, returns, discounts, guests and blank stores."""
    chance, lines = random.Random(seed), []
    for order in range(150):
        who = chance.choice([None, None, None, *(f"c{number}" for number in range(9))])
        store, day = chance.choice(["north", "south", None, ""]), chance.randrange(60)
        for sku in chance.choices(skus, k=chance.randint(1, 5)):
            units, price = chance.choice([1, 1, 2, 3, 0, -1]), chance.choice([0.1, 2.55, 0, -1.5])
            lines.append((order, sku, who, store, day, units, price))
    chance.shuffle(lines)
    return pl.DataFrame(
        lines, ["order", "sku", "who", "store", "day", "units", "price"], orient="row"
    )


def baskets_of(lines, by):
    """For each group, customer, day and order, the money on each item."""
    baskets = defaultdict(lambda: defaultdict(float))
    for order, sku, who, store, day, units, price in lines.iter_rows():
        if units > 0:
            baskets[store if by else "all", who, day, order][sku] += units * price
    return baskets


def totals(baskets, group, items):
    holding = {key: x for key, x in baskets.items() if key[0] == group and x.keys() >= set(items)}
    revenue = sum(money[item] for money in holding.values() for item in items)
    return len(holding), round(revenue, 6), len({key[1] for key in holding} - {None})


def rows_of(found, keys, values=("count", "revenue", "customers")):
    return {
        (row.get("group", "all"), *(tuple(row[key]) for key in keys)): tuple(map(row.get, values))
        for row in found.table.iter_rows(named=True)
    }


def sets(by, sizes):
    groups = ["north", "south"] if by else ["all"]
    return [(x, y) for x in groups for size in sizes for y in combinations("abcde", size)]


def test_itemsets_have_their_money_and_customers(engine, by):
    baskets = baskets_of(lines := till(1), by)
    found = ow.frequent_itemsets(lines, **COLUMNS, by=by, min_count=1, engine=engine)
    expected = {key: totals(baskets, *key) for key in sets(by, range(1, 6))}
    assert rows_of(found, ["items"]) == {key: x for key, x in expected.items() if x[0]}


def test_rules_are_counted_again_on_rows_that_lack_an_item(engine, by):
    rules = ow.association_rules(till(2), **COLUMNS, by=by, **RULES, engine=engine)
    sides, later = ["antecedent", "consequent"], till(3, "bcdef")
    assert len(rules) > 20
    for found, lines in (rules, till(2)), (rules.validate(later), later):
        baskets = baskets_of(lines, by)
        assert rows_of(found, sides, ["count", "revenue", "customers", "antecedent_count"]) == {
            (group, left, right): (
                *totals(baskets, group, left + right),
                totals(baskets, group, left)[0],
            )
            for group, left, right in rows_of(rules, sides)
        }


@pytest.mark.parametrize("first_order", [False, True])
def test_later_orders_need_a_customer_but_no_group(engine, by, first_order):
    lines = till(4)
    baskets = {key: x for key, x in baskets_of(lines, by).items() if key[1]}
    end, starts = max(key[2] for key in baskets), defaultdict(list)
    for (group, who, day, _), items in baskets.items():
        later = [x for key, x in baskets.items() if key[1] == who and day < key[2] <= day + SPAN]
        is_first = day == min(key[2] for key in baskets if key[1] == who)
        if day + SPAN <= end and (is_first or not first_order):
            starts[group].append((who, set(items), set().union(*later)))
    expected = {}
    for group, left in sets(by, [1, 2]):
        covered = [start for start in starts[group] if start[1] >= set(left)]
        for right in "abcde":
            buyers = [who for who, _, later in covered if right in later]
            if buyers:
                expected[group, left, (right,)] = len(buyers), len(covered), len(set(buyers))
    options = {"by": by, "within": SPAN, "first_order": first_order, "engine": engine}
    found = ow.association_rules(lines, **COLUMNS, **RULES, **options)
    assert expected
    values = ["count", "antecedent_count", "customers"]
    assert rows_of(found, ["antecedent", "consequent"], values) == expected
