"""One small result of every kind, and a call of every public function and member."""

import inspect
from functools import partial

import numpy as np
import polars as pl

import orework as ow

_random = np.random.default_rng(0)
LINES = pl.DataFrame(
    {"who": _random.integers(0, 40, 300), "sku": _random.integers(0, 20, 300).astype(str)}
)
PEOPLE = pl.DataFrame(
    {
        "id": range(200),
        "spend": _random.random(200),
        "plan": _random.choice(["day", "month", "year"], 200),
        "left": _random.choice(["yes", "no"], 200),
    }
)
_CARTS, _LIKES = {"basket": "who", "item": "sku"}, {"user": "who", "item": "sku"}
_GOAL = {"target": "left", "undesired": "yes", "desired": "no", "flexible": ["plan", "spend"]}
_RECIPE = {"sources": {"all": {"data": PEOPLE}}, "customers": {"source": "all", "id": "id"}}

FUNCTIONS = {
    "frequent_itemsets": lambda: ow.frequent_itemsets(LINES, **_CARTS, min_count=4),
    "association_rules": lambda: ow.association_rules(LINES, **_CARTS, min_count=4),
    "fit_recommender": lambda: ow.fit_recommender(LINES, **_LIKES),
    "evaluate_recommender": lambda: ow.evaluate_recommender(LINES, **_LIKES),
    "find_communities": lambda: ow.find_communities(LINES, source="who", target="sku"),
    "find_segments": lambda: ow.find_segments(PEOPLE, id="id", k=3),
    "action_rules": lambda: ow.action_rules(PEOPLE, **_GOAL, min_count=3, min_confidence=0.2),
    "classification_rules": lambda: ow.classification_rules(
        PEOPLE, target="left", columns=["plan"], min_count=3, min_confidence=0.2
    ),
    "read_orders": lambda: ow.extract(ow.read_orders(LINES, **_CARTS).tables.collect()[0]),
    "analyze": lambda: ow.analyze(LINES, **_CARTS),
    "extract": lambda: ow.extract(LINES),
    "run_recipe": lambda: ow.run_recipe(_RECIPE, k=2),
}
# For the results of some of them, the methods that give another result.
METHODS = {
    "association_rules": [lambda rules: rules.apply(LINES, **_CARTS)],
    "fit_recommender": [
        lambda model: model.recommend(),
        lambda model: model.recommend(3),
        lambda model: model.recommend([5, 99], exclude="1"),
        lambda model: model.recommend_for(["1", "2"]),
        lambda model: model.similar(),
        lambda model: model.explain(3, "1"),
    ],
    "find_communities": [lambda found: found.edges()],
    "find_segments": [lambda found: found.predict(PEOPLE)],
    "action_rules": [lambda rules: rules.advise(PEOPLE), lambda rules: rules.validate(PEOPLE)],
}


def all_results():
    first = {name: call() for name, call in FUNCTIONS.items()}
    return [*first.values(), *(use(first[name]) for name in METHODS for use in METHODS[name])]


def member_calls(result):
    """Each public member, bound before it is called, with a placeholder for each argument."""
    for name in [*(n for n in dir(type(result)) if n[0] != "_"), "__repr__", "_repr_html_"]:
        if inspect.isfunction(getattr(type(result), name)):
            method = getattr(result, name)
            parameters = inspect.signature(method).parameters.values()
            needed = [p for p in parameters if p.default is p.empty and p.kind != p.VAR_KEYWORD]
            yield name, partial(method, *[result] * len(needed))
        else:
            yield name, partial(getattr, result, name)
