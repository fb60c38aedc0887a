"""Every file of a folder is checked, and no file is read while it changes."""

import json
from datetime import date, datetime

import polars as pl
import pytest

import orework as ow
from orework.engine.run import Run
from orework.io.read import Column, Role, open_source


def save_parts(folder, *tables, form="write_parquet"):
    for number, table in enumerate(tables):
        getattr(pl.DataFrame(table), form)(folder / f"part-{number}")
    return folder


@pytest.mark.parametrize("form", ["write_parquet", "write_ipc"])
@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (pl.Series([0.5], dtype=pl.Float32), [16_777_217.25], [0.5, 16_777_217.25]),
        ([True], [900], [1, 900]),
        (pl.Series([1], dtype=pl.Int8), [2.7], [1, 2.7]),
        (pl.Series([2**63], dtype=pl.UInt64), [-1], [2**63, -1]),
        ([7, 8], ["007", "0x08"], ["7", "8", "007", "0x08"]),
        ([None], [5.0], [None, 5]),
        ([[1]], [["01"]], [["1"], ["01"]]),
        (pl.Series(["a"], dtype=pl.Categorical), ["b"], ["a", "b"]),
        (
            [date(2024, 1, 2)],
            [datetime(2024, 1, 3, 4)],
            [datetime(2024, 1, 2), datetime(2024, 1, 3, 4)],
        ),
    ],
)
def test_types_meet_in_one_that_loses_nothing(tmp_path, form, first, second, expected):
    folder = save_parts(tmp_path, {"x": first}, {"x": second}, form=form)
    assert ow.extract(folder).table["x"].to_list() == expected


@pytest.mark.parametrize(
    ("first", "second"), [([2**53 + 1], [0.5]), ([date(2024, 1, 2)], [19_000]), ([[1]], [1])]
)
def test_types_that_do_not_meet_are_refused_if_they_are_read(read, tmp_path, first, second):
    folder = save_parts(tmp_path, {"id": [1], "x": first}, {"id": [2], "x": second})
    assert read(folder, {"id": Role.ID}).table["id"].to_list() == [1, 2]
    with pytest.raises(ow.InputError, match="holds 'x' as"):
        ow.extract(folder)


@pytest.mark.parametrize("form", ["write_parquet", "write_ndjson"])
def test_columns_that_only_some_files_have(read, tmp_path, form):
    narrow, wide = {"id": ["a"]}, {"y": ["5"], "id": ["b"]}
    folder = save_parts(tmp_path, narrow, wide, narrow, form=form)
    assert read(folder).table.rows() == [("a", None), ("b", "5"), ("a", None)]
    assert read(folder, {"y": Role.NUMBER}).table["y"].to_list() == [None, 5, None]


def test_small_files_that_are_read_together_keep_their_rows(read, save, tmp_path):
    for number in range(120):
        save(f"id,x\n{number},1\n\n{number},2\n", f"{number:03}.csv")
    save("x,id\n3,110\n4,110\n", "110.csv")
    ids = read(tmp_path).table["id"].to_list()
    assert ids == [str(number) for number in range(120) for _ in range(2)]
    for last, message in ("7,lots", ", column 'x': 'lots'"), ("7,1,2", " has 3 cells"):
        save(f"id,x\n7,1\n\n{last}\n", "057.csv")
        with pytest.raises(ow.InputError, match=rf"057\.csv, row 4{message}"):
            read(tmp_path, {"x": Role.NUMBER})


def test_json_keys_that_come_late(read, save):
    early = json.dumps({"id": "x" * 1000, "user": {"age": 1}}) + "\n"
    path = save(early * 1200 + json.dumps({"id": 2, "y": [3], "user": {"city": "Ulm"}}))
    assert ow.extract(path).table.row(-1) == ("2", None, "Ulm", ["3"])
    assert read(path, {"user.city": Role.ID}).table.rows() == [("Ulm",)]


@pytest.mark.parametrize("form", ["write_csv", "write_ndjson", "write_parquet"])
@pytest.mark.parametrize("change", ["append", "rename"])
def test_a_file_that_changes_after_it_was_opened(local_engine, tmp_path, form, change):
    path, other = tmp_path / "sales", tmp_path / "other"
    getattr(pl.DataFrame({"id": range(1000, 4000)}), form)(path)
    getattr(pl.DataFrame({"id": range(5000, 8000)}), form)(other)
    source = open_source(path, Run(local_engine), {})
    if change == "rename":
        other.replace(path)
    else:
        with path.open("ab") as stream:
            stream.write(b"half a li")
    with pytest.raises(ow.InputError, match="changed while it was being read"):
        source.read({"id": Column("id", Role.ID)})


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table", "records"])
def test_the_orients_of_pandas(save, orient):
    table = pl.DataFrame({"order": ["1", "1", "2"], "item": ["tea", None, "jam"]})
    found = ow.extract(save(table.to_pandas().to_json(orient=orient))).table
    assert found.drop("index", strict=orient == "table").equals(table)
