"""The three commands, from their options to their output."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import networkx as nx
import pytest
from typer.testing import CliRunner

from orework.cli import app

PAGE = Path(__file__).parents[2] / "docs/communities.md"


@pytest.fixture(autouse=True)
def beside_an_edge_list(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("edges.txt").write_text("1 2\n2 3\n2 5\n3 4\n6 7\n6 8\n")


def run(line, status=0):
    done = CliRunner().invoke(app, line)
    assert done.exit_code == status, done.stderr
    return done


def test_a_pipe_gets_every_vertex():
    rows = run("communities edges.txt --epsilon 0.8 --assign-all").stdout.splitlines()
    assert rows[:4] == ["vertex,community,role", "1,0,outlier", "2,0,outlier", "3,0,core"]
    assert len(rows) == 9


def test_with_no_settings_it_says_what_it_chose_and_networkx_reads_the_graph():
    nx.write_gml(nx.ring_of_cliques(3, 6), "ring.gml")
    told = run("communities ring.gml -o ring.graphml").stderr
    assert re.search(r"3 communities, 0 hubs .* the chosen resolution", told)
    graph = nx.read_graphml("ring.graphml")
    assert graph.nodes["17"] == {"community": 2, "role": "core"}
    assert (len(graph.edges), graph.edges["2", "3"]) == (48, {"similarity": 1.0})


def test_edges_come_from_a_database():
    with closing(sqlite3.connect("calls.db")) as database:
        database.executescript("CREATE TABLE calls (a INT, b INT); INSERT INTO calls VALUES (1, 2)")
    rows = run("communities sqlite:///calls.db --query calls").stdout.splitlines()
    assert rows[1:] == ["1,0,core", "2,0,core"]


def test_bad_input_gets_a_short_message():
    assert "--epsilon is a similarity" in run("communities edges.txt --epsilon 2", 2).stderr
    Path("short.txt").write_text("1 2\n3\n1 4\n")
    told = run("communities short.txt", 2).stderr
    assert "row 2 has 1 cell" in told
    assert '--layout "adjacency"' in told


def test_the_hadoop_jobs_in_a_row():
    run("hadoop adjacency edges.txt lists.txt")
    run("hadoop pscan lists.txt out 1 --stages")
    assert Path("out/part-r-00000").read_text() == "1\t1,2,3,4,5\n6\t6,7,8\n"
    assert Path("out-edges/part-r-00000").read_text().startswith("1,2\t0.7071067811865475\n")


def test_the_manuals_first_example_runs():
    names = {}
    exec(re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1], names)
    assert names["found"].summary.counts["communities"] == 2
