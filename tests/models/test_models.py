import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import orework as ow

STORED = Path(__file__).with_name("stored")
SALES = pl.DataFrame(
    {
        "order": [1, 1, 2, 2, 3],
        "sku": ["007", "8", "007", "8", "007"],
        "name": ["tea", "jam", "tea", "jam", "tea"],
    }
)


def mine(**options):
    columns = {"basket": "order", "item": "sku", "label": "name"}
    return ow.association_rules(SALES, **columns, min_count=2, p_value=True, **options)


@pytest.fixture
def saved(tmp_path):
    return shutil.copytree(STORED / "rules-v1", tmp_path / "model")


def test_a_model_opens_whole_on_any_engine(engine, tmp_path):
    rules = mine(engine=engine)
    rules.save(tmp_path / "model")
    for loaded in [ow.load(tmp_path / "model"), ow.load(tmp_path / "model", engine=engine)]:
        assert_frame_equal(loaded.table, rules.table)
        assert repr(loaded) == repr(rules)
        assert loaded.apply([["007"]]).table["item", "label"].rows() == [("8", "jam")]


def test_rules_stored_in_format_1_open():
    rules = ow.load(STORED / "rules-v1")
    assert rules.table["antecedent", "consequent_labels", "confidence"].rows() == [
        (["007"], ["jam"], 2 / 3),
        (["8"], ["tea"], 1.0),
    ]
    assert rules.summary.counts["baskets"] == 3


def test_no_rules_can_be_saved_too(tmp_path):
    ow.association_rules([[1], [2]], min_count=2).save(tmp_path / "model")
    assert len(ow.load(tmp_path / "model").apply([[1]])) == 0


def test_a_model_is_replaced_only_on_request(saved):
    with pytest.raises(ow.OutputError, match="overwrite=True"):
        mine(min_confidence=1).save(saved)
    assert len(ow.load(saved)) == 2
    mine(min_confidence=1).save(saved, overwrite=True)
    assert len(ow.load(saved)) == 1


@pytest.mark.parametrize("file", sorted(path.name for path in (STORED / "rules-v1").iterdir()))
@pytest.mark.parametrize("damage", ["cut", "flip", "remove"])
def test_any_damage_is_named(saved, file, damage):
    content = bytearray((saved / file).read_bytes())
    content[-10] ^= 1
    (saved / file).write_bytes(content[:50] if damage == "cut" else content)
    if damage == "remove":
        (saved / file).unlink()
    with pytest.raises(ow.InputError, match=f"(damaged|not a saved model).*{file}"):
        ow.load(saved)


def test_a_newer_format_asks_for_an_upgrade(saved):
    manifest = json.loads((saved / "manifest.json").read_text())
    (saved / "manifest.json").write_text(json.dumps(manifest | {"version": 99}))
    with pytest.raises(ow.InputError, match=r"format version 99, from a newer orework.*\nUpgrade"):
        ow.load(saved)


def test_a_folder_with_someone_elses_manifest_is_never_replaced(tmp_path):
    (tmp_path / "manifest.json").write_text("{}")
    with pytest.raises(ow.OutputError, match="never replaced"):
        mine().save(tmp_path, overwrite=True)


def test_what_a_model_gives_never_replaces_the_model(saved):
    offers = ow.load(saved).apply([["tea"]])
    with pytest.raises(ow.OutputError, match="would change the input"):
        offers.write(saved / "part-00000.rules.parquet")
    assert len(ow.load(saved))
