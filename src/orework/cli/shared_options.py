"""The options that all miners share, on how to read the input and where to run."""

import csv
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from orework import options, progress
from orework.errors import ParameterError

if TYPE_CHECKING:
    from orework.engine import Engine


def switch(*flags: str, help: str, panel: str | None = None) -> Any:
    """An option that takes no value, and whose help shows none."""
    return Option(*flags, help=help, metavar="", rich_help_panel=panel)


def list_option(help: str, panel: str | None = None) -> Any:
    """An option of type `list[str] | None`, given with commas or by repeating it."""
    return Option(help=help, metavar="A,B", callback=_split_at_commas, rich_help_panel=panel)


def _split_at_commas(values: list[str] | None) -> list[str] | None:
    # Read as CSV, so that a name in double quotes can hold a comma.
    rows = csv.reader(values or [], skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()] or None


def pairs(name: str, values: list[str] | None) -> dict[str, str]:
    """The mapping that a repeated `KEY=VALUE` option gives."""
    for value in values or []:
        if "=" not in value:
            raise ParameterError(f"{name} is given as KEY=VALUE, but got {value!r}.")
    return dict(value.split("=", 1) for value in values or [])


_input = partial(Option, rich_help_panel="Input")
_database = partial(Option, rich_help_panel="Input from a database's URL")
_engine = partial(Option, rich_help_panel="Engine")


@dataclass(frozen=True)
class ReadingOptions:
    """The reader's keyword arguments. None leaves a choice to the reader."""

    layout: Annotated[
        str | None, _input(metavar="NAME", help="How the file is laid out, if that cannot be told.")
    ] = None
    separator: Annotated[str | None, _input(metavar="TEXT", help="What divides the cells.")] = None
    header: Annotated[
        bool | None,
        switch("--header/--no-header", help="Whether a row names the columns.", panel="Input"),
    ] = None
    names: Annotated[list[str] | None, list_option("Names for the columns.", panel="Input")] = None
    decimal: Annotated[
        str | None, _input(metavar="MARK", help="The decimal mark: a point or a comma.")
    ] = None
    date_format: Annotated[
        str | None, _input(metavar="FORMAT", help="How dates are written, such as %d/%m/%Y.")
    ] = None
    encoding: Annotated[
        str | None, _input(metavar="NAME", help="The text's encoding, if it is not UTF-8.")
    ] = None
    sheet: Annotated[str | None, _input(metavar="NAME", help="The sheet of a workbook.")] = None
    where: Annotated[
        str | None, _input(metavar="SQL", help="Keep only the rows that pass this condition.")
    ] = None
    ignore_case: Annotated[
        bool | None,
        switch("--ignore-case", help="Merge ids that differ only by case.", panel="Input"),
    ] = None
    query: Annotated[
        str | None,
        _database(metavar="TEXT", help="A table or SELECT. For MongoDB, a filter or pipeline."),
    ] = None
    collection: Annotated[str | None, _database(metavar="NAME", help="MongoDB's collection.")] = (
        None
    )
    split_by: Annotated[
        str | None, _database(metavar="COLUMN", help="Read ranges of this column in parallel.")
    ] = None
    parts: Annotated[int | None, _database(metavar="N", help="How many ranges. Default 4.")] = None
    password_env: Annotated[
        str | None, _database(metavar="NAME", help="The environment variable with the password.")
    ] = None


@dataclass(frozen=True)
class EngineOptions:
    """Where the work runs."""

    engine: Annotated[str | None, _engine(metavar="NAME", help="local (default) or spark.")] = None
    master: Annotated[
        str | None, _engine(metavar="URL", help="Spark's master, such as yarn. Implies Spark.")
    ] = None
    conf: Annotated[
        list[str] | None,
        _engine(metavar="KEY=VALUE", help="A Spark setting; repeat for more. Implies Spark."),
    ] = None
    threads: Annotated[
        int | None, _engine(metavar="N", help="Threads to use. Locally, all cores by default.")
    ] = None

    def start(self, *, debug: bool) -> "Engine":
        """The engine that these options ask for."""
        from orework.engine import choose_engine, start_spark

        conf = pairs("conf", self.conf)
        implied = "spark" if self.master or conf else "local"
        if options.one_of("engine", self.engine or implied, ("local", "spark")) == "local":
            if implied == "spark":
                raise ParameterError(
                    "--master and --conf are for Spark.\nLeave out --engine local."
                )
            return choose_engine("local", self.threads)
        if self.threads is not None:
            options.whole_number("threads", self.threads)
        progress.listener().phase("start Spark")
        with nullcontext() if debug else _silencing_children():
            return start_spark(self.master, conf, self.threads)


@contextmanager
def _silencing_children() -> Iterator[None]:
    """A process that starts inside the block, as the JVM does, has no standard error."""
    sys.stderr.flush()
    original = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)
