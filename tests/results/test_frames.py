"""Results in a workbook and in pandas, where people and other tools take them up."""

import sqlite3

import openpyxl
import pandas as pd

import orework as ow

LINES = (
    "order,buyer,sku,name\n1,7,22197,tea\n1,7,85,jam\n2,8,22197,tea\n2,8,85,jam\n3,9,22197,tea\n"
)


def test_a_sheet_has_a_frozen_header_filters_widths_and_number_formats(tmp_path):
    table = {"id": [12345], "count": [12345], "confidence": [0.5], "revenue": [1234.5678]}
    ow.extract(table).write(tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", "A1:D2")
    assert [cell.number_format for cell in sheet[2]] == ["General", "#,##0", "0.0%", "#,##0.00"]
    assert sheet["D2"].value == 1234.5678
    assert sheet.column_dimensions["C"].width > len("confidence")


def test_to_sql_stores_sets_as_text(tmp_path):
    (path := tmp_path / "lines.csv").write_text(LINES)
    sets = ow.frequent_itemsets(path, basket="order", item="name", min_count=2, min_size=2)
    with sqlite3.connect(":memory:") as database:
        sets.to_pandas().to_sql("sets", database)
        stored = pd.read_sql("SELECT items, count FROM sets", database)
    assert stored.to_numpy().tolist() == [["jam + tea", 2]]
