"""Ids of every type get dense codes in their order."""

import numpy as np
import polars as pl
import pytest

from orework.engine import Threads
from orework.tables.ids import encode_ids

WIDE = np.random.default_rng(0).integers(-(2**63), 2**63, 60_000)
DISTINCT = {
    "narrow": pl.Series(range(-5, 90), dtype=pl.Int8),
    "wide": pl.Series([*WIDE, -(2**63), 2**63 - 1, 0]),
    "multiples": pl.Series(np.arange(50_000) << 40),
    "unsigned": pl.Series(WIDE.view(np.uint64)),
    "near the top": pl.Series([2**64 - 1, 2**64 - 2, 1], dtype=pl.UInt64),
    "text": "customer " + pl.Series(WIDE).cast(pl.String),
    "text of every length": pl.Series(
        [letter * n + end for letter in "aé" for n in range(1, 70) for end in ("", "b", "\0")]
        + [""]
    ),
    # So many that some share the 32 bits of hash that the table keeps.
    "text that differs in the middle": "customer "
    + pl.int_range(300_000, eager=True).cast(pl.String).str.zfill(7)
    + " of the north",
    "flags": pl.Series([True, False]),
    "zoned times": pl.Series(range(99)).cast(pl.Datetime("ms", "Asia/Tokyo")),
    "dates": pl.Series(range(3000)).cast(pl.Date),
}


def assert_coded(ids, ordered):
    codes, vocabulary = encode_ids(ids, Threads(3))
    assert vocabulary.ids.dtype == ids.dtype
    assert vocabulary.ids.to_list() == ordered
    assert vocabulary.ids.gather(codes).equals(ids)


@pytest.mark.parametrize("kind", DISTINCT)
def test_codes_follow_the_order_of_the_ids(kind):
    distinct = DISTINCT[kind]
    ids = pl.concat([distinct.sample(650_000, with_replacement=True, seed=0), distinct])
    assert_coded(ids, sorted(distinct))


def test_text_that_is_all_whole_numbers_orders_as_numbers():
    assert_coded(pl.Series(WIDE).cast(pl.String), [str(number) for number in sorted(WIDE)])


def test_a_hash_table_grows_if_its_size_was_misjudged(monkeypatch):
    monkeypatch.setattr(pl.Series, "approx_n_unique", lambda _: 1)
    assert_coded(DISTINCT["wide"], sorted(DISTINCT["wide"]))
