"""Turns the weights of edges into whole numbers, whose sums do not depend on their order."""

import math

import numpy as np
import polars as pl

from orework import memory
from orework.communities.dataset.edges import Edges
from orework.communities.dataset.shards import chunks
from orework.summary import Summary

# The weights of all arcs together stay below 2 to this power.
_TOTAL_BITS = 62


def with_whole_weights(edges: Edges, summary: Summary) -> Edges:
    """Scale a `weight` column of floats by a power of two. An edge of weight 0 leaves its ends."""
    found = edges.tables.map(
        lambda table: (table["weight"].to_numpy().max(initial=0), int((table["weight"] == 0).sum()))
    ).collect()
    heaviest, zeros = max(most for most, _ in found), sum(count for _, count in found)
    exponent = math.frexp(heaviest)[1] + (2 * edges.rows).bit_length() - _TOTAL_BITS
    unit = math.ldexp(1, max(exponent, -1022))
    summary.leave_out({"weight of 0": zeros})

    def scaled(table: pl.DataFrame) -> pl.DataFrame:
        weight = pl.col("weight")
        if zeros:
            absent = table.filter(weight == 0)
            loops = absent.with_columns(source="target"), absent.with_columns(target="source")
            table = pl.concat([table.filter(weight > 0), *loops])
        # In pieces, as each step of an expression would make a whole column.
        given, whole = table["weight"], memory.empty(len(table), np.int64)
        for part in chunks(len(table)):
            whole[part] = np.rint(given[part].to_numpy() / unit).clip(1)
        return table.with_columns(weight=whole)

    tables, encoded = edges.tables.map(scaled), edges.encoded
    if zeros and encoded:
        [table] = tables.collect()
        encoded = encoded._replace(codes=np.append(table["source"], table["target"]))
    return edges._replace(
        tables=tables,
        encoded=encoded,
        rows=edges.rows + zeros,
        lone_vertices=edges.lone_vertices + 2 * zeros,
        weight_unit=unit,
    )
