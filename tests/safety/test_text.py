"""Users' text stays text and passwords stay secret, through every miner's command."""

import csv
import io
import sys
import traceback
from pathlib import Path

import fsspec
import numpy as np
import polars as pl
import pytest
import typer

import orework as ow
from orework.cli import app

# It is a formula, sets a terminal's title, clears its screen and turns the writing round.
HOSTILE = "=1+1\x1b]0;x\x07\x1b[2J\x9b2J\u202e"
STEERING = ["\x1b]0;", "\x07", "\x1b[2J", "\x9b", "\u202e"]
A, B, C = (HOSTILE + name for name in "abc")
COMMANDS = {
    "itemsets": ["--basket", A, "--item", B],
    "rules": ["--basket", A, "--item", B, "--save", "model"],
    "recommend": ["--user", A, "--item", C, "--include-seen", "--save", "model"],
    "communities": ["--source", A, "--target", B],
    "segments": ["--k", "2", "--files", "files", "--save", "model"],
    "actions": [
        *("--target", C, "--undesired", HOSTILE + "0", "--desired", HOSTILE + "1"),
        *("--flexible", B, "--min-confidence", "0", "--save", "model"),
    ],
}
SECRET = "hunter2"
URL = f"memory://ann:{SECRET}@shop/in.csv"


class Screen(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def beside_a_hostile_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    cells = {name: [f"{HOSTILE}{n}" for n in random.integers(0, 4, 80)] for name in (A, B, C)}
    blank = pl.DataFrame({A: [None], B: [None], C: [None]}, dict.fromkeys(cells, pl.String))
    pl.concat([pl.DataFrame(cells), blank, blank.with_columns(pl.lit(A).alias(C))]).write_csv(
        "in.csv"
    )
    memory = fsspec.filesystem("memory")
    memory.pipe(URL, Path("in.csv").read_bytes())
    yield
    memory.rm(URL)


@pytest.fixture
def run(monkeypatch):
    """Run a command on a terminal. Returns its exit status and all that it showed."""

    def run(*words):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", screen := Screen())
            patch.setattr(sys, "stderr", screen)
            with pytest.raises(SystemExit) as ending:
                typer.main.get_command(app).main(list(words), "orework")
        return ending.value.code, screen.getvalue()

    return run


def assert_harmless(shown):
    assert "\\x1b" in shown
    assert not [mark for mark in STEERING if mark in shown]


@pytest.mark.parametrize("command", COMMANDS)
def test_no_text_steers_the_terminal(run, command):
    status, shown = run(command, "in.csv", *COMMANDS[command])
    assert status == 0, shown
    assert_harmless(shown)
    if Path("model").exists():
        model = ow.load("model")
        assert_harmless(f"{model!r} {model.summary!r}")


@pytest.mark.parametrize(
    "words", [["in.csv", "--basket", "x", "--item", "y"], [HOSTILE], ["in.csv", HOSTILE]]
)
def test_no_error_steers_the_terminal(run, words):
    status, shown = run("rules", *words)
    assert status == 2
    assert_harmless(shown)


@pytest.mark.parametrize("command", COMMANDS)
def test_no_cell_is_a_formula_and_reading_gives_the_text_back(run, command):
    for ending in ("csv", "tsv", "parquet"):
        assert (
            run(command, "in.csv", *COMMANDS[command], "-o", f"out.{ending}", "--overwrite")[0] == 0
        )
    for path in [Path("out.csv"), Path("out.tsv"), *Path("files").glob("*.csv")]:
        with path.open(newline="") as file:
            rows = list(csv.reader(file, delimiter="\t" if path.suffix == ".tsv" else ","))
        assert not [cell for row in rows for cell in row if cell.startswith("=")]
    texts = pl.read_parquet("out.parquet").select(pl.col(pl.String))
    for path in ("out.csv", "out.tsv"):
        assert ow.extract(path).table[texts.columns].rows() == texts.rows()


@pytest.mark.parametrize("command", COMMANDS)
def test_a_password_is_neither_shown_nor_saved(run, command):
    saving = ["--summary", "run.json", "--report", "page.html", "-o", "out.jsonl"]
    status, shown = run(command, URL, *COMMANDS[command], *saving)
    assert status == 0, shown
    assert SECRET not in shown
    for path in filter(Path.is_file, Path().rglob("*")):
        content = (
            pl.read_parquet(path).write_json() if path.suffix == ".parquet" else path.read_text()
        )
        assert SECRET not in content, path


@pytest.mark.parametrize(
    "words",
    [
        ["rules", URL, "--basket", "x", "--item", "y"],
        ["rules", URL + ".missing"],
        ["rules", "in.csv", "-o", URL + ".odd"],
        ["rules", "in.csv", URL],
        ["rules", "in.csv", "--threads", URL],
        ["rules", "in.csv", "--conf", URL],
        ["apply", URL, "in.csv"],
        ["segments", "--recipe", URL],
        ["segments", "in.csv", "--init", URL],
        ["hadoop", "apriori", "in.csv", "out", URL, "0.5"],
        [URL],
    ],
)
def test_a_password_is_in_no_error_or_traceback(run, words):
    status, shown = run(*words, "--debug")
    assert status == 2, shown
    assert SECRET not in shown


@pytest.mark.parametrize(
    "call",
    [
        lambda: ow.association_rules(URL, basket="x", item="y"),
        lambda: ow.find_communities(URL + ".missing"),
        lambda: ow.extract(URL).write(URL + ".odd"),
        lambda: ow.load(URL),
        lambda: ow.run_recipe(URL),
        lambda: ow.run_recipe({"sources": URL, "customers": {"id": "id"}}),
        lambda: ow.find_segments("in.csv", init=URL),
    ],
)
def test_a_password_is_in_no_exception_or_its_causes(call):
    with pytest.raises(ow.OreworkError) as raised:
        call()
    assert SECRET not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize(
    "line",
    ["segments in.csv --dump a.html --report a.html", "hadoop adjacency in.csv a --summary a"],
)
def test_one_output_never_replaces_another(run, line):
    status, shown = run(*line.split())
    assert (status, "would be lost" in shown) == (2, True)
