"""Delimited text, as people save it."""

import csv
import io

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orework.engine import Threads
from orework.engine.run import Run
from orework.errors import InputError, OreworkError, ParameterError
from orework.io.read import Role, open_source
from orework.io.read.delimited import PieceReader
from orework.io.read.pieces import Piece

PLAIN = "order,item,price\n1,tea,2\n1,jam,3\n2,tea,2\n"
ROWS = [("1", "tea", "2"), ("1", "jam", "3"), ("2", "tea", "2")]
ROLES = dict.fromkeys(("order", "item", "price"), Role.TEXT)

FORMS = {
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "colons": PLAIN.replace(",", "::"),
    "spaces": PLAIN.replace(",", "   ").replace("\n", " \n "),
    "padding": PLAIN.replace(",", " ,  "),
    "padded quotes": PLAIN.replace(",tea,", ', "tea" ,'),
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "no final line end": PLAIN.rstrip(),
    "bom": "\ufeff" + PLAIN,
    "blank rows": "\n" + PLAIN.replace("\n1,jam", "\n\n,,\n  \n1,jam") + "\n\n",
    "title": "Sales report\n" + PLAIN,
    "padded title": "Sales report,,\n,,\n" + PLAIN,
    "metadata": "Exported:,2024-01-31\nBy:,Ann\n" + PLAIN,
    "title as wide as the table": "Sales, north, 2024\n\n" + PLAIN,
    "comments": "# Sales\n# 2024\n" + PLAIN,
    "sep line": "sep=;\n" + PLAIN.replace(",", ";"),
    "totals": PLAIN + "\nTotal,,7\n\n",
    "separators at the ends": PLAIN.replace("\n", ",\n"),
    "separators at the ends of the rows": PLAIN.replace("\n", ",\n").replace("price,", "price"),
    "header in capitals": PLAIN.replace("order,item", " ORDER , Item"),
    "repeated header": PLAIN.replace("2,tea", "order,item,price\n2,tea"),
    "index": ",order,item,price\n0,1,tea,2\n1,1,jam,3\n2,2,tea,2\n",
}


def long_file(rows=2000, line_end="\n"):
    return line_end.join(["order,item", *(f"{row},item {row % 7}" for row in range(rows)), ""])


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_rows(read, save, form):
    assert read(save(FORMS[form]), ROLES).table.rows() == ROWS


def test_what_is_skipped_is_told(read, save):
    summary = read(save("Sales\n\n" + PLAIN + "Total,,7\n")).summary
    assert (summary.rows_read, summary.left_out) == (4, {"totals row": 1})
    assert summary.notes[0].endswith("the rows begin on line 3.")


def test_a_last_row_with_other_words_is_no_totals_row(read, save):
    assert read(save(PLAIN + "Total,oil,7\n")).table.height == 4


def test_quotes(read, save):
    path = save('n,text\n1,"a, ""b""\r\nc"\n2,5" nail\n3,"Weird Al" sings\n4,""\n')
    assert read(path).table["text"].to_list() == [
        'a, "b"\r\nc',
        '5" nail',
        '"Weird Al" sings',
        None,
    ]


@pytest.mark.parametrize(
    ("content", "reading", "columns", "height"),
    [
        ("1,tea\n2,jam\n", {}, ["column_1", "column_2"], 2),
        ("low,yes\nlow,no\n", {}, ["column_1", "column_2"], 2),
        ("1,,\n2,3,4\n5,6,7\n", {}, ["column_1", "column_2", "column_3"], 3),
        ("ann,tea\nbob,jam\n", {"header": False}, ["column_1", "column_2"], 2),
        ("ann,tea\nbob,jam\n", {"names": ["who", "what"]}, ["who", "what"], 2),
        ("id,item\n1,jam\n", {"names": ["who", "what"]}, ["who", "what"], 1),
        ("id,2023\n1,5\n", {}, ["id", "2023"], 1),
        ("2023,2024\n1,5\n", {"header": True}, ["2023", "2024"], 1),
        ("a,a,,b\n1,2,3,4\n", {}, ["a", "a_2", "column_3", "b"], 1),
        ("item\nwhole milk\ntea\n", {}, ["item"], 2),
        ("a~b\n1~2\n", {"separator": "~"}, ["a", "b"], 1),
        ("a,b\tc\n1,2\t3\n", {"separator": "tab"}, ["a,b", "c"], 1),
    ],
)
def test_header_and_names(read, save, content, reading, columns, height):
    table = read(save(content), **reading).table
    assert (table.columns, table.height) == (columns, height)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_must_be_named(read, save, encoding):
    path = save("Café report\norder,item\n1,crème\n2,thé\n".encode(encoding))
    assert read(path, encoding=encoding).table["item"].to_list() == ["crème", "thé"]
    with pytest.raises(InputError, match="encoding="):
        read(path)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (b"7,tea,jam", "row 20,002 has 3 cells, but the table has 2 columns"),
        (b"7,tea,", "row 20,002 has 3 cells"),
        (b"7", "row 20,002 has 1 cell,"),
        (b'7,"tea', "row 20,002 opens a quote that is not closed"),
        (b'7,"tea\n8,"jam"', "row 20,002 opens a quote that is not closed"),
        (b"7,th\xe9", "row 20,002 is not utf-8 text"),
    ],
)
def test_a_bad_row_is_named(read, save, row, message):
    path = save(long_file(20_000).encode() + row + b"\n9,oil\n")
    with pytest.raises(InputError, match=f"input.csv, {message}"):
        read(path, {"order": Role.ID})


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_byte_ranges_hold_every_row_once(read, save, local_engine, line_end):
    for rows in range(500, 512):
        found = read(save(long_file(rows, line_end) + f"({rows} rows)"))
        assert found.table["order"].to_list() == [str(row) for row in range(rows)]
        assert found.blocks == local_engine.shards


def test_line_breaks_in_quotes_survive_ranges_chunks_and_threads(read, save, local_engine):
    table = pl.DataFrame({"n": [str(row) for row in range(4000)], "note": "1,a\n" * 40 + "end"})
    path = save(table.write_csv())
    assert read(path).table.equals(table)
    origin = open_source(path, Run(local_engine), {}).origin
    reader = PieceReader(Piece(origin.files[0]), origin.spec, table.columns, {}, Threads(2), 1500)
    assert pl.concat(part.table for part in reader.read()).equals(table)


def test_a_separator_that_the_head_lacks_is_not_ignored(read, save):
    path = save("whole milk\n" * 10_000 + "tea,jam\n")
    with pytest.raises(InputError, match='row 10,001 has the first ","'):
        read(path, layout="lines")
    assert read(path, layout="lines", separator=",").table["cells"][0].to_list() == ["whole milk"]


@pytest.mark.parametrize("content", ["", "\n \n", "order,item\n", "# nothing\n", ",,\n"])
def test_no_rows(read, save, content):
    with pytest.raises(InputError, match=r"is empty|has no rows"):
        read(save(content))


def test_a_wrong_column_lists_the_closest(read, save):
    with pytest.raises(InputError, match=r"no column 'itme'.\nThe closest: 'item'"):
        read(save(PLAIN), {"itme": Role.ID})
    with pytest.raises(InputError, match="No header was found"):
        read(save("1,2\n"), {"item": Role.ID})


@pytest.mark.parametrize(
    ("reading", "message"),
    [
        ({"separator": '"'}, "separator is one or more characters"),
        ({"layout": "grid"}, "layout is one of table, lines"),
        ({"header": "yes"}, "header is True or False"),
        ({"names": "a,b,c"}, "names is a list"),
        ({"names": ["a"]}, "but the rows have 3 cells"),
        ({"decimal": ";"}, "decimal is"),
        ({"encoding": "klingon"}, "encoding is the name"),
        ({"sheet": "Sales"}, "not a workbook"),
    ],
)
def test_bad_options(read, save, reading, message):
    with pytest.raises(ParameterError, match=message):
        read(save(PLAIN), **reading)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("text") / "input.csv"


@given(
    rows=st.lists(st.lists(st.text('ab é,;"\t\r\n', max_size=20), min_size=3, max_size=3)),
    separator=st.sampled_from(",;\t"),
    line_end=st.sampled_from(["\n", "\r\n"]),
)
def test_reads_what_the_csv_module_writes(read, scratch, rows, separator, line_end):
    rows = [["0", "1", "2"], *rows]
    content = io.StringIO()
    csv.writer(
        content, delimiter=separator, quoting=csv.QUOTE_ALL, lineterminator=line_end
    ).writerows(rows)
    scratch.write_bytes(content.getvalue().encode())
    expected = [
        tuple(cell.strip() or None for cell in row) for row in rows if "".join(row).strip(" ")
    ]
    assert read(scratch, separator=separator, header=False).table.rows() == expected


@settings(max_examples=300)
@given(
    pieces=st.lists(st.sampled_from([*'a1,;:|"\t \r\n#{[\0é', "::", "Total", "\ufeff", "x" * 13])),
    layout=st.sampled_from(["table", "lines"]),
    header=st.sampled_from([None, True, False]),
)
def test_any_text_gives_rows_or_an_error_of_ours(read, scratch, pieces, layout, header):
    scratch.write_bytes("".join(pieces).encode())
    try:
        found = read(scratch, layout=layout, header=header)
    except OreworkError:
        return
    assert 0 < found.table.height <= found.summary.rows_read <= len(pieces)
