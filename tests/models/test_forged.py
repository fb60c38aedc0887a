"""A model whose checksums were made anew is refused for what it holds."""

import hashlib
import json
import shutil
from pathlib import Path

import polars as pl
import pytest

import orework as ow
from tests.models.damage import seal

STORED = Path(__file__).with_name("stored")


def copy(kind, tmp_path):
    folder = shutil.copytree(STORED / f"{kind}-v1", tmp_path / "model")
    return folder, json.loads((folder / "manifest.json").read_text())


def codes(name, values, dtype):
    return pl.lit(values, pl.List(dtype)).alias(name)


@pytest.mark.parametrize(
    ("kind", "table", "column", "fault"),
    [
        ("rules", "rules", codes("antecedent", [2], pl.UInt8), "no set of its items"),
        ("rules", "rules", codes("antecedent", [-1], pl.Int8), "no set of its items"),
        ("rules", "rules", codes("antecedent", [1, 0], pl.UInt8), "no set of its items"),
        ("rules", "rules", pl.col("count") * 9, "counts do not fit"),
        ("rules", "items", pl.lit("twin").alias("id"), "items are unsound"),
        ("recommender", "weights", codes("items", [9], pl.UInt16), "not there|is missing"),
        ("recommender", "histories", pl.col("items").list.reverse(), "out of order"),
        ("segments", "members", pl.col("segment") + 2, "a member"),
        ("segments", "centers", pl.col("size") * 0, "a size"),
        ("actions", "terms", codes("items", [1, 0], pl.UInt32), "a term is malformed"),
        ("actions", "rules", pl.col("effect").cast(pl.String), "no number"),
    ],
)
def test_a_table_that_breaks_an_assumption(tmp_path, kind, table, column, fault):
    folder, manifest = copy(kind, tmp_path)
    path = folder / f"part-00000.{table}.parquet"
    pl.read_parquet(path.read_bytes()).with_columns(column).write_parquet(path)
    manifest["tables"][table][path.name] = hashlib.sha256(path.read_bytes()).hexdigest()
    seal(folder, manifest)
    with pytest.raises(ow.InputError, match=f"damaged: .*({fault})"):
        ow.load(folder)


def test_no_file_outside_the_folder_is_read(tmp_path):
    folder, manifest = copy("rules", tmp_path)
    [(name, checksum)] = manifest["tables"]["items"].items()
    (folder / name).rename(tmp_path / name)
    manifest["tables"]["items"] = {f"../{name}": checksum}
    seal(folder, manifest)
    with pytest.raises(ow.InputError, match="no sound files"):
        ow.load(folder)
