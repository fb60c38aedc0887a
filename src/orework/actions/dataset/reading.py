"""Reads the columns of a decision table as numbers or as text.

The reader infers whether text holds numbers. That takes several passes over a column, so
it is not asked about columns that plainly hold words.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from copy import deepcopy

import numpy as np
import polars as pl

from orework.actions.dataset.cells import Block, ColumnSpec, to_block
from orework.engine import Blocks
from orework.io.read import Column, Role, Source
from orework.io.sniff.words import SAMPLED_ROWS, excess_of_words, starts_with_numbers
from orework.tables.steps import Tables

_ADVICE = "Correct the cell, or name the column in categorical= when mining."


def read_as(source: Source, wanted: Sequence[ColumnSpec]) -> Blocks[Block]:
    """The cells of columns whose kind is known."""
    return _to_blocks(source.read(columns_to_read(source, wanted)), wanted, source)


def columns_to_read(source: Source, wanted: Sequence[ColumnSpec]) -> dict[str, Column]:
    """What `to_block` needs of the reader. Numbers of a narrow type stay in it."""
    columns = {}
    for place, (name, holds_numbers) in enumerate(wanted):
        dtype = source.schema[source.resolve(name)]
        is_raw = not holds_numbers or dtype.is_integer() or dtype == pl.Float32
        role = Role.RAW if is_raw else Role.NUMBER
        columns[f"column_{place}"] = Column(name, role, _ADVICE, may_be_encoded=True)
    return columns


def read_inferring(
    source: Source, names: Sequence[str], numbers: Collection[str], texts: Collection[str]
) -> Blocks[Block]:
    """The cells of columns of which some are known to hold numbers, some text, and some not yet."""
    schema, summary = source.schema, source.run.summary
    wanted = [
        ColumnSpec(name, name in numbers or (name not in texts and schema[name].is_numeric()))
        for name in names
    ]
    columns, before = columns_to_read(source, wanted), deepcopy(vars(summary))
    open_keys = {
        key
        for key, (name, role, *_) in columns.items()
        if role is Role.RAW and name not in texts and schema[name] == pl.String
    }
    asked = {key for key in open_keys if starts_with_numbers(source.spec, columns[key].name)}
    while True:
        tables = source.read(columns | {key: columns[key]._replace(role=Role.ANY) for key in asked})
        if not open_keys:
            return _to_blocks(tables, wanted, source)
        types, words = _sample_types(tables, open_keys - asked)
        # Dates and flags count as text, and are best kept as they were typed.
        untyped = {key for key in asked if types[key].is_temporal() or types[key] == pl.Boolean}
        doubtful = {key for key in open_keys - asked if words[key] <= 0}
        if not untyped and not doubtful:
            break
        open_keys, asked = open_keys - untyped, (asked - untyped) | doubtful
        vars(summary).update(deepcopy(before))
    inferred = [
        each._replace(holds_numbers=types[key].is_numeric()) if key in asked else each
        for key, each in zip(columns, wanted, strict=True)
    ]
    return _to_blocks(tables, inferred, source)


def _to_blocks(tables: Tables, wanted: Sequence[ColumnSpec], source: Source) -> Blocks[Block]:
    threads = source.run.engine.threads
    return tables.map(lambda table: to_block(table, wanted, threads))


def _sample_types(tables: Tables, keys: Collection[str]) -> tuple[pl.Schema, Counter[str]]:
    """The types of the columns, and for some of them the excess of words in a sample."""

    def inspect(table: pl.DataFrame) -> tuple[pl.Schema, dict[str, int]]:
        sample = table[np.arange(0, len(table), len(table) // SAMPLED_ROWS + 1)]
        excesses = {key: excess_of_words(sample.get_column(key).to_list()) for key in keys}
        return table.schema, {
            key: excess * len(table) // max(len(sample), 1) for key, excess in excesses.items()
        }

    found, words = tables.map(inspect).collect(), Counter[str]()
    for _, excesses in found:
        words.update(excesses)
    return found[0][0], words
