"""Ranges, limits on changes, costs, intervals, validation, advice and saved models."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import orework as ow
from orework.results.models import Contents
from tests.actions.samples import CHURN, T1, T1_ROLES, T2, T2_ROLES, customers

RAW = ["effect", "effect_low", "effect_high"]
ADJUSTED = ["adjusted_effect", "adjusted_low", "adjusted_high"]
STORED = Path(__file__).parents[1] / "models" / "stored" / "actions-v1"
SINGLE = {"min_count": 1, "min_confidence": 0, "max_size": 1}


def mine(table=None, **options):
    return ow.action_rules(customers(2000) if table is None else table, **(CHURN | options))


def changes(column, **options):
    found = mine(**SINGLE, **options).table["changes"].list.first().struct.unnest()
    return set(found.filter(attribute=column)["before", "after"].rows())


def values(numbers, **options):
    """The values that LERS sees in a column, with their numbers of rows."""
    rows = pl.DataFrame({"x": numbers, "d": ["same"] * len(numbers)}, strict=False)
    table = ow.classification_rules(rows, target="d", min_count=1, **options).table
    return dict(zip(table["conditions"].list.first().struct["value"], table["cover"], strict=True))


def test_many_numbers_are_cut_at_round_edges(local_engine):
    assert values(np.arange(400) / 2, engine=local_engine) == {
        "under 50": 100,
        "50 to under 100": 100,
        "100 to under 150": 100,
        "150 or more": 100,
    }


def test_a_very_common_number_leaves_ranges_for_the_rest():
    found = values([0.0] * 900 + list(np.arange(99) + 100.5))
    assert (len(found), found["under 100"]) == (4, 900)


@pytest.mark.parametrize("kind", [int, float, str])
def test_twelve_numbers_stay_as_they_are_and_thirteen_do_not(local_engine, kind):
    numbers = [kind(number) for number in range(-1, 12)]
    assert set(values(numbers[1:], engine=local_engine)) == set(map(str, range(12)))
    assert len(values(numbers, engine=local_engine)) == 4
    assert len(values(numbers, categorical="X", engine=local_engine)) == 13


def test_an_edge_belongs_to_the_range_above():
    found = values(["1", "2", " ", "2.5", "?", "NA", "7"], bins={"x": [2, 2.5]})
    assert found == {"under 2": 1, "2 to under 2.5": 1, "2.5 or more": 2}


@pytest.mark.parametrize(
    ("cells", "found"),
    [
        (["Yes", "yes ", "Yes", "?", "", None, "NA"], {"Yes": 3, "NA": 1}),
        (["007", "7", "7"], {"007": 1, "7": 2}),
        (["2", "4", "more"], {"2": 1, "4": 1, "more": 1}),
        ([0.5, float("nan"), None, 0.5], {"0.5": 2}),
        (pl.Series([0.1, None, 19.99], dtype=pl.Float32), {"0.1": 1, "19.99": 1}),
        ([10**12, None, -3, -3], {"1000000000000": 1, "-3": 2}),
        ([True, None, False], {"true": 1, "false": 1}),
        (["24.12.2020", "24.12.2020", "31.01.2021"], {"24.12.2020": 2, "31.01.2021": 1}),
        (pl.Series(["b", None, "a", "b"], dtype=pl.Categorical), {"a": 1, "b": 2}),
        (pl.Series(["b", "b"], dtype=pl.Enum(["a", "b"])), {"b": 2}),
        ([None, None], {}),
    ],
)
def test_cells_as_people_have_them(local_engine, cells, found):
    assert values(cells, engine=local_engine) == found


def test_a_file_and_a_table_give_the_same_rules(engine, tmp_path):
    table = customers(600).with_columns(left=pl.when(pl.int_range(600) > 4).then("left"))
    table.write_csv(tmp_path / "in.csv")
    rules = ow.action_rules(tmp_path / "in.csv", **CHURN, min_count=20, engine=engine)
    assert len(rules)
    assert_frame_equal(rules.table, mine(table.to_pandas(), min_count=20).table)
    assert (rules.summary.rows_read, rules.summary.left_out) == (600, {"missing left": 5})


def test_rows_count_once_though_text_is_read_again_as_numbers():
    rules = mine(customers(300).cast(pl.String), where="seats < 3")
    assert rules.summary.rows_read == 300
    assert rules.summary.counts["rows"] + sum(rules.summary.left_out.values()) == 300
    assert sum("was cut" in note for note in rules.summary.notes) == 1


def test_changes_can_be_allowed_and_forbidden():
    assert len(changes("support")) == 6
    assert changes("seats", allow={"Seats": "up"}) == {("1", "2"), ("1", "3"), ("2", "3")}
    assert changes("seats", forbid={"*": "up", "seats": 1}) == {("3", "2")}
    assert changes("support", allow={"support": "none -> basic -> FULL"}) == {
        ("none", "basic"),
        ("none", "full"),
        ("basic", "full"),
    }
    assert changes("support", forbid={"*": ["none", "full -> *"]}) == {
        ("none", "basic"),
        ("none", "full"),
        ("basic", "full"),
    }
    assert changes("support", allow={"support": [("full", "none")]}) == {("full", "none")}
    assert changes("support", allow={"support": []}) == set()
    assert len(changes("plan", allow={"support": "full"})) == 2


def test_an_open_change_is_allowed_only_from_every_value():
    options = T2_ROLES | {"method": "aras", "min_count": 1, "min_confidence": 0}
    texts = ow.action_rules(T2, **options, forbid={"g": "g2 -> g1"}).table["rule"]
    assert texts.str.contains("g3 -> g1").any()
    assert not texts.str.contains("* -> g1", literal=True).any()


def test_costs_and_a_value_rank_by_profit():
    costs = {"support:none -> full": 9, "*": 1, "Support": 2, "support:full": 5, "seats": {3: 7}}
    table = mine(**(SINGLE | {"max_size": 2}), costs=costs, value=100).table
    cost = dict(table["rule", "cost"].rows())
    assert cost["plan: month -> year"] == 1
    assert cost["plan: month -> year if support = full"] == 1
    assert [
        cost[f"support: {each}"] for each in ["none -> basic", "basic -> full", "none -> full"]
    ] == [2, 5, 9]
    assert cost["support: none -> full; seats: 1 -> 3"] == 16
    profit = (table["adjusted_effect"] * 100 - table["cost"]) * table["before_cover"]
    assert table["profit"].to_list() == pytest.approx(profit.to_list())
    assert table["profit"].is_sorted(descending=True)


def test_the_interval_is_newcombes():
    # Wilson's intervals for 56 of 70 and for 48 of 80 join to give 0.0524 to 0.3339.
    rows = {"x": ["b"] * 70 + ["a"] * 80, "d": [1] * 56 + [0] * 14 + [1] * 48 + [0] * 32}
    rules = ow.action_rules(rows, target="d", undesired=0, desired="1", flexible="x", **SINGLE)
    for names in [RAW, ADJUSTED]:  # With no other column, there is nothing to adjust for.
        assert rules.table[names].row(0) == pytest.approx((0.2, 0.0524, 0.3339), abs=1e-4)


@pytest.mark.parametrize("options", [{}, {"vote": 3}])
def test_with_no_thresholds_only_the_real_effect_is_found(options):
    rules = mine(customers(5000), **options)
    assert rules.table["rule"][0] == "plan: month -> year"
    assert rules.table["rule"].str.contains("plan: month -> year").all()
    assert f"min_count={rules.summary.settings['min_count']} was chosen" in repr(rules.summary)
    assert "not given cannot be adjusted for" in repr(rules)
    assert "experiment" in repr(rules)


def test_a_rare_outcome_gives_rules_and_noise_gives_none():
    table, random = customers(20_000), np.random.default_rng(1)

    def leaving(chance):
        return table.with_columns(left=np.where(random.random(len(table)) < chance, "yes", "no"))

    rare = leaving(np.where(table["plan"] == "month", 0.08, 0.02))
    assert mine(rare).table["rule"][0] == "plan: month -> year"
    assert not len(mine(rare, min_confidence=0.5))
    assert sum(len(mine(leaving(0.05), min_count=count)) > 0 for count in [1, 2, 5, 10] * 2) <= 1


def test_a_preview_is_pruned_and_top_keeps_the_best():
    rules, pruned = mine(min_count=30), mine(min_count=30, prune=True)
    assert len(pruned) < len(rules)
    assert rules.preview(8)["rule"].equals(pruned.table["rule"].head(8))
    assert_frame_equal(mine(min_count=30, prune=True, top=3).table, pruned.table.head(3))


def test_validation_confirms_the_real_effect_and_not_chance():
    rules = mine(min_count=10, min_confidence=0, max_size=2)
    checked = rules.validate(customers(4000, seed=1))
    table, is_real = checked.table, pl.col("rule").str.contains("month -> year")
    assert table["mined_effect"].equals(rules.table["effect"])
    assert table.filter(is_real)["confirmed"].all()
    assert table.filter(~is_real)["confirmed"].mean() < 0.1
    assert_frame_equal(checked.confirmed().table, rules.table.filter(table["confirmed"]))
    assert rules.summary.counts["rules"] == len(table)
    assert "4,000 held-out rows" in repr(checked)


def test_advice_names_customers_and_reports_unknown_values():
    rules = mine(max_size=1, value=100, costs={"plan": 10})
    advice = rules.advise({"who": [7, 8, 9, 10], "PLAN": ["MONTH", "year", None, "week"]}, id="who")
    row, *others = advice.table.to_dicts()
    assert [(each["id"], each["action"]) for each in others] == [(8, None), (9, None), (10, None)]
    assert others[0]["risk"] == pytest.approx(0.1, abs=0.03)
    assert (row["id"], row["rank"], row["action"]) == (7, 1, "plan: month -> year")
    assert row["profit"] == pytest.approx(row["adjusted_effect"] * 100 - 10)
    assert row["risk"] == pytest.approx(0.4, abs=0.05)
    assert "1 of 4 customers" in repr(advice)
    assert "The rows have no 'region', 'age'" in advice.summary.notes[0]
    assert "'plan = week'" in advice.summary.notes[1]
    costly = mine(max_size=1, value=100, costs={"plan": 90}).advise(customers(10))
    assert costly.table["action"].to_list() == [None] * 10


def test_a_model_works_alike_on_every_engine(engine, tmp_path):
    options = {"min_count": 30, "costs": {"plan": 5}, "value": 50}
    rules, others = mine(**options, engine=engine), customers(50, seed=2)
    rules.save(tmp_path / "model")
    here, loaded = mine(**options), ow.load(tmp_path / "model", engine=engine)
    assert repr(loaded) == repr(here)
    assert_frame_equal(loaded.validate(others).table, here.validate(others).table)
    advice = loaded.apply(others.cast(pl.String), n=2).table
    assert len(advice)
    assert_frame_equal(advice, here.advise(others, n=2).table)


def test_spark_frames_go_in_and_come_out(spark):
    frame = spark.createDataFrame(T1.to_arrow())
    rules = ow.action_rules(frame, **T1_ROLES, min_count=3, min_confidence=1)
    assert rules.summary.settings["engine"] == "spark"
    assert not len(rules)
    rules = ow.action_rules(frame, **T1_ROLES, min_count=2, min_confidence=1)
    assert [
        row.asDict(recursive=True) for row in rules.to_spark().collect()
    ] == rules.table.to_dicts()


def test_rules_stored_in_format_1_open():
    rules = ow.load(STORED)
    assert rules.table["rule", "count", "profit"].rows() == [
        ("price: 10 or more -> under 10", 2, 14)
    ]
    assert rules.apply({"price": [3, 30]}).table["id", "profit"].rows() == [(1, 7)]


@pytest.mark.parametrize(
    ("table", "column", "fault"),
    [
        ("terms", pl.col("items").list.eval(pl.element() + 40), "a term is malformed"),
        ("terms", pl.col("items").list.reverse(), "a term is malformed"),
        ("rules", pl.col("after") + 100, "a term is missing"),
        ("rules", pl.col("after").reverse(), "do not fit each other"),
        ("rules", pl.col("before_hits") / 2, "not a whole number"),
    ],
)
def test_a_model_that_kernels_could_stray_on_is_refused(tmp_path, table, column, fault):
    rules = ow.action_rules(T1, **T1_ROLES, min_count=1, min_confidence=0)
    kept, tables = rules._contents()
    rules._contents = lambda: Contents(kept, tables | {table: tables[table].with_columns(column)})
    rules.save(tmp_path / "model")
    with pytest.raises(ow.InputError, match=f"damaged: .*{fault}"):
        ow.load(tmp_path / "model")


@pytest.mark.parametrize(
    "options",
    [{}, {"method": "aras"}, {"vote": 2, "value": 1, "prune": True}, {"vote": 2, "recount": False}],
)
def test_no_rules_keep_their_columns_and_their_uses(local_engine, tmp_path, options):
    rules = mine(min_count=1999, **options, engine=local_engine)
    assert rules.table.schema == mine(min_count=30, **options).table.schema
    assert "No rule" in repr(rules)
    rules.write(tmp_path / "rules.csv")
    rules.save(tmp_path / "model")
    loaded = ow.load(tmp_path / "model")
    assert not len(loaded.validate(customers(9)).table)
    assert loaded.advise(customers(9)).table["action", "risk"].null_count().row(0) == (9, 0)


def test_the_smallest_tables_work(local_engine):
    rows = {"x": ["a", "b"], "d": [True, False]}
    roles = {"target": "d", "undesired": True, "desired": False, "flexible": "x"}
    rules = ow.action_rules(rows, **roles, min_confidence=1, engine=local_engine)
    assert rules.table["rule"].to_list() == ["x: a -> b"]
    one = ow.classification_rules({"x": ["a"], "d": [1]}, target="d", engine=local_engine)
    assert one.table["rule", "kind"].rows() == [("d = 1 if x = a", "certain")]


def test_from_the_telco_file_to_advice(public_data):
    path = public_data / "decisions" / "Telco-Customer-Churn.csv"
    rules = ow.action_rules(
        path,
        where="customerID < '7'",
        target="churn",
        undesired="yes",
        desired="no",
        stable=["SeniorCitizen", "tenure", "MonthlyCharges", "TotalCharges"],
        flexible=["InternetService", "OnlineSecurity", "TechSupport", "Contract"],
        prune=True,
        top=20,
    )
    assert "Contract: Month-to-month -> " in rules.table["rule"][0]
    assert not rules.table["rule"].str.contains("-> No").any()
    checked = rules.validate(path, where="customerID >= '7'")
    assert checked.table["confirmed"].mean() > 0.5
    advice = checked.confirmed().advise(path, id="customerID", where="Contract = 'Month-to-month'")
    assert advice.table["id"].n_unique() == len(advice) == 3875
    assert advice.table["action"].null_count() < 1000


def test_an_empty_result_names_its_cause():
    assert "No rule was confirmed" in repr(mine().validate(customers(1)).confirmed())
    costly = mine(value=100, costs={"plan": 90})
    assert "No rule that promises a gain" in repr(costly.advise(customers(10)))
