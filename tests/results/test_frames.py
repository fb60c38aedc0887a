"""Results in a workbook and in pandas, where people and other tools take them up."""

import sqlite3

import openpyxl
import pandas as pd
import pytest

import orework as ow

LINES = (
    "order,buyer,sku,name\n1,7,22197,tea\n1,7,85,jam\n2,8,22197,tea\n2,8,85,jam\n3,9,22197,tea\n"
)


def test_a_sheet_has_a_frozen_header_filters_widths_and_number_formats(tmp_path):
    table = {"id": [12345], "count": [12345], "confidence": [0.5], "revenue": [1234.5678]}
    ow.extract(table).write(tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", "A1:D2")
    assert [cell.number_format for cell in sheet[2]] == ["General", "#,##0", "0.0%", "#,##0.00"]
    assert sheet["D2"].value == 1234.5678
    assert sheet.column_dimensions["C"].width > len("confidence")


def test_to_sql_stores_sets_as_text(tmp_path):
    (path := tmp_path / "lines.csv").write_text(LINES)
    sets = ow.frequent_itemsets(path, basket="order", item="name", min_count=2, min_size=2)
    with sqlite3.connect(":memory:") as database:
        sets.to_pandas().to_sql("sets", database)
        stored = pd.read_sql("SELECT items, count FROM sets", database)
    assert stored.to_numpy().tolist() == [["jam + tea", 2]]


def lines_with(ids):
    """Twelve buyers in two circles, each of which buys its own three items."""
    rows = [(buyer + 1, 3 * (buyer % 2) + place) for buyer in range(12) for place in range(3)][1:]
    table = pd.DataFrame([(buyer, ids[item]) for buyer, item in rows], columns=["buyer", "sku"])
    return table.assign(day="2024-01-31", left=table["buyer"] % 2, plan=table["buyer"] % 2)


@pytest.mark.parametrize("skus", [[10, 11, 12, 20, 21, 22], ["1A", "11", "12", "20", "21", "22"]])
@pytest.mark.parametrize("is_file", [True, False])
def test_to_pandas_merges_with_the_users_own_table(skus, is_file, tmp_path):
    lines_with(skus).to_csv(path := tmp_path / "lines.csv", index=False)
    own = pd.read_csv(path) if is_file else pd.read_csv(path, dtype=str)
    data = path if is_file else own
    model = ow.fit_recommender(data, user="buyer", item="sku", method="cosine")
    rules = ow.association_rules(data, basket="buyer", item="sku", min_count=2)
    buyers = own.drop_duplicates("buyer")[["buyer", "left", "plan"]]
    buyers.to_csv(path := tmp_path / "buyers.csv", index=False)
    people = path if is_file else buyers
    goal = {"target": "left", "undesired": "1", "desired": "0", "flexible": "plan", "min_count": 1}
    merges = [
        (model.recommend(), {"user": "buyer", "item": "sku"}),
        (model.similar(skus[3]), {"item": "sku", "neighbor": "sku"}),
        (rules.apply(data, basket="buyer", item="sku"), {"basket": "buyer", "item": "sku"}),
        (ow.find_communities(data, basket="buyer", item="sku"), {"vertex": "sku"}),
        (
            ow.find_communities(people, source="buyer", target="plan", layout="edges"),
            {"vertex": "buyer"},
        ),
        (ow.find_segments(data, customer="buyer", time="day", k=1), {"id": "buyer"}),
        (ow.find_segments(people, id="buyer", k=2), {"id": "buyer"}),
        (ow.action_rules(people, **goal).advise(people, id="buyer"), {"id": "buyer"}),
    ]
    for result, keys in merges:
        for ours, theirs in keys.items():
            assert len(result.to_pandas().merge(own, left_on=ours, right_on=theirs)), (result, ours)


def test_to_pandas_keeps_ids_apart_that_numbers_would_merge(tmp_path):
    (path := tmp_path / "people.csv").write_text("id,spend\n007,1\n7,2\n8,9\n")
    assert ow.find_segments(path, id="id", k=2).to_pandas()["id"].tolist() == ["007", "7", "8"]


def test_a_sheet_has_the_best_rules_first_and_by_name(tmp_path):
    (path := tmp_path / "lines.csv").write_text(LINES + "3,9,5,oats\n4,9,5,oats\n")
    rules = ow.association_rules(path, basket="order", item="sku", label="name", min_count=1)
    rules.write(tmp_path / "out.xlsx")
    sheet = pd.read_excel(tmp_path / "out.xlsx")
    assert sheet[["antecedent", "consequent"]].iloc[0].tolist() == ["jam", "tea"]
    assert sheet["leverage"].is_monotonic_decreasing
