"""Each subcommand, from its options to its output."""

import inspect
import json
import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
import typer
from typer.testing import CliRunner

import orework
from orework.cli import app

COLUMNS = "orders.csv --basket order --item product"


@pytest.fixture(autouse=True)
def in_a_small_shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("orders.csv").write_text("order,product\n1,jam\n1,tea\n2,jam\n2,tea\n3,tea\n4,oats\n")
    Path("lines.txt").write_text("1 3 4 2 5\n2 3 5\n1 2 3 5\n2 5\n2 5 6 1\n1 2 3 4\n")


def run(line, status=0):
    done = CliRunner().invoke(app, line)
    assert done.exit_code == status, done.stderr
    return done


@pytest.mark.parametrize(
    ("command", "function"), [("itemsets", "frequent_itemsets"), ("rules", "association_rules")]
)
def test_every_option_of_the_python_call_is_a_flag(command, function):
    parameters = inspect.signature(getattr(orework, function)).parameters.values()
    keywords = {each.name for each in parameters if each.kind is each.KEYWORD_ONLY}
    flags = {option.name for option in typer.main.get_command(app).commands[command].params}
    assert keywords <= flags


def test_itemsets_go_down_a_pipe():
    done = run(f"itemsets {COLUMNS} --min-count 2 --exclude jam")
    assert done.stdout == 'items,count,support\n"[""tea""]",3,0.75\n'


def test_apriori_shows_its_passes():
    assert "joined" in run(f"itemsets {COLUMNS} --min-count 2 --algorithm apriori").stderr


def test_rules_are_saved_with_their_summary():
    run(f"rules {COLUMNS} --min-support 0.5 --min-confidence 1 -o out.parquet --summary run.json")
    rules = pl.read_parquet("out.parquet").select("antecedent", "consequent", "count")
    assert rules.rows() == [(["jam"], ["tea"], 2)]
    assert json.loads(Path("run.json").read_text())["rows_read"] == 6


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("orders.csv --basket order --item prodcut", "'product'"),
        ("missing.csv", "missing.csv"),
        (f"{COLUMNS} --min-support 5", "--min-support 0.05"),
        ("lines.txt --min-count 1 --max-results 3", "--max-results"),
    ],
)
def test_bad_input_leaves_earlier_output(line, message):
    Path("out.csv").write_text("old")
    assert message in run(f"itemsets {line} -o out.csv", status=2).stderr
    assert Path("out.csv").read_text() == "old"


def test_hadoop_apriori_writes_a_folder_for_each_pass():
    line = "hadoop apriori lines.txt out/pass 2 0.5 6"
    assert run(line).stdout == ""
    assert "[1, 2]\t4" in Path("out/pass2/part-r-00000").read_text().splitlines()
    assert "--overwrite" in run(line, status=2).stderr
    run(f"{line} --overwrite")


def test_a_plain_job_imports_no_library_that_it_does_not_need():
    command = [sys.executable, "-X", "importtime", "-m", "orework", "rules", *COLUMNS.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert re.search(r" polars\n", done.stderr)
    assert not re.findall(r" (pandas|matplotlib|jinja2|networkx|pyspark)\n", done.stderr)
