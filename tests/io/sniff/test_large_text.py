"""A file that threads read in shares gives the cells and the errors that a small one does."""

import csv
import io

import numpy as np
import pytest

import orework as ow

ROWS = 40_000


def table(odd_cells):
    plain = [("abcdefg" * 12)[:length] for length in range(80)]
    cells = np.random.default_rng(0).choice(plain + odd_cells, (ROWS, 2)).tolist()
    return [[f"r{number}", *row] for number, row in enumerate(cells)]


def as_text(rows, **style):
    text = io.StringIO()
    csv.writer(text, **style).writerows([["id", "one", "other"], *rows])
    return text.getvalue()


@pytest.mark.parametrize("style", [{}, {"delimiter": "\t", "lineterminator": "\n"}, {"quoting": 1}])
@pytest.mark.parametrize("odd", [[], ['a "b", c', "é" * 20, 'x"' * 30], ["two\nlines"] * 80])
def test_cells_of_every_length(save, odd, style):
    rows = table(odd)
    read = ow.extract(save(as_text(rows, **style)), threads=4).table
    assert read.fill_null("").cast(str).rows() == list(map(tuple, rows))


def test_a_late_row_is_named(save):
    rows = table([])
    rows[100], rows[30_000] = [], ["r", "a", "b", "c"]
    with pytest.raises(ow.InputError, match="row 30,002 has 4 cells"):
        ow.extract(save(as_text(rows)), threads=4)
    rows[30_000] = ["1.23457E+15", "a", "b"]
    with pytest.raises(ow.InputError, match="row 30,002, column 'id'"):
        ow.frequent_itemsets(save(as_text(rows)), basket="id", item="one", threads=4)
