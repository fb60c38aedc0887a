"""Generated customers for whom the effect of a gift is known, and whom it does not reach by chance.

Each design gives a hidden loyalty, made of the table's columns. Loyal customers get the gift more
often and leave less often, so the raw effect of even a useless gift is large.
"""

import numpy as np
import polars as pl

ROLES = {"target": "left", "undesired": "yes", "desired": "no"}
GIFT = "gift: no -> yes"


def _logistic(odds):
    return 1 / (1 + np.exp(-odds))


def _flags(random, rows, count):
    return {f"flag{at}": random.integers(0, 2, rows) for at in range(count)}


def _numbers(random, rows, count):
    return {f"number{at}": random.normal(size=rows) for at in range(count)}


def none(random, rows):
    return _flags(random, rows, 2), np.full(rows, 0.5)


def one_column(random, rows):
    columns = _flags(random, rows, 2)
    return columns, columns["flag0"]


def several_columns(random, rows):
    columns = _flags(random, rows, 5)
    return columns, _logistic(1.5 * (sum(columns.values()) - 2.5))


def interaction(random, rows):
    columns = _flags(random, rows, 3)
    return columns, columns["flag0"] ^ columns["flag1"]


def three_way_interaction(random, rows):
    columns = _flags(random, rows, 4)
    return columns, columns["flag0"] ^ columns["flag1"] ^ columns["flag2"]


def skewed_number(random, rows):
    spend = random.lognormal(3, 1, rows)
    return {"spend": spend}, _logistic(2 * (np.log(spend) - 3))


def step_in_a_number(random, rows):
    tenure = random.uniform(0, 72, rows)
    return {"tenure": tenure}, tenure > 26.3


def wave_in_a_number(random, rows):
    day = random.uniform(0, 365, rows)
    return {"day": day}, (1 + np.sin(day / 12)) / 2


def product_of_numbers(random, rows):
    columns = _numbers(random, rows, 2)
    return columns, _logistic(2 * columns["number0"] * columns["number1"])


def interaction_of_steps(random, rows):
    columns = _numbers(random, rows, 2)
    return columns, (columns["number0"] > 0.2) ^ (columns["number1"] > -0.3)


def _shops(random, rows, count):
    shops = random.integers(0, count, rows)
    return {"shop": pl.select(pl.format("s{}", pl.Series(shops))).to_series()}, random.random(
        count
    )[shops]


def with_200_shops(random, rows):
    return _shops(random, rows, 200)


def with_2000_shops(random, rows):
    return _shops(random, rows, 2000)


def thirty_columns(random, rows):
    columns = _flags(random, rows, 20) | _numbers(random, rows, 10)
    odds = sum(columns[f"flag{at}"] - 0.5 + columns[f"number{at}"] / 2 for at in range(8))
    return columns, _logistic(odds)


DESIGNS = {
    design.__name__.replace("_", " "): design
    for design in [
        *(none, one_column, several_columns, interaction, three_way_interaction),
        *(skewed_number, step_in_a_number, wave_in_a_number, product_of_numbers),
        *(interaction_of_steps, with_200_shops, with_2000_shops, thirty_columns),
    ]
}


def generate(design, effect, seed, rows=20_000):
    """A table, the roles of its columns, and each customer's chance of leaving.

    The gift lowers that chance by `effect` for everyone. A yearly plan, which is given at random,
    lowers it by 8 points. Up to five of the design's columns are stable, and the rest controls.
    """
    random = np.random.default_rng(seed)
    columns, loyalty = DESIGNS[design](random, rows)
    has_gift, is_yearly = random.random(rows) < 0.15 + 0.7 * loyalty, random.random(rows) < 0.5
    chance = 0.6 - 0.4 * loyalty - effect * has_gift - 0.08 * is_yearly
    words = pl.Series(["no", "yes"])
    table = pl.DataFrame(columns).with_columns(
        area=random.integers(0, 4, rows),
        plan=pl.Series(["month", "year"]).gather(is_yearly.astype(int)),
        gift=words.gather(has_gift.astype(int)),
        left=words.gather((random.random(rows) < chance).astype(int)),
    )
    names = list(columns)
    roles = {"stable": ["area", *names[:5]], "control": names[5:], "flexible": ["plan", "gift"]}
    return table, ROLES | roles, chance
