"""Names segments of order lines in a marketer's words, such as "lapsed big spenders".

The noun comes from the scores of the segment's median customer. The adjective compares their
recency with the usual time between two orders, since a month is long at a grocer's and short at a
wholesaler's.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

import polars as pl

from orework.orders.customers import with_scores

# In usual times between orders.
_ACTIVE, _LAPSED = 1.0, 2.5
# Nobody is new who came before the last quarter of the lines' span.
_NEW_SHARE = 0.25
_MOST, _NEARLY_ALL = 0.5, 0.9
# So many orders are not occasional, even where most customers have more.
_REGULAR = 10


def with_habits(customers: pl.DataFrame, span: float) -> pl.DataFrame:
    """Add `is_new`, and `interval`: the mean time between orders, if they were on several days."""
    active = pl.col("tenure") - pl.col("recency")
    return customers.with_columns(
        interval=pl.when(active > 0).then(active / (pl.col("frequency") - 1).clip(1)),
        is_new=pl.col("tenure") < _NEW_SHARE * span,
    )


def name_segments(
    medians: pl.DataFrame,
    cutoffs: Mapping[str, Sequence[float]],
    span: float,
    kept: Mapping[int, str],
) -> list[str]:
    """A name of its own for each segment.

    Args:
        medians: The measures and `interval` of each segment, with the share that `is_new`; and then
            those of all customers.
        cutoffs: The values between the scores.
        span: The time that the lines cover.
        kept: Names that some segments have already.
    """
    *segments, overall = with_scores(medians, cutoffs).to_dicts()
    usual = span * _NEW_SHARE if math.isnan(overall["interval"]) else overall["interval"]
    names = [kept.get(at) or _name(row, usual) for at, row in enumerate(segments)]
    worth = [row.get("spend", row["frequency"]) for row in segments]
    counts, tiers, taken = Counter(names), Counter[str](), set(names)
    for at in sorted(range(len(names)), key=lambda at: -worth[at]):
        if counts[plain := names[at]] > 1 and at not in kept:
            while names[at] in taken:
                tiers[plain] += 1
                names[at] = f"{plain}, tier {tiers[plain]}"
            taken.add(names[at])
    return names


def _name(row: Mapping[str, float], usual: float) -> str:
    interval = max(usual, row["interval"]) if row["frequency"] > 2 else usual
    noun, is_active = _noun(row), row["recency"] <= _ACTIVE * interval
    if row["is_new"] > _MOST and row["recency"] <= _LAPSED * interval:
        if noun == "big spenders":
            return f"new {noun}"
        return "new customers" if row["is_new"] >= _NEARLY_ALL else "new or returning buyers"
    if is_active:
        return f"{'loyal' if row['frequency_score'] == 5 else 'active'} {noun}"
    return f"{'lapsed' if row['recency'] > _LAPSED * interval else 'slipping'} {noun}"


def _noun(row: Mapping[str, float]) -> str:
    if row.get("spend_score") == 5:
        return "big spenders"
    if row["frequency"] < 2:
        return "one-time buyers"
    is_regular, spend = row["frequency"] >= _REGULAR, row.get("spend_score", 3)
    if row["frequency_score"] >= 4 or (is_regular and spend == 3):
        return "regulars"
    if spend == 4:
        return "good spenders"
    return "small spenders" if spend == 1 or is_regular else "occasional buyers"
