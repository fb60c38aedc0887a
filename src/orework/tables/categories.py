"""Turns the physical codes of an Enum or Categorical column back into that column."""

from typing import Any, TypeVar

import polars as pl

Codes = TypeVar("Codes", pl.Series, pl.Expr)

# Polars 1 spells it as a cast, which Polars 2 refuses.
_HAS_METHOD = hasattr(pl.first().cat, "to")


def as_categories(codes: Codes, dtype: Any) -> Codes:
    """The category of `dtype` for each code, with no copy."""
    return codes.cat.to(dtype) if _HAS_METHOD else codes.cast(dtype)
