"""Whatever the type and order of the keys, each gets its values in their order."""

import numpy as np
import polars as pl
import pytest

from orework.engine import Threads
from orework.tables.grouping import group

KEYS = {
    "dense": lambda numbers: numbers - 7,
    "with gaps": lambda numbers: (numbers * 2).cast(pl.Int32),
    "far apart": lambda numbers: numbers * 10**12,
    "unsigned": lambda numbers: numbers.cast(pl.UInt64) + 2**63,
    "short text": lambda numbers: numbers.cast(pl.String),
    "long text": lambda numbers: "order number " + numbers.cast(pl.String),
    "dates": lambda numbers: numbers.cast(pl.Date),
    "categories": lambda numbers: (numbers % 500).cast(pl.String).cast(pl.Categorical),
}


@pytest.mark.parametrize("rows", [0, 1, 50, 450_000])
@pytest.mark.parametrize("order", ["shuffled", "in runs", "in runs but for the last"])
@pytest.mark.parametrize("kind", KEYS)
def test_groups_match_polars(kind, order, rows):
    numbers = (rows / 5 * np.random.default_rng(0).random(rows) ** 2).astype(np.int64)
    if order != "shuffled":
        numbers[: rows - (order != "in runs")][::-1].sort()
    keys = KEYS[kind](pl.Series(numbers))
    keys = pl.concat([keys[: rows // 3], keys[rows // 3 :]], rechunk=False)
    distinct, (offsets, values) = group(keys, np.arange(rows, dtype=np.uint32), Threads(3))
    assert len(distinct) == keys.n_unique()
    owners = distinct.gather(np.arange(len(distinct)).repeat(np.diff(offsets)))
    assert owners.cast(keys.dtype).equals(keys.gather(values))
    assert np.array_equal(np.sort(values), np.arange(rows))
    assert set(np.flatnonzero(values[1:] < values[:-1]) + 1) <= set(offsets)
