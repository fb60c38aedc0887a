"""The insurance example from end to end, with its figures checked by SQL on the database."""

import shutil
from pathlib import Path

import networkx as nx
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

import orework as ow
from examples.insurance import generate
from orework.cli import app

# The customers as the recipe should join them, and as points whose plain distance is the weighted.
VIEWS = """
CREATE OR REPLACE VIEW joined AS
SELECT segment, distance, id, request_id, claims, vertical, trade, turnover,
    coalesce(latitude, avg(latitude) OVER ()) AS latitude,
    coalesce(longitude, avg(longitude) OVER ()) AS longitude
FROM customers JOIN members USING (id) JOIN requests USING (request_id)
LEFT JOIN postcodes ON replace(code, ' ', '') = upper(replace(postcode, ' ', ''));

CREATE OR REPLACE VIEW points AS
SELECT id, segment, axis, value * sqrt(weight::float) AS value FROM joined, LATERAL (VALUES
    (1, turnover, 1e-8), (2, claims, 1), (3, latitude, 1000), (4, longitude, 1000),
    (5, (vertical = 'Builders')::int, 10), (6, (vertical = 'Professionals')::int, 10),
    (7, (vertical = 'Shops')::int, 5), (8, (trade = 'Carpenter')::int, 5),
    (9, (trade = 'Accountant')::int, 5), (10, (trade = 'Baker')::int, 1),
    (11, (trade = 'Roofer')::int, 1)
) AS axes (axis, value, weight)"""
NEAREST = """
SELECT DISTINCT ON (id) id, centers.segment, sqrt(sum((value - middle) ^ 2))
FROM points
JOIN (SELECT segment, axis, avg(value) AS middle FROM points GROUP BY 1, 2) centers USING (axis)
GROUP BY 1, 2 ORDER BY 1, 3"""
CENTERS = """
SELECT mode() WITHIN GROUP (ORDER BY vertical), mode() WITHIN GROUP (ORDER BY trade),
    avg(turnover), avg(claims)::float, avg(latitude), avg(longitude)
FROM joined GROUP BY segment ORDER BY segment"""
CLAIMS = "SELECT count(*), avg(claims)::float FROM joined GROUP BY segment ORDER BY segment"
QUOTES = """
SELECT count(*), avg(premium)::float, percentile_cont(0.5) WITHIN GROUP (ORDER BY premium),
    mode() WITHIN GROUP (ORDER BY insurer)
FROM joined JOIN quotes USING (request_id) WHERE premium IS NOT NULL
GROUP BY segment ORDER BY segment"""
QUESTIONS = """
SELECT DISTINCT ON (segment) question, count(*) FROM joined JOIN questions USING (request_id)
GROUP BY segment, question ORDER BY segment, count(*) DESC, question"""


@pytest.fixture(scope="module")
def example(postgresql, mongodb, tmp_path_factory):
    """A copy of the example's folder, with the databases filled."""
    folder, broker = tmp_path_factory.mktemp("insurance"), generate.make_up()
    shutil.copy(Path(generate.__file__).with_name("recipe.toml"), folder)
    # For the checks, PostgreSQL also gets what the recipe takes from MongoDB and from the file.
    firms = [(each["_id"], *each["business"].values()) for each in broker.requests]
    asked = [(each["_id"], one["text"]) for each in broker.requests for one in each["questions"]]
    postgresql.load("requests", "request_id text, vertical text, trade text, turnover float", firms)
    postgresql.load("questions", "request_id text, question text", asked)
    postgresql.load("postcodes", "code text, latitude float, longitude float", broker.postcodes)
    postgresql.run("CREATE TABLE members (id integer, segment integer, distance float)")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("INSURANCE_SQL", postgresql.url)
        patch.setenv("INSURANCE_MONGO", mongodb.replace("/shop", "/insurance"))
        generate.store(broker, folder)
        postgresql.run(VIEWS)
        yield folder


def assert_close(table, rows):
    expected = pl.DataFrame(rows, table.columns, orient="row")
    assert_frame_equal(table, expected, check_dtypes=False, rel_tol=1e-5, abs_tol=1e-3)


def check_outputs(output, postgresql):
    members, centers, segments = (
        pl.read_csv(output / "files" / f"{name}.csv") for name in ("members", "centers", "segments")
    )
    postgresql.run("TRUNCATE members", f"INSERT INTO members VALUES {str(members.rows())[1:-1]}")
    assert len(members) == 2000
    assert_close(members, postgresql.run(NEAREST))
    assert_close(centers.drop("segment"), postgresql.run(CENTERS))
    assert_close(segments["size", "claims_mean"], postgresql.run(CLAIMS))
    premiums = segments["premium_count", "premium_mean", "premium_median", "insurer_commonest"]
    assert_close(premiums, postgresql.run(QUOTES))
    questions = segments["question_commonest", "question_commonest_count"]
    assert questions.rows() == postgresql.run(QUESTIONS)
    planted = [kind.question for kind in generate.KINDS]
    assert segments["question_commonest"].to_list()[:4] == planted

    graph = nx.read_graphml(output / "segments.graphml")
    assert graph.number_of_edges() == len(members)
    for id, segment, distance in members.rows():
        edge = graph.edges[f"segment:{segment}", f"member:{id}"]
        assert edge["distance"] == pytest.approx(distance)
    saved = b"".join(path.read_bytes() for path in output.rglob("*") if path.is_file())
    assert b"ss%2Fw" not in saved
    assert b"ss/w%" not in saved


def test_the_whole_job_as_one_command(example, postgresql):
    done = CliRunner().invoke(app, f"segments --recipe {example}/recipe.toml --overwrite")
    assert done.exit_code == 0, done.stderr
    [(unmatched,)] = postgresql.run("SELECT count(*) FROM customers WHERE postcode = '?'")
    assert f"customers not in postcodes {unmatched}," in done.stderr
    assert "w%" not in done.stderr
    check_outputs(example / "output", postgresql)


def test_the_whole_job_on_spark(example, postgresql, spark_engine):
    local = ow.run_recipe(example / "recipe.toml", overwrite=True)
    shutil.rmtree(example / "output")
    found = ow.run_recipe(example / "recipe.toml", engine=spark_engine)
    assert found.table["id", "segment"].equals(local.table["id", "segment"])
    check_outputs(example / "output", postgresql)
