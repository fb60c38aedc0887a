"""CSV and TSV hold no cell that a spreadsheet would run, and lose no text over it."""

import csv
import io

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orework.io.formulas import restore
from orework.io.write import write_csv

FORMULAS = [
    "=1+1",
    "+SUM(A1)",
    "-2+3",
    "-A1",
    "@SUM(1)",
    "\t=1",
    "\r=1",
    " =1",
    "\uff1d1",
    "-1\n+A1",
]
ORDINARY = ["-5", "-1.5e-3", "-1,5", "+49 170 123", "-", "007", "A-1", "a=b", "@ann", "'t Hof", "'"]


def written(table, separator=","):
    write_csv(table, file := io.BytesIO(), separator)
    return list(csv.reader(io.StringIO(file.getvalue().decode(), newline=""), delimiter=separator))


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(FORMULAS + ORDINARY)])
def test_formulas_get_an_apostrophe_and_ordinary_text_none(dtype, separator):
    texts = pl.Series("=name", [*FORMULAS, *ORDINARY, None], dtype=dtype)
    header, *rows = written(texts.to_frame().with_columns(number=-1), separator)
    assert header == ["'=name", "number"]
    assert rows == [[cell, "-1"] for cell in [*("'" + text for text in FORMULAS), *ORDINARY, ""]]


def test_a_list_is_no_formula_so_its_members_stay_as_they_are():
    assert written(pl.DataFrame({"items": [["=1+1"]]})) == [["items"], ['["=1+1"]']]


@given(st.lists(st.text("'=+-@ 1e.a", min_size=1, max_size=5), min_size=1))
def test_restoring_gives_back_every_text(texts):
    _, *rows = written(pl.DataFrame({"text": texts}))
    assert restore(pl.Series([cell for [cell] in rows])).to_list() == texts
