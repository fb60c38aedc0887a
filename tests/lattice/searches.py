"""Inputs as a search takes them, so that a test can set its pace."""

import numpy as np
import polars as pl

from orework.engine import Threads
from orework.engine.local import LocalEngine
from orework.kernels.arrays import Csr, offsets_of
from orework.lattice import bitmaps, search
from orework.lattice.database import Transactions
from orework.lattice.kernels.families import Sizes
from orework.lattice.limits import Cap
from orework.lattice.problem import ANY_SIZE, Problem
from tests.lattice.engines import ONE_THREAD

ALONE, CROWD = LocalEngine(ONE_THREAD), LocalEngine(Threads(64))


def transactions(baskets, engine):
    rows = [sorted(set(basket)) for basket in baskets if len(basket)]
    items = np.unique(np.concatenate(rows), return_inverse=True)[1].astype(np.uint32)
    block = Csr(offsets_of(np.array(list(map(len, rows)))), items)
    return Transactions(engine.spread([block]), np.bincount(items), len(rows))


def cases(count, engine):
    """Six columns of three values each. The first holds the classes."""
    codes = np.random.default_rng(0).integers(0, 3, (6, count), np.uint16)
    places = np.arange(18, dtype=np.uint32)
    columns = list(map(bitmaps.Column, codes, places.reshape(6, 3)))
    block = bitmaps.from_columns(columns, places, ONE_THREAD)
    return bitmaps.Bitmaps.counted(engine.spread([block]), places, places[:3], len(columns))


def find(make_data, engine, target, min_count, *, most=10**7, **options):
    problem = Problem(target, min_count, Sizes(1, ANY_SIZE), Cap(most, "sets", "Stop"), **options)
    return pl.concat(search.find(make_data(engine), problem, engine).tables.collect())
