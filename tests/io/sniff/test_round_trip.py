"""A random table that another program wrote with its default settings is read whole, or refused."""

import random
from collections import Counter

import polars as pl
import pyarrow.csv
import pytest

import orework as ow

AWKWARD = [
    *('pizza 12"', '"Jaws', '"quoted"', "it's", "a,b", "a;b", "a|b", "a\tb", "two\nlines"),
    *("back\\slash", "ends with \\", '\\"', "#", "# 1", "#1004", "% off", "Total", "Sum", "NA"),
    *("null", "NaN", "-", "---", "007", "1e5", "2024", "EUR", "Source: us", "(3 rows)", "é"),
]
WRITERS = {
    "pandas": lambda table, path: table.to_pandas().to_csv(path),
    "pandas without index": lambda table, path: table.to_pandas().to_csv(path, index=False),
    "pandas json": lambda table, path: table.to_pandas().to_json(path),
    "polars": pl.DataFrame.write_csv,
    "polars json": pl.DataFrame.write_json,
    "pyarrow": lambda table, path: pyarrow.csv.write_csv(table.to_arrow(), path),
}


def random_table(draw):
    height = draw.choice([1, 2, 3, 5, 12, 40])
    kinds = {
        "count": lambda: draw.randrange(1000),
        "price": lambda: draw.randrange(4000) / 4 + 0.125,
        "code": lambda: str(draw.randrange(50)),
        "name": lambda: draw.choice(["tea", "jam", "whole milk", "oats"]),
        "note": lambda: draw.choice(AWKWARD),
    }
    columns = {}
    for name in draw.sample(sorted(kinds), draw.randint(2, 5)):
        cells = [kinds[name]() for _ in range(height)]
        if isinstance(cells[0], str):
            for row in {0, -1, draw.randrange(height)}:
                cells[row] = draw.choice(
                    [cells[row], draw.choice(AWKWARD), None if columns else "x"]
                )
        columns[name] = pl.Series(
            cells, dtype=pl.String if name in ("code", "name", "note") else None
        )
    return pl.DataFrame(columns)


def is_read_whole(table, path, **options):
    """False if it is refused. Rows that differ fail the test."""
    try:
        found = ow.extract(path, **options).table
    except ow.InputError:
        return False
    found = found[:, max(found.width - table.width, 0) :]  # Without pandas' index.
    read, written = (Counter(each.cast(pl.String).fill_null("").rows()) for each in (found, table))
    assert read == written, table
    return True


@pytest.mark.parametrize("writer", WRITERS)
def test_tables_of_pandas_polars_and_arrow(tmp_path, writer):
    draw, whole = random.Random(writer), 0
    for _ in range(100):
        WRITERS[writer](table := random_table(draw), tmp_path / "table")
        whole += is_read_whole(table, tmp_path / "table")
    assert whole >= 90


def test_tables_of_spark(spark, spark_engine, tmp_path):
    draw, whole = random.Random("spark"), 0
    for number in range(20):
        table, folder = random_table(draw), str(tmp_path / str(number))
        spark.createDataFrame(table.to_arrow()).coalesce(1 + number % 2).write.csv(folder)
        whole += is_read_whole(table, folder, engine=spark_engine if number < 2 else "local")
    assert whole >= 12
