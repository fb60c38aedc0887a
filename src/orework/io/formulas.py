"""Keeps a spreadsheet from running the text of a CSV file as a formula, and undoes that.

An apostrophe goes before text that could be a formula. One also goes before text that only looks as
if it had been given one, so that `restore` is the exact inverse of `defuse`.
"""

import polars as pl

# A spreadsheet may skip spaces, and takes the full-width signs for the usual ones.
_OPENS_FORMULA = r"^'*\s*[=+\-@\uFF1D\uFF0B\uFF0D\uFF20]"
# Signed numbers, which include telephone numbers and a lone dash, and handles such as @ann.
_ORDINARY = r"^'*\s*(?:[+\-][0-9., ]*(?:[0-9][eE][+\-]?[0-9]+)?|@\w*)$"


def needs_defusing(texts: pl.Expr) -> pl.Expr:
    """Whether `defuse` changes each text."""
    return texts.str.contains(_OPENS_FORMULA) & ~texts.str.contains(_ORDINARY)


def defuse(texts: pl.Expr) -> pl.Expr:
    """Each text as it is written to a cell.

    Examples:
        >>> cells = pl.DataFrame({"id": ["=1+1", "-2+3", "-5", "@ann", "'=1+1"]})
        >>> cells.select(defuse(pl.col("id")))["id"].to_list()
        ["'=1+1", "'-2+3", '-5', '@ann', "''=1+1"]
    """
    return pl.when(~needs_defusing(texts)).then(texts).otherwise("'" + texts)


def restore(cells: pl.Series) -> pl.Series:
    """The texts that `defuse` made these cells from. Returns `cells` itself if none differs."""
    if not cells.str.starts_with("'").any():
        return cells
    cell = pl.first()
    text = pl.when(needs_defusing(cell)).then(cell.str.strip_prefix("'")).otherwise(cell)
    return cells.to_frame().select(text).to_series()
