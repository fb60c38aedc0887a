"""Makes the dataset of a public call, from any input or from `Orders`."""

from dataclasses import replace

import polars as pl

from orework.engine import EngineChoice
from orework.engine.run import Run
from orework.errors import ParameterError
from orework.io.params import Reading
from orework.io.read import Data, open_source
from orework.orders.dataset import Orders
from orework.orders.labels import with_labels
from orework.recommender.dataset.encoding import Dataset, encode_ratings, group_ratings
from orework.recommender.dataset.reading import Columns, find_columns, read_lines
from orework.recommender.params import ColumnParams, LabelParams
from orework.tables import steps
from orework.tables.steps import Tables


def load_dataset(
    data: "Data | Orders",
    columns: ColumnParams,
    labels: LabelParams,
    min_rating: float | None,
    engine: EngineChoice,
    threads: int | None,
    reading: Reading,
    test: "Data | None" = None,
) -> tuple[Dataset, Columns, Run]:
    """The encoded ratings, the columns that they came from, and the run that read them."""
    if isinstance(data, Orders):
        given = {**columns.present(), **labels.present(), "min_rating": min_rating, **reading}
        return _from_orders(data.for_call(given, engine, threads))
    run = Run.start(data, engine, threads)
    with run.summary.phase("read"):
        source = open_source(data, run, reading)
        own_label = labels.present() if labels.labels is None else {}
        named = find_columns(source, columns.present() | own_label)
        if min_rating is not None and "rating" not in named:
            raise ParameterError("min_rating= needs the ratings.\nName their column with rating=.")
        tables = read_lines(source, named)
        if test is not None:
            tables = _marked(tables, read_lines(open_source(test, run, reading), named))
        dataset = encode_ratings(tables, run, min_rating)
        if labels.labels is not None:
            where = labels.labels, named["item"], labels.label
            catalogue = with_labels(dataset.catalogue, *where, run, reading)
            dataset = replace(dataset, catalogue=catalogue)
    return dataset, ColumnParams.of(named).present(), run


def _from_orders(orders: Orders) -> tuple[Dataset, Columns, Run]:
    orders.require(["customer", "item"], "recommendations")
    with orders.summary.phase("read"):
        tables, catalogue = orders.select(["customer", "item"], ["time"])
        tables = tables.map(lambda table: table.rename({"customer": "user"}))
        dataset = group_ratings(tables, catalogue, orders.run, None)
    columns = ColumnParams.of({**orders.roles, "user": orders.roles["customer"]})
    return dataset, columns.present(), orders.run


def _marked(train: Tables, test: Tables) -> Tables:
    """The rows of both sides, with the same types, and marked by `is_test`."""
    ours, theirs = steps.schema_of(train), steps.schema_of(test)
    same = [pl.col(name).cast(pl.String) for name in ("user", "item") if ours[name] != theirs[name]]
    same += [pl.col(name).to_physical().cast(float) for name in ours if name == "time"]
    train = train.map(lambda table: table.with_columns(same, is_test=False))
    return train.chain(test.map(lambda table: table.with_columns(same, is_test=True)))
