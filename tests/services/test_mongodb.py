"""MongoDB."""

import datetime as dt
import re
from decimal import Decimal

import pymongo
import pytest
from bson import Decimal128, Int64, ObjectId
from typer.testing import CliRunner

import orework as ow
from orework.cli import app
from tests.io.databases.contract import PASSWORD, refusal

KEYS = [3, None, "a", 2.5, "$b", dt.datetime(2024, 1, 1), True, {"x": 1}, [2, 9], [], ObjectId()]


@pytest.fixture(scope="module", autouse=True)
def shop(mongodb):
    with pymongo.MongoClient(mongodb) as client:
        client.drop_database("shop")
        shop = client.get_default_database()
        carts = [["jam", "tea"], ["tea", "jam"], ["tea"]]
        shop.carts.insert_many(
            {"_id": number, "lines": [{"item": item} for item in cart]}
            for number, cart in enumerate(carts)
        )
        keyed = [{"key": key} for key in KEYS] + [{}] * 3
        shop.keyed.insert_many({"_id": at} | each for at, each in enumerate(keyed * 3))
        yield shop


def test_documents_flatten_and_numbers_widen(mongodb, shop, engine):
    first, moment = ObjectId(), dt.datetime(2024, 2, 1, 10)
    shop.firms.drop()
    shop.firms.insert_many([{"_id": first, "size": {"turnover": 1}, "price": Int64(2)}])
    shop.firms.insert_many({"size": None} for _ in range(2_000))
    shop.firms.insert_one({"size": {"turnover": 2.7}, "price": Decimal128("0.10"), "at": moment})
    table = ow.extract(ow.mongo(mongodb, "firms"), engine=engine).table
    assert table.columns == ["_id", "size.turnover", "price", "at"]
    assert table.row(0) == (str(first), 1.0, 2, None)
    assert table.row(-1)[1:] == (2.7, Decimal("0.10"), moment)


@pytest.mark.parametrize("parts", [1, 4, 30])
def test_a_split_read_has_each_document_once(mongodb, local_engine, parts):
    data = ow.mongo(mongodb, "keyed", split_by="key", parts=parts)
    assert (len(data._ranges(data.split)) > 1) == (parts > 1)
    assert sorted(ow.extract(data, engine=local_engine).table["_id"]) == list(range(42))


def test_an_array_feeds_a_miner(mongodb, engine):
    data = ow.mongo(mongodb, "carts", split_by="_id")
    found = ow.frequent_itemsets(data, item="lines.item", min_count=3, engine=engine)
    assert found.table.rows() == [(["tea"], 3, 1.0)]


def test_a_filter_or_a_pipeline(mongodb):
    assert len(ow.extract(ow.mongo(mongodb, "carts", {"lines.item": "jam"}))) == 2
    stages = '[{"$match": {"_id": {"$numberLong": "1"}}}, {"$unwind": "$lines"}]'
    done = CliRunner().invoke(app, ["extract", mongodb, "--collection", "carts", "--query", stages])
    assert done.stdout == "_id,lines.item\n1,tea\n1,jam\n"


def test_values_as_names_of_fields_are_refused(mongodb, shop):
    shop.visits.insert_many({"seen": {f"page {number}": 1}} for number in range(6_000))
    refusal(ow.mongo(mongodb, "visits"), "over 5,000 fields", ow.LimitError)


def test_no_documents(mongodb):
    data = ow.mongo(mongodb, "carts", {"_id": -1}, split_by="_id")
    refusal(data, "has no documents")


def test_the_password_comes_from_the_callers_environment(mongodb, engine, monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", PASSWORD)
    data = ow.mongo(re.sub("//.*@", "//ann@", mongodb), "carts", password_env="SHOP_PASSWORD")
    assert len(ow.extract(data, engine=engine)) == 3


def test_a_wrong_password(mongodb, engine):
    data = ow.mongo(re.sub("//.*@", "//ann:hunter%2@", mongodb), "carts")
    refusal(data, r"Cannot connect to mongodb://ann@127.*\nCheck the user and", engine=engine)


def test_wrong_names(mongodb):
    refusal(ow.mongo(mongodb, "cart"), "no collection 'cart'.\nThe closest: 'carts'")
    refusal(ow.mongo(mongodb, "carts", split_by="id"), "no field 'id'")
    refusal(ow.mongo(mongodb, "carts", [{"$unwnid": "$lines"}]), "cannot be read.*unwnid")
