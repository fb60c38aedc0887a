"""Generates a shop: its customers, their orders and the gift cards that they send each other.

Nobody and nothing in it is real. Each of the constants below is a pattern for one miner to find.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from orework.kernels.arrays import Floats, Ints

RULES = (
    (("pasta", "tomatoes"), "basil"),
    (("coffee",), "filters"),
    (("flour", "eggs"), "sugar"),
    (("tortillas",), "salsa"),
    (("charcoal",), "sausages"),
    (("rice", "nori"), "soy sauce"),
)
# Each customer favours one aisle.
AISLES = {
    "Italian": ("pasta", "tomatoes", "basil", "parmesan", "olive oil", "olives", "pesto", "capers"),
    "Breakfast": ("coffee", "filters", "oats", "honey", "jam", "muesli", "cocoa", "croissants"),
    "Baking": ("flour", "eggs", "sugar", "yeast", "vanilla", "almonds", "raisins", "cinnamon"),
    "Mexican": ("tortillas", "salsa", "avocados", "beans", "limes", "chillies", "corn", "cumin"),
    "Barbecue": ("charcoal", "sausages", "buns", "mustard", "ketchup", "steak", "pickles", "slaw"),
    "Japanese": ("rice", "nori", "soy sauce", "tofu", "miso", "wasabi", "ginger", "green tea"),
}
STAPLES = {"milk": 0.42, "bread": 0.38, "bananas": 0.3}
# The share of each kind of customer, and their mean age, household, distance and share online.
KINDS = {
    "families": (0.38, 41, 4.4, 9, 0.55),
    "students": (0.27, 23, 1.4, 2.5, 0.80),
    "retired": (0.21, 71, 1.7, 3, 0.12),
    "commuters": (0.14, 38, 1.5, 21, 0.85),
}
CLUB_SIZES, HUBS, LONERS = (48, 42, 36, 30, 25, 20), 5, 12
# How much likelier a customer is to leave. Faster delivery matters only to some.
LEAVING, MONTHLY_PLAN, SLOW_DELIVERY = 0.06, 0.20, 0.30

_ORDERS_A_CUSTOMER = 4
_CONFIDENCE = 0.85


class Shop(NamedTuple):
    """The tables that the miners get, and the `truth` of each customer, which they do not.

    Attributes:
        customers: A row for each `customer`, with who they are, their terms, and if they left.
        orders: Lines of `order`, `customer` and `product`.
        gifts: The `sender` and `receiver` of each gift card.
        truth: Each customer's `kind`, `aisle`, `club` if any, and `role` among the gifts if any.
    """

    customers: pl.DataFrame
    orders: pl.DataFrame
    gifts: pl.DataFrame
    truth: pl.DataFrame


def synthetic_shop(orders: int = 20_000, seed: int = 0) -> pl.DataFrame:
    """The order lines of the shop, with the columns `order`, `customer` and `product`."""
    return generate(orders, seed).orders


def generate(orders: int = 20_000, seed: int = 0) -> Shop:
    """A shop with this many orders. The same seed gives the same shop."""
    random = np.random.default_rng(seed)
    clubs = np.arange(len(CLUB_SIZES)).repeat(CLUB_SIZES)
    roles = ["member"] * len(clubs) + ["hub"] * HUBS + ["outlier"] * LONERS
    count = max(orders // _ORDERS_A_CUSTOMER, len(roles))
    ids = pl.select(pl.format("C{}", pl.int_range(1001, 1001 + count))).to_series()
    kinds = random.choice(len(KINDS), count, p=[kind[0] for kind in KINDS.values()])
    aisles = random.integers(len(AISLES), size=count)
    truth = {
        "customer": ids,
        "kind": pl.Series(list(KINDS)).gather(kinds),
        "aisle": pl.Series(list(AISLES)).gather(aisles),
        "club": pl.Series(clubs).extend_constant(None, count - len(clubs)),
        "role": pl.Series(roles).extend_constant(None, count - len(roles)),
    }
    senders, receivers = _gifts(clubs, random)
    customers, buyers = _customers(ids, kinds, random), random.permutation(orders) % count
    return Shop(
        customers,
        fill_orders(ids[buyers], truth["aisle"][buyers], random),
        pl.DataFrame({"sender": ids[senders], "receiver": ids[receivers]}),
        pl.DataFrame(truth),
    )


def _customers(ids: pl.Series, kinds: Ints, random: np.random.Generator) -> pl.DataFrame:
    _, age, household, distance, online = np.array(list(KINDS.values()))[kinds].T
    plan = random.choice(["monthly", "yearly"], len(ids), p=[0.6, 0.4])
    delivery = random.choice(["standard", "next day"], len(ids), p=[0.6, 0.4])
    area = np.where(random.random(len(ids)) < np.where(distance > 5, 0.6, 0.1), "country", "town")
    is_waiting = (delivery == "standard") & (area == "country")
    risk = LEAVING + MONTHLY_PLAN * (plan == "monthly") + SLOW_DELIVERY * is_waiting

    def around(means: Floats, spread: Floats | float, least: float, most: float = np.inf) -> Floats:
        return np.clip(means + spread * random.normal(size=len(ids)), least, most)

    columns = {
        "customer": ids,
        "age": around(age, 0.12 * age, 18).round().astype(int),
        "household": around(household, 0.55, 1).round().astype(int),
        "distance km": around(distance, 1 + 0.1 * distance, 0.2).round(1),
        "share online": around(online, 0.09, 0, 1).round(2),
        "area": area,
        "plan": plan,
        "delivery": delivery,
        "newsletter": random.choice(["no", "yes"], len(ids)),
        "status": np.where(random.random(len(ids)) < risk, "left", "stayed"),
    }
    return pl.DataFrame(columns)


def fill_orders(buyers: pl.Series, aisles: pl.Series, random: np.random.Generator) -> pl.DataFrame:
    """The lines of orders 1, 2, ..., given each one's buyer and the aisle that it favours."""
    count = len(buyers)

    def chance(odds: float | np.ndarray) -> np.ndarray:
        return random.random(count) < odds

    bought = {product: chance(share) for product, share in STAPLES.items()}
    for at, ((aisle, products), (left, right)) in enumerate(
        zip(AISLES.items(), RULES, strict=True)
    ):
        liking = np.where(aisles == aisle, 0.12, 0.004)
        bought |= {product: chance(liking) for product in products}
        # Some come for a meal: the rule's products, and often the next ones on the shelf.
        is_cooking = chance(liking * (2.4 - 0.2 * at))
        for place, product in enumerate(products[: len(left) + 3]):
            odds = (
                1 if product in left else _CONFIDENCE if product == right else 0.85 - 0.08 * place
            )
            bought[product] |= is_cooking & chance(odds)
    bought["milk"] |= ~np.any(list(bought.values()), axis=0)  # No order is empty.
    table = pl.DataFrame({"order": np.arange(1, count + 1), "customer": buyers, **bought})
    lines = table.unpivot(index=["order", "customer"], variable_name="product")
    return lines.filter("value").drop("value").sort("order", "product")


def _gifts(clubs: Ints, random: np.random.Generator) -> tuple[Ints, Ints]:
    """Clubs send cards among themselves, a hub to three clubs, and loners only in pairs."""
    members, sizes = len(clubs), np.array(CLUB_SIZES)
    odds = np.where(clubs[:, None] == clubs, 3 / np.sqrt(sizes[clubs]), 0.001)
    pairs = np.argwhere(np.triu(random.random(odds.shape) < odds, 1)).tolist()
    for hub in range(members, members + HUBS):
        for club in random.choice(len(sizes), 3, replace=False):
            pairs.append([hub, random.choice(np.flatnonzero(clubs == club))])
    pairs += (members + HUBS + np.arange(LONERS)).reshape(-1, 2).tolist()
    senders, receivers = np.array(pairs).T
    return senders, receivers
