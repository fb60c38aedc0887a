"""The `orework` command. Each subcommand parses its options, calls the Python interface and prints.

Help and completion must be instant, so whatever loads Polars, PyArrow or Numba is imported inside
the function that needs it.
"""

import atexit
import gc
import io
import os
import pkgutil
import signal
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from orework.cli import memory_caps
from orework.cli.registration import TYPED, register
from orework.plain_text import printable
from orework.redaction import without_secrets
from orework.registry import FEATURES


class _Commands(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Typer's own flags default to None, which it would import Pydantic to check."""
        ctx.meta.setdefault(TYPED, list(args))
        for flag in self.get_params(ctx):
            flag.default = False
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        """The parser quotes an argument that it did not expect, which may be a database's URL."""
        try:
            return super().invoke(ctx)
        except Exception as error:  # Typer's releases differ in the class of a usage error.
            if isinstance(message := getattr(error, "message", None), str):
                vars(error)["message"] = printable(without_secrets(message))
            raise


app = typer.Typer(
    cls=_Commands,
    help="Fast, exact mining of customer data, the same on a laptop and on Spark.",
    epilog="Example:\n\norework rules orders.csv --basket order --item product -o rules.xlsx",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
hadoop = typer.Typer(
    cls=_Commands,
    help="Run a job with the arguments and output files of its Hadoop original.",
    epilog="Example:\n\norework hadoop apriori baskets.txt output 3 0.5",
    no_args_is_help=True,
)
app.add_typer(hadoop, name="hadoop")


def _register_commands() -> None:
    commands = {name: at for each in FEATURES.values() for name, at in each.commands.items()}
    commands |= {name: f"orework.cli.commands.{name}:{name}" for name in ("demo", "warmup")}
    for words, function in commands.items():
        group, _, name = words.rpartition(" ")
        register(hadoop if group else app, name, pkgutil.resolve_name(function))


_register_commands()


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        typer.echo(f"orework {version('orework')}")
        raise typer.Exit


@app.callback()
def _global_options(
    version: Annotated[
        bool,
        typer.Option("--version", metavar="", callback=_print_version, help="Show the version."),
    ] = False,
) -> None:
    """Options that come before the subcommand."""


def main() -> None:
    """Run the command that the process's arguments name."""
    memory_caps.prepare()
    # Unwind on a scheduler's SIGTERM as on Ctrl-C, so that a write in progress removes its draft.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    # Importing and compiling make objects by the million, and almost no garbage.
    gc.set_threshold(200_000)
    _buffer_stdout()
    _keep_only_command(os.environ.get("COMP_WORDS", "").split()[1:-1] or sys.argv[1:])
    status = [1]
    atexit.register(lambda: _exit_at_once(*status))  # The first to be registered runs last.
    try:
        app(prog_name="orework")
    except SystemExit as ending:
        status[0] = int(ending.code or 0)
        raise


def _buffer_stdout() -> None:
    """Under PYTHONUNBUFFERED a write may store only a part of its bytes, and raise nothing."""
    if isinstance(raw := getattr(sys.stdout, "buffer", None), io.RawIOBase):
        encoding, errors = sys.stdout.encoding, sys.stdout.errors
        buffered = io.BufferedWriter(io.FileIO(raw.fileno(), "w", closefd=False))
        sys.stdout = io.TextIOWrapper(buffered, encoding, errors, line_buffering=True)


def _keep_only_command(words: list[str]) -> None:
    """Typer would build the hundreds of options of all other commands too."""
    if named := [command for command in app.registered_commands if command.name in words[:1]]:
        app.registered_commands, app.registered_groups = named, []


def _exit_at_once(status: int) -> None:
    """Skip the taking apart of every module, which can take longer than a small job."""
    for stream in filter(None, [sys.stdout, sys.stderr]):
        try:
            stream.flush()
        except OSError:
            status = status or 1
    os._exit(status)
