"""The look-up page: one file with its data and its script, which works offline."""

import base64
import hashlib
from importlib.resources import files

import polars as pl
from markupsafe import Markup

from orework.analysis.parts import Parts
from orework.analysis.profiles import Profiles
from orework.baskets.api import Rules
from orework.plain_text import counted
from orework.reports.page import environment

_BUNDLES_EACH = 5
_SIDES = pl.col("antecedent", "consequent")


def lookup_page(parts: Parts, profiles: Profiles, product_count: int, title: str | None) -> str:
    """The page for these products and customers."""
    tables = {
        "products": profiles.products,
        "customers": profiles.customers,
        "bundles": _bundles(
            parts.rules, pl.col("antecedent").list.first(), profiles.products["id"]
        ),
        "segmentBundles": _bundles(parts.segment_rules, pl.col("group"), profiles.products["id"]),
        "segments": _segments(parts),
    }
    data = ",".join(f'"{name}":{table.write_json()}' for name, table in tables.items())
    script = (files(__package__) / "lookup.js").read_text()
    template = environment(__package__).get_template("lookup.html")
    return template.render(
        title=title,
        has_customers=len(profiles.customers) > 0,
        caveat=offers_caveat(parts),
        extent=_extent(profiles, product_count),
        # Only `<` could end the script element that holds the data.
        data=Markup("{" + data.replace("<", "\\u003c") + "}"),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def offers_caveat(parts: Parts) -> str:
    """A warning about offers that have not passed their test, or else nothing."""
    if parts.recommender is None:
        return ""
    if parts.evaluation is None:
        return "The offers could not be tested."
    has_won = parts.evaluation.verdict.outcome == "wins"
    return "" if has_won else "In their test, the offers did not beat a list of best-sellers."


def _bundles(rules: Rules | None, owner: pl.Expr, known: pl.Series) -> pl.DataFrame:
    """The strongest rules of each product or segment. Default rules come strongest first."""
    if rules is None:
        return pl.DataFrame()
    figures = [pl.col("confidence", "lift").round(3), pl.col("count")]
    table = rules.table.with_columns(_SIDES.cast(pl.List(pl.String)))
    table = table.filter(pl.col("antecedent").list.first().is_in(known.implode()))
    if "group" in table:  # A segment's list would have each pair both ways.
        both = pl.concat_list("antecedent", "consequent").list.sort()
        table = table.filter(pl.struct("group", both).is_first_distinct())
    best = table.filter(pl.int_range(pl.len()).over(owner) < _BUNDLES_EACH)
    return best.select(pl.col("^group$"), _SIDES, *figures)


def _segments(parts: Parts) -> pl.DataFrame:
    if parts.segments is None:
        return pl.DataFrame()
    return parts.segments.segments.select("segment", "name", "size")


def _extent(profiles: Profiles, product_count: int) -> str:
    def some(shown: int, total: int, noun: str) -> str:
        whole = counted(total, noun)
        return f"the largest {shown:,} of {whole}" if shown < total else f"all {whole}"

    held = [some(len(profiles.products), product_count, "product")]
    if profiles.customer_count:
        held.append(some(len(profiles.customers), profiles.customer_count, "customer"))
    return f"This page holds {' and '.join(held)}."
