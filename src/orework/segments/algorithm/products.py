"""Finds the products that set a segment apart: those with a larger share of its order lines.

Big spenders buy more of everything, so a product's share of the lines is compared, and not its
number of buyers. One customer's lines are not independent, so the variance is that of a ratio
estimator with customers as clusters. Bonferroni's correction covers all products and segments.
"""

from statistics import NormalDist

import polars as pl

from orework.engine import Engine
from orework.orders.catalogue import Catalogue
from orework.tables import steps
from orework.tables.steps import Tables

MOST_PRODUCTS = 5

_LEAST_LIFT = 1.25
_FALSE_ALARMS = 0.05
_BYTES_PER_LINE = 24
_SUMS = ["x", "xx", "xn", "n", "nn"]


def distinctive_products(
    lines: Tables, members: Tables, catalogue: Catalogue, line_count: int, engine: Engine
) -> pl.DataFrame:
    """`segment`, `item`, any `label`, `customers` and `lift`, with the surest of a segment first.

    Args:
        lines: Order lines, with `customer`, `item` and `is_return`.
        members: Each customer's `id` and `segment`.
        catalogue: The items.
        line_count: About how many lines there are.
        engine: The engine.
    """
    bought = lines.map(lambda table: table.remove("is_return")["customer", "item"].drop_nulls())
    segments = members.map(lambda table: table.select("segment", customer="id"))
    pairs = steps.cogroup(
        bought, segments, "customer", engine.shard_count(_BYTES_PER_LINE * line_count)
    )
    by_item, by_segment = pairs.map(lambda pair: _sums(*pair)).reduce(_added)
    tests = max(len(catalogue) * len(by_segment), 1)
    least_z = NormalDist().inv_cdf(1 - _FALSE_ALARMS / tests)
    sure = _compared(by_item, by_segment).filter(
        pl.col("z") >= least_z, pl.col("lift") >= _LEAST_LIFT
    )
    ranked = sure.sort("segment", -pl.col("z").round(9), "item")
    best = ranked.filter(pl.int_range(pl.len()).over("segment") < MOST_PRODUCTS)
    items = catalogue.columns(best["item"].to_numpy())
    return pl.DataFrame([best["segment"], *items, best["customers"].cast(pl.Int64), best["lift"]])


def _sums(lines: pl.DataFrame, segments: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Sums over customers, of x (their lines with an item), n (all their lines) and products."""
    counts = lines.group_by("customer", "item").agg(x=pl.len().cast(pl.Float64))
    totals = counts.group_by("customer").agg(n=pl.sum("x")).join(segments, "customer")
    x, n = pl.col("x"), pl.col("n")
    by_item = counts.join(totals, "customer").group_by("segment", "item")
    return (
        by_item.agg(x.sum(), xx=(x * x).sum(), xn=(x * n).sum(), customers=pl.len().cast(pl.Int64)),
        totals.group_by("segment").agg(n.sum(), nn=(n * n).sum()),
    )


def _added(parts: list[tuple[pl.DataFrame, pl.DataFrame]]) -> tuple[pl.DataFrame, pl.DataFrame]:
    by_item, by_segment = map(steps.concat, zip(*parts, strict=True))
    return by_item.group_by("segment", "item").sum(), by_segment.group_by("segment").sum()


def _compared(by_item: pl.DataFrame, by_segment: pl.DataFrame) -> pl.DataFrame:
    """Add the `lift` over all customers, and the `z` of the difference from the other segments."""
    table = by_item.join(by_segment, "segment")
    own = [pl.col(name) for name in _SUMS]
    whole = [pl.sum(name).over("item") for name in _SUMS[:3]]
    whole += [pl.lit(by_segment[name].sum()) for name in _SUMS[3:]]
    usual = whole[0] / whole[3]

    def share_and_variance(
        x: pl.Expr, xx: pl.Expr, xn: pl.Expr, n: pl.Expr, nn: pl.Expr
    ) -> list[pl.Expr]:
        share = x / n
        clustered = (xx - 2 * share * xn + share**2 * nn) / n**2
        # A few customers who happen to agree must not look surer than independent lines would.
        return [share, pl.max_horizontal(clustered, usual * (1 - usual) / n)]

    inside, variance = share_and_variance(*own)
    outside, other = share_and_variance(*(a - b for a, b in zip(whole, own, strict=True)))
    z = (inside - outside) / (variance + other).sqrt()
    return table.with_columns(lift=inside / usual, z=z.fill_nan(0))
