"""Makes the dataset of a public call, from any input or from `Orders`."""

from collections import Counter
from collections.abc import Collection, Mapping
from functools import partial
from typing import NamedTuple

import polars as pl

from orework.engine import EngineChoice
from orework.engine.run import Run
from orework.errors import ParameterError
from orework.io.params import Reading
from orework.io.read import Data
from orework.io.sniff.ratings import least_like
from orework.orders.dataset import Orders
from orework.orders.labels import with_labels
from orework.recommender.dataset.calendar import Calendar, with_plain_times, without_misdated
from orework.recommender.dataset.encoding import EncodedLines, encode_items, group_by_user
from orework.recommender.dataset.ratings import Dataset
from orework.recommender.dataset.reading import (
    Columns,
    find_columns,
    open_ratings,
    read_encoded_lines,
)
from orework.recommender.params import ColumnParams, FitParams, LabelParams
from orework.tables import steps
from orework.tables.steps import Tables


class Input(NamedTuple):
    """What a call was given to read, and how."""

    data: "Data | Orders"
    columns: ColumnParams
    reading: Reading
    labels: LabelParams = LabelParams()
    test: "Data | Orders | None" = None


class _Lines(NamedTuple):
    """One side's lines, with plain times. Those of `Orders` have `encoded` items."""

    tables: Tables
    columns: Columns
    calendar: Calendar | None
    encoded: EncodedLines | None = None
    dictionaries: Mapping[str, pl.Series] = {}


def start_run(
    given: Input, params: FitParams, engine: EngineChoice, threads: int | None
) -> tuple[Input, Run]:
    """The run of a call, and its input on that run's engine."""
    if not isinstance(given.data, Orders):
        return given, Run.start(given.data, engine, threads)
    options = given.columns.present() | given.labels.present() | {"min_rating": params.min_rating}
    orders = given.data.for_call({**options, **given.reading}, engine, threads)
    # Test rows and labels must be read as the order lines were.
    reading: Reading = {"ignore_case": True} if orders.ignore_case else {}
    return given._replace(data=orders, reading=reading), orders.run


def load_dataset(
    given: Input, params: FitParams, run: Run, *, needs_ages: bool = True
) -> tuple[Dataset, Columns]:
    """The encoded ratings, and their columns. Finding where ages begin takes one more pass."""
    labels = given.labels
    with run.summary.phase("read"):
        own_label = labels.present() if labels.labels is None else {}
        encoded = ["user", "item"] if given.test is None else []
        train = _read(given.data, given.columns.present() | own_label, given.reading, run, encoded)
        if needs_ages:
            calendar = without_misdated(train.calendar, train.tables, run.summary)
            train = train._replace(calendar=calendar)
        if given.test is not None:
            lines = encode_items(_both_sides(train, given.test, given.reading, run), run)
        else:
            lines = train.encoded or encode_items(train.tables, run, None, train.dictionaries)
        columns, calendar = train.columns, train.calendar
        del train  # Its tables hold the items as they were read.
        catalogue = lines.catalogue
        if labels.labels is not None:
            where = labels.labels, columns["item"], labels.label
            catalogue = with_labels(catalogue, *where, run, given.reading)
        min_rating = _min_rating(params, lines.levels, columns, run)
        blocks = group_by_user(lines, calendar, run)
    return Dataset(blocks, catalogue, min_rating, calendar), ColumnParams.of(columns).present()


def more_orders(orders: Orders, ignore_case: bool) -> tuple[Tables, Calendar | None]:
    """Order lines that join other rows, as `read_lines` gives them, and with plain times."""
    if orders.ignore_case != ignore_case:
        raise ParameterError(
            "The ids of these order lines were not cleaned as those of the training rows were.\n"
            f"Read them with ignore_case={ignore_case}."
        )
    lines = _of_orders(orders)
    return _decoded(lines), lines.calendar


def _read(
    data: "Data | Orders", named: Columns, reading: Reading, run: Run, encoded: Collection[str] = ()
) -> _Lines:
    if isinstance(data, Orders):
        return _of_orders(data)
    source = open_ratings(data, run, reading)
    columns = find_columns(source, named)
    tables, dictionaries = read_encoded_lines(source, columns, encoded)
    tables, calendar = with_plain_times(tables) if "time" in columns else (tables, None)
    return _Lines(tables, columns, calendar, None, dictionaries)


def _of_orders(orders: Orders) -> _Lines:
    orders.require(["customer", "item"], "recommendations")
    tables, catalogue = orders.select(["customer", "item"], ["time", "basket"])
    tables, calendar = tables.map(lambda table: table.rename({"customer": "user"})), None
    if "time" in orders.roles:
        tables, calendar = with_plain_times(tables)
    elif "basket" in orders.roles:  # Only entries with times keep a pair's orders apart.
        tables = tables.map(lambda table: table.with_columns(time=0.0))
    columns = ColumnParams.of({**orders.roles, "user": orders.roles["customer"]}).present()
    return _Lines(tables, columns, calendar, EncodedLines(tables, catalogue, Counter()))


def _min_rating(
    params: FitParams, levels: Counter[float], columns: Columns, run: Run
) -> float | None:
    if params.min_rating is not None and "rating" not in columns:
        raise ParameterError("min_rating= needs the ratings.\nName their column with rating=.")
    if params.min_rating is not None or not levels or params.method == ["cooccurrence"]:
        return params.min_rating
    least = least_like(levels, columns["rating"])
    if least is None and len(levels) > 1:
        run.summary.notes.append(
            f"{columns['rating']!r} looks like counts or amounts, so every row is a like."
            " If it is a scale, pass min_rating=."
        )
    return least


def _both_sides(train: _Lines, data: "Data | Orders", reading: Reading, run: Run) -> Tables:
    """The training and test lines with the same columns, and marked by `is_test`."""
    if isinstance(data, Orders):
        orders = data.for_call({}, run.engine, None)
        tables, calendar = more_orders(orders, bool(reading.get("ignore_case")))
        test = _Lines(tables, {}, calendar)
        run.summary.rows_read += steps.count_rows(test.tables)
    else:
        test = _read(data, {"rating": ""} | train.columns, reading, run)
    if train.calendar and test.calendar:
        last = train.calendar.last
        if early := test.tables.map(lambda table: int((table["time"] < last).sum())).reduce(sum):
            run.summary.counts["overlapping test rows"] = early
    sides = [_decoded(side) for side in (train, test)]
    ours, theirs = map(steps.schema_of, sides)
    if "rating" in ours and "rating" not in theirs:
        raise ParameterError("test= has no ratings.\nGive it the columns of the data.")
    as_text = [pl.col(it).cast(pl.String) for it in ("user", "item") if ours[it] != theirs[it]]
    # Only the training side's orders are counted, so the test side needs neither of these.
    blanks = {"basket": pl.lit(None, ours.get("basket"))}
    blanks |= {} if "time" in theirs else {"time": pl.lit(None, pl.Float64)}

    def marked(is_test: bool, table: pl.DataFrame) -> pl.DataFrame:
        table = table.with_columns(**blanks) if is_test else table
        return table.select(ours.names()).with_columns(as_text, is_test=is_test)

    return sides[0].map(partial(marked, False)).chain(sides[1].map(partial(marked, True)))


def _decoded(side: _Lines) -> Tables:
    if side.encoded is None:
        return side.tables
    items = side.encoded.catalogue.vocabulary
    return side.tables.map(lambda table: table.with_columns(item=items.ids.gather(table["item"])))
