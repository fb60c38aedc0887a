import numpy as np
import pandas as pd
import polars as pl
import pytest

import orework as ow
from tests.actions.samples import CHURN, customers

TABLE = customers(200).with_columns(
    number=pl.int_range(200).shuffle(1) + 5_000_000,
    shopId=pl.int_range(200) * 977 % 5000,
    code=pl.int_range(200) % 2 + 2**60,
    tags=pl.concat_list("plan"),
    blank=pl.lit("?"),
    typo=pl.when(pl.int_range(200) == 150).then(pl.lit("4o")).otherwise(pl.col("age").cast(str)),
)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stable": ["PLAN"]}, "'plan' is named in both stable= and flexible="),
        ({"stable": ["left"]}, "'left' is the target"),
        ({"control": ["left"]}, "'left' is the target"),
        ({"control": ["customer"]}, "'customer' looks like an id"),
        ({"trust": ["number"]}, "trust= names column 'number', which is not an attribute"),
        ({"control": ["age"], "adjust": False}, "control= does not apply to adjust=False"),
        ({"flexible": []}, "needs a column that can change"),
        ({"stable": ["regoin"]}, "no column 'regoin'.\nThe closest: 'region'"),
        ({"stable": ["customer"]}, "'customer' looks like an id: it has 200 different values"),
        ({"stable": ["number"]}, "'number' looks like an id"),
        ({"stable": ["shopId"]}, "'shopId' looks like an id"),
        ({"stable": ["code"]}, "too long to be told apart"),
        ({"stable": ["tags"]}, "not text or numbers"),
        ({"stable": ["typo"]}, "row 151, column 'typo': '4o' is not a number"),
        ({"target": "blank"}, "blank in every row"),
        (
            {"desired": "stay"},
            "'stay', which column 'left' does not have.\nIts values: 'no', 'yes'",
        ),
        ({"desired": "YES"}, "both name 'yes'"),
        (
            {"costs": {"plans": 1}, "value": 5},
            "'plans', which is not a flexible.*\nThe closest: 'plan'",
        ),
        ({"costs": {"plan:yaer": 1}, "value": 5}, "'yaer', which column 'plan' does not have"),
        ({"costs": {"plan": -1}, "value": 5}, "costs is a number of at least 0"),
        ({"costs": {"plan": 1}}, "costs= needs value="),
        ({"value": 0}, "value is a finite number above 0"),
        ({"allow": {"region": "north"}}, "'region', which is not a flexible column"),
        ({"allow": {"plan": "up"}}, "have no order.\nSpell it out, as in 'month -> year'"),
        ({"forbid": {"*": "nothing"}}, "'nothing', which fits no flexible column"),
        ({"forbid": ["plan"]}, "forbid is a mapping"),
        ({"bins": {"age": [30, 20]}}, "ascending numbers"),
        ({"bins": {"plan": [1]}}, "is not a number"),
        ({"bins": {"number": [1]}}, "not an attribute"),
        ({"bins": {"age": [30]}, "categorical": ["age"]}, "both bins= and categorical="),
        ({"method": "lem2"}, "method is one of aar, aras, sargs"),
        ({"min_after_confidence": 80}, "pass min_after_confidence=0.8"),
        ({"vote": 201}, "200 rows cannot be cut into 201 splits"),
        ({"recount": False}, "apply only to a vote"),
        ({"min_count": 1, "min_confidence": 0, "max_results": 9}, "more than 9 rules"),
    ],
    ids=str,
)
def test_bad_input_is_named(local_engine, options, message):
    with pytest.raises(ow.OreworkError, match=message):
        ow.action_rules(TABLE, **(CHURN | options), engine=local_engine)


def test_what_looks_like_an_id_can_be_used_on_request():
    options = {"stable": ["customer", "number"], "categorical": "customer", "bins": {"number": 5}}
    assert len(ow.action_rules(TABLE, **(CHURN | options), min_confidence=0))


def test_a_long_id_column_is_refused(local_engine):
    rows = pl.select(x=pl.format("c{}", pl.int_range(70_000)), d=1)
    with pytest.raises(ow.InputError, match="more than 65,535 different values"):
        ow.classification_rules(rows, target="d", engine=local_engine)


def test_a_search_that_would_explode_stops():
    wide = pl.DataFrame(np.random.default_rng(0).integers(0, 2, (20, 60))).with_columns(
        d=pl.int_range(20) % 2
    )
    options = {"target": "d", "undesired": 0, "desired": 1, "flexible": wide.columns[:-1]}
    with pytest.raises(
        ow.LimitError, match=r"more than 10,000,000 combinations.*\nRaise min_support"
    ):
        ow.action_rules(wide, **options, min_count=1)
    assert len(ow.action_rules(wide, **options, min_count=1, min_confidence=0, max_size=1))


def test_held_out_rows_need_the_same_outcomes():
    with pytest.raises(ow.InputError, match="neither 'yes' nor 'no'"):
        ow.action_rules(TABLE, **CHURN).validate(TABLE.with_columns(left=1))


def test_intervals_from_pandas_are_named():
    rows = customers(200).to_pandas().assign(age=lambda table: pd.cut(table["age"], 3))
    with pytest.raises(ow.InputError, match=r"'age' holds pandas.interval.*\n.*bins="):
        ow.action_rules(rows, **CHURN)


@pytest.mark.parametrize(("rows", "ids"), [(30, 30), (600, 100)])
def test_a_text_id_is_refused_though_it_repeats_or_rows_are_few(rows, ids):
    table = customers(rows).with_columns(userID=pl.format("u{}", pl.int_range(rows) % ids))
    with pytest.raises(ow.InputError, match="'userID' looks like an id"):
        ow.action_rules(table, **(CHURN | {"stable": "userID"}))


def test_a_few_shops_are_an_attribute_whatever_its_name():
    table = customers(600).with_columns(shopID=pl.format("s{}", pl.int_range(600) % 15))
    assert len(ow.action_rules(table, **(CHURN | {"stable": "shopID"})))
