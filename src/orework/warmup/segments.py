"""Calls every kernel of the segments miner."""

import numpy as np
import polars as pl

import orework
from orework.engine import Engine
from orework.warmup.samples import customer_table


def warm_up(engine: Engine) -> None:
    for dtype in (pl.Float64, pl.Float32):
        customers = customer_table().select("trade", pl.col("spend").cast(dtype))
        orework.find_segments(customers, k=3, engine=engine).predict(customers)
        orework.find_segments(customers, init="canopy", t1=3, t2=2, log="spend", engine=engine)
        wide = pl.DataFrame(np.eye(32)).cast(dtype)
        orework.find_segments(wide, init=wide, max_iter=1, engine=engine)
    lines = {"customer": ["a", "b", "b"], "time": [1, 2, 3]}
    orework.find_segments(lines, customer="customer", time="time", engine=engine)
