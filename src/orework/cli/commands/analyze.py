"""`orework analyze`"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

import orework
from orework.analysis.params import AnalysisParams
from orework.cli import terminal
from orework.cli.flags import Flags, Given
from orework.cli.job import Job
from orework.orders.params import OrderParams

if TYPE_CHECKING:
    from orework.results.result import Result


@dataclass(frozen=True, kw_only=True)
class FolderJob(Job):
    """A job that writes an analysis as a folder, and prints its findings."""

    output: Annotated[
        str | None,
        Option(
            "--output",
            "-o",
            metavar="FOLDER",
            help="Save the page, the workbook, the look-up page and the models.",
            rich_help_panel="Output",
        ),
    ] = None

    @property
    def _outputs(self) -> list[str | None]:
        return [*super()._outputs, self.output]

    def _check_outputs(self) -> None:
        from orework.analysis.result import check_folder

        super()._check_outputs()
        if self.output is not None:
            check_folder(self.output, self._inputs, self.overwrite)

    def _save(self, result: "Result") -> None:
        if self.output is not None:
            result.write(self.output, overwrite=self.overwrite, **self.paging)
        super()._save(result)

    def _show(self, result: "Result") -> None:
        for finding, detail in result.table["finding", "detail"].rows():
            terminal.say(finding, "bold")
            terminal.say(f"  {detail}\n")
        if not len(result):
            terminal.show_headline(result)
        if self.output is None:
            terminal.say("To save the page, the workbook and the models, pass -o FOLDER.", "dim")
        else:
            terminal.say(f"Open {self.output.rstrip('/')}/index.html.")


def analyze(
    *, options: Annotated[Given, Flags(OrderParams, AnalysisParams)], job: FolderJob
) -> None:
    """Make the whole analysis of a file of order lines: a page to mail, a workbook and a look-up.

    Example:
        orework analyze export.csv --customer customer --basket order --item product --time date
        --quantity quantity --price price -o review
    """
    job.report(job.mine(orework.analyze, **options))
