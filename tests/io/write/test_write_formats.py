"""What is written can be read back, by readers that share no code with the writers."""

import csv
import json
import zipfile
from datetime import date
from math import inf

import fastexcel
import polars as pl
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orework.engine import choose_engine
from orework.engine.run import Run
from orework.errors import OutputError
from orework.io.write import text
from orework.results.result import Result

NAMES = ['12" pizza', "a,b\tc", "back\\slash\n", "crème 🍮"]
RULES = pl.DataFrame(
    {
        "codes": [[1, -(2**63)], [], None],
        "names": pl.Series([NAMES[:2], NAMES[2:], []], dtype=pl.List(pl.Enum(NAMES))),
        "count": [3, 2, None],
        "conviction": [0.1, inf, -inf],
    }
)


def write(table, path):
    engine = choose_engine("local")
    Result(engine.spread([table]), table.schema, table.height, Run(engine)).write(path)
    return path


def delimited_rows(path, separator=","):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter=separator))


def json_rows(path):
    return [json.loads(line, parse_constant=pytest.fail) for line in path.read_bytes().splitlines()]


def sheet(path):
    return fastexcel.read_excel(path).load_sheet(0).to_polars()


@pytest.mark.parametrize(("name", "separator"), [("out.csv", ","), ("OUT.TSV", "\t")])
def test_delimited_text_holds_lists_as_json(tmp_path, monkeypatch, name, separator):
    monkeypatch.setattr(text, "_SLICE_ROWS", 2)
    header, *rows = delimited_rows(write(RULES, tmp_path / name), separator)
    codes, names, counts, convictions = zip(*rows, strict=True)
    assert header == RULES.columns
    assert codes == ("[1,-9223372036854775808]", "[]", "")
    assert [json.loads(cell) for cell in names] == RULES["names"].to_list()
    assert counts == ("3", "2", "")
    assert [float(cell) for cell in convictions] == [0.1, inf, -inf]


def test_json_lines_are_strict_json_and_keep_infinity(tmp_path):
    rows = json_rows(write(RULES, tmp_path / "out.jsonl"))
    assert [row.pop("conviction") for row in rows] == [0.1, "Infinity", "-Infinity"]
    assert rows == RULES.drop("conviction").to_dicts()


def test_infinity_inside_a_list_is_kept(tmp_path):
    table = pl.DataFrame({"range": [[1.5, inf, None], None]})
    rows = json_rows(write(table, tmp_path / "out.jsonl"))
    assert rows == [{"range": [1.5, "Infinity", None]}, {"range": None}]


@given(st.lists(st.tuples(st.lists(st.text()), st.floats(allow_nan=False)), min_size=1))
def test_any_text_and_number_survives(tmp_path_factory, rows):
    folder = tmp_path_factory.getbasetemp()
    schema = {"*": pl.List(pl.String), '^"a$': pl.Float64}
    table = pl.DataFrame(rows, schema, orient="row")
    header, *cells = delimited_rows(write(table, folder / "any.csv"))
    assert header == list(schema)
    assert [(json.loads(items), float(number)) for items, number in cells] == rows
    objects = json_rows(write(table, folder / "any.jsonl"))
    assert [(row["*"], float(row['^"a$'])) for row in objects] == rows


def test_parquet_takes_names_that_look_like_patterns(tmp_path):
    table = pl.DataFrame({"*": [1], "^a$": ["x"]})
    assert pq.read_table(write(table, tmp_path / "out.parquet")).to_pylist() == [
        {"*": 1, "^a$": "x"}
    ]


def test_parquet_keeps_types_and_holds_enums_as_text(tmp_path):
    path = write(RULES, tmp_path / "out.parquet")
    assert pq.read_table(path).to_pylist() == RULES.to_dicts()
    assert pl.read_parquet_schema(path)["names"] == pl.List(pl.String)


@pytest.mark.parametrize(
    ("name", "read"),
    [("out.csv", pl.read_csv), ("out.parquet", pl.read_parquet), ("out.xlsx", sheet)],
)
def test_an_empty_result_keeps_its_columns(tmp_path, name, read):
    table = read(write(RULES.clear(), tmp_path / name))
    assert (table.columns, table.height) == (RULES.columns, 0)


def test_an_empty_result_is_no_json_lines(tmp_path):
    assert write(RULES.clear(), tmp_path / "out.jsonl").read_bytes() == b""


def test_a_workbook_holds_lists_numbers_and_infinity(tmp_path):
    table = sheet(write(RULES, tmp_path / "out.xlsx"))
    assert table["names"].to_list()[:2] == [" + ".join(NAMES[:2]), " + ".join(NAMES[2:])]
    assert table["count"].to_list() == [3, 2, None]
    assert [float(cell) for cell in table["conviction"]] == [0.1, inf, -inf]


def test_a_workbook_has_no_formulas_or_links(tmp_path):
    texts = ["=1+1", "{=1+1}", "mailto:a", "007", "<r><f>1+1</f></r>"]
    path = write(pl.DataFrame({"=A2": texts}), tmp_path / "out.xlsx")
    assert sheet(path).to_dict(as_series=False) == {"=A2": texts}
    with zipfile.ZipFile(path) as workbook:
        markup = workbook.read("xl/worksheets/sheet1.xml").decode()
    assert "<f>" not in markup
    assert "hyperlink" not in markup


def test_a_workbook_holds_as_text_what_excel_would_round(tmp_path):
    table = pl.DataFrame(
        {"long": [-(10**15) - 1], "short": [10**15 - 1], "day": [date(1850, 1, 2)]}
    )
    rows = sheet(write(table, tmp_path / "out.xlsx")).rows()
    assert rows == [("-1000000000000001", 10**15 - 1, "1850-01-02")]


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (pl.int_range(1_048_576, eager=True), "1,048,576 rows"),
        (["a" * 32_768], "32,768 characters"),
        (["🍮" * 16_384], "32,768 characters"),
    ],
    ids=["rows", "letters", "emoji"],
)
def test_what_excel_would_cut_short_is_refused(tmp_path, column, message):
    with pytest.raises(OutputError, match=message):
        write(pl.DataFrame({"cell": column}), tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())
