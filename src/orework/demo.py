"""A synthetic shop: generated orders of invented products, with a few rules planted in them."""

import numpy as np
import polars as pl

PLANTED = (
    (("pasta", "tomatoes"), "basil"),
    (("coffee",), "filters"),
    (("flour", "eggs"), "sugar"),
    (("tortillas",), "salsa"),
)

_EVERYDAY = [
    "milk",
    "bread",
    "butter",
    "apples",
    "bananas",
    "cheese",
    "yogurt",
    "eggs",
    "rice",
    "onions",
    "potatoes",
    "tomatoes",
    "tea",
    "juice",
    "carrots",
    "chicken",
    "pasta",
    "oats",
    "honey",
    "jam",
    "soap",
    "lentils",
    "flour",
    "olives",
    "lemons",
    "sugar",
]
_MISSION_SHARE = 0.06
_PLANTED_CONFIDENCE = 0.9


def synthetic_shop(orders: int = 20_000, seed: int = 0) -> pl.DataFrame:
    """Order lines, with the columns `order` and `product`.

    Everyday products are bought independently of each other. On top of them, some orders hold the
    antecedent of a rule in `PLANTED`, and most of those its consequent too.
    """
    random = np.random.default_rng(seed)
    bought = {
        product: random.random(orders) < 0.4 / (1 + place) ** 0.7
        for place, product in enumerate(_EVERYDAY)
    }
    for antecedent, consequent in PLANTED:
        on_mission = random.random(orders) < _MISSION_SHARE
        follows = on_mission & (random.random(orders) < _PLANTED_CONFIDENCE)
        for product, added in [*((name, on_mission) for name in antecedent), (consequent, follows)]:
            bought[product] = added | bought.get(product, False)
    lines = (
        pl.DataFrame(bought)
        .with_row_index("order", 1)
        .unpivot(index="order", variable_name="product")
    )
    return lines.filter("value").select("order", "product").sort("order", "product")
