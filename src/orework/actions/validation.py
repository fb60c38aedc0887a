"""Counts mined rules on other rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from orework.actions.cases import note_decisions, places_of, to_bitmaps, to_bitsets
from orework.actions.plan import Book
from orework.actions.reading import read_as
from orework.engine.run import Run
from orework.errors import InputError
from orework.io.read import Data, open_source


def recount_on(book: Book, data: Data, run: Run, reading: Mapping[str, Any]) -> Book:
    """The same rules with the figures of these rows, their `mined_effect`, and `confirmed`."""
    attributes, rules, threads = book.attributes, book.rules.compact(), run.engine.threads
    target = attributes.target
    with run.summary.phase("read"):
        blocks = read_as(open_source(data, run, reading), attributes.wanted)
        places = places_of(attributes, np.bincount(rules.terms.values) > 0)
        bitsets = blocks.map(
            lambda block: to_bitsets(block.with_decisions(), attributes, places, threads)
        )
        rows = to_bitmaps(bitsets, attributes, places)
    note_decisions(run, target.name, rows.row_count)
    if not rows.item_counts[attributes.classes[:2]].any():
        raise InputError(
            f"Column {target.name!r} has neither {target.values[0]!r} nor {target.values[1]!r}.\n"
            "Spell the outcomes as they were when the rules were mined."
        )
    with run.summary.phase("count"):
        terms, figures = rules.recounted(rows, threads).measured(rows.row_count, book.value)
    figures = figures.with_columns(
        mined_effect=rules.figures["effect"], confirmed=(pl.col("effect_low") > 0).fill_null(False)
    )
    return book._replace(
        rules=rules._replace(terms=terms, figures=figures), row_count=rows.row_count
    )
