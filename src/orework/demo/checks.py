"""Runs each miner on the shop, and compares what it finds with what was planted."""

from typing import NamedTuple

import polars as pl

from orework.actions.api import action_rules
from orework.baskets.api import association_rules
from orework.communities.api import find_communities
from orework.demo import shop as planted
from orework.demo.shop import Shop
from orework.plain_text import counted
from orework.recommender.api import fit_recommender
from orework.reports.words import listed, percent
from orework.results.result import Result
from orework.segments.api import find_segments

_LEAST_AGREEMENT = 0.95
_LEAST_FROM_AISLE = 0.6
_EFFECT_TOLERANCE = 0.06


class Check(NamedTuple):
    """A miner's result, both sides of the comparison in words, and whether they agree."""

    result: Result
    planted: str
    found: str
    passed: bool


def rules(shop: Shop) -> Check:
    result = association_rules(shop.orders, basket="order", item="product", min_support=0.01)
    strong = result.table.filter(pl.col("lift") >= 2)["antecedent", "consequent"]
    found = {(frozenset(left), *right) for left, right in strong.rows()}
    hits = sum((frozenset(left), right) in found for left, right in planted.RULES)
    return Check(
        result,
        f"{len(planted.RULES)} rules, such as pasta + tomatoes → basil.",
        f"{hits} of the {len(planted.RULES)}, with a lift of 2 or more.",
        hits == len(planted.RULES),
    )


def recommend(shop: Shop) -> Check:
    result = fit_recommender(shop.orders, user="customer", item="product").recommend(n=2)
    aisles = {product: aisle for aisle, products in planted.AISLES.items() for product in products}
    offers = result.table.select(customer=pl.col("user").cast(str), item=pl.col("item").cast(str))
    offers = offers.join(shop.truth, "customer")
    share = (offers["item"].replace_strict(aisles, default="") == offers["aisle"]).to_numpy().mean()
    chance = percent(1 / len(planted.AISLES))
    return Check(
        result,
        f"Each customer favours one of {len(planted.AISLES)} aisles.",
        f"{percent(share)} of offers are from that aisle. Chance gives at most {chance}.",
        share >= _LEAST_FROM_AISLE,
    )


def communities(shop: Shop) -> Check:
    result = find_communities(shop.gifts, source="sender", target="receiver")
    found = result.table.select(pl.all().cast(str)).rename({"vertex": "customer", "role": "seen"})
    both = found.join(shop.truth, "customer")
    share = _agreement(both.drop_nulls("club"), "club", "community")
    hubs, loners = (
        len(both.filter(pl.col("role") == role, pl.col("seen") == role))
        for role in ("hub", "outlier")
    )
    # Two loners that swap cards are a community too, but one without a core.
    count, clubs = found.filter(seen="core")["community"].n_unique(), len(planted.CLUB_SIZES)
    return Check(
        result,
        f"{clubs} clubs that swap gift cards, {planted.HUBS} hubs and {planted.LONERS} loners.",
        f"{counted(count, 'community', 'communities')} with cores, and {percent(share)} of members"
        f" in the right one; {hubs} of the hubs and {loners} of the loners.",
        (count, hubs, loners) == (clubs, planted.HUBS, planted.LONERS)
        and share >= _LEAST_AGREEMENT,
    )


def segments(shop: Shop) -> Check:
    columns = ["age", "household", "distance km", "share online"]
    result = find_segments(shop.customers, id="customer", columns=columns)
    result.profile(columns=["area", "status"])
    found = result.table.select("segment", customer=pl.col("id").cast(str))
    share = _agreement(found.join(shop.truth, "customer"), "kind", "segment")
    return Check(
        result,
        f"{len(planted.KINDS)} kinds of customer: {listed(planted.KINDS)}.",
        f"{counted(result.k, 'segment')}, with {percent(share)} of customers in the right one.",
        result.k == len(planted.KINDS) and share >= _LEAST_AGREEMENT,
    )


def actions(shop: Shop) -> Check:
    result = action_rules(
        shop.customers,
        target="status",
        undesired="left",
        desired="stayed",
        stable="area",
        flexible=["plan", "delivery", "newsletter"],
    )
    effects = dict(result.table["rule", "adjusted_effect"].rows())
    plan = effects.get("plan: monthly -> yearly", 0)
    delivery = effects.get("delivery: standard -> next day if area = country", 0)
    has_decoy = any("newsletter:" in rule for rule in effects)
    error = max(abs(plan - planted.MONTHLY_PLAN), abs(delivery - planted.SLOW_DELIVERY))

    def in_words(plan: float, delivery: float) -> str:
        return (
            f"A yearly plan keeps {100 * plan:.0f} more customers in 100, and next-day delivery"
            f" {100 * delivery:.0f} more in the country."
        )

    decoy = f"{'A' if has_decoy else 'No'} rule credits the newsletter."
    return Check(
        result,
        f"{in_words(planted.MONTHLY_PLAN, planted.SLOW_DELIVERY)} The newsletter does nothing.",
        f"{in_words(plan, delivery)} {decoy}",
        error <= _EFFECT_TOLERANCE and not has_decoy,
    )


def _agreement(rows: pl.DataFrame, truth: str, found: str) -> float:
    """The share of rows in their own group, when groups are paired off from the largest overlap."""
    overlaps = rows.drop_nulls(found).group_by(truth, found).len()
    ranked = overlaps.sort("len", truth, found, descending=True)
    paired = ranked.filter(pl.col(truth).is_first_distinct(), pl.col(found).is_first_distinct())
    return float(paired["len"].sum()) / len(rows)
