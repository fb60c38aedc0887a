from datetime import date, datetime, timedelta

import polars as pl
import pytest

from orework.engine.run import Run
from orework.errors import InputError
from orework.io.columns import MAX_LEVELS
from orework.io.read import Column, Role, open_source


def read(cells, engine, role=Role.ANY):
    source = open_source(pl.DataFrame({"x": cells}), Run(engine), {})
    return pl.concat(source.read({"x": Column("x", role)}).collect())["x"]


@pytest.mark.parametrize(
    ("cells", "values", "dtype"),
    [
        (["1", "NA", " 2.5", ""], [1, None, 2.5, None], pl.Float64),
        (["1.234,5", "7", "8"], [1234.5, 7, 8], pl.Float64),
        (["?", "?", "25/12/2020"], [None, None, datetime(2020, 12, 25)], pl.Datetime),
        (["TRUE", "false", None], [True, False, None], pl.Boolean),
        (["no", "Yes", "yes ", "yes"], ["no", "yes", "yes", "yes"], pl.Enum(["no", "yes"])),
        (["1", "2", "3+"], ["1", "2", "3+"], pl.Enum),
        (["10115", "01067", "80331"], ["10115", "01067", "80331"], pl.Enum),
        (["1", "2", "NaN", "0.5", "-", "3"], [1, 2, None, 0.5, None, 3], pl.Float64),
        (["1", "2", "3", "4", "5", "06"], ["1", "2", "3", "4", "5", "06"], pl.Enum),
        (["1", "2", "3", "4", "5", "x"], ["1", "2", "3", "4", "5", "x"], pl.Enum),
        (["1", "2", str(2**53 + 1)], ["1", "2", str(2**53 + 1)], pl.Enum),
        (["NA", "NA", "NA"], ["NA", "NA", "NA"], pl.Enum),
        (["5", "6", "2020-01-02"], ["5", "6", "2020-01-02"], pl.Enum),
        ([None, None], [None, None], pl.Enum),
        (pl.Series([1, float("nan")], dtype=pl.Float32), [1, None], pl.Float32),
        (pl.Series([3, None], dtype=pl.Int8), [3, None], pl.Int8),
        ([date(2020, 1, 2)], [datetime(2020, 1, 2)], pl.Datetime),
        ([timedelta(hours=36)], [1.5], pl.Float64),
        (pl.Series(["2", " 1", "1", ""], dtype=pl.Categorical), ["2", "1", "1", None], pl.Enum),
        (pl.Series(["b", "a"], dtype=pl.Enum(["b", "c", "a"])), ["b", "a"], pl.Enum(["a", "b"])),
    ],
)
def test_the_role_is_told_from_all_cells(local_engine, cells, values, dtype):
    column = read(cells, local_engine)
    assert (column.to_list(), column.dtype) == (values, dtype)


def test_text_of_very_many_values_stays_text(engine):
    assert read([f"a{n}" for n in range(MAX_LEVELS + 1)], engine).dtype == pl.String
    assert read([f"a{n}" for n in range(MAX_LEVELS)], engine).dtype == pl.Enum


def test_numbers_can_be_read_as_levels(local_engine):
    assert read([2, 1, None], local_engine, Role.LEVEL).to_list() == ["2", "1", None]


@pytest.mark.parametrize("form", ["{}", "2020-01-{:02}"])
def test_a_stray_cell_among_numbers_or_dates_is_an_error(local_engine, form):
    with pytest.raises(InputError, match=r"row 31, column 'x': 'n\.a\.' is not a"):
        read([*(form.format(n) for n in range(1, 31)), "n.a."], local_engine)
