"""`read_orders`: the encoded lines, and what a miner selects from them."""

from datetime import datetime

import polars as pl
import pytest

import orework as ow

LINES = pl.DataFrame(
    [
        (1, "ann", "tea", "Tea", 2, 1.5, datetime(2024, 1, 1, 9), "UK"),
        (1, "ann", "jam", "Jam", 1, 4.0, datetime(2024, 1, 1, 17), "UK"),
        (2, None, "tea", "Tea", 1, 1.5, datetime(2024, 1, 2), "DE"),
        (3, "bob", "cup", "damaged", -1, 3.0, datetime(2024, 1, 3), "DE"),
        (4, "bob", None, None, 1, 9.0, datetime(2024, 1, 4), " DE"),
    ],
    schema=["order", "buyer", "sku", "name", "units", "each", "when", "country"],
    orient="row",
)
ROLES = {"customer": "buyer", "item": "sku", "time": "when", "quantity": "units", "price": "each"}


def selected(orders, *roles, **options):
    call = orders.for_call({}, None, None)
    tables, catalogue = call.select(*roles, **options)
    return pl.concat(tables.collect()), catalogue, call.summary


def test_each_miner_leaves_out_only_what_it_cannot_use(engine):
    shop = ow.read_orders(LINES, basket="order", label="name", **ROLES, engine=engine)
    table, catalogue, summary = selected(shop, ["basket", "item"], ["amount"])
    assert catalogue.to_table().rows() == [("jam", "Jam"), ("tea", "Tea")]
    assert table.rows() == [(1, 1, 3.0), (1, 0, 4.0), (2, 1, 1.5)]
    assert summary.left_out == {"blank sku": 1, "returns": 1}

    table, _, summary = selected(shop, ["customer", "amount"], returns=True)
    assert table["amount"].to_list() == [3.0, 4.0, -3.0, 9.0]
    assert summary.left_out == {"blank buyer": 1}
    assert (len(shop), shop.summary.left_out) == (5, {})


def test_a_customers_day_is_an_order(local_engine):
    table, *_ = selected(ow.read_orders(LINES, **ROLES, engine=local_engine), ["basket"])
    assert table["basket"].to_list() == ["ann|2024-01-01", "ann|2024-01-01", "bob|2024-01-04"]


def test_keys_of_several_columns_never_collide():
    lines = {"a": ["x|y", "x"], "b": ["z", "y|z"], "sku": [1, 2]}
    table, *_ = selected(ow.read_orders(lines, basket=["a", "b"], item="sku"), ["basket"])
    assert table["basket"].n_unique() == 2


def test_other_columns_are_kept_unless_keep_says_otherwise(engine):
    shop = ow.read_orders(LINES, **ROLES, engine=engine).with_column("Country", "group")
    table, *_ = selected(shop, ["group"], returns=True)
    assert table["group"].to_list() == ["UK", "UK", "DE", "DE", "DE"]
    with pytest.raises(ow.InputError, match="no column 'country'"):
        ow.read_orders(LINES, **ROLES, keep=[]).with_column("country", "group")


def test_a_table_of_labels_gives_names_and_categories():
    labels = {"name": ["Green tea", "Spoon"], "sku": ["tea", "spoon"], "aisle": ["drinks", "home"]}
    catalogue = ow.read_orders(LINES, **ROLES, labels=labels).catalogue
    assert catalogue.labels.to_list() == ["cup", "jam", "Green tea"]
    assert catalogue.attributes["aisle"].to_list() == [None, None, "drinks"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"item": "sku"}, "need basket= or customer="),
        ({"basket": "sku", "item": "SKU"}, "both name the column 'sku'"),
        ({"basket": "order", "price": "each", "amount": "each"}, "Pass one of them"),
        ({"basket": "order", "label": "name"}, "with item="),
        ({"basket": "order", "custmer": "buyer"}, "The closest: customer"),
    ],
)
def test_roles_that_cannot_work_are_refused(options, message):
    with pytest.raises(ow.ParameterError, match=message):
        ow.read_orders(LINES, **options)
