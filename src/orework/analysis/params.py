"""The options of `analyze`."""

from collections.abc import Iterable
from dataclasses import dataclass

from orework.params import COLUMN, NAMES, Params, option


@dataclass(frozen=True, kw_only=True)
class AnalysisParams(Params):
    """What to compare, and what to leave out."""

    by: str | None = option(
        None, COLUMN, "Compare the bundles of this column's groups, such as countries or stores."
    )
    exclude: str | int | Iterable[object] | None = option(
        None, NAMES, "Items to keep out of all parts, such as postage and fees, by id or label."
    )
