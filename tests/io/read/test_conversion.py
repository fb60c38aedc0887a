"""Ids, numbers, times, categories, flags and lists; and the condition on rows."""

import re
import unicodedata
from datetime import date, datetime
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orework.errors import InputError, ParameterError
from orework.io.read import Role, clean_ids, note_case_variants
from orework.summary import Summary


@pytest.fixture(scope="session")
def typed(read):
    def type_cells(cells, role, **reading):
        return read(pl.DataFrame({"x": cells}), {"x": role}, **reading).table["x"]

    return type_cells


def test_ids_stay_as_typed(read):
    cells = [" tea\xa0", "007", "NA", "17850.0", "v2.0", "cafe\u0301", "", " ", None]
    found = read(pl.DataFrame({"x": cells}), {"x": Role.ID})
    assert found.table["x"].to_list() == ["tea", "007", "NA", "17850", "v2.0", "caf\xe9"]
    assert (found.summary.rows_read, found.summary.left_out) == (9, {"blank x": 3})


@settings(max_examples=300)
@given(
    before=st.sampled_from(["", "", " ", "\t", "\xa0"]),
    middle=st.text("1a", max_size=30)
    | st.text("1", max_size=30)
    | st.text("1e\u0301", max_size=30),
    after=st.sampled_from(["", "", " ", "\n", "\xa0", "\u3000", "\xe9", ".0"]),
)
def test_the_quick_scan_misses_nothing(typed, before, middle, after):
    cell = before + middle + after
    expected = unicodedata.normalize("NFC", re.sub(r"^(\d+)\.0$", r"\1", cell.strip()))
    cells = pl.Series([" outside the slice", "clean", cell])[1:]
    assert typed(cells, Role.ID).to_list() == ["clean", expected][: 1 + bool(expected)]


def test_one_padded_id_among_many_is_found(typed):
    cells = pl.int_range(600_000, eager=True).cast(pl.String)
    assert typed(cells.clone().scatter(599_999, "599999 "), Role.ID).equals(cells)


@pytest.mark.parametrize(
    ("cells", "dtype", "expected"),
    [
        (pl.Series([-1, None, 2], dtype=pl.Int16), pl.Int16, [-1, 2]),
        ([2**63 - 1], pl.Int64, [2**63 - 1]),
        ([17850.0, float("nan"), 3.0], pl.Int64, [17850, 3]),
        (pl.Series([Decimal(5)], dtype=pl.Decimal(10, 0)), pl.Int64, [5]),
        ([date(2024, 1, 31)], pl.Date, [date(2024, 1, 31)]),
        (pl.Series(["b"], dtype=pl.Enum(["b", "a"])), pl.Enum(["b", "a"]), ["b"]),
        (pl.Series(["a", "a "], dtype=pl.Enum(["a", "a "])), pl.String, ["a", "a"]),
        (pl.Series(["a "], dtype=pl.Categorical), pl.String, ["a"]),
    ],
)
def test_typed_ids(typed, cells, dtype, expected):
    ids = typed(cells, Role.ID)
    assert (ids.dtype, ids.to_list()) == (dtype, expected)


def test_case_is_reported_or_ignored(typed):
    summary = Summary()
    note_case_variants(pl.Series(["tea", "jam"]), "items", summary)
    note_case_variants(pl.Series(["85a", "tea", "85A"]), "items", summary)
    assert [note[:52] for note in summary.notes] == [
        "2 items differ only by case, such as '85A' and '85a'"
    ]
    assert typed(["85A", "85a"], Role.ID, ignore_case=True).to_list() == ["85a", "85a"]
    assert clean_ids(["85A "], ignore_case=True).to_list() == ["85a"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", " -2", "NA", "?", "\\N", "NULL", ""], [1, -2, None, None, None, None, None]),
        (["1", "2", "2.7", "1e3", "nan"], [1, 2, 2.7, 1000, None]),
        (["1,234", "5", "1,234.5"], [1234, 5, 1234.5]),
        (["1.234", "5", "2,5"], [1234, 5, 2.5]),
        (["1 234,5", "1'000"], [1234.5, 1000]),
        (["(5)", "5-", "\u22125"], [-5, -5, -5]),
        ([1.5, float("nan")], [1.5, None]),
        ([1, None], [1, None]),
    ],
)
def test_numbers(typed, cells, expected):
    numbers = typed(cells, Role.NUMBER)
    assert (numbers.dtype, numbers.to_list()) == (pl.Float64, expected)


def test_an_ambiguous_number_needs_the_decimal_mark(read, save):
    path, roles = save("id;x\n1;5\n2;1.234\n"), {"x": Role.NUMBER}
    with pytest.raises(InputError, match=r"row 3, column 'x': '1.234' can be read in two ways"):
        read(path, roles)
    assert read(path, roles, decimal=",").table["x"].to_list() == [5, 1234]
    assert read(save("id,x\n1,5\n2,1.234\n"), roles).table["x"].to_list() == [5, 1.234]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2024-02-01", "2024-02-13 08:26:00"], [(2024, 2, 1), (2024, 2, 13, 8, 26)]),
        (
            ["2024-02-01T10:00:00+02:00", "2024-02-01T10:00:00Z"],
            [(2024, 2, 1, 8), (2024, 2, 1, 10)],
        ),
        (["01/02/2024", "02/02/2024", "13/02/2024"], [(2024, 2, 1), (2024, 2, 2), (2024, 2, 13)]),
        (["1/2/24 8:26 PM", "1/13/24"], [(2024, 1, 2, 20, 26), (2024, 1, 13)]),
        (["01.02.2024"], [(2024, 2, 1)]),
        (["1 Feb 2024", "2 March 2024"], [(2024, 2, 1), (2024, 3, 2)]),
        ([date(2024, 2, 1)], [(2024, 2, 1)]),
    ],
)
def test_dates(typed, cells, expected):
    assert typed(cells, Role.TIME).to_list() == [datetime(*fields) for fields in expected]


def test_many_distinct_times_in_two_spellings(typed):
    times = pl.datetime_range(date(2024, 1, 1), date(2024, 2, 1), "1m", eager=True)
    cells = times.dt.to_string("%F %H:%M").append(pl.Series(["NULL", "2024-03-01"]))
    assert typed(cells, Role.TIME).to_list() == [*times, None, datetime(2024, 3, 1)]


def test_ambiguous_dates_need_their_format(typed):
    cells = ["01/02/2024", "03/04/2024 10:30"]
    with pytest.raises(InputError, match='date_format="%d/%m/%Y" or date_format="%m/%d/%Y"'):
        typed(cells, Role.TIME)
    assert typed(cells, Role.TIME, date_format="%m/%d/%Y")[1] == datetime(2024, 3, 4, 10, 30)


def test_times_that_are_numbers_stay_numbers(typed):
    assert typed(["964982703", "NA"], Role.TIME).to_list() == [964982703, None]


def test_categories_take_their_commonest_spelling(typed):
    cells = ["yes", "Yes ", "No", "", "Yes", "NA"]
    assert typed(cells, Role.LEVEL).to_list() == ["Yes", "Yes", "No", None, "Yes", "NA"]


def test_flags(typed):
    assert typed(["TRUE", "0", "", "yes"], Role.FLAG).to_list() == [True, False, None, True]
    assert typed([1.0, 0.0], Role.FLAG).to_list() == [True, False]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([[1, None], None, [], [2, 2]], [[1], [], [], [2, 2]]),
        ([["a ", ""], ["b"], None, ["7.0", None]], [["a"], ["b"], [], ["7"]]),
        ([[1.0], [2.0, float("nan")]], [[1], [2]]),
        (pl.Series([[1, 2]], dtype=pl.Array(pl.Int8, 2)), [[1, 2]]),
        (['["a, b", 7]', "[]", ""], [["a, b", "7"], [], []]),
    ],
)
def test_lists(typed, cells, expected):
    assert typed(cells, Role.IDS).to_list() == expected


@pytest.mark.parametrize(
    ("cells", "role", "message"),
    [
        (["1", "2.5", "3", "lots"], Role.NUMBER, "'lots' is not a number"),
        (["1", "2.5", "3", "2,5"], Role.NUMBER, "'2,5' is not a number"),
        (["1", "2", "3", "inf"], Role.NUMBER, "'inf' is not a number"),
        ([1.0, 2.0, 3.0, float("inf")], Role.NUMBER, "'inf' is not a finite number"),
        (["2024-01-01"] * 3 + ["2024-02-30"], Role.TIME, "'2024-02-30' is not a date"),
        ([1.0, None, 3.0, 4.5], Role.ID, "'4.5' is not text or an exact whole number"),
        ([1.0, 2.0, 3.0, 1e17], Role.ID, "'1e\\+17' is not text or an exact whole number"),
        ([None, None, None, [1]], Role.ID, r"'\[1\]' is not text"),
        ([0, 1, 1, 2], Role.FLAG, "'2' is not true"),
        ([[1.0, 2.0], [], [3.0], [4.5]], Role.IDS, "'4.5' is not"),
        (["[1]", "[]", "[2]", "tea"], Role.IDS, "'tea' is not a list"),
    ],
)
def test_a_misfit_is_named(typed, cells, role, message):
    with pytest.raises(InputError, match=f"The data, row 4, column 'x': {message}"):
        typed(cells, role)


def test_a_misfit_keeps_its_line_when_rows_are_left_out(read, save):
    path = save("Title\nid,x\n" + ",1\n\n7,2\n" * 1000 + "8,lots\n")
    with pytest.raises(InputError, match="row 3,003, column 'x': 'lots'"):
        read(path, {"id": Role.ID, "x": Role.NUMBER})


SALES = """id,Quantity,Unit Cost,code,day,country
1,10,9,007,2024-01-31 08:00:00,UK
2,-1,2.5,7,2024-02-01 08:00:00,France
3,9,10,170,2024-03-01 08:00:00,
4,,1,8,2024-03-02 08:00:00,UK
"""


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ("quantity > 0", "13"),
        ("Quantity IN (9, 10) AND country = 'UK'", "1"),
        ('Quantity > "unit cost"', "1"),
        ("code = '007'", "1"),
        ("code IN ('007', '8')", "14"),
        ("code = 7", "12"),
        ("code LIKE '%7'", "12"),
        ("day >= '2024-02-01'", "234"),
        ("day < DATE '2024-02-01'", "1"),
        ("country IS NULL", "3"),
        ("Quantity IS NOT NULL", "123"),
    ],
)
def test_where(read, save, where, ids):
    found = read(save(SALES), {"id": Role.ID}, where=where)
    assert found.table["id"].to_list() == list(ids)
    assert found.summary.left_out == {"where": 4 - len(ids)}


def test_where_comes_before_the_roles(read):
    table = pl.DataFrame({"x": ["1", "lots", "3"], "keep": [True, False, True]})
    assert read(table, {"x": Role.NUMBER}, where="keep").table["x"].to_list() == [1, 3]
    assert read(table, {"x": Role.NUMBER}, where="x <> 'lots'").table["x"].to_list() == [1, 3]


@pytest.mark.parametrize(
    ("where", "error", "message"),
    [
        ("Quantity >", ParameterError, "cannot be used"),
        ("Quantity + 1", ParameterError, "not true or false"),
        ("Quantty > 0", InputError, "The closest: 'Quantity'"),
        ("country > 0", InputError, "row 2, column 'country': 'UK' is not a number"),
        ("Quantity > 99", InputError, r"no rows left to use.\nLeft out: 4 \(where\)"),
    ],
)
def test_a_bad_condition(read, save, where, error, message):
    with pytest.raises(error, match=message):
        read(save(SALES), {"id": Role.ID}, where=where)
