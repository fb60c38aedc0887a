"""Inputs that outgrow a shard give the rows of one machine, in order, and no shard grows."""

from copy import copy
from functools import partial

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import orework as ow
from orework.engine import Threads
from orework.lattice.pace import Pace
from tests.actions.samples import CHURN, ROLES, customers, frame, tables
from tests.baskets.samples import dense, lines, random_baskets, sparse, tiny
from tests.lattice.engines import Cramped, ShardSizes
from tests.lattice.searches import ALONE, cases, find, transactions

KINDS = ["all", "closed", "maximal"]

# With the most room, only the branches of a sparse input's commonest items stay in their blocks.
engines = st.builds(
    Cramped, threads=st.sampled_from([Threads(1), Threads(2)]), room=st.sampled_from([1, 300, 3000])
)
sizes = st.sampled_from([None, None, 2, 3])


def assert_same(engine, mine, **options):
    found = mine(**options, engine=engine)
    assert_frame_equal(found.table, mine(**options).table, check_exact=True)
    return found


@settings(max_examples=90)
@given(engines, tiny | sparse | dense, st.integers(1, 4), st.sampled_from(KINDS), sizes, st.data())
def test_itemsets(engine, baskets, min_count, kind, max_size, data):
    options = {"min_count": min_count, "kind": kind, "max_size": max_size}
    options |= {"min_size": data.draw(st.integers(1, 2))}
    options |= {"top": data.draw(st.none() | st.integers(1, 700))}
    assert_same(engine, ow.frequent_itemsets, **lines(baskets), **options)


@settings(max_examples=50)
@given(engines, tiny | sparse | dense, st.sampled_from([None, 2, 3]), sizes, st.data())
def test_rules(engine, baskets, min_count, max_size, data):
    options = {"min_count": min_count, "max_size": max_size}
    options |= {"min_confidence": data.draw(st.sampled_from([0, 0.5, 1]))}
    options |= {"consequent": data.draw(st.sampled_from([None, baskets[0]]))}
    assert_same(engine, ow.association_rules, **lines(baskets), **options)


@settings(max_examples=20)
@given(
    tables, st.sampled_from([None, 1, 2]), sizes, st.sampled_from(["aar", "aras"]), st.booleans()
)
def test_actions(rows, min_count, max_size, method, has_vote):
    options = {"data": frame(rows), "min_count": min_count, "max_size": max_size}
    assert_same(Cramped(), ow.classification_rules, **options, target="d")
    options |= {"method": method, "min_confidence": 0, "vote": 2 if has_vote else None}
    assert_same(Cramped(), ow.action_rules, **options, **ROLES)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("engine", "pace"),
    [
        (Cramped(room=30_000), Pace(counts_per_stage=3000, cells_per_split=1000)),
        (ALONE, Pace(cells_per_branch=2000)),
    ],
    ids=["stages and splits", "one machine's tree"],
)
def test_small_steps_change_nothing(kind, engine, pace):
    data = partial(transactions, random_baskets(3, 6000, 300, 9))
    assert_frame_equal(find(data, engine, kind, 4, pace=pace), find(data, ALONE, kind, 4))


def test_narrow_tiles_change_nothing():
    data = partial(cases, 2000)
    found = find(data, Cramped(), "rules", 5, pace=Pace(words_per_tile=8))
    assert len(found) > 100
    assert_frame_equal(found, find(data, ALONE, "rules", 5))


def skewed(count):
    """Item 0 is in every basket, and 9 in 10 hold item 1. The others are rare."""
    random = np.random.default_rng(0)
    items = random.integers(2, count // 10, (count, 6))
    items[:, 0], items[random.random(count) < 0.9, 1] = 0, 1
    return {"data": pl.DataFrame({"items": items}), "item": "items", "min_count": 4}


def survey(count):
    """Dense baskets, of which few are equal."""
    answers = np.random.default_rng(0).integers(0, 3, (count, 12)) + 3 * np.arange(12)
    return {"data": pl.DataFrame({"items": answers}), "item": "items", "min_support": 0.1}


@pytest.mark.parametrize("make", [skewed, survey])
@pytest.mark.parametrize("kind", KINDS)
def test_no_shard_grows_with_the_baskets(monkeypatch, make, kind):
    sizes, room = ShardSizes().monitor(monkeypatch), 100_000
    options = make(20_000) | {"kind": kind}
    found = ow.frequent_itemsets(**options, engine=Cramped(room=room, most=1000))
    assert options["data"].estimated_size() > 9 * room > 6 * sizes.largest
    assert_frame_equal(found.table, ow.frequent_itemsets(**options).table)


@pytest.mark.parametrize("vote", [None, 2])
def test_no_shard_grows_with_the_cases(monkeypatch, vote):
    random = np.random.default_rng(1)  # With the seed of the customers, the noise is their plan.
    noise = {f"noise {number}": random.integers(0, 6, 60_000) for number in range(8)}
    options = CHURN | {"stable": list(noise), "min_support": 0.02, "max_size": 2, "vote": vote}
    options["min_confidence"] = 0
    table, room = customers(60_000).with_columns(**noise), 100_000
    sizes = ShardSizes().monitor(monkeypatch)
    found = ow.action_rules(table, **options, engine=Cramped(room=room, most=1000))
    assert sizes.largest < room
    assert len(found)
    assert_frame_equal(found.table, ow.action_rules(table, **options).table)


def test_a_long_maximal_set_is_found_without_its_subsets():
    baskets = [[item for item in range(60) if item != gap] for gap in range(200)]
    found = ow.frequent_itemsets(baskets, min_support=0.5, kind="maximal", engine=Cramped())
    assert found.table.rows() == [(list(range(60)), 140, 0.7)]


def test_an_explosion_stops_the_tree():
    baskets = np.random.default_rng(0).random((500, 60)) < 0.7
    with pytest.raises(ow.LimitError, match="more than 100,000 itemsets"):
        ow.frequent_itemsets(
            pl.DataFrame(baskets), min_count=2, kind="closed", max_results=10**5, engine=Cramped()
        )


def test_on_spark_some_branches_stay_and_some_are_shuffled(spark_engine):
    engine = copy(spark_engine)
    engine.shard_count = Cramped(room=30_000).shard_count
    assert_same(engine, ow.association_rules, **skewed(2000), max_size=3)
    engine.shard_count = Cramped().shard_count
    assert_same(engine, ow.action_rules, data=customers(500), **CHURN, min_count=9, max_size=2)
