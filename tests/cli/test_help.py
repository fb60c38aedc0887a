"""Every command's help has an example that parses, and a real shell completes its words."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from orework.cli import app


def walk(command, words=()):
    yield " ".join(words), command
    for name, inner in getattr(command, "commands", {}).items():
        yield from walk(inner, (*words, name))


COMMANDS = dict(walk(typer.main.get_command(app)))


@pytest.mark.parametrize("name", COMMANDS)
def test_help_ends_with_an_example_that_parses(name):
    shown = CliRunner().invoke(app, f"{name} --help", env={"NO_COLOR": "1"}).stdout
    program, *words = shlex.split(shown.split("Example:")[1])
    assert " ".join([program, *words]).startswith(f"orework {name}")
    depth = 2 if words[0] == "hadoop" else 1
    COMMANDS[" ".join(words[:depth])].make_context(words[0], words[depth:])


@pytest.mark.skipif(not shutil.which("bash"), reason="Needs bash")
def test_bash_completes_commands_and_options(tmp_path):
    script = """
        orework --install-completion > /dev/null
        source ~/.bashrc
        function=$(complete -p orework | cut -d' ' -f5)
        tab() {
            COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
            $function orework
            echo ${COMPREPLY[@]}
        }
        tab orework r
        tab orework hadoop ap
        tab orework rules orders.csv --min-l
        tab orework rules ord
    """
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"HOME": str(tmp_path), "PATH": path}
    shown = subprocess.check_output(["bash", "-c", script], env=environment, text=True)
    # With no word of ours, the shell offers the names of files.
    assert shown.splitlines() == ["rules recommend", "apriori", "--min-lift", ""]
