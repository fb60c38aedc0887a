"""What must hold for every SQL database. Each has a subclass with a `server` fixture."""

import datetime as dt
import time
import traceback
from dataclasses import dataclass

import polars as pl
import pytest
import sqlalchemy as sa
from typer.testing import CliRunner

import orework as ow
from orework.cli import app
from orework.io.write import check_table

PASSWORD = "p@ss/w%rd:#?x"

PEOPLE = [
    (
        number,
        None if number % 5 == 0 else number % 7 - 2,
        None if number % 4 == 0 else f"é'{number}",
    )
    for number in range(1, 101)
]


@dataclass
class SqlServer:
    """A database that tests fill and query without orework."""

    url: str
    driver: str

    def run(self, *statements):
        """The rows of the last statement."""
        url = sa.make_url(self.url).set(drivername=self.driver)
        with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
            for statement in statements:
                result = connection.execute(sa.text(statement))
            return [tuple(row) for row in result] if result.returns_rows else None

    def load(self, name, columns, rows):
        self.run(f"DROP TABLE IF EXISTS {name}", f"CREATE TABLE {name} ({columns})")
        url = sa.make_url(self.url).set(drivername=self.driver)
        with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
            marks = ", ".join(["?" if self.driver == "sqlite" else "%s"] * len(rows[0]))
            connection.exec_driver_sql(f"INSERT INTO {name} VALUES ({marks})", rows)


def refusal(data, match, error=ow.InputError, **options):
    """Reading must fail quickly, and no part of the traceback may show a password."""
    start = time.monotonic()
    with pytest.raises(error, match=match) as caught:
        ow.extract(data, **options)
    assert time.monotonic() - start < 15  # Some drivers keep trying for 30 seconds.
    shown = "".join(traceback.format_exception(caught.value.with_traceback(None))) + repr(data)
    assert not any(piece in shown for piece in ("ss/w", "ss%2Fw", "hunter"))


class SqlContract:
    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def tables(cls, server):
        server.load("people", "id INTEGER, score INTEGER, name VARCHAR(20)", PEOPLE)
        lines = [(1, "jam"), (1, "tea"), (2, "jam"), (2, "tea"), (3, "tea"), (None, "jam")]
        server.load("sales", "basket INTEGER, item VARCHAR(20)", lines)

    def test_a_table_keeps_its_values_and_types(self, server):
        table = ow.extract(ow.sql(server.url, "people")).table
        assert table.schema == {"id": pl.Int64, "score": pl.Int64, "name": pl.String}
        assert sorted(table.rows()) == PEOPLE

    @pytest.mark.parametrize("key", ["ID", "score", "name"])
    @pytest.mark.parametrize("parts", [1, 3, 20])
    def test_a_split_read_has_each_row_once(self, server, local_engine, key, parts):
        data = ow.sql(server.url, "SELECT * FROM people;", split_by=key, parts=parts)
        assert sorted(ow.extract(data, engine=local_engine).table.rows()) == PEOPLE

    def test_a_split_read_is_in_the_order_of_its_key_with_nulls_last(self, server, engine):
        table = ow.extract(ow.sql(server.url, "people", split_by="score"), engine=engine).table
        assert sorted(table.rows()) == PEOPLE
        assert table["score"].to_list() == table["score"].sort(nulls_last=True).to_list()

    def test_ranges_are_equally_full(self, server):
        data = ow.sql(server.url, "SELECT id * id * id AS skewed FROM people", split_by="skewed")
        sizes = [sum(map(len, data._batches(each))) for each in data._ranges(data.split)]
        assert sizes == [25, 25, 25, 25, 0]

    @pytest.mark.parametrize("split_by", [None, "name"])
    def test_a_query_reaches_the_server_as_it_was_written(self, server, split_by):
        query = "/* Who? */ SELECT name, ':a 5% ?' AS text FROM people WHERE name LIKE '%99' -- end"
        assert ow.extract(server.url, query=query, split_by=split_by).table.rows() == [
            ("é'99", ":a 5% ?")
        ]

    @pytest.mark.parametrize("split_by", [None, "id"])
    def test_a_query_may_begin_with_a_with_clause(self, server, split_by):
        query = """;WITH a (id) AS (SELECT id FROM people WHERE name LIKE '%9%' -- ) select
            ), b AS (SELECT id, ':)' AS mark FROM a) SELECT * FROM b WHERE id > 97"""
        assert ow.extract(server.url, query=query, split_by=split_by).table.rows() == [
            (98, ":)"),
            (99, ":)"),
        ]

    def test_a_result_is_written_with_lists_as_json(self, server, engine):
        day, time = dt.date(2024, 2, 1), dt.datetime(2024, 2, 1, 10, 0, 0, 5)
        table = pl.DataFrame(
            {"if": [["é", '"'], None], "a b%": ["", None], "id": [2**62, 1], "lift": [0.1, None]}
            | {"flag": [True, False], "day": [day, None], "time": [time, None]}
        )
        server.run("DROP TABLE IF EXISTS found")
        ow.extract(table, engine=engine).write(server.url, table="found")
        stored = ow.extract(server.url, query="SELECT * FROM found ORDER BY id DESC").table
        assert stored.columns == table.columns
        assert stored.row(0)[:5] == ('["é","\\""]', "", 2**62, 0.1, True)
        assert list(map(str, stored.row(0)[5:])) == [str(day), str(time)]
        assert stored.row(1) == (None, None, 1, None, False, None, None)

    def test_a_table_is_replaced_only_when_asked_and_keeps_its_indexes(self, server):
        def write(value, **options):
            rows = {"n": [value], "x": [float("inf")], "note": ["a"], "flag": [True]}
            ow.extract(rows).write(server.url, table="found", **options)
            return server.run("SELECT n FROM found WHERE x > 1e300")

        server.load("found", "other INTEGER", [(0,)])
        with pytest.raises(ow.OutputError, match="overwrite=True"):
            write(1)
        assert write(1, overwrite=True) == [(1,)]
        server.run("CREATE INDEX by_n ON found (n)")
        assert write(2, overwrite=True) == [(2,)]
        with pytest.raises(sa.exc.DBAPIError, match="by_n"):
            server.run("CREATE INDEX by_n ON found (n)")
        assert write("text", overwrite=True) == [("text",)]

    @pytest.mark.parametrize("column", ["n", "other"])
    def test_a_write_that_is_stopped_leaves_the_old_table(self, server, column):
        def tables():
            yield table
            raise KeyboardInterrupt

        table = pl.DataFrame({column: [2]})
        server.load("found", "n BIGINT", [(1,)])
        with pytest.raises(KeyboardInterrupt):
            check_table(server.url, "found", [], overwrite=True).write(tables(), table.schema)
        assert server.run("SELECT n FROM found") == [(1,)]

    @pytest.mark.parametrize("query", ["sales", "SELECT item FROM sales"])
    def test_the_input_is_never_written_over(self, server, query):
        with pytest.raises(ow.OutputError, match="would change the input"):
            ow.extract(server.url, query=query).write(server.url, table="sales", overwrite=True)

    def test_the_command_line_writes_a_table(self, server):
        command = f"extract '{server.url}' --query sales -o '{server.url}' --overwrite"
        assert "--table" in CliRunner().invoke(app, command).stderr
        done = CliRunner().invoke(app, f"{command} --table copied")
        assert done.exit_code == 0, done.stderr
        assert server.run("SELECT COUNT(*) FROM copied") == [(6,)]

    def test_text_is_kept_exactly(self, server):
        texts = ["", None, " 007 ", 'a,"b"\r\nc', "NULL", "\\N", "\\.", "\ufeff☕", None]
        server.load("notes", "note VARCHAR(20)", [(text,) for text in texts])
        assert ow.extract(ow.sql(server.url, "notes")).table["note"].to_list() == texts

    def test_repeated_column_names_are_told_apart(self, server):
        query = "SELECT a.id, b.id FROM people a JOIN people b ON b.id = a.id + 99"
        assert ow.extract(server.url, query=query).table.to_dicts() == [{"id": 1, "id_2": 100}]

    @pytest.mark.parametrize("split_by", [None, "id"])
    def test_no_rows_keep_their_columns(self, server, split_by):
        data = ow.sql(server.url, "SELECT id, name FROM people WHERE id < 0", split_by=split_by)
        assert ow.extract(data).table.shape == (0, 2)
        with pytest.raises(ow.InputError, match=r"The query on .* has no rows"):
            ow.frequent_itemsets(data, basket="id", item="name")

    def test_it_feeds_a_miner(self, server, engine):
        data = ow.sql(server.url, "sales", split_by="basket")
        found = ow.frequent_itemsets(data, basket="basket", item="item", min_count=3, engine=engine)
        assert found.table.rows() == [(["tea"], 3, 1.0)]
        assert found.summary.left_out == {"blank basket": 1}

    def test_the_command_line_takes_its_url(self, server, tmp_path):
        output, summary, model = (tmp_path / name for name in ("out.csv", "run.json", "model"))
        options = f"--query sales --basket basket --item item --min-count 2 --save {model}"
        done = CliRunner().invoke(
            app, f"rules '{server.url}' {options} -o {output} --summary {summary}"
        )
        assert done.exit_code == 0, done.stderr
        assert len(pl.read_csv(output)) == 2
        saved = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
        assert b"w%" not in saved + done.stderr.encode()

    def test_a_wrong_query_is_answered_in_the_servers_words(self, server, engine):
        refusal(
            ow.sql(server.url, "SELECT wage FROM people"), "cannot be read.*wage", engine=engine
        )

    def test_a_wrong_key_lists_the_closest(self, server):
        refusal(ow.sql(server.url, "people", split_by="scores"), "closest: 'score'")

    @pytest.mark.parametrize(
        "query", ["DROP TABLE sales", "WITH x AS (SELECT 1) DELETE FROM sales"]
    )
    def test_nothing_is_written(self, server, query):
        refusal(ow.sql(server.url, query), "cannot be read")
        assert server.run("SELECT COUNT(*) FROM sales") == [(6,)]
