"""Files that could be misread: each gives the right rows, or an error that settles the doubt."""

import json
import sqlite3
from contextlib import closing
from datetime import datetime
from fractions import Fraction
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest

import orework as ow
from orework import checks
from tests.io.sniff.samples import BASKETS, TABLES, answer, as_text

LINES = as_text(BASKETS)
CARTS = pl.DataFrame({"id": range(100, 130), "cart": BASKETS})


def joined(mark):
    return CARTS.with_columns(pl.col("cart").list.join(mark))


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("\ufeff" + LINES.replace("\n", ",,\r\n"), {}),
        (f"```\n{LINES}```\n", {}),
        (joined(",").select("cart").write_csv(include_header=False), {}),
        (joined(", ").write_csv(), {"basket": "id", "item": "cart"}),
        (joined("|").write_csv(), {"item": "cart"}),
        (pd.DataFrame({"cart": BASKETS}).to_csv(), {"item": "cart"}),
        (json.dumps(BASKETS), {}),
        (json.dumps(BASKETS, indent=2), {}),
        ("".join(json.dumps(basket) + "\n" for basket in BASKETS), {}),
        (json.dumps([{"lines": [{"sku": i} for i in b]} for b in BASKETS]), {"item": "lines.sku"}),
    ],
    ids=range(10),
)
def test_forms_of_baskets(save, local_engine, text, columns):
    found = answer("baskets", save(text), engine=local_engine, **columns)
    assert found == answer("baskets", BASKETS)


def test_names_with_commas_are_not_split(save):
    names = ["Shirt, red", "Shirt, blue", "Hat, red", "Hat, blue"]
    path = save(as_text([["id", "name"], *enumerate(names)]))
    found = ow.frequent_itemsets(path, basket="id", item="name", min_count=1)
    assert sorted(found.table["items"].explode()) == sorted(names)


@pytest.mark.parametrize("title", ["Shop report,,\n,,\n", "Items\n"])
def test_a_title_above_basket_lines_is_no_basket(save, title):
    path = save(title + LINES)
    with pytest.raises(
        ow.InputError, match=r'begin with the title(?s:.*)layout="lines" and header'
    ):
        answer("baskets", path)
    assert answer("baskets", path, layout="lines", header=True) == answer("baskets", BASKETS)


ORDERS = TABLES["orders"].select("order_id", "item")
NUMBERED = ORDERS.with_columns(pl.col("item").rank("dense"))


@pytest.mark.parametrize(
    "table",
    [
        ORDERS,
        ORDERS.head(4),
        TABLES["orders"],
        NUMBERED,
        NUMBERED.with_columns(pl.col("order_id") - 1000, quantity=1),
        NUMBERED.sample(fraction=1, shuffle=True, seed=1),
        ORDERS.with_columns(pl.format("order {}", "order_id"), pl.format("a {}", "item")),
    ],
    ids=range(7),
)
def test_order_lines_without_a_header_are_no_basket_lines(save, table):
    path = save(table.write_csv(include_header=False))
    for told in {}, {"header": False}:
        with pytest.raises(ow.InputError, match=r'(?s)without a header.*basket="column_1"'):
            answer("baskets", path, **told)
    found = answer("baskets", path, basket="column_1", item="column_2")
    assert found == answer("baskets", table.cast(pl.String), basket="order_id", item="item")
    assert ow.frequent_itemsets(path, layout="lines", min_count=1).summary.counts["baskets"] == len(
        table
    )


@pytest.mark.parametrize("size", [2, 3, 8])
@pytest.mark.parametrize("items", [10, 1000])
def test_baskets_of_one_size_are_no_order_lines(save, size, items):
    random = np.random.default_rng(size)
    baskets = [sorted(random.choice(items, size, replace=False)) for _ in range(200)]
    found = ow.frequent_itemsets(save(as_text(baskets, " ")), min_count=2)
    assert found.summary.counts["baskets"] == 200


TRIANGLE = "ann bob\nbob cy\ncy ann\n"


@pytest.mark.parametrize(
    ("text", "vertices"),
    [
        ("payer payee\n" + TRIANGLE, "ann bob cy"),
        ("user friend\n" + TRIANGLE, "ann bob cy"),
        ("giver taker\nu1 u2\nu2 u3\nu3 u1\n", "u1 u2 u3"),
        ("a 1\n1 2\n2 3\n", "1 2 3 a"),
        ("a,1\n2,3\n4,5\n", "1 2 3 4 5 a"),
        ("node1,node2\nnode2,node3\nnode4,node5\n", "node1 node2 node3 node4 node5"),
        ("root,n1\nn1,n2\nn2,n3\nn3,n4\n", "n1 n2 n3 n4 root"),
        ("Id,Source,Target\n7,ann,bob\n8,bob,cy\n", "ann bob cy"),
        ("day,from,to\n2024-01-31,ann,bob\n2024-02-01,bob,cy\n", "ann bob cy"),
        ("0,1\n" + TRIANGLE.replace(" ", ","), "ann bob cy"),
        (",0,1\n0,7,8\n1,8,9\n", "7 8 9"),
        ("Exported:,2024-01-31\nsource,target\nann,bob\nbob,cy\n", "ann bob cy"),
    ],
)
def test_the_first_row_of_edges(save, text, vertices):
    assert ow.find_communities(save(text)).table["vertex"].to_list() == vertices.split()


def test_edges_that_only_an_option_settles(save):
    path = save("giver taker\n" + TRIANGLE)
    with pytest.raises(ow.InputError, match="Pass header=True if it names the columns"):
        ow.find_communities(path)
    assert [len(ow.find_communities(path, header=told)) for told in (True, False)] == [3, 5]
    with pytest.raises(ow.InputError, match="with source= and target="):
        ow.find_communities(save("who,whom,from,to\nann,bob,2020,2024\n"))


@pytest.mark.parametrize(
    ("text", "columns", "rows"),
    [
        ("name,2023,2024\nAnn,5,6\nBob,7,8\n", "name 2023 2024", 2),
        ("name,2024-01,2024-02\nAnn,5,6\nBob,7,8\n", "name 2024-01 2024-02", 2),
        ("Ann,2001,2002\nBob,1999,2020\n", "column_1 column_2 column_3", 2),
        ("0,1\n1.5,2.5\n3.5,4.5\n5.5,6.5\n", "0 1", 3),
        ("0,1\n1,2\n3,4\n5,6\n", "column_1 column_2", 4),
        ("17,lots,3.5\n18,2,4.5\n19,3,1.5\n", "column_1 column_2 column_3", 3),
        ("C1,tea,2\n2,tea,2\n3,jam,1\n", "column_1 column_2 column_3", 3),
    ],
)
def test_headers_of_figures_and_data_with_words(save, text, columns, rows):
    table = ow.extract(save(text)).table
    assert (table.columns, len(table)) == (columns.split(), rows)


@pytest.mark.parametrize("last", ["Ann Lee,,", "Total Energies,5,6", '"Ann\n\nSource: x",5,6'])
def test_a_last_row_that_is_no_footer_stays(save, last):
    assert len(ow.extract(save(f"name,x,y\nBob,1,2\n{last}\n"))) == 2


@pytest.mark.parametrize("cell", ["1.23457E+18", "1,23457E+18", "1.234567890123457e+18", "#REF!"])
def test_ids_that_a_spreadsheet_has_lost_are_refused(save, local_engine, cell):
    path = save(f"order;item\n7;tea\n{cell};jam\n")
    with pytest.raises(ow.InputError, match=r"row 3, column 'order': .* is not an id"):
        answer("baskets", path, basket="order", item="item", engine=local_engine)


def test_ids_that_an_export_has_shielded(save):
    path = save('a,b\n="007",7\n007,1E+2\n')
    assert ow.find_communities(path).table["vertex"].to_list() == ["007", "1E+2", "7"]


def test_ids_that_differ_by_case_are_reported_or_merged(local_engine):
    table = {"id": ["ann", "Bob", "Ann"], "item": ["tea", "jam", "oil"], "x": [1, 2, 4]}
    calls = {
        "baskets": partial(ow.frequent_itemsets, basket="id", item="item"),
        "users": partial(ow.fit_recommender, user="id", item="item"),
        "customers": partial(ow.find_segments, id="id", k=1),
    }
    for noun, call in calls.items():
        notes = call(table, engine=local_engine).summary.notes
        assert f"2 {noun} differ only by case, such as 'Ann' and 'ann'" in " ".join(notes)
        if noun != "customers":
            assert call(table, ignore_case=True).summary.counts[noun] == 2


def test_an_item_that_may_mean_none_is_reported():
    notes = ow.frequent_itemsets([["tea", "NONE"]], min_count=1).summary.notes
    assert "One of the items is 'NONE'" in notes[0]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["$5", "6", "€7"], "'€7' is not in the unit of '\\$5'"),
        (["5%", "0", "7"], "'7' is not in the unit of '5%'"),
        (["5", "6", "#DIV/0!"], "'#DIV/0!' is not a number"),
        (["5", "6", "inf"], "'inf' is not a number"),
    ],
)
def test_numbers_that_do_not_belong_together(local_engine, cells, message):
    with pytest.raises(ow.InputError, match=f"row 3, column 'x': {message}"):
        ow.find_segments({"x": cells, "y": [1, 2, 4]}, k=1, engine=local_engine)


def test_dates_that_a_spreadsheet_half_converted():
    days = {"day": ["2024-02-01", "13/02/2024", "2024-02-04"]}
    centers = ow.find_segments(days, k=1, date_format="%d/%m/%Y").centers
    assert centers["day"].to_list() == [datetime(2024, 2, 6)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"x": 1}\n{"x": 2\n{"x": 3}\n', "row 2 is not valid JSON"),
        ('{"x": 1}\n\n{"x": "2}\n{"x": 3}\n', "row 3 is not valid JSON"),
        ('{"x": 1}\r\n{"x": None}\r\n', "row 2 is not valid JSON"),
        ('{"x": 1}\n[2]\n', "row 2 is not valid JSON"),
        ('[{"x": 1}, {"x": 2}', "row 3 is not valid JSON"),
        ('[{"x": 1}] [{"x": 2}]', "row 2 is not valid JSON"),
        ('{\n"x": 1\n}\n{\n"x": -Infinity\n}\n', "row 4, column 'x': 'inf' is not a number"),
        ('[{"x": 1}, {"x": NaN}, {"x": Infinity}]', "row 3, column 'x': 'inf' is not a number"),
    ],
)
def test_a_bad_record_is_named(save, text, message):
    with pytest.raises(ow.InputError, match=message):
        ow.find_segments(save(text), k=1)


def test_nested_records_give_dotted_columns(save):
    records = [{"user": {"id": 1, "*": "NaN"}, "lines": [{"sku": "a"}, {}]}, {"user": None}]
    table = ow.extract(save(json.dumps(records))).table
    assert table.to_dict(as_series=False) == {
        "user.id": ["1", None],
        "user.*": ["NaN", None],
        "lines.sku": [["a", None], []],
    }


@pytest.mark.parametrize("start", ["<!DOCTYPE html>\n<html>", '<?xml version="1.0"?>', "%PDF-1.7"])
def test_documents_are_no_basket_lines(save, start):
    with pytest.raises(ow.InputError, match="its table as xlsx or CSV"):
        answer("baskets", save(start + "\ntea jam\n", "report.xls"))


def test_sqlite(tmp_path, local_engine):
    path, long = tmp_path / "shop.db", 2**53 + 1
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE sales (id, price)")
        database.executemany("INSERT INTO sales VALUES (?, ?)", [(long, 1), (2.0, 2.5)])
    with pytest.raises(ow.InputError, match=r"is a SQLite database.\n.*with query="):
        ow.extract(path)
    for split in {}, {"split_by": "price", "parts": 2}:
        table = ow.extract(path, query="sales", engine=local_engine, **split).table
        assert table.rows() == [(str(long), 1.0), ("2.0", 2.5)]


@pytest.mark.parametrize("name", ["*", "^a.*$"])
@pytest.mark.parametrize("form", ["write_parquet", "write_ipc", "write_ndjson", "write_csv"])
def test_a_column_whose_name_is_a_pattern(tmp_path, name, form):
    getattr(pl.DataFrame({"an order": [1, 1], name: ["tea", "jam"]}), form)(tmp_path / "sales")
    assert len(answer("baskets", tmp_path / "sales", basket="an order", item=name)) == 3


def test_boolean_ids_can_be_looked_up():
    model = ow.fit_recommender({"user": [True, True, False, False], "item": list("abac")})
    assert model.recommend([True], n=1).table["item", "source"].rows() == [("c", "model")]


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx", "jsonl"])
def test_text_like_formulas_is_read_back_as_it_was_written(tmp_path, ending):
    table = pl.DataFrame({"=name": ["=1+1", "'=1+1", "-2+3", "-5", "'t Hof"], "n": list("12345")})
    ow.extract(table).write(tmp_path / f"out.{ending}")
    assert ow.extract(tmp_path / f"out.{ending}").table.equals(table)


def test_an_index_is_pointed_out():
    with pytest.raises(ow.InputError, match=r"Call reset_index\(\)"):
        ow.find_segments(TABLES["customers"].to_pandas().set_index("customer_id"), id="customer_id")


@pytest.mark.parametrize(
    ("kind", "wrong", "right"),
    [
        ("orders", "min_suport", "min_support"),
        ("ratings", "neighbours", "neighbors"),
        ("edges", "assignall", "assign_all"),
        ("customers", "weight", "weights"),
        ("decisions", "methods", "method"),
        ("orders", "seperator", "separator"),
    ],
)
def test_a_misspelt_option_lists_the_closest(kind, wrong, right):
    with pytest.raises(ow.ParameterError, match=f"no option {wrong}.\nThe closest: {right},"):
        answer(kind, TABLES[kind], **{wrong: 1})


def test_narrow_floats_as_options():
    assert checks.share("share", np.float32(0.28)) == Fraction(7, 25)
    assert checks.share("share", np.float32(1 / 3)) == Fraction(1, 3)
    assert checks.number("number", np.float32(0.1)) == 0.1
    assert checks.whole_number("count", np.float32(3)) == 3
