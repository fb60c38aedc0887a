"""PostgreSQL and MariaDB."""

import datetime as dt
import re
from decimal import Decimal

import pytest

import orework as ow
from tests.io.databases.contract import PASSWORD, SqlContract, refusal


def with_login(url, login):
    return re.sub("//.*@", f"//{login}@", url)


class ServerContract(SqlContract):
    def test_a_wrong_password(self, server, engine):
        data = ow.sql(with_login(server.url, "ann:hunter%2"), "people")
        refusal(
            data, r"Cannot connect to \w+://ann@127.*\nCheck the user and the pass", engine=engine
        )

    def test_the_password_comes_from_the_callers_environment(self, server, engine, monkeypatch):
        monkeypatch.setenv("SHOP_PASSWORD", PASSWORD)
        data = ow.sql(with_login(server.url, "ann"), "people", password_env="SHOP_PASSWORD")
        assert len(ow.extract(data, engine=engine)) == 100

    def test_rows_come_in_batches(self, server):
        query = "SELECT a.id FROM people a, people b, people c WHERE c.id <= 25"
        sizes = [len(batch) for batch in ow.sql(server.url, query)._batches(None)]
        assert sum(sizes) == 250_000
        assert max(sizes) <= 100_000

    def check_split(self, server, dtype, values):
        server.load("keyed", f"id INTEGER, k {dtype}", list(enumerate([*values, None, *values])))
        table = ow.extract(ow.sql(server.url, "keyed", split_by="k", parts=5)).table
        assert sorted(table["id"]) == list(range(2 * len(values) + 1))


class TestPostgresql(ServerContract):
    @pytest.fixture(scope="class")
    @classmethod
    def server(cls, postgresql):

        return postgresql

    # An array sends the whole query through the driver, where otherwise COPY is used.
    @pytest.mark.parametrize(("more", "values"), [("", ()), (", ARRAY[1, 2]", ([1, 2],))])
    def test_types(self, server, more, values):
        expected = {
            "12.50::numeric": Decimal("12.50"),
            "1234567890123456789::numeric": 1234567890123456789,
            "0.1::real": 0.1,
            "'-infinity'::float8": float("-inf"),
            "true": True,
            "'2024-02-01'::date": dt.date(2024, 2, 1),
            "'2024-02-01 10:00:00.5'::timestamp": dt.datetime(2024, 2, 1, 10, 0, 0, 500_000),
            "'2024-02-01 10:00+01'::timestamptz": dt.datetime(2024, 2, 1, 9),
            """'{"a": 1}'::jsonb""": '{"a": 1}',
            "md5('')::uuid": "d41d8cd9-8f00-b204-e980-0998ecf8427e",
        }
        table = ow.extract(server.url, query=f"SELECT {', '.join(expected)}{more}").table
        assert table.rows() == [(*expected.values(), *values)]

    @pytest.mark.parametrize("driver", ["psycopg", "psycopg2"])
    def test_bytes_stay_bytes(self, server, driver):
        url = server.url.replace("postgresql", f"postgresql+{driver}")
        ow.extract({"key": [b"\x00", b"\xff"]}).write(url, table="blobs", overwrite=True)
        found = ow.extract(url, query="blobs", split_by="key")
        assert found.table.rows() == [(b"\x00",), (b"\xff",)]

    def test_a_date_out_of_range_makes_its_column_text(self, server):
        query = "VALUES ('2024-02-01'::date), ('infinity')"
        assert ow.extract(server.url, query=query).table.rows() == [("2024-02-01",), ("infinity",)]

    @pytest.mark.parametrize(
        ("dtype", "values"),
        [
            ("size", ["large", "small", "medium"]),
            ("uuid", [str(digit) * 32 for digit in range(4)]),
            ("real", [0.1, 0.7, float("nan"), -3.3]),
            ("boolean", [True, False]),
            ("timestamptz", ["2024-01-01 10:00+05", "2024-01-01 06:00+00", "2020-01-01"]),
        ],
    )
    def test_keys_of_any_type(self, server, dtype, values):
        sizes = "CREATE TYPE size AS ENUM ('small', 'medium', 'large')"
        server.run("DROP TYPE IF EXISTS size CASCADE", sizes)
        self.check_split(server, dtype, values)


class TestMariadb(ServerContract):
    @pytest.fixture(scope="class")
    @classmethod
    def server(cls, mariadb):
        return mariadb

    def test_types(self, server):
        columns = "a DECIMAL(8, 2), b BIGINT UNSIGNED, c DATE, d DATETIME, e TIME, f BLOB"
        day, moment = dt.date(2024, 2, 1), dt.datetime(2024, 2, 1, 10)
        row = (Decimal("12.50"), 2**64 - 1, day, moment, dt.timedelta(hours=30), b"\xff")
        server.load("typed", columns, [row])
        assert ow.extract(server.url, query="shop.typed").table.rows() == [row]

    @pytest.mark.parametrize(
        ("dtype", "values"),
        [
            ("ENUM('small', 'large', 'medium')", ["large", "small", "medium"]),
            ("FLOAT", [0.1, 0.7, -3.3]),
            ("VARCHAR(5)", ["a", "A", "b ", "B", "%"]),
            ("DATE", ["2024-01-01", "2020-01-01", "0000-00-00"]),
        ],
    )
    def test_keys_of_any_type(self, server, dtype, values):
        self.check_split(server, dtype, values)
