"""Every form that baskets come in."""

import json

import pandas as pd
import polars as pl
import pytest

import orework as ow
from orework.baskets.dataset.forms import read_baskets
from orework.engine.run import Run
from orework.errors import InputError, ParameterError
from orework.orders.params import OrderParams

BASKETS = [["tea", "jam"], ["tea"], ["jam", "whole milk"]]
ONE_HOT = {
    "tea": [True, True, False],
    "jam": [True, False, True],
    "whole milk": [False, None, True],
}
ORDER_LINES = "order,item\n1,tea\n1,jam\n2,tea\n"


@pytest.fixture
def read(local_engine, tmp_path):
    """Read a table, or a file that holds the given text."""

    def read_table(data, reading=None, run=None, leading_id=None, **columns):
        if isinstance(data, str):
            (tmp_path / "baskets").write_bytes(data.encode())
            data = tmp_path / "baskets"
        run, columns = run or Run(local_engine), OrderParams(**columns)
        blocks = read_baskets(data, run, columns, leading_id=leading_id, reading=reading or {})
        return pl.concat(blocks.collect())

    return read_table


def test_order_lines_lose_returns_and_blanks(tmp_path):
    text = (
        "No,Code,Name,Qty\n1,A,Tea ,2\n1,B,,1\n2,A,Tea,-1\n2,B,Jam,0\n,A,Tea,1\n3,,,1\n3,A,Tea,\n"
    )
    (path := tmp_path / "lines.csv").write_text(text)
    columns = {"basket": "no", "item": "code", "label": "name", "quantity": "qty"}
    found = ow.frequent_itemsets(path, **columns, min_count=1, sort=True)
    assert found.table["labels", "count"].rows() == [(["Tea"], 2), (["B"], 1), (["Tea", "B"], 1)]
    assert found.summary.rows_read == 7
    assert found.summary.left_out == {"blank No": 1, "blank Code": 1, "returns": 2}


def test_a_basket_may_be_several_columns():
    lines = {"member": [1, 1, 1, 2], "day": [1, 1, 2, 1], "sku": ["jam", "tea", "tea", "tea"]}
    found = ow.frequent_itemsets(lines, basket=["member", "day"], item="sku", min_support=1)
    assert found.table.rows() == [(["tea"], 3, 1.0)]


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (BASKETS, {}),
        ([("tea", "jam"), {"tea"}, ["jam", None, " whole milk"]], {}),
        (pl.Series(BASKETS), {}),
        (pl.DataFrame({"id": [1, 2, 3], "cart": BASKETS}), {}),
        (pd.DataFrame({"cart": BASKETS, "other": BASKETS}), {"item": "cart"}),
        ('cart\n"[""tea"",""jam""]"\n"[""tea""]"\n"[""jam"",""whole milk""]"\n', {"item": "cart"}),
        (pl.DataFrame({"cart": BASKETS}).write_ndjson(), {}),
        (pl.DataFrame(ONE_HOT), {}),
        (pl.DataFrame(ONE_HOT).cast(pl.UInt8), {}),
        (pd.DataFrame(ONE_HOT).eq(True).astype(pd.SparseDtype(bool, False)), {}),
        (pl.DataFrame(ONE_HOT).write_csv(), {}),
        (pd.DataFrame(ONE_HOT).to_csv(), {}),
        ("tea;jam;whole milk\n1;1;0\n1;0;0\n0;1;1\n", {}),
        ("1,1,0\n1,0,0\n0,1,1\n", {"reading": {"names": list(ONE_HOT)}}),
        ("tea,jam\ntea\njam,whole milk\n", {}),
        ("tea;jam;\r\n\r\n;tea;\r\njam; whole milk ;\r\n", {}),
        ('tea jam \ntea\njam  "whole milk"', {}),
        ("A,B\ntea,jam\ntea\njam,whole milk\n", {"reading": {"layout": "lines", "header": True}}),
    ],
)
def test_one_row_a_basket(read, data, options):
    assert read(data, **options).to_dict(as_series=False) == {"items": BASKETS}


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (pl.DataFrame({"id": ["1", "2", "3"], "cart": BASKETS}), {"basket": "id", "item": "cart"}),
        (pl.DataFrame({"id": ["1", "2", "3"], **ONE_HOT}), {"basket": "id"}),
        (pl.DataFrame({"id": [1, 2, 3], **ONE_HOT}).write_csv(), {"basket": "id"}),
        (
            pl.DataFrame({"id": [1, 2, 3], "cart": map(json.dumps, BASKETS)}).write_csv(),
            {"basket": "id", "item": "cart"},
        ),
        ("1,tea,jam\n2,tea\n,oil\n3,jam,whole milk\n", {"leading_id": True}),
    ],
)
def test_rows_with_ids(read, data, options):
    expected = {"basket": ["1", "2", "3"], "items": BASKETS}
    assert read(data, **options).to_dict(as_series=False) == expected


def test_empty_baskets_keep_their_place(read):
    assert read([[1], [], None, [2, 2]])["items"].to_list() == [[1], [], [], [2, 2]]


def test_one_hot_items_may_be_numbers(read):
    assert read("7,8,9\n1,0,1\n0,0,1\n")["items"].to_list() == [["7", "9"], ["9"]]


@pytest.mark.parametrize(
    "text",
    [
        "1 3 4 2 5\n2 3 5\n1 2 3 5\n2 5\n",
        "a b\na c\n",
        "a b\nc d\n",
        "a b\nc d\nd e\ne c\n",
        "a b c\n",
        "a\nb\nc\n",
        "1 2\n2 3\n",
        "0 1\n1 0\n",
        "2 3\n0 1\n",
        "1 2\n1 1\n",
        "a b\nf t\n",
        "#sale new\n#sale\n",
    ],
)
def test_tiny_basket_files_are_not_refused(read, text):
    assert read(text)["items"].to_list() == [line.split() for line in text.splitlines()]


@pytest.mark.parametrize(
    "text",
    [
        ORDER_LINES,
        "Sales report\n\n" + ORDER_LINES,
        "who,what\nann,tea\nann,jam\nbob,tea\n",
        "Item 1,Item 2,Item 3\n" + "tea,jam\noil\n" * 10,
    ],
)
def test_a_header_is_refused_until_it_is_settled(read, text):
    with pytest.raises(InputError, match=r"(?s)looks like a table.*basket= and item="):
        read(text)
    assert read(text, {"header": False}).height == len(text.replace("\n\n", "\n").splitlines())


@pytest.mark.parametrize("text", ["0 7 8\n1 7\n2 9\n", "1\t7 8\n2\t7\n3\t9\n"])
def test_a_count_of_lines_is_refused_until_it_is_settled(read, text):
    with pytest.raises(InputError, match="counts the lines"):
        read(text)
    assert read(text, leading_id=True)["items"].to_list() == [["7", "8"], ["7"], ["9"]]
    assert read(text, leading_id=False)["items"].list.len().to_list() == [3, 2, 2]


@pytest.mark.parametrize(
    ("data", "options", "error", "message"),
    [
        ("", {}, InputError, "is empty"),
        ([], {}, InputError, "has no rows"),
        ("order,item\n", {"basket": "order", "item": "item"}, InputError, "has no rows"),
        ("1,0,0\n0,1,1\n1,1,0\n", {}, InputError, "(?s)without a header.*one-hot"),
        (ORDER_LINES, {"reading": {"header": True}}, InputError, "basket= and item="),
        (ORDER_LINES, {"item": "item"}, InputError, "column with basket="),
        (ORDER_LINES, {"basket": "order"}, InputError, "basket= and item="),
        (pl.DataFrame({"order": [1, 2], "item": [7, 8]}), {}, InputError, "basket= and item="),
        (ORDER_LINES, {"basket": "item", "item": "ITEM"}, ParameterError, "both name"),
        (ORDER_LINES, {"item": "item", "leading_id": True}, ParameterError, "for basket lines"),
        (BASKETS, {"leading_id": True}, ParameterError, "for basket lines"),
        (BASKETS, {"quantity": "n"}, ParameterError, "for order lines"),
    ],
)
def test_refusals(read, data, options, error, message):
    with pytest.raises(error, match=message):
        read(data, **options)


@pytest.mark.parametrize(
    ("name", "baskets", "items"),
    [
        ("sample", 6, 6),
        ("groceries.csv", 9835, 169),
        ("chess.dat", 3196, 75),
        ("mushroom.dat", 8124, 119),
        ("connect.dat.gz", 67557, 129),
        ("retail.dat.gz", 88162, 16470),
        ("T10I4D100K.dat.gz", 100000, 870),
    ],
)
def test_public_basket_lines(read, public_data, name, baskets, items):
    lists = read(public_data / "baskets" / name)["items"]
    assert (len(lists), lists.explode().n_unique()) == (baskets, items)


def test_the_bakery_is_not_mined_as_dates_and_times(read, public_data):
    with pytest.raises(InputError, match="'Date', 'Time', 'Transaction', 'Item'"):
        read(public_data / "baskets/BreadBasket_DMS.csv")


def test_a_column_without_a_name_can_be_used():
    table = pl.DataFrame({"": [1, 1], "sku": ["jam", "tea"]})
    assert len(ow.frequent_itemsets(table, basket="", item="sku", min_count=1)) == 3
