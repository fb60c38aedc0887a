"""Families of products, from order lines."""

import random

import numpy as np
import polars as pl
import pytest

import orework as ow
from tests.communities.oracle import naive_cosines

AISLES = {"tea": 14, "candle": 8, "seed": 5}
COLUMNS = {"basket": "order", "item": "sku"}


def shop(seed=0, orders=900):
    """Each order is from one aisle, and most also hold the carrier bag."""
    rng, rows = random.Random(seed), []
    for order in range(orders):
        aisle = rng.choice(list(AISLES))
        items = [f"{aisle}{rng.randrange(AISLES[aisle]):02}" for _ in range(rng.randint(1, 7))]
        rows += [(order, item) for item in items + ["bag"] * (rng.random() < 0.8)]
    lines = pl.DataFrame(rows, ["order", "sku"], orient="row")
    return lines.with_columns(
        name=pl.col("sku").str.replace(r"(\d+)", " no. $1"), price=0.1, units=2
    )


def test_aisles_are_families_and_the_best_seller_joins_none(engine):
    lines = pl.concat([shop(), shop().filter(sku="seed00").head(1).with_columns(units=-1)])
    roles = {**COLUMNS, "label": "name", "price": "price", "quantity": "units"}
    found = ow.find_communities(ow.read_orders(lines, **roles, engine=engine))
    assert found.table.equals(ow.find_communities(lines.reverse(), **roles, threads=1).table)
    assert found.beats_chance
    assert found.table.filter(pl.col("community").is_null())["vertex"].to_list() == ["bag"]
    for family in found.families.rows(named=True):
        [aisle] = family["keywords"]
        own = lines.filter(pl.col("sku").str.starts_with(aisle))
        counts = (
            own.unique(["order", "sku"])["name"]
            .value_counts()
            .sort("count", "name", descending=[True, False])
        )
        assert family["name"] == " + ".join(counts["name"].head(3))
        assert family["size"] == AISLES[aisle]
        assert family["revenue"] == pytest.approx(0.1 * own["units"].sum())
        members = found.table.filter(community=family["community"])
        assert set(members["family"]) == {family["name"]}
    assert found.families["revenue"].is_sorted(descending=True)


def test_a_staple_does_not_join_the_aisle_with_the_smallest_baskets():
    rng, orders = np.random.default_rng(0), 20_000
    aisles = np.arange(orders) % 4
    odds = np.where(aisles[:, None] == np.arange(40) // 10, 0.7, 0)
    odds[:, :10] *= 0.4
    order, sku = np.nonzero(rng.random((orders, 41)) < np.c_[odds, np.full(orders, 0.4)])
    found = ow.find_communities({"order": order, "sku": sku}, **COLUMNS)
    assert found.table["community"].to_list() == [*np.arange(40) // 10, None]


@pytest.mark.parametrize("seed", [1, 144])
def test_links_match_brute_force(local_engine, seed):
    lines = shop(seed, 4000).filter(pl.col("sku") != "bag")
    links = ow.find_communities(lines, **COLUMNS, engine=local_engine).links
    pairs = naive_cosines(lines.group_by("order").agg("sku")["sku"].to_list())
    strongest = set()
    for item in set(lines["sku"]):
        own = [pair for pair in pairs if item in pair and pairs[pair][0]]
        strongest |= set(sorted(own, key=lambda pair: -pairs[pair][1])[:10])
    # All pairs within an aisle are far beyond chance.
    assert links["source", "target"].rows() == sorted(strongest)
    for source, target, weight, baskets in links.rows():
        assert (baskets, weight) == pytest.approx(pairs[source, target])


@pytest.mark.parametrize("products", [6, 40, 2000])
def test_random_baskets_of_uneven_sizes_and_products_give_no_family(products, tmp_path):
    rng, popularity = np.random.default_rng(0), np.arange(1, products + 1) ** -1.2
    orders = np.arange(20_000).repeat(np.ceil(rng.lognormal(1, 1, 20_000)).astype(int))
    items = rng.choice(products, len(orders), p=popularity / popularity.sum())
    found = ow.find_communities({"order": orders, "sku": items}, **COLUMNS)
    assert not found.beats_chance
    assert found.families.is_empty()
    assert repr(found).startswith("No family among")


def test_the_report_and_the_files_name_the_families(tmp_path):
    found = ow.find_communities(shop(), **COLUMNS, label="name")
    ow.report(found, tmp_path / "page.html")
    assert found.families["products"][0][0] in (tmp_path / "page.html").read_text()
    for ending in ("csv", "xlsx", "graphml"):
        found.write(tmp_path / f"families.{ending}")
    assert pl.read_csv(tmp_path / "families.csv")["family"].equals(found.table["family"])


def test_the_leading_products_have_distinct_labels():
    lines = shop().with_columns(name=pl.col("sku").str.head(-1))
    families = ow.find_communities(lines, **COLUMNS, label="name").families
    assert sorted(map(sorted, families["products"])) == [["candle0"], ["seed0"], ["tea0", "tea1"]]
    for items, products in families["items", "products"].rows():
        assert [item[:-1] for item in items] == products


def test_baskets_of_one_product_are_refused():
    with pytest.raises(ow.InputError, match="holds one product"):
        ow.find_communities({"order": [1, 2, 3], "sku": ["a", "b", "a"]}, **COLUMNS)


@pytest.mark.parametrize("names", [("CustomerID", "StockCode"), ("who", "what")])
def test_customers_against_products_are_refused_and_the_advice_works(local_engine, names):
    rng = np.random.default_rng(0)
    # By their names, also if their numbers are the same; and otherwise if only a few are.
    first = 0 if names[0] == "CustomerID" else 59
    buyers = rng.integers(0, 300, 3000)
    table = dict(
        zip(names, [buyers + first, buyers % 3 * 20 + rng.integers(0, 20, 3000)], strict=True)
    )
    with pytest.raises(ow.InputError, match=f'basket="{names[0]}" and item="{names[1]}"'):
        ow.find_communities(table, source=names[0], target=names[1], engine=local_engine)
    assert len(ow.find_communities(table, basket=names[0], item=names[1]).families) == 3
    assert len(ow.find_communities(table, customer=names[0], item=names[1]).families) == 3
    assert ow.find_communities(table, layout="edges").summary.counts["communities"] > 1
