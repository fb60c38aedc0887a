"""From order lines to a graph of the products that are bought together more often than by chance.

A link's weight is the cosine of the two products' baskets, so a best-seller is not close to
everything, and a basket counts less the larger it is. Each product keeps its strongest links.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from orework.communities.dataset.edges import Edges
from orework.communities.kernels import co_purchases as kernels
from orework.communities.kernels.co_purchases import Links, Products
from orework.engine import Blocks, Threads
from orework.engine.threads import slices_by_cost
from orework.errors import InputError
from orework.kernels.arrays import Csr, Flags, Floats, Ints, offsets_of, writable
from orework.orders.catalogue import Catalogue
from orework.orders.dataset import Orders
from orework.plain_text import counted
from orework.tables import steps
from orework.tables.grouping import group

LINKS_PER_PRODUCT = 10
# The risk of any link in shuffled baskets; and if there are links, the share that may be chance.
FALSE_ALARM_RATE, FALSE_DISCOVERY_RATE = 0.01, 0.05
# The count by chance is an estimate, which among millions of baskets any pair would refute.
# It is least sure for best-sellers, so a product in every basket needs a fifth more.
LEAST_LIFT, BEST_SELLER_LIFT = 1.1, 0.2
# Each pair in a larger basket weighs next to nothing, and there are over ten million of them.
LARGEST_BASKET = 5000

_BYTES_PER_LINE = 64
_TASK_PAIRS = 1 << 23
_MONEY_UNIT = 10_000


class CoPurchases(NamedTuple):
    """The graph of products.

    Attributes:
        catalogue: The products.
        products: For each in that order its `baskets`, and its `revenue` if the lines have money.
        links: The codes `source` and `target`, their `weight`, and the `baskets` that they share.
    """

    catalogue: Catalogue
    products: pl.DataFrame
    links: pl.DataFrame


def find_co_purchases(orders: Orders) -> CoPurchases:
    """Count the pairs in the engine's shards. Only a few links for each product are gathered."""
    engine, summary = orders.run.engine, orders.summary
    # Without orders, all that a customer has bought is one basket.
    key = "basket" if "basket" in orders.roles else "customer"
    tables, catalogue = orders.select([key, "item"])
    width, shards = len(catalogue), engine.shard_count(summary.rows_kept * _BYTES_PER_LINE)
    baskets = (
        steps.shuffle(tables, [key], shards)
        .map(partial(_baskets_of, width=width, threads=engine.threads))
        .persist()
    )
    totals = baskets.map(partial(_count_products, width=width)).reduce(partial(np.sum, axis=0))
    (count, too_large), (held, with_company, partners) = totals[:2], totals[2:].reshape(3, -1)
    if not with_company.any() and not too_large:
        raise InputError(
            f"Each of the {count:,} baskets holds one product, so none are bought together.\n"
            "Name the column of orders, or of customers, with basket=."
        )
    summary.counts["baskets"] = int(count)
    if too_large:
        large = counted(int(too_large), "basket")
        summary.notes.append(f"Not used for links: {large} of over {LARGEST_BASKET:,} products.")
    products = Products(with_company.astype(np.float64), *_chance_rates(partners, held, count))
    links = _significant(_strongest_links(baskets, products, shards, engine.threads), products)
    table = pl.DataFrame({"baskets": held})
    if "amount" in orders.roles:
        table = table.with_columns(revenue=_revenue(orders, catalogue))
    return CoPurchases(catalogue, table, links)


def edges_of(found: CoPurchases, orders: Orders) -> Edges:
    """The links with the products' ids, and a loop for each product so that none is lost."""
    ids, links = found.catalogue.vocabulary.ids, found.links
    named = links.select(
        ids.gather(links["source"]).alias("source"),
        ids.gather(links["target"]).alias("target"),
        "weight",
    )
    loops = pl.DataFrame({"source": ids, "target": ids, "weight": named["weight"].max() or 1.0})
    tables = orders.run.engine.spread([pl.concat([named, loops])])
    return Edges(tables, len(named) + len(ids), len(ids), are_products=True, has_weights=True)


def _baskets_of(lines: pl.DataFrame, width: int, threads: Threads) -> Csr:
    _, rows = group(lines.to_series(), lines["item"].to_numpy().copy(), threads)
    sizes = np.empty(rows.row_count, np.int64)
    kept = kernels.drop_repeats(rows, np.full(width, -1), sizes)
    return Csr(offsets_of(sizes), rows.values[:kept])


def _has_pairs(sizes: Ints) -> Flags:
    return (sizes > 1) & (sizes <= LARGEST_BASKET)


def _count_products(baskets: Csr, width: int) -> Ints:
    """The baskets and those too large; then each product's baskets, those with pairs, and pairs."""
    sizes = np.diff(baskets.offsets)
    counts = np.ones_like(sizes), _has_pairs(sizes), (sizes - 1) * _has_pairs(sizes)
    columns = (np.bincount(baskets.values, each.repeat(sizes), width) for each in counts)
    return np.concatenate([[len(sizes), (sizes > LARGEST_BASKET).sum()], *columns]).astype(np.int64)


def _chance_rates(partners: Ints, held: Ints, baskets: int) -> tuple[Floats, Floats]:
    """The rates that give each product its number of pairs, and those of plain independence.

    The first allow for products that favour large baskets. Alone, they would link a staple that
    is as likely in any basket to the products of small baskets, of which it is a larger part.
    """
    rates: Floats = partners / math.sqrt(max(partners.sum(), 1))
    for _ in range(50):
        rates = np.sqrt(rates * partners / np.maximum(rates.sum() - rates, 1e-9))
    margin = math.sqrt(LEAST_LIFT) * (1 + BEST_SELLER_LIFT * held / baskets)
    return rates * margin, held.astype(np.float64) * math.sqrt(LEAST_LIFT / baskets)


def _strongest_links(
    baskets: Blocks[Csr], products: Products, shards: int, threads: Threads
) -> pl.DataFrame:
    """Each shard takes every `shards`-th product, and gets the baskets that hold one of those."""

    def split(rows: Csr) -> list[tuple[int, Csr]]:
        sizes = np.diff(rows.offsets)
        owners, numbers = rows.values % np.uint32(shards), np.arange(len(sizes)).repeat(sizes)
        pieces = []
        for shard in range(shards):
            is_sent = np.zeros(len(sizes), np.bool_)
            is_sent[numbers[owners == shard]] = True
            is_sent &= _has_pairs(sizes)
            pieces.append((shard, Csr(offsets_of(sizes[is_sent]), rows.values[is_sent[numbers]])))
        return pieces

    def link(pieces: list[tuple[int, Csr]]) -> pl.DataFrame:
        sizes = np.concatenate([np.diff(rows.offsets) for _, rows in pieces])
        rows = Csr(offsets_of(sizes), np.concatenate([rows.values for _, rows in pieces]))
        return _links_of(rows, rows.values % np.uint32(shards) == pieces[0][0], products, threads)

    return steps.concat(baskets.shuffle(shards, split).map(link).collect())


def _links_of(baskets: Csr, is_own: Flags, products: Products, threads: Threads) -> pl.DataFrame:
    sizes, width = np.diff(baskets.offsets), len(products.baskets)
    numbers = np.arange(len(sizes), dtype=np.uint32).repeat(sizes)
    keys, holders = group(pl.Series(baskets.values[is_own]), numbers[is_own], threads)
    chosen, shape = writable(keys.to_numpy()), (len(keys), LINKS_PER_PRODUCT)
    links = Links(
        *(np.zeros(shape, kind) for kind in (np.uint32, np.float64, np.int64, np.float64))
    )
    most_links = np.array(np.count_nonzero(products.baskets) * LINKS_PER_PRODUCT)
    least = float(_least_evidence(most_links, products))

    def link(part: slice, sums: Ints) -> None:
        own = Csr(holders.offsets[part.start : part.stop + 1], holders.values)
        rows = Links._make(each[part] for each in links)
        kernels.link_products(chosen[part], own, baskets, products, least, sums, rows)

    pairs = np.diff(offsets_of(sizes[holders.values])[holders.offsets])
    tasks = slices_by_cost(pairs, threads.count * (int(pairs.sum()) // _TASK_PAIRS + 1))
    threads.map_with(lambda: partial(link, sums=np.zeros((width, 2), np.int64)), tasks)
    columns = chosen.repeat(LINKS_PER_PRODUCT), *(each.ravel() for each in links)
    table = pl.DataFrame(
        dict(zip(["source", "target", "weight", "baskets", "evidence"], columns, strict=True))
    )
    return table.filter(pl.col("weight") > 0)


def _least_evidence(links: Ints, products: Products, rate: float = FALSE_DISCOVERY_RATE) -> Floats:
    """Benjamini and Hochberg's threshold, if there are so many links among all pairs."""
    pairs = max(math.comb(np.count_nonzero(products.baskets), 2), 1)
    least: Floats = np.log(pairs / (rate * np.clip(links, 1, pairs)))
    return least


def _significant(links: pl.DataFrame, products: Products) -> pl.DataFrame:
    """Each pair once, in order, if its evidence is enough."""
    ends = {
        "source": pl.min_horizontal("source", "target"),
        "target": pl.max_horizontal("source", "target"),
    }
    pairs = links.with_columns(**ends).unique(["source", "target"])
    evidence = pairs["evidence"].sort(descending=True).to_numpy()
    passing = evidence[evidence >= _least_evidence(np.arange(1, len(pairs) + 1), products)]
    strict = _least_evidence(np.arange(1, len(pairs) + 1), products, FALSE_ALARM_RATE)
    if not (evidence >= strict).any():
        passing = passing[:0]
    kept = pairs.filter(pl.col("evidence") >= passing.min(initial=math.inf))
    return kept.drop("evidence").sort("source", "target")


def _revenue(orders: Orders, catalogue: Catalogue) -> pl.Series:
    """Each product's money, less its returns. In fixed point, so that no order of sums matters."""
    amount = pl.when("is_return").then(-pl.col("amount").abs()).otherwise("amount")
    units = (amount * _MONEY_UNIT).round().cast(pl.Int128, strict=False)

    def add_up(parts: list[pl.DataFrame]) -> pl.DataFrame:
        return steps.concat(parts).group_by("item").sum()

    totals = orders.tables.map(lambda lines: add_up([lines.select("item", units=units)])).reduce(
        add_up
    )
    codes = pl.DataFrame({"item": orders.catalogue.vocabulary.encode(catalogue.vocabulary.ids)})
    aligned = codes.join(totals, "item", "left", maintain_order="left")["units"]
    return aligned.fill_null(0).cast(pl.Float64) / _MONEY_UNIT
