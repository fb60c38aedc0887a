"""What no server at hand can show: other dialects' SQL, and a block that Spark has lost."""

import sqlite3
from contextlib import closing

import pytest
from sqlalchemy.dialects import mssql, oracle

import orework as ow
from orework.io.databases.statements import KeyRange, Statements


@pytest.mark.parametrize(("reported", "quoted"), [("id", '"ID"'), ("Mixed", '"Mixed"')])
def test_oracle_gets_a_key_as_it_stores_it(reported, quoted):
    statements = Statements("orders", is_select=False, dialect=oracle.dialect())
    sql = str(statements.rows_in(KeyRange(reported)).compile(dialect=oracle.dialect()))
    assert f"ORDER BY {quoted}" in sql


def test_sql_server_gets_the_with_clause_at_the_front():
    query = "WITH a AS (SELECT 1 AS id) SELECT id FROM a"
    statements = Statements(query, is_select=True, dialect=mssql.dialect())
    for each in (statements.no_rows(), statements.keys_at("id", [2]), statements.count_keys("id")):
        sql = str(each.compile(dialect=mssql.dialect()))
        assert sql.startswith("WITH a AS (SELECT 1 AS id) ")
        assert sql.count("WITH") == 1


def test_a_lost_block_gives_the_same_rows_or_an_error(spark, tmp_path):
    def run(script):
        with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
            database.executescript(script)

    def kept():
        return dict(spark.sparkContext._jsc.getPersistentRDDs())

    run("CREATE TABLE t (n); INSERT INTO t VALUES (1), (2), (3)")
    before = kept()
    found = ow.extract(tmp_path / "shop.db", query="t", engine=spark)
    for number, rdd in kept().items():
        if number not in before:
            rdd.unpersist(True)
    assert found.preview()["n"].to_list() == [1, 2, 3]
    run("UPDATE t SET n = 7 WHERE n = 2")
    with pytest.raises(ow.EngineError, match="gave other rows"):
        found.preview()
