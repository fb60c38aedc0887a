"""A page that is made to be mailed names no customer, unless that is asked for."""

import polars as pl
import pytest

import orework as ow
from orework.demo.export import ROLES, export
from orework.demo.shop import generate

SHOP = generate(orders=1200)
GOAL = {"target": "status", "undesired": "left", "desired": "stayed", "flexible": "plan"}


def with_addresses(table, *columns):
    """Two ids differ only by case, which the summary reports with an example."""
    return table.with_columns(pl.col(columns).replace("C1002", "c1001") + "@example.com")


def results():
    lines = with_addresses(export(SHOP), "customer")
    people = with_addresses(SHOP.customers, "customer")
    gifts = with_addresses(SHOP.gifts, "sender", "receiver")
    shop, someone = ow.read_orders(lines, **ROLES), "C1003@example.com"
    carts = {"basket": "customer", "item": "product"}
    yield (rules := ow.association_rules(lines, **carts))
    yield rules.apply(lines, **carts)
    yield (own := ow.association_rules(shop, by="customer", min_count=8))
    yield own.compare()
    yield (model := ow.fit_recommender(shop))
    yield from [model.recommend(), model.recommend(someone), model.audience("pasta")]
    yield from [model.explain(someone, "nori"), model.recommend([someone, "new@example.com"])]
    yield from [found := ow.find_communities(gifts), found.edges()]
    yield ow.find_communities(gifts, epsilon=0.5)
    yield (segments := ow.find_segments(shop))
    yield segments.moves(segments.predict(shop, as_of="2024-09-30"))
    yield (segments := ow.find_segments(people, id="customer", k=3))
    yield from [segments.predict(people), segments.profile(columns=["area"])]
    yield ow.action_rules(people, **GOAL).advise(people, id="customer")
    yield ow.extract(people)


@pytest.mark.filterwarnings("ignore")
def test_no_page_names_a_customer(tmp_path, monkeypatch):
    # Charts hold text as their stories do, and drawing them would take most of the time.
    monkeypatch.setattr("orework.reports.canvas.to_svg", lambda chart, width: repr(chart))
    naming = []
    for result in results():
        ow.report(result, page := tmp_path / "page.html")
        naming += [result.headline] * ("example.com" in page.read_text())
    assert naming == []


def test_customers_are_shown_on_request(tmp_path):
    found = ow.find_communities(with_addresses(SHOP.gifts, "sender", "receiver"))
    ow.report(found, page := tmp_path / "page.html", show_customers=True)
    assert "example.com" in page.read_text()
