"""Each side of each race. A peer gets its own form of the input ready-made, off the clock."""

import fim
import numpy as np
import polars as pl
import pyarrow as pa
import rusket
from scipy import sparse

import orework as ow
from benchmarks.baskets.data import load, shop

CONFIDENCE = 0.8


def fingerprint(table):
    """The number of rows, and a hash of them that ignores the order of rows and of items."""
    item_hashes = pl.col(pl.List).list.eval(pl.element().cast(pl.String).hash() // 1024).list.sum()
    rows = table.with_columns(item_hashes, pl.col("count").cast(pl.Int64)).hash_rows()
    return len(table), (rows // 2**32).sum()


def our_itemsets(name, min_count, **options):
    lines = load(name)
    mine = ow.frequent_itemsets
    return (
        lambda: mine(lines, basket="basket", item="item", min_count=min_count, **options).table,
        lambda table: fingerprint(table["items", "count"]),
    )


def our_lists(name, min_count):
    carts = load(name).group_by("basket", maintain_order=True).agg("item").drop("basket").rechunk()
    return (
        lambda: ow.frequent_itemsets(carts, item="item", min_count=min_count).table,
        lambda table: fingerprint(table["items", "count"]),
    )


def our_rules(name, min_count):
    lines, options = load(name), {"min_count": min_count, "min_confidence": CONFIDENCE}
    mine = ow.association_rules
    return (
        lambda: mine(lines, basket="basket", item="item", **options).table,
        lambda table: fingerprint(table["antecedent", "consequent", "count"]),
    )


def our_scale(baskets, shuffled):
    lines = shop(baskets)
    if shuffled:
        lines = lines.sample(fraction=1, shuffle=True, seed=0).rechunk()
    mine = ow.frequent_itemsets
    return lambda: mine(lines, basket="basket", item="item", min_support=0.001).table, len


def our_groups(**options):
    """Stores of 50 to 350 baskets, so that their thresholds differ."""
    lines = shop(200_000)
    ends = np.linspace(50, 350, 1000).cumsum()
    lines = lines.with_columns(store=np.searchsorted(ends, lines["basket"]))
    return lambda: ow.association_rules(lines, basket="basket", item="item", **options).table, len


def our_cart():
    lines = shop(100_000)
    rules = ow.association_rules(lines, basket="basket", item="item")
    cart = rules.table["antecedent"].list.first().gather(range(0, 500, 100)).to_list()
    return lambda: rules.apply(cart).table, len


def rusket_itemsets(name, min_count):
    lines = load(name).unique()
    rows, columns = (lines[column].rank("dense").to_numpy() - 1 for column in ["basket", "item"])
    matrix = sparse.csr_matrix((np.ones(len(lines), bool), (rows, columns)))
    names = lines["item"].unique().sort().cast(pl.String).to_list()
    baskets = matrix.shape[0]

    def summarise(found):
        items = pl.Series(pa.array(found["itemsets"]))
        counts = np.rint(found["support"].to_numpy() * baskets)
        return fingerprint(pl.DataFrame({"items": items, "count": counts}))

    support = (min_count - 0.5) / baskets
    return lambda: rusket.fpgrowth(matrix, min_support=support, column_names=names), summarise


def _as_lists(name):
    # Without an empty basket, pyfim leaves out the sets that are in every basket.
    baskets = load(name).group_by("basket", maintain_order=True).agg(pl.col("item").unique())
    return [*baskets["item"].to_list(), []]


def pyfim_itemsets(name, min_count, kind="all", algorithm="fpgrowth"):
    baskets, target = _as_lists(name), {"all": "s", "closed": "c", "maximal": "m"}[kind]

    def summarise(found):
        columns = {"items": [list(row[0]) for row in found], "count": [row[1] for row in found]}
        return fingerprint(pl.DataFrame(columns))

    return lambda: getattr(fim, algorithm)(baskets, target=target, supp=-min_count), summarise


def pyfim_rules(name, min_count):
    baskets = _as_lists(name)
    options = {
        "supp": -min_count,
        "conf": 100 * CONFIDENCE,
        "mode": "o",
        "zmin": 2,
        "report": "acl",
    }

    def summarise(found):
        sides = {"left": [list(row[1]) for row in found], "right": [[row[0]] for row in found]}
        return fingerprint(pl.DataFrame(sides | {"count": [row[2] for row in found]}))

    return lambda: fim.fpgrowth(baskets, target="r", **options), summarise
