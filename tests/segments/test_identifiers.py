"""Ids and codes are left out by their name and form together, and measurements never are."""

import numpy as np
import polars as pl
import pytest

import orework as ow
from tests.segments.samples import order_lines

ROWS = 60
RANDOM = np.random.default_rng(0)
SPEND = RANDOM.normal(300, 50, ROWS).round(2)
SERIALS = RANDOM.choice(np.arange(10**8, 10**9, 997), ROWS, replace=False)
COUNTS, AMOUNTS = RANDOM.integers(0, 6, ROWS), RANDOM.permutation(ROWS) ** 3
DAYS = (np.datetime64("2024-01-01") + RANDOM.integers(0, 300, ROWS)).astype(str)
POSTCODES = RANDOM.choice([20095, 50667, 80331], ROWS)


@pytest.fixture
def segments_with(tmp_path, local_engine):
    def find(name, cells):
        pl.DataFrame({name: cells, "spend": SPEND}).write_csv(tmp_path / "customers.csv")
        return ow.find_segments(tmp_path / "customers.csv", k=2, engine=local_engine)

    return find


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("CUSTNO", SERIALS),
        ("Account Number", AMOUNTS),
        ("Kunden_Nr", AMOUNTS),
        ("loyalty_number", SERIALS),
        ("Kundennummer", SERIALS),
        ("c_custkey", AMOUNTS),
        ("uid", SERIALS),
        ("", np.arange(ROWS) * 3 // 2),
        ("Unnamed: 0", AMOUNTS),
    ],
)
def test_an_id_becomes_the_id(segments_with, name, cells):
    found = segments_with(name, cells)
    assert found.centers.columns == ["segment", "spend"]
    assert found.table["id"].cast(pl.Int64).to_list() == cells.tolist()


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("Billing ZIP", POSTCODES),
        ("postcode", RANDOM.choice(["LS1 4AP", "M2 5DB"], ROWS)),
        ("PhoneNumber", SERIALS),
        ("mobile", [f"+44 7700 {number % 10**6}" for number in SERIALS]),
        ("customer_zip_code_prefix", POSTCODES),
        ("bill_to_zip", np.where(COUNTS, POSTCODES, 2134)),
        ("Teléfono", SERIALS),
        ("phone_home", np.where(COUNTS, SERIALS, 0)),
        ("loyalty_card", SERIALS),
        ("store_no", COUNTS),
        ("area code", COUNTS + 410),
    ],
)
def test_a_code_is_left_out_and_named(segments_with, name, cells):
    found = segments_with(name, cells)
    assert found.centers.columns == ["segment", "spend"]
    assert any(f"Columns left out (codes): {name!r}." in note for note in found.summary.notes)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("phone", COUNTS),
        ("Phone", np.where(COUNTS > 2, "Yes", "No")),
        ("spend_by_phone", SERIALS),
        ("phone_calls", AMOUNTS),
        ("salary", POSTCODES),
        ("price_index", AMOUNTS),
        ("employees_number", AMOUNTS),
        ("card_num", COUNTS),
        ("account", AMOUNTS),
        ("member", COUNTS % 2),
        ("paid", AMOUNTS),
        ("id_match_ratio", SPEND / 1000),
        ("country_code", np.where(COUNTS > 2, "DE", "FR")),
        ("age", np.arange(ROWS) + 18),
        ("has_id", COUNTS > 2),
        ("used_promo_code", COUNTS % 2),
        ("id_checks", COUNTS),
        ("product_num", COUNTS),
        ("order_num", np.arange(ROWS) % 40),
        ("employees_no", np.sort(AMOUNTS)),
        ("wealth_index", POSTCODES),
        ("bytes_mobile", AMOUNTS * 1000),
        ("donations_postal", AMOUNTS),
        ("last_login_mobile", DAYS),
        ("phone", np.where(COUNTS > 2, "iPhone 12", "Galaxy S21")),
    ],
)
def test_a_measurement_stays(segments_with, name, cells):
    assert segments_with(name, cells).centers.columns == ["segment", name, "spend"]


@pytest.mark.parametrize("names", [["_c0", "_c1"], ["column_1", "column_2"]])
def test_the_first_of_several_unnamed_columns_is_no_index(tmp_path, names):
    pl.DataFrame(dict(zip(names, [COUNTS, SPEND], strict=True))).write_csv(tmp_path / "table.csv")
    assert ow.find_segments(tmp_path / "table.csv", k=2).centers.columns == ["segment", *names]


def test_numbers_with_a_unit_are_not_dropped_as_free_text(segments_with):
    with pytest.raises(ow.InputError, match=r"'weight' holds numbers with a unit, such as '.* kg'"):
        segments_with("weight", [f"{amount} kg" for amount in AMOUNTS])


def test_a_repeated_id_is_reported(segments_with):
    cells = np.append(SERIALS[:-1], SERIALS[0])
    with pytest.raises(ow.InputError, match=f"'CLIENTNUM', the id '{cells[0]}' is repeated"):
        segments_with("CLIENTNUM", cells)
    notes = segments_with("policy_no", cells).summary.notes
    assert any(f"'policy_no', the id '{cells[0]}' is repeated" in note for note in notes)


@pytest.mark.parametrize("buyer", ["household_id", "Customer", "CustomerID"])
@pytest.mark.parametrize("has_line_ids", [False, True])
def test_order_lines_are_refused_with_options_that_work(buyer, has_line_ids):
    lines = order_lines().rename(
        {"who": buyer, "when": "order_date", "units": "qty", "each": "price"}
    )
    lines = lines.with_row_index("id") if has_line_ids else lines
    roles = {
        "customer": buyer,
        "basket": "order",
        "time": "order_date",
        "quantity": "qty",
        "price": "price",
    }
    with pytest.raises(ow.InputError, match=" ".join(f"{x}='{name}'" for x, name in roles.items())):
        ow.find_segments(lines)
    assert len(ow.find_segments(lines, **roles, k=2)) == 360


def test_customers_who_share_a_household_are_no_order_lines():
    table = {"id": range(ROWS), "household_id": COUNTS, "created_at": AMOUNTS, "spend": SPEND}
    assert len(ow.find_segments(table, k=2)) == ROWS
