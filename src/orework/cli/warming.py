"""Small jobs that between them call every kernel, with each type of array that it can be given."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import orework
from orework.engine import Engine, Threads
from orework.engine.local import LocalEngine
from orework.kernels import sheets
from orework.tables.ids import look_up

# Codes take 8, 16 or 32 bits, by the number of items.
_ITEM_COUNTS = (8, 300, 66_000)
_ID_TYPES = [np.dtype(f"{sign}{size}") for sign in "iu" for size in (1, 2, 4, 8)]


class _Crowded(LocalEngine):
    """Takes the steps that a cluster needs for data that fits no shard."""

    def shard_count(self, size: int) -> int:
        return 3 if size else 2


def warm_up(part: Callable[[Engine], None]) -> None:
    """Run one of `PARTS`. Several shards bring in the steps that only a cluster needs."""
    for shards in (1, 2):
        part(LocalEngine(Threads(1), shards))


def _lines(items: int) -> pl.DataFrame:
    """Shuffled order lines, in which a few items are common and the rest are bought once."""
    random = np.random.default_rng(0)
    item = np.append(random.integers(0, 8, 3000), np.arange(items))
    order = random.integers(0, len(item) // 6, len(item))
    return pl.DataFrame({"order": order, "item": item, "stars": 1 + order % 5})


def _customers() -> pl.DataFrame:
    random, rows = np.random.default_rng(0), 40_000
    columns = {name: random.choice(["a", "b"], rows) for name in ("trade", "plan", "left")}
    return pl.DataFrame(columns | {"spend": random.random(rows), "age": np.arange(rows) % 4})


def _reading(engine: Engine) -> None:
    lines = _lines(300).with_columns(pl.col("item").cast(pl.String))
    with TemporaryDirectory(prefix="orework-") as folder:
        lines.write_csv(table := Path(folder, "lines.csv"))
        (baskets := Path(folder, "baskets.txt")).write_text("1 2 3\n1 2\n2 3 4 5\n")
        orework.frequent_itemsets(table, basket="order", item="item", engine=engine)
        orework.frequent_itemsets(baskets, engine=engine)
        for name in ("lines.jsonl", "lines.xlsx"):
            orework.extract(lines.head()).write(Path(folder, name))
            orework.extract(Path(folder, name), engine=engine)
    # Nothing at hand writes an xlsb workbook.
    sheets.scan_binary(np.frombuffer(b"", np.uint8), np.zeros(sheets.STATE_LENGTH, np.int64))
    orework.frequent_itemsets(lines.sort("order"), basket="order", item="item", engine=engine)
    far_apart = {"order": ["a", "a", "b"], "item": [1, 10**12, 1]}
    orework.frequent_itemsets(far_apart, basket="order", item="item", engine=engine)
    for count in _ITEM_COUNTS:
        for dtype in _ID_TYPES:
            look_up(np.zeros(1, np.min_scalar_type(count)), np.zeros(1, dtype), engine.threads)


def _baskets(engine: Engine) -> None:
    for count in _ITEM_COUNTS:
        lines = _lines(count)
        orework.frequent_itemsets(
            lines, basket="order", item="item", min_count=1, max_size=2, engine=engine
        )
    lines = _lines(300)
    for least in (1, 20):
        orework.frequent_itemsets(
            lines, basket="order", item="item", min_count=least, algorithm="apriori", engine=engine
        )
    rules = orework.association_rules(
        lines,
        basket="order",
        item="item",
        min_count=20,
        max_consequent=2,
        p_value=True,
        engine=engine,
    )
    rules.apply(lines, basket="order", item="item")


def _recommender(engine: Engine) -> None:
    for count in _ITEM_COUNTS[1:]:
        for method in ("rp3beta", "cosine", "cooccurrence"):
            model = orework.fit_recommender(
                _lines(count),
                user="order",
                item="item",
                rating="stars",
                method=method,
                engine=engine,
            )
            model.recommend(1)
            model.recommend([1, -1])
    orework.evaluate_recommender(_lines(300), user="order", item="item", engine=engine)


def _communities(engine: Engine) -> None:
    edges = _lines(300)["order", "item"]
    orework.find_communities(edges, source="order", target="item", assign_all=True, engine=engine)
    orework.find_communities(edges, source="order", target="item", epsilon=0.2, engine=engine)


def _segments(engine: Engine) -> None:
    for dtype in (pl.Float64, pl.Float32):
        customers = _customers().select("trade", pl.col("spend").cast(dtype))
        orework.find_segments(customers, k=3, engine=engine).predict(customers)
        orework.find_segments(customers, init="canopy", t1=3, t2=2, engine=engine)


def _actions(engine: Engine) -> None:
    customers = _customers()
    mine = partial(
        orework.action_rules,
        target="left",
        undesired="a",
        desired="b",
        stable=["trade", "age"],
        flexible=["plan", "spend"],
        min_count=1,
        engine=engine,
    )
    rules = mine(customers, min_confidence=0.1)
    rules.advise(customers)
    rules.validate(customers)
    mine(customers, vote=3)
    mine(customers.head(20), method="aras", min_confidence=0.1)


def _large_data(engine: Engine) -> None:
    crowded = _Crowded(engine.threads)
    orework.association_rules(_lines(8), basket="order", item="item", min_count=50, engine=crowded)
    star = {"hub": np.zeros(60_000, np.int64), "spoke": np.arange(60_000)}
    orework.find_communities(star, source="hub", target="spoke", epsilon=0.5, engine=crowded)
    _actions(crowded)


PARTS = {
    "reading": _reading,
    "baskets": _baskets,
    "recommender": _recommender,
    "communities": _communities,
    "segments": _segments,
    "actions": _actions,
    "large data": _large_data,
}
