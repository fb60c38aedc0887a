"""URLs, passwords and options, and servers that are down."""

import socket
import sys

import pytest
from typer.testing import CliRunner

import orework as ow
from orework.cli import app
from orework.redaction import without_secrets
from tests.io.databases.contract import refusal


@pytest.fixture(scope="module")
def nobody():
    """A port on loopback that is held, so that nothing can be listening on it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("mysql://ann:p@ss w/rd@host:3306/shop", "mysql://ann@host:3306/shop"),
        ("mysql://host/shop?user=ann&password=x is down", "mysql://host/shop is down"),
        ("jdbc:sqlserver://host:1433;user=ann;password=x", "jdbc:sqlserver://host:1433"),
        ("https://token@host/a.csv?signature", "https://host/a.csv"),
        ("hdfs://host:9000/sales/part-?.csv", "hdfs://host:9000/sales/part-?.csv"),
        ("abfs://container@account/day=1/a.csv", "abfs://container@account/day=1/a.csv"),
        ("mail:ann@host?a=b.csv", "mail:ann@host?a=b.csv"),
    ],
)
def test_secrets_are_taken_out_and_nothing_else(text, shown):
    assert without_secrets(text) == shown


@pytest.mark.parametrize(
    ("login", "user", "password"),
    [
        ("ann:a%2Fb@", "ann", "a/b"),
        ("ann:p@ss:50%@", "ann", "p@ss:50%"),
        ("ann@corp:x@", "ann@corp", "x"),
        ("ann@", "ann", None),
        ("", None, None),
    ],
)
@pytest.mark.parametrize("place", ["host", "host:5432", "[::1]:5432", "a:1,b:2"])
def test_the_login_is_held_apart(login, user, password, place):
    address = ow.sql(f"postgresql://{login}{place}/shop?a=b", "people").address
    assert (address.user, address.password) == (user, password)
    assert address.location == f"{place}/shop?a=b"


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ann:hunter/2@{}/shop",
        "postgresql://ann:1/hunter@{}/shop",
        "postgresql://ann:hunter#2@{}/shop",
        "postgresql://ann:hunter/shop",
        "postgresql:/ann:hunter@{}/shop",
        "jdbc:sqlserver://{};password=hunter",
        "host={} password=hunter",
    ],
)
def test_a_url_that_could_be_misread_is_refused_unseen(url, nobody):
    with pytest.raises(ow.ParameterError, match="URL is not like") as caught:
        ow.sql(url.format(nobody), "people")
    assert "hunter" not in str(caught.value)


@pytest.mark.parametrize("scheme", ["postgresql", "mariadb", "mssql", "mongodb"])
def test_a_server_that_is_down(scheme, nobody):
    connect = ow.mongo if scheme == "mongodb" else ow.sql
    data = connect(f"{scheme}://ann:hunter%2@{nobody}/shop", "people")
    refusal(data, rf"Cannot connect to {scheme}://ann@{nobody}/shop: .*\n.*server is running")


def test_no_traceback_of_the_command_line_shows_a_password(nobody):
    url = f"postgres://ann:hunter2@{nobody}/shop?sslpassword=hunter3"
    done = CliRunner().invoke(app, ["extract", url, "--query", "people", "--debug"])
    assert (done.exit_code, "hunter" in done.output) == (2, False)
    assert "Traceback" in done.stderr


def test_a_password_comes_from_the_environment(monkeypatch, nobody):
    monkeypatch.setenv("SHOP_PASSWORD", "hunter%41")
    data = ow.sql(f"mysql://ann@{nobody}/shop", "people", password_env="SHOP_PASSWORD")
    assert data.address.password == "hunter%41"
    assert "hunter" not in repr(data) + repr(data.address)
    with pytest.raises(ow.ParameterError, match="no variable") as caught:
        ow.sql(f"mysql://ann@{nobody}/shop", "people", password_env="hunter2")
    assert "hunter" not in str(caught.value)


@pytest.mark.parametrize(
    ("module", "scheme", "extra"),
    [("sqlalchemy", "mysql", "sql"), ("pymysql", "mysql", "sql"), ("pymongo", "mongodb", "mongo")],
)
def test_a_missing_extra_gives_the_install_command(monkeypatch, nobody, module, scheme, extra):
    monkeypatch.setitem(sys.modules, module, None)
    data = (ow.mongo if extra == "mongo" else ow.sql)(f"{scheme}://{nobody}/shop", "people")
    refusal(data, rf'needs {module}.*\nIn a clone of orework, run: pip install "\.\[{extra}\]"')


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("mysql://ann:hunter2@{}/shop", "Name a table, or give a SELECT, with --query"),
        ("mysql://{}/shop --collection a", "--collection is for MongoDB"),
        ("mysql://{}/shop --query a --parts 2", "Pass --split-by"),
        ("mysql://{}/shop --query a --split-by id --parts 0", "--parts is a whole number"),
        ("mysql://{}/shop?colour=hunter --query a", "colour"),
        ("nosql://ann:hunter2@{}/shop --query a", "Begin the URL with"),
        ("mongodb://ann:hunter2@{} --collection a", "names no MongoDB database"),
        ("mongodb://{}/shop", "Pass --collection"),
        ("mongodb://{}/shop --collection a --query SELECT", "--query is not JSON"),
        ("""mongodb://{}/shop --collection a --query '[{{"$out": "b"}}]'""", "may only read"),
    ],
)
def test_options_that_cannot_work(arguments, message, nobody):
    done = CliRunner().invoke(app, f"extract {arguments.format(nobody)}")
    assert (done.exit_code, "hunter" in done.output) == (2, False)
    assert message in done.stderr
