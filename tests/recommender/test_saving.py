"""Saved recommenders."""

import hashlib
import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import orework as ow
from tests.recommender.samples import table_of, tastes

STORED = Path(__file__).parents[1] / "models/stored/recommender-v1"


def test_a_recommender_stored_in_format_1_opens():
    model = ow.load(STORED)
    assert model.recommend("bo").table["item", "label", "source"].rows() == [
        ("8", "jam", "model"),
        ("9", "oats", "popular"),
    ]
    history = {"who": ["cy", "cy"], "sku": ["8", "9"], "stars": [4, 2]}
    assert model.apply(history).table.rows() == [("cy", "007", "tea", 1, 1.0, "model")]


@pytest.mark.parametrize("method", ["rp3beta", "ease", "cooccurrence"])
def test_a_model_serves_the_same_after_loading(local_engine, method, tmp_path):
    table = table_of(tastes(60, 30, 10))
    model = ow.fit_recommender(table, method=method, labels={1: "one"}, engine=local_engine)
    model.save(tmp_path / "model")
    loaded = ow.load(tmp_path / "model")
    assert repr(loaded) == repr(model)
    for ask in [lambda it: it, lambda it: it.recommend(), lambda it: it.apply({1: 2, 6: 5})]:
        assert_frame_equal(ask(loaded).table, ask(model).table, check_exact=True)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("weights", lambda table: table.head(2)),
        ("weights", lambda table: table.drop("values")),
        ("weights", lambda table: table.with_columns(pl.col("items").list.eval(pl.element() + 2))),
        ("weights", lambda table: table.with_columns(pl.col("values").list.head(0))),
        (
            "histories",
            lambda table: table.with_columns(pl.col("items").list.eval(pl.element() + 1)),
        ),
        ("histories", lambda table: table.cast({"items": pl.List(pl.Int8)})),
        ("histories", lambda table: table.drop("user")),
        ("items", lambda table: table.head(2)),
    ],
)
def test_parts_that_do_not_fit_never_reach_a_kernel(tmp_path, name, change):
    """The checksums are made to match, as they would after a faulty tool had rewritten a model."""
    folder = shutil.copytree(STORED, tmp_path / "model")
    manifest = json.loads((folder / "manifest.json").read_text())
    [file] = manifest["tables"][name]
    change(pl.read_parquet(folder / file)).write_parquet(folder / file)
    manifest["tables"][name][file] = hashlib.sha256((folder / file).read_bytes()).hexdigest()
    del manifest["checksum"]
    manifest["checksum"] = hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()
    (folder / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(ow.InputError, match=r"is damaged: (its|a) (?!manifest)"):
        ow.load(folder)


def test_a_model_of_format_1_applies_as_it_always_did():
    model = ow.load(STORED)
    known, unknown = ({"who": [user], "sku": ["9"]} for user in ["bo", "nobody"])
    assert model.apply(known).table["item"].equals(model.apply(unknown).table["item"])
