"""A year of the synthetic shop's order lines, as a till would export them."""

from datetime import date

import numpy as np
import polars as pl

from orework.demo.shop import Shop, fill_orders
from orework.kernels.arrays import Ints

FIRST_DAY, DAYS = date(2024, 1, 1), 366
# What is planted: an aisle that rises in the last quarter, one that a region favours, and a fee.
RISING_AISLE, REGIONAL_AISLE, REGION, FEE = "Baking", "Japanese", "Coast", "postage"
ROLES = {
    "customer": "customer",
    "basket": "order",
    "item": "product",
    "time": "date",
    "quantity": "quantity",
    "price": "price",
}

_ORDERS_A_CUSTOMER = 6
_LAST_QUARTER = 274
_RETURNED, _POSTED = 0.01, 0.15


def export(shop: Shop, seed: int = 0) -> pl.DataFrame:
    """Lines with the columns in `ROLES` and a `region`. Customers who have left stop ordering."""
    random = np.random.default_rng(seed)
    ids, names = shop.truth["customer"], shop.truth["aisle"]
    appetite = random.lognormal(0, 0.9, len(ids))
    buyers = random.choice(len(ids), _ORDERS_A_CUSTOMER * len(ids), p=appetite / appetite.sum())
    has_left = (shop.customers["status"] == "left").to_numpy()
    last_days = np.where(has_left, random.integers(60, 300, len(ids)), DAYS)
    days = random.integers(0, last_days[buyers])
    order = np.argsort(days, kind="stable")
    buyers, days = buyers[order], days[order]

    is_coastal = random.random(len(ids)) < np.where(names == REGIONAL_AISLE, 0.6, 0.15)
    regions = np.where(is_coastal, REGION, random.choice(["North", "South"], len(ids)))
    is_baking = (days >= _LAST_QUARTER) & (random.random(len(days)) < 0.2)
    aisles = names.gather(buyers).scatter(np.flatnonzero(is_baking), RISING_AISLE)
    lines = fill_orders(ids.gather(buyers), aisles, random)
    fees = lines.unique("order", keep="first", maintain_order=True)
    fees = fees.filter(random.random(len(fees)) < _POSTED).with_columns(product=pl.lit(FEE))
    return _priced(pl.concat([lines, fees]).sort("order"), days, regions[buyers], random)


def _priced(
    lines: pl.DataFrame, days: Ints, regions: np.ndarray, random: np.random.Generator
) -> pl.DataFrame:
    orders = lines["order"].to_numpy() - 1
    products = lines["product"].rank("dense").to_numpy() - 1
    prices = random.lognormal(1, 0.5, products.max() + 1).round(1) - 0.01
    quantities = np.where(lines["product"] == FEE, 1, random.geometric(0.6, len(lines)))
    return lines.select(
        "order",
        "customer",
        region=regions[orders],
        date=np.datetime64(FIRST_DAY) + days[orders],
        product="product",
        quantity=np.where(random.random(len(lines)) < _RETURNED, -1, quantities),
        price=prices[products].round(2),
    )
