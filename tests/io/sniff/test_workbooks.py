"""What only a workbook can hold. The files in books/ hold the sample's ratings under a title."""

import datetime as dt
import io
from pathlib import Path

import pytest
import xlsxwriter

import orework as ow
from tests.io.sniff.samples import TABLES, answer


@pytest.fixture
def book(save):
    def save_book(rows, finish=lambda sheet: None):
        content = io.BytesIO()
        with xlsxwriter.Workbook(content, {"default_date_format": "dd/mm/yy"}) as workbook:
            sheet = workbook.add_worksheet()
            for number, row in enumerate(rows, 2):
                sheet.write_row(f"B{number}", row)
            finish(sheet)
        return save(content.getvalue(), "book.xlsx")

    return save_book


@pytest.mark.parametrize("ending", ["xls", "xlsb", "ods"])
def test_other_kinds_of_workbook(ending):
    path = Path(__file__).parent / f"books/ratings.{ending}"
    assert answer("ratings", path) == answer("ratings", TABLES["ratings"])
    assert ow.extract(path).table["day"].equals(TABLES["ratings"]["day"].cast(str))


def test_merged_cells(book):
    def merge(sheet):
        sheet.merge_range("B1:C1", "Sales report")
        sheet.merge_range("B3:B5", 1001)

    path = book(
        [["order", "item"], [None, "tea"], [None, "jam"], [None, "oil"], [None, "rye"]], merge
    )
    assert ow.extract(path).table["order"].to_list() == ["1001", "1001", "1001", ""]


def test_numbers_keep_their_digits(book):
    numbers = [1 / 3, 1.5e-12, 17850, 2**53]
    cells = ow.extract(book([["x"], *zip([*numbers, "0.10"])])).table["x"]
    assert ([*map(float, cells[:-1])], cells[2], cells[-1]) == (numbers, "17850", "0.10")


def test_days_have_no_time(book):
    path = book([["x"], [dt.date(2024, 2, 1)], [dt.datetime(2024, 2, 1, 8, 26)]])
    assert ow.extract(path).table["x"].to_list() == ["2024-02-01", "2024-02-01 08:26:00"]


def test_long_ids_are_safe_only_as_text(book):
    rows = [["a", "b"], [str(2**60), 1], [2**60, 1]]
    assert ow.find_communities(book(rows[:2])).table["vertex"].to_list() == ["1", str(2**60)]
    with pytest.raises(ow.InputError, match=r"row 4, column 'a': .*E\+18' is not an id"):
        ow.find_communities(book(rows))


def test_numbers_among_text_with_decimal_commas(book):
    path = book([["x"], [1.125], ["2,875"], ["1.004"]])
    assert ow.find_segments(path, k=1, decimal=",").centers["x"].to_list() == pytest.approx([336])


def test_a_failed_formula_is_named_and_a_failed_lookup_is_blank(book):
    def failing(error):
        rows = [["x"], [1], [None], [3]]
        return book(rows, lambda sheet: sheet.write_formula("B4", "=A1", None, error))

    with pytest.raises(ow.InputError, match="row 4, column 'x': '#DIV/0!' is not a number"):
        ow.find_segments(failing("#DIV/0!"), k=1)
    assert ow.find_segments(failing("#N/A"), k=1).centers["x"].to_list() == [2]
