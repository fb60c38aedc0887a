"""Money, groups, periods and later orders, on the command line and in reports."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

import orework as ow
from orework.cli import app
from tests.baskets.samples import SHOP, shop_lines

COLUMNS = " ".join(f"--{name} {column}" for name, column in SHOP.items())


def rules(**options):
    return ow.association_rules("shop.parquet", **SHOP, min_count=3, **options)


@pytest.mark.parametrize(
    ("words", "call", "shown"),
    [
        ("--by store", lambda: rules(by="store"), "Revenue"),
        ("--groups kinds.parquet", lambda: rules(groups="kinds.parquet"), "2 groups"),
        ("--every quarter --compare", lambda: rules(every="quarter").compare(), "quarter before"),
        (
            "--by store --compare --group west --save model",
            lambda: rules(by="store").compare("west"),
            "the rest",
        ),
        ("--validate other.parquet", lambda: rules().validate("other.parquet"), "other baskets"),
        (
            "--within 60d --antecedent 1,2",
            lambda: rules(within="60d", antecedent=[1, 2]),
            "Followed by",
        ),
        (
            "--labels aisles.parquet --level aisle",
            lambda: rules(labels="aisles.parquet", level="aisle"),
            "jam",
        ),
    ],
)
def test_a_command_gives_the_rows_of_its_call(tmp_path, monkeypatch, words, call, shown):
    monkeypatch.chdir(tmp_path)
    shop_lines(0).write_parquet("shop.parquet")
    shop_lines(1).write_parquet("other.parquet")
    pl.DataFrame({"who": list("abcd"), "kind": list("xxyy")}).write_parquet("kinds.parquet")
    pl.DataFrame({"sku": range(6), "aisle": ["tea", "jam"] * 3}).write_parquet("aisles.parquet")
    line = f"rules shop.parquet {COLUMNS} --min-count 3 {words} -o out.parquet --report out.html"
    done = CliRunner().invoke(app, line)
    assert done.exit_code == 0, done.stderr
    expected = call().table
    assert len(expected)
    assert_frame_equal(pl.read_parquet("out.parquet").cast(expected.schema), expected)
    assert shown in (tmp_path / "out.html").read_text()
    assert (tmp_path / "model").exists() == ("--save" in words)
