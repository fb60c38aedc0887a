"""SQLite, which needs no server."""

import polars as pl
import pytest
from typer.testing import CliRunner

import orework as ow
from orework.cli import app
from tests.io.databases.contract import SqlContract, SqlServer, refusal


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    return SqlServer(f"sqlite:///{tmp_path_factory.mktemp('sqlite')}/a shop #1.db", "sqlite")


class TestSqlite(SqlContract):
    pass


def test_a_value_of_another_type_in_a_late_batch_widens_its_column(server, engine):
    query = """
        WITH RECURSIVE counter(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < 60000)
        SELECT n, iif(n = 60000, 2.7, n) AS price, iif(n = 60000, '7A', n) AS code,
            iif(n = 60000, 5, NULL) AS rare
        FROM counter"""
    table = ow.extract(ow.sql(server.url, query, split_by="n", parts=2), engine=engine).table
    assert table[[0, -1]].rows() == [(1, 1.0, "1", None), (60000, 2.7, "7A", 5)]


def test_a_split_key_may_hold_values_of_all_types(server):
    server.load("odd", "id, key", list(enumerate([1, "a", 2.5, None, b"x", -1, "", 1])))
    table = ow.extract(ow.sql(server.url, "odd", split_by="key", parts=8)).table
    assert sorted(table["id"]) == list(range(8))


def test_a_path_will_do_and_a_missing_file_is_not_made(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SqlServer("sqlite:///shop.db", "sqlite").load('"Order Lines"', "id", [(7,)])
    assert ow.extract("shop.db", query="Order Lines").table.rows() == [(7,)]
    refusal(ow.sql("sqlite:///shpo.db", "people"), "was not found")
    assert [path.name for path in tmp_path.iterdir()] == ["shop.db"]


def test_the_database_is_never_written_over(tmp_path):
    path = tmp_path / "shop.csv"
    SqlServer(f"sqlite:///{path}", "sqlite").load("people", "id", [(7,)])
    with pytest.raises(ow.OutputError, match="would change the input"):
        ow.extract(ow.sql(f"sqlite:///{path}", "people")).write(path)


def test_extract_copies_to_a_file(server, tmp_path):
    server.load("prices", "id, price", [(2, 0.5), (None, 1), (1, 2)])
    line = f"extract '{server.url}' --query prices --split-by id --where 'price < 2'"
    done = CliRunner().invoke(app, f"{line} -o {tmp_path}/out.parquet")
    assert "Rows read: 3\nLeft out:  1 (where)" in done.stderr
    assert pl.read_parquet(tmp_path / "out.parquet").rows() == [(2, 0.5), (None, 1.0)]


def test_extract_leaves_the_cells_of_text_alone(tmp_path, local_engine):
    (tmp_path / "in.csv").write_text("id;price\n007;1,50\n")
    assert ow.extract(tmp_path / "in.csv", engine=local_engine).table.rows() == [("007", "1,50")]


@pytest.mark.parametrize("folder", ["year=2024", "ann@work"])
def test_a_path_may_hold_the_signs_of_a_login(tmp_path, folder):
    (tmp_path / folder).mkdir()
    path = tmp_path / folder / "shop.db"
    SqlServer(f"sqlite:///{path}", "sqlite").load("people", "id", [(7,)])
    assert ow.extract(path, query="people").table.rows() == [(7,)]
