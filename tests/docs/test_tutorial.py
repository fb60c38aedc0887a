"""The tutorial shows the output that its reader will get."""

import doctest
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from orework.cli import app
from orework.demo.export import export
from orework.demo.shop import generate

TEXT = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()


@pytest.fixture(autouse=True)
def beside_the_export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    export(generate()).write_csv("export.csv")


def test_its_commands_print_what_it_shows():
    assert re.search("```text\n(.*?)```", TEXT, re.DOTALL)[1] in Path("export.csv").read_text()
    sessions = re.findall(r"```console\n\$ orework (.*?)\n(.*?)```", TEXT, re.DOTALL)
    assert len(sessions) == 2
    for command, shown in sessions:
        printed = CliRunner().invoke(app, command).output.splitlines()
        assert [line for line in shown.splitlines() if line not in printed] == []


def test_its_python_gives_what_it_shows():
    session = doctest.DocTestParser().get_doctest(TEXT, {}, "tutorial", None, 0)
    outcome = doctest.DocTestRunner().run(session)
    assert (outcome.failed, outcome.attempted) == (0, 8)
