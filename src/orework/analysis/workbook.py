"""The sheets of the workbook: one for each part, with its best rows first."""

import polars as pl

from orework.analysis.lookup import offers_caveat
from orework.analysis.parts import Parts
from orework.analysis.profiles import OFFERS, Profiles
from orework.results.frames import flattened

_MOST_RULES = 1000
_ABOUT = {
    "Findings": "The findings that open the page, with the revenue that each concerns.",
    "Bundles": f"Products that sell together more than by chance: the best {_MOST_RULES:,} rules.",
    "Trends": "The bundles that clearly rose or fell against the period before.",
    "Groups": "The bundles in which a group clearly differs from the others.",
    "Families": "Families of products that sell together.",
    "Products": "Each product with its sales and its family.",
    "Segments": "The segments of customers.",
    "Bundles of segments": "The best rules of each segment.",
    "Moves": "How many customers moved from each segment to each other.",
    "Customers": "Each customer with their segment, the earlier one, and their offers and reasons.",
    "Test of offers": "How well the offers and the baselines found what was held out.",
}


def sheets_of(parts: Parts, findings: pl.DataFrame, profiles: Profiles) -> dict[str, pl.DataFrame]:
    """The tables by the names of their sheets, after a first sheet that says what they are."""
    tables = {"Findings": findings}
    if parts.rules is not None:
        tables["Bundles"] = parts.rules.preview(_MOST_RULES)
    for name, comparison in {"Trends": parts.trends, "Groups": parts.differences}.items():
        if comparison is not None:
            tables[name] = comparison.preview(_MOST_RULES).drop_nulls("difference")
    if parts.families is not None:
        tables["Families"] = parts.families.families.drop("items")
    if len(profiles.products):
        tables["Products"] = profiles.products.drop("offers", strict=False)
    if parts.segments is not None:
        tables["Segments"] = parts.segments.segments.select("name", pl.exclude("name", "radius"))
    if parts.segment_rules is not None:
        tables["Bundles of segments"] = parts.segment_rules.preview(_MOST_RULES)
    if parts.moves is not None:
        tables["Moves"] = parts.moves.counts.drop("from_segment", "to_segment")
    if len(profiles.customers):
        tables["Customers"] = _customers(parts, profiles)
    if parts.evaluation is not None:
        tables["Test of offers"] = parts.evaluation.table
    return {"About": _about(list(tables), parts, profiles)} | {
        name: flattened(table) for name, table in tables.items()
    }


def _customers(parts: Parts, profiles: Profiles) -> pl.DataFrame:
    table = profiles.customers.rename({"id": "customer", "family": "favourite family"})
    if parts.segments is not None:
        numbers, names = parts.segments.segments["segment", "name"]
        table = table.with_columns(pl.col("segment").replace_strict(numbers, names))
    if "offers" not in table:
        return table
    ids, names = profiles.products["id", "name"]
    offers = [
        pl.col(source)
        .list.get(rank, null_on_oob=True)
        .replace(ids, names)
        .alias(f"{head} {rank + 1}")
        for rank in range(OFFERS)
        for source, head in {"offers": "offer", "reasons": "reason"}.items()
    ]
    return table.with_columns(offers).drop("offers", "reasons")


def _about(names: list[str], parts: Parts, profiles: Profiles) -> pl.DataFrame:
    rows = [(name, _ABOUT[name]) for name in names]
    if shown := len(profiles.customers):
        rows.insert(
            0, ("Private", "The sheet Customers holds customers' ids. Do not mail this file.")
        )
        if shown < profiles.customer_count:
            rows.append(
                ("Limit", f"It has the largest {shown:,} of {profiles.customer_count:,} customers.")
            )
    if caveat := offers_caveat(parts):
        rows.append(("Caution", caveat))
    return pl.DataFrame(rows, ["sheet", "what it holds"], orient="row")
