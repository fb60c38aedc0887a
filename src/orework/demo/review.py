"""Runs the whole analysis on the shop's export, and compares it with what was planted."""

import polars as pl

from orework.analysis.api import Analysis, analyze
from orework.baskets.api import Comparison
from orework.demo import export as planted
from orework.demo.checks import Check
from orework.demo.shop import AISLES

BY = "region"


def review(lines: pl.DataFrame) -> tuple[Analysis, Check]:
    """The analysis, and whether it shows the rising aisle, the region's taste and the fee."""
    found = analyze(lines, **planted.ROLES, by=BY)  # type: ignore[arg-type]
    (_, rising), (region, favoured) = _leader(found.trends), _leader(found.differences)
    fees = ", ".join(found.fees["name"]) or "nothing"

    def in_words(rising: str, region: str, favoured: str, fees: str) -> str:
        return (
            f"{rising} rises in the last quarter, {region} favours {favoured}, and {fees} is a fee."
        )

    truth = in_words(planted.RISING_AISLE, planted.REGION, planted.REGIONAL_AISLE, planted.FEE)
    seen = in_words(rising, region, favoured, fees)
    return found, Check(found, truth, seen, seen == truth)


def _leader(comparison: Comparison | None) -> tuple[str, str]:
    """The group and the aisle of the clearest rise or excess."""
    if comparison is not None:
        for top in comparison.preview(1).rows(named=True):
            if top["difference"] in ("rising", "higher"):
                products = {*top["antecedent"], *top["consequent"]}
                aisles = [name for name, its in AISLES.items() if products & {*its}]
                return top["group"], next(iter(aisles), "no aisle")
    return "no group", "no aisle"
