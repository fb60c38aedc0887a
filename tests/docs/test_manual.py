"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from orework.cli import app
from orework.results.result import Result
from tests.docs import files

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), ROOT / "examples/README.md"]
# These need a server, a cluster or a file of the reader's own. Other tests run their like.
NEEDS_MORE = re.compile(r"://|spark|\.toml|\b[A-Z]{5,}\b", re.ASCII)


def programs_of(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)


def commands_of(page):
    text = re.sub(r"\\\n", "", page.read_text())
    return re.findall(r"^    orework (.*?)(?: +#.*)?$", text, re.MULTILINE)


def pages_with(examples_of):
    def runnable(page):
        return [example for example in examples_of(page) if not NEEDS_MORE.search(example)]

    return [pytest.param(runnable(page), id=page.stem) for page in sorted(PAGES) if runnable(page)]


@pytest.fixture
def beside_the_files(tmp_path, monkeypatch):
    files.write_all(tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("programs", pages_with(programs_of))
def test_a_pages_python_finds_something(programs, beside_the_files):
    names = {}
    exec("\n".join(programs), names)
    results = [value for value in names.values() if isinstance(value, Result)]
    assert results
    assert all(len(result.table) for result in results)


@pytest.mark.parametrize("commands", pages_with(commands_of))
def test_a_pages_commands_succeed_in_order(commands, beside_the_files):
    for command in commands:
        done = CliRunner().invoke(app, command)
        assert done.exit_code == 0, (command, done.stderr)


@pytest.mark.parametrize("command", [line for page in PAGES for line in commands_of(page)])
def test_a_command_has_only_options_that_exist(command):
    found, words = typer.main.get_command(app), shlex.split(re.sub(r"[][]", "", command))
    while hasattr(found, "commands") and not words[0].startswith("-"):
        found = found.commands[words.pop(0)]
    known = {name for option in found.params for name in (*option.opts, *option.secondary_opts)}
    assert {word for word in words if re.match(r"--?[a-z]", word)} <= known | {"--help"}


def headings_of(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_files_and_headings(page):
    for path, heading in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not heading or heading in headings_of(target), (path, heading)
