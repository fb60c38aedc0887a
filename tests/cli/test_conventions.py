"""What all subcommands have in common, tried in real processes on a toy miner."""

import json
import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from subprocess import PIPE

import pytest

OREWORK = [sys.executable, "-m", "orework"]
TOY = [sys.executable, str(Path(__file__).with_name("toy.py")), "toy"]
ITEMS = r'"[""[red]jam"",""tea\u001b[2J""]"'
CSV = f"items,share\n{ITEMS},0.3333333333333333\n{ITEMS},0.6666666666666666\n"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.delenv("FORCE_COLOR", raising=False)


def run(*arguments, **settings):
    return subprocess.run(arguments, capture_output=True, text=True, **settings)


def run_in_a_terminal(*arguments):
    screen, terminal = pty.openpty()
    shown = b""
    with subprocess.Popen(arguments, stdout=terminal, stderr=terminal):
        os.close(terminal)
        with suppress(OSError):  # How Linux says that the other end has closed.
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    return re.sub(r"\x1b\[[\d;]*m", "", shown.decode())


@pytest.mark.parametrize("command", ["", "itemsets", "rules", "demo", "hadoop", "hadoop apriori"])
def test_help_shows_an_example_and_loads_nothing_heavy(command):
    done = run(sys.executable, "-X", "importtime", "-m", "orework", *command.split(), "--help")
    assert re.search(rf"Example:\s+orework {command}", re.sub(r"\x1b\[[\d;]*m", "", done.stdout))
    assert not re.search(r"\b(numba|numpy|polars|pyarrow|pydantic|pyspark)\b", done.stderr)


def test_version():
    assert run(*OREWORK, "--version").stdout == f"orework {version('orework')}\n"


def test_the_shell_completes_options():
    words = {"_OREWORK_COMPLETE": "complete_bash", "COMP_WORDS": "orework rules --min-l"}
    assert run(*OREWORK, env=os.environ | words | {"COMP_CWORD": "2"}).stdout == "--min-lift\n"


def test_a_pipe_gets_only_rows_and_no_bar_is_drawn():
    done = run(*TOY, "in.csv")
    assert (done.returncode, done.stdout) == (0, CSV)
    assert "For fewer rows, raise --min-share.\n\n2 rows.\n" in done.stderr
    assert "\x1b" not in done.stderr
    assert done.stderr.startswith("Compiling kernels")


def test_a_terminal_gets_progress_and_a_readable_table():
    shown = run_in_a_terminal(*TOY, "in.csv", "--rows", "1000")
    assert "compiling kernels" in shown
    assert re.search(r"\[red\]jam, tea\\x1b\[2J +0\.33\b", shown)
    assert "Showing 15 of 1,000 rows. To save them all, pass -o FILE." in shown


def test_output_and_summary_are_saved_quietly():
    reading = ["--no-header", "--names", 'a, "b,c"', "--names", "d", "--separator", ";"]
    done = run(*TOY, "in.csv", *reading, "-o", "out.csv", "--summary", "run.json", "--quiet")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert Path("out.csv").read_text() == CSV
    summary = json.loads(Path("run.json").read_text())
    assert list(summary["seconds"]) == ["dig", "write"]
    assert summary["settings"] == {
        "engine": "local",
        "separator": ";",
        "header": False,
        "names": ["a", "b,c", "d"],
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in.csv --min-share 5 -o in.tsv", "For 5%, pass --min-share 0.05."),
        ("in.csv --threads 0", "--threads is a whole number"),
        ("in.csv --engine fast", "--engine is one of local, spark"),
        ("in.csv --engine local --master local", "are for Spark"),
        ("in.csv --conf memory", "--conf is given as KEY=VALUE"),
        ("crash -o out.txt", "names no format"),
        ("crash -o old.csv", "pass --overwrite."),
        ("crash -o out.csv --summary ./out.csv", "would be lost"),
        ("in.tsv -o in.tsv", "would change the input"),
        ("in.tsv --summary in.tsv", "would change the input"),
    ],
)
def test_bad_input_exits_with_2_and_one_short_message(arguments, message):
    Path("in.tsv").write_text("old")
    Path("old.csv").mkdir()
    done = run(*TOY, *arguments.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("Error: ")
    assert message in done.stderr
    assert len(done.stderr.splitlines()) <= 2
    assert Path("in.tsv").read_text() == "old"


def test_the_file_behind_standard_input_is_an_input():
    Path("in.csv").write_text("old")
    with Path("in.csv").open() as file:
        assert "would change the input" in run(*TOY, "-", "-o", "in.csv", stdin=file).stderr


def test_only_debug_shows_a_traceback():
    done = run(*TOY, "crash")
    assert done.returncode == 1
    assert done.stderr.endswith(
        "\nError: KeyError: 'surprise'\nTo see where it happened, pass --debug.\n"
    )
    assert "Traceback" not in done.stderr
    assert "Traceback" in run(*TOY, "crash", "--debug").stderr


def test_a_warning_is_one_line():
    assert run(*TOY, "warn", "--quiet").stderr == "Warning: Odd; pass --no-header.\n"


def test_a_closed_pipe_is_no_cause_for_words():
    command = [*TOY, "in.csv", "--rows", "600000", "--quiet"]
    with subprocess.Popen(command, stdout=PIPE, stderr=PIPE) as process:
        assert process.stdout.readline() == b"items,share\n"
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_command_cleanly(number):
    # A test run in the background ignores Ctrl-C, and its children would too.
    def heed_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(
        [*TOY, "slow", "--quiet"], stderr=PIPE, preexec_fn=heed_ctrl_c
    ) as process:
        assert process.stderr.readline() == b"digging\n"
        process.send_signal(number)
        assert process.stderr.read() == b""
    assert process.returncode == 128 + number


@pytest.mark.usefixtures("spark_engine")
def test_a_master_implies_spark_which_starts_in_silence():
    spark = ["--master", "local[1]", "--conf", "spark.driver.memory=1g"]
    done = run(*TOY, "in.csv", *spark, "--summary", "run.json", "--quiet")
    assert (done.returncode, done.stdout, done.stderr) == (0, CSV, "")
    assert json.loads(Path("run.json").read_text())["settings"] == {"engine": "spark"}
