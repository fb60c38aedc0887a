"""Every kind of result, from data of a given size and with given names."""

import numpy as np
import polars as pl

import orework as ow

PLAIN = [f"name {number}" for number in range(12)]
AWKWARD = [
    "</text></svg><script>window.ran = 1</script>",
    '"><img src="missing.png" onerror="window.ran = 1">',
    "{{ 7 * 7 }} costs $5 or $\\frac{6$",
    "W" * 3000,
    "A VERY LONG NAME IN CAPITALS THAT GOES ON AND ON " * 4 + "END",
    "有機栽培の抹茶と玄米のお茶、ティーバッグ二十袋入り、お徳用の詰め合わせ",
    "قهوة عربية بالهيل 250",
    "חלב 3% בקרטון",
    "Молоко ультрапастеризованное",
    "बासमती चावल 🍚🍚🍚🍚🍚🍚🍚🍚🍚🍚🍚🍚🍚🍚🍚🍚",
    "bell\x07 and \u202ereversed",
    "a & b < c",
]
CHANGE = {"target": "left", "undesired": "yes", "desired": "no"}


def orders(names, count=300):
    """Each order has most of the products of one of two shelves."""
    random = np.random.default_rng(0)
    odds = np.where(np.arange(count)[:, None] % 2 == np.arange(len(names)) % 2, 0.7, 0.03)
    order, item = np.nonzero(random.random(odds.shape) < odds)
    return pl.DataFrame({"order": order, "item": pl.Series(names).gather(item)})


def network(names, groups, size):
    """Groups that are all linked within, hubs that touch two of them, and one outlier."""
    pairs = [
        (size * group + a, size * group + b)
        for group in range(groups)
        for a in range(size)
        for b in range(a)
    ]
    pairs += [(size * group, size * group + size + 1) for group in range(groups - 1)]
    for hub in range(1, groups):
        pairs += [(-hub, size * hub + 2), (-hub, size * hub - 1)]
    pairs.append((-groups, 3))
    return pl.DataFrame([[f"{names[x % 12]} {x}" for x in pair] for pair in pairs], orient="row")


def customers(names, count=600):
    random = np.random.default_rng(0)
    kinds, plans = np.arange(count) % 3, random.integers(2, size=count)
    columns = {
        name: random.normal(kinds * 10.0**at, 10.0**at / 8) for at, name in enumerate(names[:4])
    }
    leaves = random.random(count) < np.where(plans, 0.1, 0.6)
    return pl.DataFrame(
        {
            "id": range(count),
            **columns,
            names[4]: pl.Series(names[5:8]).gather(kinds),
            names[8]: pl.Series(names[:2]).gather(plans),
            "left": np.where(leaves, "yes", "no"),
        }
    )


def of_baskets(names, engine):
    lines, columns = orders(names), {"basket": "order", "item": "item"}
    rules = ow.association_rules(lines, **columns, min_support=0.1, engine=engine)
    yield "rules", rules
    yield "offers", rules.apply(lines, **columns)
    passes = {"algorithm": "apriori", "min_support": 0.15, "engine": engine}
    yield "itemsets", ow.frequent_itemsets(lines, **columns, **passes)


def of_recommender(names, engine):
    lines, columns = orders(names), {"user": "order", "item": "item"}
    model = ow.fit_recommender(lines, **columns, engine=engine)
    yield "recommender", model
    yield "lists", model.recommend(n=2)
    yield "one list", model.recommend(["stranger"])
    yield "new lists", model.recommend_for([names[0]])
    yield "neighbors", model.similar(names[0])
    yield "explanation", model.explain(0, names[2])
    yield "evaluation", ow.evaluate_recommender(lines, **columns, n=2, engine=engine)


def of_communities(names, engine):
    yield "large network", ow.find_communities(network(names, 30, 15), epsilon=0.6, engine=engine)
    yield "small network", ow.find_communities(network(names, 4, 8), epsilon=0.6, engine=engine)


def of_segments(names, engine):
    table = customers(names)
    found = ow.find_segments(table, engine=engine)
    profile = found.profile()
    yield "segments", found
    yield "profile", profile
    yield "predictions", found.predict(table)


def of_actions(names, engine):
    table = customers(names)
    rules = ow.action_rules(table, **CHANGE, stable=names[4], flexible=names[8], engine=engine)
    yield "actions", rules
    yield "validation", rules.validate(table[:200])
    yield "advice", rules.advise(table)
    columns = [names[4], names[8]]
    yield "classes", ow.classification_rules(table, target="left", columns=columns, engine=engine)
    yield "extract", ow.extract(table, engine=engine)


MINERS = [of_baskets, of_recommender, of_communities, of_segments, of_actions]


def of_nothing():
    """Results with no row, or with one."""
    one = {"basket": "order", "item": "item"}
    line, pair = (
        {"order": [1], "item": ["tea"]},
        {"order": [1, 1, 2], "item": ["tea", "jam", "tea"]},
    )
    none = ow.association_rules(line, **one, min_count=1)
    yield "no rules", none
    yield "no offers", none.apply(["tea"])
    rule = ow.association_rules(pair, **one, min_count=1, min_confidence=1)
    yield "one rule", rule
    yield "one offer", rule.apply(["jam"])
    yield "no itemsets", ow.frequent_itemsets(line, **one, min_count=2, algorithm="apriori")
    yield "one itemset", ow.frequent_itemsets(line, **one, min_count=1)
    model = ow.fit_recommender(line, user="order", item="item")
    yield "one like", model
    yield "no lists", model.recommend()
    yield "no neighbors", model.similar()
    yield "no reasons", model.explain(1, "tea")
    yield "no edges", ow.find_communities({"a": [1], "b": [1]})
    yield "one edge", ow.find_communities({"a": [1], "b": [2]})
    yield "no communities", ow.find_communities({"a": [0] * 500, "b": range(500)}, epsilon=0.9)
    found = ow.find_segments({"spend": [5]}, columns=["spend"], k=1)
    yield "one customer", found
    yield "one profile", found.profile()
    yield "one prediction", found.predict({"spend": [7]})
    yield "one column", ow.find_segments({"spend": [1, 2, 30]}, k=2)
    plans = {"plan": ["month", "month", "year", "year"], "left": ["yes", "no", "no", "no"]}
    weak = ow.action_rules(plans, **CHANGE, flexible="plan", min_count=3)
    yield "no actions", weak
    yield "none validated", weak.validate(plans)
    yield "no advice", weak.advise(plans)
    one_rule = ow.action_rules(plans, **CHANGE, flexible="plan", min_count=1, min_confidence=0)
    yield "one action", one_rule
    yield "one side unseen", one_rule.validate({"plan": ["month"], "left": ["yes"]})
    yield "no classes", ow.classification_rules(plans, target="left", min_count=4)
    yield "no rows", ow.extract({"id": [1]}, where="id > 1")
