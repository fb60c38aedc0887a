"""Whole recipes, from their file to their outputs."""

import csv
import datetime as dt
import gzip
import json
import sqlite3
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest
from typer.testing import CliRunner

import orework as ow
from orework.cli import app

RETAIL = Path(__file__).parents[2] / "examples" / "retail.toml"
RECIPE = """
[sources.people]
data = "people.csv"
decimal = ","

[sources.quotes]
data = "sqlite:///shop.db"
query = "quotes"
split_by = "id"

[customers]
source = "people"
id = "id"

[[join]]
source = "quotes"
roll_up = { quotes = { count = "*" } }

[segments]
columns = ["spend", "quotes"]
scale = "none"
k = 2

[[profile]]
source = "quotes"

[output]
members = "out/members.parquet"
"""
ALL_OUTPUTS = """
graph = "out/graph.graphml"
segments = "out/segments.csv"
centers = "out/centers.xlsx"
customers = "out/customers.parquet"
dump = "out/dump.txt"
files = "out/files"
model = "out/model"
"""


@pytest.fixture(autouse=True)
def job(tmp_path, monkeypatch):
    """The recipe's folder, which is not the working one."""
    monkeypatch.chdir(tmp_path)
    folder = Path("job")
    folder.mkdir()
    (folder / "recipe.toml").write_text(RECIPE)
    (folder / "people.csv").write_text("id;spend\n3;1,500\n1;900,000\n2;2,500\n")
    with closing(sqlite3.connect(folder / "shop.db")) as connection:
        connection.executescript(
            "CREATE TABLE quotes (id, premium);"
            "INSERT INTO quotes VALUES (3, 10), (3, 20), (2, 60), (NULL, 1)"
        )
    return folder


def run(line, status=0):
    done = CliRunner().invoke(app, f"segments {line}")
    assert done.exit_code == status, done.stderr
    return done


def test_from_sources_to_profiled_segments(job, engine):
    found = ow.run_recipe(job / "recipe.toml", engine=engine)
    members = pl.read_parquet(job / "out/members.parquet")
    assert members["id", "segment"].rows() == [("3", 0), ("1", 1), ("2", 0)]
    assert found.centers.rows() == [(0, pytest.approx(2), pytest.approx(1.5)), (1, 900, 0)]
    assert found.segments["premium_mean"].to_list() == [30, None]
    assert found.summary.rows_read == 3
    assert found.summary.left_out == {"quotes: blank id": 1}
    assert found.summary.counts["customers not in quotes"] == 1


def test_every_output_is_written_and_folders_are_replaced_only_if_asked(job):
    (job / "recipe.toml").write_text(RECIPE + ALL_OUTPUTS)
    run("--recipe job/recipe.toml --summary run.json")
    assert len(list((job / "out").iterdir())) == 8
    assert pl.read_parquet(job / "out/customers.parquet").row(0) == ("3", 1.5, 2)
    assert json.loads(Path("run.json").read_text())["counts"]["rows of quotes"] == 4
    predicted = ow.load(job / "out/model").predict({"spend": [3], "quotes": [1]})
    assert predicted.table["premium_mean"].to_list() == [30]
    assert "pass --overwrite" in run("--recipe job/recipe.toml", 2).stderr
    run("--recipe job/recipe.toml --overwrite")


def test_an_input_and_options_take_the_place_of_the_recipes():
    Path("new.csv").write_text("id;spend\n2;1\n3;2\n4;3\n")
    done = run("new.csv --recipe job/recipe.toml --k 1 --where 'spend < 3'")
    assert [line[:3] for line in done.stdout.splitlines()[1:]] == ["2,0", "3,0"]


@pytest.mark.parametrize(
    "line", ["-o job/people.csv", "--dump job/shop.db", "--summary job/recipe.toml"]
)
def test_no_source_is_written_over(line):
    assert "would change the input" in run(f"--recipe job/recipe.toml {line}", 2).stderr


def test_an_option_does_not_write_over_an_output_of_the_recipe():
    done = run("--recipe job/recipe.toml --dump job/out/members.parquet", 2)
    assert "would be lost" in done.stderr


def test_related_rows_of_no_customer_are_counted(job):
    (job / "people.csv").write_text("id;spend\n2;1\n5;2\n")
    note = ow.run_recipe(job / "recipe.toml").summary.notes[-1]
    assert note.endswith("Left out: 1 (blank id), 2 (no such customer).")


def test_a_repeated_customer_is_an_error(job):
    (job / "people.csv").write_text("id;spend\n3;1\n3;2\n2;5\n")
    assert "the id '3' is repeated" in run("--recipe job/recipe.toml", 2).stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("k = 2", "k = ", "is not a recipe in TOML: Invalid value (at line 22"),
        ("[[join]]", "[[joins]]", "there is no key 'joins'.\nThe closest: 'join'"),
        ("[[join]]", "[join]", "Begin it with [[join]]"),
        ("k = 2", "weight = 2", "[segments]: there is no key 'weight'.\nThe closest: 'weights'"),
        ('id = "id"', "", "[customers]: 'id' is missing"),
        ('id = "id"', "id = 1", "'id' is text, but got 1"),
        ('"spend", "quotes"', "1", "'columns' is a list of names"),
        ('source = "people"', 'source = "mysql://ann:hunter2@db"', "Those under [sources]"),
        ('split_by = "id"', 'password = "hunter2"', "The closest: 'password_env'"),
        ("people.csv", "${NO_SUCH_THING}", "the environment variable 'NO_SUCH_THING' is not set"),
        ("people.csv", "folk.csv", "job/folk.csv was not found.\nThe source is in"),
        ('count = "*"', 'count = "*", sum = "premium"', "exactly one of"),
        ('count = "*"', 'count = "*", by = "premium"', "there is no key 'by'"),
        ('count = "*"', 'latest = "premium"', "[join 1.roll_up.quotes]: 'by' is missing"),
        ('count = "*"', 'days_since = "premium", until = "now"', "'until' is a date"),
        ("[[profile]]", '[[profile]]\ncolumns = "price"', "has no column 'price'"),
        ("out/members.parquet", "people.csv", "would change the input"),
        ("members =", 'dump = "out/members.parquet"\nmembers =', "would be lost to"),
        ("members =", "graph =", "End it with .graphml"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(job, old, new, message):
    (job / "recipe.toml").write_text(RECIPE.replace(old, new))
    done = run("--recipe job/recipe.toml", 2)
    assert message in done.stderr
    assert "hunter" not in done.stderr
    assert not (job / "out").exists()


def test_there_must_be_an_input_or_a_recipe():
    assert "There is no input" in run("", 2).stderr
    assert "none.toml cannot be read: No such file" in run("--recipe none.toml", 2).stderr


def check_retail(path, open_text):
    bought, spent = defaultdict(list), defaultdict(float)
    days = []
    with open_text(path, "rt", encoding="utf-8") as file:
        for line in csv.DictReader(file):
            units, price = float(line["Quantity"]), float(line["UnitPrice"])
            spent[line["CustomerID"][:5]] += units * price
            days.append(day := dt.date.fromisoformat(line["InvoiceDate"][:10]))
            if line["CustomerID"] and units > 0:
                bought[line["CustomerID"][:5]].append((day, line["InvoiceNo"], units * price))
    today = max(days)

    found = ow.run_recipe(RETAIL, path)
    assert found.table["id"].to_list() == sorted(bought)
    for segment in found.segments.to_dicts():
        ids = found.table.filter(segment=segment["segment"])["id"]
        members = [bought[id] for id in ids]
        totals = {
            "recency": sum((today - max(lines)[0]).days for lines in members),
            "frequency": sum(len({invoice for _, invoice, _ in lines}) for lines in members),
            "spend": sum(spent[id] for id in ids),
        }
        for name, total in totals.items():
            assert segment[f"{name}_mean"] == pytest.approx(total / len(members))
    return found


def test_the_retail_example():
    lines = ["InvoiceNo,Quantity,InvoiceDate,UnitPrice,CustomerID,Country"] + [
        f"{n // 3},{n % 7 - 1},2011-{1 + n % 12:02}-20 09:30:00,1.25,{12000 + n * n % 23}.0,Peru"
        for n in range(200)
    ]
    Path("lines.csv").write_text("\n".join(lines))
    assert check_retail("lines.csv", open).k == 4


def test_the_retail_example_on_the_real_orders(public_data):
    assert len(check_retail(public_data / "baskets/online_retail.csv.gz", gzip.open)) == 4339
