"""Whatever a recipe holds, running it gives a result or an `OreworkError`.

For a longer run, set OREWORK_FUZZ to the number of rounds.
"""

import datetime as dt
import os
import tomllib
from contextlib import suppress
from pathlib import Path
from random import Random

import pytest

import orework as ow
from orework.recipes.recipe import OUTPUTS, SETTINGS, SOURCE_OPTIONS
from tests.models.damage import damaged_bytes, damaged_tree

ROUNDS = int(os.environ.get("OREWORK_FUZZ", 150))

RECIPE = """
[sources]
people = { data = "people.csv", where = "age > 0" }
lines = { data = "lines.csv", decimal = "." }
towns = { data = "towns.csv" }

[customers]
source = "people"
id = "id"
columns = { years = "age", zip = "zip" }

[[join]]
source = "lines"
on = "who"
roll_up.orders = { count = "*" }
roll_up.spend = { sum = "price", times = "units" }
roll_up.last = { latest = "sku", by = "day" }
roll_up.idle = { days_since = "day", until = 2024-12-31 }

[[join]]
source = "towns"
key = "zip"
look_up = true

[segments]
columns = ["years", "spend", "town"]
k = 2
weights = { spend = 2 }

[[profile]]
source = "lines"
on = "who"
columns = ["sku"]

[[profile]]
categories = ["zip"]

[output]
members = "out/members.csv"
"""
FILES = {
    "people.csv": "id,age,zip\n1,30,A1\n2,41,b2\n3,25,A1\n4,60,\n",
    "lines.csv": "who,sku,price,units,day\n1,tea,2.5,1,2024-01-13\n2,jam,3,2,2024-02-14\n",
    "towns.csv": "zip,town\na1,Ash\nB2,Bath\n",
}
# None of them leads out of the test's folder.
VALUES = [
    *(True, False, 0, 1, -1, 3, 2**63 - 1, 0.5, 1e308, float("nan"), float("inf")),
    *(
        dt.date(1, 1, 1),
        dt.time(12),
        dt.datetime(2024, 1, 1),
        "",
        " ",
        "*",
        "^.*$",
        "\0",
        "x" * 300,
    ),
    *("id", "age", "zip", "day", "price", "who", "segment", " key", "people", "lines", "canopy"),
    *("people.csv", "out/a.csv", "out/a.graphml", "out", "${NOT_SET}", "robust", "%Y", ";"),
    *([], {}, [[]], [{}], [1], ["id", "id"], ["day"], {"age": "id"}, {"years": -1}, {"": 1}),
    *({"town": {"Ash": 2}}, {"max": "sku"}, {"mean": "day"}, {"commonest": "price"}),
]


@pytest.fixture(autouse=True)
def in_a_folder_of_sources(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)


def damaged(random):
    """A recipe as a dict or a file, with one mistake in its tables, options or text."""
    recipe, roll = tomllib.loads(RECIPE), random.random()
    if roll < 0.15:
        Path("recipe.toml").write_bytes(damaged_bytes(RECIPE.encode(), random).replace(b"/", b"_"))
        return "recipe.toml"
    if roll < 0.6:
        return damaged_tree(recipe, random, VALUES)
    table, keys = random.choice(
        [
            (recipe["segments"], SETTINGS),
            (recipe["output"], OUTPUTS),
            (random.choice(list(recipe["sources"].values())), SOURCE_OPTIONS),
        ]
    )
    table[random.choice(keys)] = random.choice(VALUES)
    return recipe


@pytest.mark.filterwarnings("ignore")
def test_a_damaged_recipe_runs_or_is_refused():
    assert len(ow.run_recipe(tomllib.loads(RECIPE))) == 4
    finished = 0
    for seed in range(ROUNDS):
        print("seed", seed)
        with suppress(ow.OreworkError):
            repr(ow.run_recipe(damaged(Random(seed)), overwrite=True))
            finished += 1
    assert 0 < finished < ROUNDS
    assert {name: Path(name).read_text() for name in FILES} == FILES
