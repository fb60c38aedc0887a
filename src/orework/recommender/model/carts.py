"""Makes histories from the carts and rows that a model is given after its fit."""

from functools import partial
from typing import Any

import numpy as np
import polars as pl

from orework.engine import Blocks, Engine, moved
from orework.engine.run import Run
from orework.errors import ParameterError
from orework.io.params import Reading
from orework.kernels.arrays import offsets_of, sorted_distinct
from orework.orders.dataset import Orders
from orework.recommender.algorithm.weights import Request
from orework.recommender.dataset import matrices
from orework.recommender.dataset.calendar import Calendar, with_plain_times
from orework.recommender.dataset.encoding import encode_items, group_by_user
from orework.recommender.dataset.histories import NO_HISTORY, Histories
from orework.recommender.dataset.loading import more_orders
from orework.recommender.dataset.ratings import NO_NUMBERS, Ratings
from orework.recommender.dataset.reading import Columns, History, is_empty, read_history
from orework.recommender.kernels.matrix import Matrix
from orework.recommender.model.state import Fitted
from orework.summary import Summary
from orework.tables import lists, steps
from orework.tables.steps import Tables

_CART_USER = pl.Series("user", [0])
_BYTES_PER_ENTRY = 8


def quick_list(
    fitted: Fitted, cart: Any, request: Request, summary: Summary
) -> pl.DataFrame | None:
    """A cart's list by the shortest way, or None unless it is a plain list of items."""
    if type(cart) not in (list, tuple, set) or not cart or fitted.ignore_case:
        return None
    weights, found = fitted.quick_weights(request), fitted.index.quick_codes(cart)
    if weights is None or found is None:
        return None
    codes, unknown = found
    summary.rows_read = len(cart)
    summary.leave_out({"unknown items": unknown})
    seen = Matrix(np.array([0, len(codes)]), codes)
    return fitted.index.list_of(weights, request, Histories(_CART_USER, seen), 0)


def read_histories(
    fitted: Fitted, history: "History | Orders", given: Columns, run: Run, reading: Reading
) -> tuple[Blocks[Histories], bool]:
    """New histories, without the items that the model lacks, and whether they name their users."""
    if isinstance(history, Orders):
        (tables, calendar), has_users = more_orders(history, fitted.ignore_case), True
    elif is_empty(history):
        return run.engine.spread([Histories(_CART_USER, NO_HISTORY)]), False
    else:
        tables, calendar, has_users = _read(fitted, history, given, run, reading)
    index, recency = fitted.index, fitted.recency
    lines = encode_items(tables, run, (index.catalogue, index.codes_of))
    width, min_rating, by_rating = len(index.catalogue), fitted.min_rating, fitted.method.by_rating

    def weigh(block: Ratings) -> Histories:
        block = block.only(block.seen.columns < width)
        if recency is None:
            return block.histories(min_rating, by_rating=by_rating)
        if calendar is None or calendar.is_dated != recency.clock.is_dated:
            block = block.latest()._replace(times=NO_NUMBERS)
        return recency.histories(min_rating, block)

    return group_by_user(lines, calendar, run).map(weigh).persist(), has_users


def _read(
    fitted: Fitted, history: History, given: Columns, run: Run, reading: Reading
) -> tuple[Tables, Calendar | None, bool]:
    if fitted.ignore_case:
        reading = {**reading, "ignore_case": True}
    tables, columns = read_history(history, fitted.columns, given, run, reading)
    tables, calendar = with_plain_times(tables) if "time" in columns else (tables, None)
    return tables, calendar, "user" in columns


def one_history(fitted: Fitted, cart: History, run: Run) -> Histories:
    """The history of one user, on the driver."""
    blocks = read_histories(fitted, cart, {}, run, {})[0]
    if (users := blocks.map(lambda block: len(block.users)).reduce(sum)) != 1:
        raise ParameterError(f"A cart is one user's, but these rows have {users:,}.\nKeep one.")
    return next(block for block in blocks.collect() if len(block.users))


def with_earlier_items(
    fitted: Fitted, new: Blocks[Histories], own_engine: Engine, engine: Engine, size: int
) -> Blocks[Histories]:
    """The new histories, with all that the fit saw of their users, at a weight of zero.

    The model's histories are blocks of `own_engine`, from `size` rows. `new` are persisted blocks
    of `engine`.
    """
    count = new.map(lambda _: 1).reduce(sum)
    is_same_type = new.map(lambda block: block.users.dtype).collect()[0] == fitted.user_type
    key = pl.col("user") if is_same_type else pl.col("user").cast(pl.String)
    # The two sides meet on the cluster if either is there, so neither floods the driver.
    host = own_engine if own_engine.distributed else engine
    asked = moved(new.enumerate().map(partial(_places, key)), engine, host)
    known = moved(fitted.histories.map(partial(_item_lists, key)), own_engine, host)
    found = steps.join(asked, known, "user", host.shard_count(_BYTES_PER_ENTRY * size))

    def route(numbered: tuple[int | None, Any]) -> list[Any]:
        home, value = numbered
        if home is None:
            return steps.split(value, value["block"].to_numpy(), count)
        return [value if block == home else None for block in range(count)]

    both: Blocks[tuple[Any, Any]] = new.enumerate()
    both = both.chain(moved(found, host, engine).map(lambda table: (None, table)))
    return both.shuffle(count, route).map(_merged)


def _places(key: pl.Expr, numbered: tuple[int, Histories]) -> pl.DataFrame:
    users = numbered[1].users.to_frame("user")
    return users.select(key, block=numbered[0], row=pl.int_range(pl.len()))


def _item_lists(key: pl.Expr, block: Histories) -> pl.DataFrame:
    items = lists.from_arrays(block.seen.offsets, block.seen.columns)
    return pl.DataFrame({"user": block.users, "items": items}).with_columns(key)


def _merged(pieces: list[Any]) -> Histories:
    new, *tables = (piece for piece in pieces if piece is not None)
    table, seen = steps.concat(tables), new.seen
    offsets, items = lists.flatten(table["items"])
    earlier = matrices.keys(Matrix(offsets, items.to_numpy()), table["row"].to_numpy())
    own = matrices.keys(seen)
    keys = sorted_distinct(np.append(own, earlier))
    values = np.zeros(len(keys), np.float32)
    values[keys.searchsorted(own)] = seen.values if len(seen.values) else 1
    offsets = offsets_of(np.bincount(keys >> 32, minlength=seen.row_count))
    return Histories(new.users, Matrix(offsets, keys.astype(np.uint32), values))
