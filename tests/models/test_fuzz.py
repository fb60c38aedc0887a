"""Whatever is done to a saved model, using it gives a result or an `OreworkError`.

Kernels run with bounds checks, so one that strays raises an `IndexError`. For a longer run, set
OREWORK_FUZZ to the number of rounds.
"""

import os
import shutil
from contextlib import suppress
from random import Random

import numpy as np
import polars as pl
import pytest

import orework as ow
from tests.models.damage import damage

ROUNDS = int(os.environ.get("OREWORK_FUZZ", 150))

_random = np.random.default_rng(0)
LINES = pl.DataFrame(
    {"who": _random.integers(0, 12, 60), "sku": _random.choice(list("abcdef"), 60)}
).with_columns(name="the " + pl.col("sku"), stars=_random.integers(1, 6, 60))
PEOPLE = pl.DataFrame(
    {
        "id": range(60),
        "spend": _random.random(60),
        "visits": _random.integers(0, 3, 60),
        "plan": _random.choice(["day", "month", "year"], 60),
        "left": _random.choice(["yes", "no"], 60),
    }
)
CARTS = {"basket": "who", "item": "sku"}


def rules():
    more = {"label": "name", "p_value": True, "max_consequent": 2, "max_size": 3}
    return ow.association_rules(LINES, **CARTS, **more, min_count=3)


def recommender(method="rp3beta"):
    columns = {"user": "who", "item": "sku", "rating": "stars", "label": "name"}
    return ow.fit_recommender(LINES, **columns, method=method)


def cooccurrence():
    return recommender("cooccurrence")


def segments():
    found = ow.find_segments(PEOPLE, id="id", scale="robust")
    found.profile(columns=["plan", "spend"])
    return found


def actions():
    goal = {"target": "left", "undesired": "yes", "desired": "no", "value": 10}
    columns = {"stable": ["visits"], "flexible": ["plan", "spend"]}
    return ow.action_rules(PEOPLE, **goal, **columns, min_count=2, min_confidence=0.3)


USES = {
    "rules": [lambda model: model.apply(LINES, **CARTS)],
    "recommender": [
        lambda model: model.recommend(),
        lambda model: model.recommend(3),
        lambda model: model.recommend([3, 99], exclude="a"),
        lambda model: model.explain(3, "a"),
        lambda model: model.apply(LINES),
    ],
    "segments": [
        lambda model: model.apply(PEOPLE),
        lambda model: model.profile(PEOPLE, columns="left"),
        lambda model: (model.dump(), model.centers, model.shares, model.preview_profile()),
    ],
    "actions": [lambda model: model.apply(PEOPLE, n=2), lambda model: model.validate(PEOPLE)],
}


def uses(kind, folder):
    return [
        repr,
        lambda model: model.summary,
        lambda model: model.write(folder / "rows.csv"),
        lambda model: model.save(folder / "again", overwrite=True),
        *USES[kind],
    ]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("make", [rules, recommender, cooccurrence, segments, actions])
def test_a_damaged_model_works_or_is_refused(make, tmp_path):
    make().save(tmp_path / "sound")
    sound = ow.load(tmp_path / "sound")
    for use in uses(sound.KIND, tmp_path):
        repr(use(sound))
    opened = 0
    for seed in range(ROUNDS):
        folder = shutil.copytree(tmp_path / "sound", tmp_path / "model", dirs_exist_ok=True)
        damage(folder, Random(seed))
        print("seed", seed)
        try:
            model = ow.load(folder)
        except ow.InputError:
            continue
        opened += 1
        for use in uses(model.KIND, tmp_path):
            with suppress(ow.OreworkError):
                repr(use(model))
    assert 0 < opened < ROUNDS
