"""Each format and kind of place gives the same rows."""

import bz2
import gzip
import io
import lzma
import os
import sys
import zipfile
from datetime import datetime
from threading import Thread

import fsspec
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.orc
import pytest
import xlsxwriter

from orework.engine.run import Run
from orework.errors import InputError, ParameterError
from orework.io.read import Role, open_source

TABLE = pl.DataFrame({"order": range(900), "item": ["tea", "007", "a name of some length"] * 300})
TEXT = TABLE.write_csv().encode()
ROLES = {"order": Role.NUMBER, "item": Role.ID}


def write_zip(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("sales/orders.csv", TEXT)
        archive.writestr("__MACOSX/._orders.csv", b"\0")


WRITERS = {
    "csv": TABLE.write_csv,
    "gzip": lambda path: path.write_bytes(gzip.compress(TEXT)),
    "bz2": lambda path: path.write_bytes(bz2.compress(TEXT)),
    "xz": lambda path: path.write_bytes(lzma.compress(TEXT)),
    "zstd": lambda path: path.write_bytes(pa.compress(TEXT, "zstd", asbytes=True)),
    "lz4": lambda path: path.write_bytes(pa.compress(TEXT, "lz4", asbytes=True)),
    "zip": write_zip,
    "parquet": lambda path: TABLE.write_parquet(path, row_group_size=400),
    "orc": lambda path: pyarrow.orc.write_table(pa.table(TABLE.to_dict(as_series=False)), path),
    "arrow": TABLE.write_ipc,
    "arrow stream": TABLE.write_ipc_stream,
    "json lines": TABLE.write_ndjson,
    "excel": TABLE.write_excel,
}


@pytest.fixture(params=WRITERS)
def saved(request, tmp_path):
    WRITERS[request.param](tmp_path / "data.xlsx")
    return (tmp_path / "data.xlsx").rename(tmp_path / "sales[1]")


def test_formats_are_told_by_their_content(read, saved):
    assert read(saved, ROLES).table.rows() == TABLE.rows()


def test_standard_input(read, saved, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(saved.read_bytes())))
    assert read("-", ROLES).table.rows() == TABLE.rows()


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe(read, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    Thread(target=(tmp_path / "pipe").write_bytes, args=[TEXT], daemon=True).start()
    assert read(tmp_path / "pipe", ROLES).table.rows() == TABLE.rows()


def test_a_file_that_was_cut_short_is_refused(read, saved):
    content = saved.read_bytes()
    saved.write_bytes(
        TEXT[: TEXT.rindex(b",")] if content == TEXT else content[: len(content) // 2 + 5]
    )
    with pytest.raises(InputError, match=r"sales\[1\]"):
        read(saved, ROLES)


@pytest.mark.parametrize(
    "convert",
    [
        pl.DataFrame.lazy,
        pl.DataFrame.to_arrow,
        pl.DataFrame.to_pandas,
        pl.DataFrame.to_dicts,
        lambda table: table.to_dict(as_series=False),
        lambda table: table.to_pandas().astype({"item": "category", "order": "Int64"})[::-1][::-1],
    ],
)
def test_tables_in_memory(read, convert):
    assert read(convert(TABLE), ROLES).table.rows() == TABLE.rows()


def test_pandas_columns_of_mixed_objects(read):
    frame = pd.DataFrame({0: [7, "7A", None, 8.0], "unused": object()}, index=[3, 3, 1, 0])
    assert read(frame, {"0": Role.ID}).table["0"].to_list() == ["7", "7A", "8"]


def test_a_clean_table_is_not_copied(read):
    found = read(TABLE, {"order": Role.ID, "item": Role.ID}).table
    for name in TABLE.columns:
        before, after = (pa.chunked_array(table[name]).chunk(0) for table in (TABLE, found))
        assert before.buffers()[1].address == after.buffers()[1].address


def test_data_of_another_kind(read):
    with pytest.raises(ParameterError, match="but got int"):
        read(7)
    with pytest.raises(ParameterError, match="separator= does not apply"):
        read(TABLE, separator=";")


def test_a_folder_of_parts(read, save, tmp_path):
    save("item,order\njam,2\n", "sales/shop=south%20east/part-0")
    save("order,item\n1,tea\n", "sales/shop=north/part-0")
    save("order,item\n", "sales/shop=north/part-1")
    save("\n", "sales/shop=north/part-2")
    for name in ("_SUCCESS", ".part-0.crc", "_temporary/part-0"):
        save(b"\0", f"sales/{name}")
    rows = [("1", "tea", "north"), ("2", "jam", "south east")]
    assert read(tmp_path / "sales").table.rows() == rows
    assert read(tmp_path / "sales/*/part-*").table.rows() == rows
    assert read(tmp_path / "sales", {"shop": Role.ID}).table.height == 2
    assert read(tmp_path / "sales", where="shop = 'north'").table.rows() == rows[:1]


def test_a_fault_in_a_later_part_names_that_file(read, save, tmp_path):
    save("order,item\n1,tea\n", "sales/a.csv")
    save("order,item\n2,tea\nlots,tea\n", "sales/b.csv")
    with pytest.raises(InputError, match=r"b\.csv, row 3, column 'order'"):
        read(tmp_path / "sales", ROLES)
    save("order,thing\n2,tea\n", "sales/b.csv")
    with pytest.raises(InputError, match=r"b\.csv has no column 'item'"):
        read(tmp_path / "sales", ROLES)


def test_inputs_are_recorded(local_engine, save, tmp_path):
    run, path = Run(local_engine), save(TEXT)
    open_source(tmp_path, run, {})
    assert run.inputs == [str(path), str(tmp_path)]


def test_a_url(read):
    with fsspec.open("memory://orework/sales.csv", "wb") as stream:
        stream.write(TEXT)
    assert read("memory://orework/sales.csv", ROLES).table.rows() == TABLE.rows()


def test_what_cannot_be_opened(read, save, tmp_path):
    with pytest.raises(InputError, match="holds no files"):
        read(tmp_path)
    with pytest.raises(InputError, match=r"none\.csv was not found"):
        read(tmp_path / "none.csv")
    with pytest.raises(InputError, match="orework extract"):
        read(save(b"SEQ\x06\x19org.apache.hadoop.io.Text"))
    with pytest.raises(InputError, match=r"^memory://ann@sales\.csv was not found"):
        read("memory://ann:secret@sales.csv")


def test_json_values_of_any_type_are_text(read, save):
    path = save('{"id": 1, "items": [1, "a"]}\n\n{"id": "x7"}\n{"id": 1234567890123456789}\n')
    assert read(path).table.rows() == [("1", ["1", "a"]), ("x7", []), ("1234567890123456789", [])]
    with pytest.raises(InputError, match="row 3, column 'id': 'x7'"):
        read(path, {"id": Role.NUMBER})


def test_a_json_value_that_is_no_list_is_not_dropped(read, save):
    path = save('{"items": ["a"]}\n' * 100_000 + '{"items": "b"}\n')
    with pytest.raises(InputError, match="row 100,001"):
        read(path)


def test_sheets(read, tmp_path):
    path = tmp_path / "sales.xlsx"
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as workbook:
        workbook.add_worksheet("Empty")
        sheet = workbook.add_worksheet("Sales")
        sheet.write("B2", "Sales report")
        day = datetime(2024, 2, 1)
        rows = [["id", "x", "day"], [17850, 2.55, day], ["007", 1, day], ["Total", 3.55]]
        for number, row in enumerate(rows, 4):
            sheet.write_row(f"B{number}", row)
        workbook.add_worksheet("Notes").write_column("A1", ["note", "hello"])
    found = read(path, {"id": Role.ID, "x": Role.NUMBER, "day": Role.TIME})
    assert found.table.rows() == [("17850", 2.55, day), ("007", 1, day)]
    assert "'Sales' was read" in found.summary.notes[0]
    assert (
        read(path, sheet="notes").table.rows() == read(path, sheet=3).table.rows() == [("hello",)]
    )
    with pytest.raises(InputError, match="row 5, column 'day'"):
        read(path, {"day": Role.NUMBER})
    with pytest.raises(InputError, match="Its sheets: 'Empty', 'Sales', 'Notes'"):
        read(path, sheet="Orders")


def test_executors_read_files(read_on_spark, save, tmp_path):
    found = read_on_spark(save(TEXT), ROLES, where='"order" >= 3')
    assert (found.table.rows(), found.blocks) == (TABLE[3:].rows(), 2)
    assert found.summary.left_out == {"where": 3}
    with pytest.raises(InputError, match="row 902, column 'order': 'lots'"):
        read_on_spark(save(TEXT + b"lots,tea\n"), ROLES)
    TABLE.write_parquet(tmp_path / "sales", row_group_size=400)
    assert read_on_spark(tmp_path / "sales", ROLES).table.rows() == TABLE.rows()


def test_spark_frames_and_catalog_tables(read_on_spark, spark):
    frame = spark.sql("SELECT id AS `order.no`, concat(' x', id) AS item FROM range(3)")
    frame.createOrReplaceTempView("reader_sales")
    roles, rows = {"ORDER.NO": Role.ID, "item": Role.ID}, [(0, "x0"), (1, "x1"), (2, "x2")]
    assert read_on_spark(frame, roles).table.rows() == rows
    assert read_on_spark("reader_sales", roles, where="item <> 'x0'").table.rows() == rows[1:]
