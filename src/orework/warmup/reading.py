"""Calls every kernel of the reader."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import orework
from orework.engine import Engine
from orework.kernels import sheets
from orework.tables.encoders import HashEncoder, RunEncoder
from orework.tables.ids import look_up
from orework.warmup.samples import ITEM_COUNTS, order_lines

_ID_TYPES = [np.dtype(f"{sign}{size}") for sign in "iu" for size in (1, 2, 4, 8)]


def warm_up(engine: Engine) -> None:
    lines = order_lines(300).with_columns(pl.col("item").cast(pl.String))
    with TemporaryDirectory(prefix="orework-") as folder:
        lines.write_csv(table := Path(folder, "lines.csv"))
        (baskets := Path(folder, "baskets.txt")).write_text("1 2 3\n1 2\n2 3 4 5\n")
        orework.frequent_itemsets(table, basket="order", item="item", engine=engine)
        orework.frequent_itemsets(baskets, engine=engine)
        for name in ("lines.jsonl", "lines.xlsx"):
            orework.extract(lines.head()).write(Path(folder, name))
            orework.extract(Path(folder, name), engine=engine)
    # Nothing at hand writes an xlsb workbook.
    sheets.scan_binary(np.frombuffer(b"", np.uint8), np.zeros(sheets.STATE_LENGTH, np.int64))
    orework.frequent_itemsets(lines.sort("order"), basket="order", item="item", engine=engine)
    far_apart = {"order": ["a", "a", "b"], "item": [1, 10**12, 1]}
    orework.frequent_itemsets(far_apart, basket="order", item="item", engine=engine)
    for encoder in (HashEncoder, RunEncoder):  # Only large inputs are read in batches.
        encoder(engine.threads).encode(lines["item"])
    for count in ITEM_COUNTS:
        for dtype in _ID_TYPES:
            look_up(np.zeros(1, np.min_scalar_type(count)), np.zeros(1, dtype), engine.threads)
