"""Reads the columns of a decision table as numbers or as text.

Whether text spells numbers is for the reader to tell. That takes several passes over a column, so
it is not asked about columns that plainly hold words.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from copy import deepcopy

import numpy as np
import polars as pl

from orework.actions.cells import Block, Wanted, to_block
from orework.engine import Blocks
from orework.io.parse.numbers import may_be_number
from orework.io.read import Column, Role, Source
from orework.io.sniff.formats import MISSING
from orework.tables.steps import Tables

_SAMPLED_ROWS = 40
_ADVICE = "Correct the cell, or name the column in categorical= when mining."


def read_as(source: Source, wanted: Sequence[Wanted]) -> Blocks[Block]:
    """The cells of columns whose kind is known."""
    return _to_blocks(source.read(columns_to_read(source, wanted)), wanted, source)


def columns_to_read(source: Source, wanted: Sequence[Wanted]) -> dict[str, Column]:
    """What `to_block` needs of the reader. Numbers of a narrow type stay in it."""
    columns = {}
    for place, (name, holds_numbers) in enumerate(wanted):
        dtype = source.schema[source.resolve(name)]
        is_raw = not holds_numbers or dtype.is_integer() or dtype == pl.Float32
        columns[f"column_{place}"] = Column(name, Role.RAW if is_raw else Role.NUMBER, _ADVICE)
    return columns


def read_telling(
    source: Source, names: Sequence[str], numbers: Collection[str], texts: Collection[str]
) -> Blocks[Block]:
    """The cells of columns of which some are known to hold numbers, some text, and some not yet."""
    schema, summary = source.schema, source.run.summary
    wanted = [
        Wanted(name, name in numbers or (name not in texts and schema[name].is_numeric()))
        for name in names
    ]
    columns, before = columns_to_read(source, wanted), deepcopy(vars(summary))
    open_keys = {
        key
        for key, (name, role, *_) in columns.items()
        if role is Role.RAW and name not in texts and schema[name] == pl.String
    }
    asked = {key for key in open_keys if _head_has_numbers(source, columns[key].name)}
    while True:
        tables = source.read(columns | {key: columns[key]._replace(role=Role.ANY) for key in asked})
        if not open_keys:
            return _to_blocks(tables, wanted, source)
        types, words = _look(tables, open_keys - asked)
        # Dates and flags count as text, and are best kept as they were typed.
        untyped = {key for key in asked if types[key].is_temporal() or types[key] == pl.Boolean}
        doubtful = {key for key in open_keys - asked if words[key] <= 0}
        if not untyped and not doubtful:
            break
        open_keys, asked = open_keys - untyped, (asked - untyped) | doubtful
        vars(summary).update(deepcopy(before))
    told = [
        each._replace(holds_numbers=types[key].is_numeric()) if key in asked else each
        for key, each in zip(columns, wanted, strict=True)
    ]
    return _to_blocks(tables, told, source)


def _to_blocks(tables: Tables, wanted: Sequence[Wanted], source: Source) -> Blocks[Block]:
    threads = source.run.engine.threads
    return tables.map(lambda table: to_block(table, wanted, threads))


def _head_has_numbers(source: Source, name: str) -> bool:
    """A guess that saves reading a text file twice."""
    if (layout := source.spec) is None or name not in layout.columns:
        return False
    place, rows = layout.columns.index(name), layout.head[:_SAMPLED_ROWS]
    return _lead_of_words(row[place] for row in rows if place < len(row)) < 0


def _look(tables: Tables, keys: Collection[str]) -> tuple[pl.Schema, Counter[str]]:
    """The types of the columns, and for some of them the lead of words in a sample."""

    def look(table: pl.DataFrame) -> tuple[pl.Schema, dict[str, int]]:
        sample = table[np.arange(0, len(table), len(table) // _SAMPLED_ROWS + 1)]
        leads = {key: _lead_of_words(sample.get_column(key).to_list()) for key in keys}
        return table.schema, {
            key: lead * len(table) // max(len(sample), 1) for key, lead in leads.items()
        }

    found, words = tables.map(look).collect(), Counter[str]()
    for _, leads in found:
        words.update(leads)
    return found[0][0], words


def _lead_of_words(cells: Iterable[str | None]) -> int:
    """How many more of the cells are words than could be numbers."""
    lead = 0
    for cell, count in Counter(cells).items():
        if (text := (cell or "").strip()) and text.lower() not in MISSING:
            lead += -count if may_be_number(text) else count
    return lead
