"""The course of every mining command: check the output, mine, save, report."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, TypeVar

from typer import Argument, Option

import orework
from orework.cli import memory_caps, terminal
from orework.cli.engines import SparkParams
from orework.cli.flags import Flags, Given, switch
from orework.errors import ParameterError
from orework.io.params import ReadParams
from orework.results.params import PageParams

if TYPE_CHECKING:
    import polars as pl

    from orework.results.models import Model
    from orework.results.result import Result

Found = TypeVar("Found", bound="Result")

_output = partial(Option, rich_help_panel="Output")
_switch = partial(switch, panel="Output")

Debug = Annotated[bool, _switch("--debug", help="Show tracebacks and the JVM's messages.")]
Output = Annotated[
    str | None,
    _output(
        "--output", "-o", metavar="FILE", help="Save all rows: .csv, .tsv, .parquet, .jsonl, .xlsx."
    ),
]


@dataclass(frozen=True, kw_only=True)
class Job:
    """The input and shared options of a command whose Python call writes its own files."""

    data: Annotated[
        str,
        Argument(metavar="INPUT", help="A file, folder, pattern or URL, or - for standard input."),
    ]
    reading: Annotated[Given, Flags(ReadParams)]
    running: Annotated[Given, Flags(SparkParams)]
    overwrite: Annotated[
        bool,
        _switch(
            "--overwrite",
            help="Also replace a job's folder, a workbook with other sheets, or a table.",
        ),
    ] = False
    summary: Annotated[
        str | None, _output(metavar="FILE", help="Save the account of the run as JSON.")
    ] = None
    page: Annotated[
        str | None,
        _output("--report", metavar="FILE.html", help="Save a page of charts that can be mailed."),
    ] = None
    paging: Annotated[Given, Flags(PageParams)]
    quiet: Annotated[bool, _switch("--quiet", "-q", help="Show no progress or summary.")] = False
    debug: Debug = False

    def mine(self, miner: Callable[..., Found], *arguments: Any, **options: Any) -> Found:
        """Call a function of the Python interface on the input, and save what was asked for."""
        from orework import memory
        from orework.cli.progress_bar import showing_progress

        memory_caps.exit_before_the_kill()
        with showing_progress(quiet=self.quiet), memory.guarded():
            self._check_outputs()
            engine = SparkParams(**self.running).start(debug=self.debug)
            result = miner(self.data, *arguments, engine=engine, **self.reading, **options)
            self._save(result)
        return result

    def report(self, result: "Result", details: "pl.DataFrame | None" = None) -> None:
        """Print the summary, with a small table of `details` if there is one, and the finding."""
        if not self.quiet:
            terminal.show_summary(result.summary, details)
        self._show(result)

    def check_apart_from(self, *paths: str) -> None:
        """Raise an `OutputError` if any output would replace another, or one of these."""
        from orework.io import write

        write.check_apart([*paths, *filter(None, self._outputs)])

    @property
    def _outputs(self) -> list[str | None]:
        """All that the options ask to be written."""
        return [self.summary, self.page]

    @property
    def _inputs(self) -> list[str]:
        # Standard input may be redirected from the very file that is to be written.
        return ["/dev/stdin" if self.data == "-" else self.data]

    def _check_outputs(self) -> None:
        from orework.io import write

        if self.summary is not None:
            write.check_file(self.summary, self._inputs)
        if self.page is not None:
            from orework.results.report import check_page

            check_page(self.page, self._inputs)
        self.check_apart_from()

    def _save(self, result: "Result") -> None:
        from orework.io import write

        if self.summary is not None:
            text = json.dumps(result.summary.to_dict(), indent=2, default=str)
            # The call may have read more than the input: labels, centres, a model or a database.
            inputs = [*self._inputs, *result._run.inputs]
            write.write_text(text + "\n", write.check_file(self.summary, inputs))
        if self.page is not None:
            with result.summary.phase("report"):
                orework.report(result, self.page, **self.paging)

    def _show(self, result: "Result") -> None:
        if not self.quiet:
            terminal.show_headline(result, stderr=True)


@dataclass(frozen=True, kw_only=True)
class TableJob(Job):
    """A job whose result is a table, which goes to a file, a pipe or the terminal."""

    has_graph: ClassVar[bool] = False

    output: Output = None
    table: Annotated[
        str | None, _output(metavar="NAME", help="Write this table, in the database that -o names.")
    ] = None
    output_password_env: Annotated[
        str | None, _output(metavar="NAME", help="The variable with that database's password.")
    ] = None

    @property
    def _outputs(self) -> list[str | None]:
        return [*super()._outputs, self.output if self._is_file else None]

    @property
    def _is_file(self) -> bool:
        from orework.io.databases import is_database_url

        return self.table is None and not is_database_url(self.output or "")

    def _check_outputs(self) -> None:
        from orework.io import write

        super()._check_outputs()
        if self.output is None:
            if self.table is not None:
                raise ParameterError("--table needs a database.\nPass its URL with -o.")
        elif not write.check_table(
            self.output, self.table, [], self.overwrite, self.output_password_env
        ):
            write.check_target(self.output, self._inputs, self.overwrite, has_graph=self.has_graph)

    def _save(self, result: "Result") -> None:
        if self.output is not None:
            result.write(
                self.output,
                overwrite=self.overwrite,
                table=self.table,
                password_env=self.output_password_env,
            )
        super()._save(result)

    def _show(self, result: "Result") -> None:
        if self.output is None and sys.stdout.isatty():
            terminal.show_preview(result, "To save them all, pass -o FILE.")
            return
        super()._show(result)
        if self.output is None:
            terminal.stream_rows(result)


@dataclass(frozen=True, kw_only=True)
class GraphJob(TableJob):
    """A job whose result is also a graph. With a model too: `class Both(GraphJob, ModelJob)`."""

    has_graph = True

    output: Annotated[
        str | None,
        _output(
            "--output",
            "-o",
            metavar="FILE",
            help="Save all rows: .csv, .tsv, .parquet, .jsonl, .xlsx. Or the graph: .graphml.",
        ),
    ] = None


@dataclass(frozen=True, kw_only=True)
class ModelJob(TableJob):
    """A job that makes a model, which `--save` keeps."""

    save: Annotated[
        str | None, _output(metavar="MODEL", help="Keep the model in this folder, for `apply`.")
    ] = None

    def keep(self, model: "Model") -> None:
        """Save the model if that was asked for. A result that is a model is kept without this."""
        if self.save is not None:
            model.save(self.save, overwrite=self.overwrite)

    @property
    def _outputs(self) -> list[str | None]:
        return [*super()._outputs, self.save]

    def _check_outputs(self) -> None:
        from orework.io import write

        super()._check_outputs()
        if self.save is not None:
            write.check_job_folders([self.save], self._inputs, self.overwrite)

    def _save(self, result: "Result") -> None:
        from orework.results.models import Model

        if isinstance(result, Model):
            self.keep(result)
        super()._save(result)
