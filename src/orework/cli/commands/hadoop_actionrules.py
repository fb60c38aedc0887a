"""`orework hadoop actionrules`"""

from typing import Annotated

from typer import Argument, Option

from orework.cli.commands.action_options import ActionOptions
from orework.cli.job import Job


def actionrules(
    job: Job,
    output: Annotated[
        str, Argument(metavar="OUTPUT", help="The folder for the folders lers, aras and aar.")
    ],
    *,
    splits: Annotated[int, Option(metavar="M", help="The number of splits that vote.")],
    options: ActionOptions,
) -> None:
    """Run the two MR-Random Forest jobs: LERS with ARAS, and AAR.

    Example:
        orework hadoop actionrules cars.csv out --splits 4 --target class --undesired unacc
        --desired acc --stable buying,doors --flexible persons,safety --min-count 4
        --min-confidence 0.5
    """
    from orework.hadoop.actionrules import run_actionrules

    keywords = options.with_outcomes()
    job.report(
        job.mine(run_actionrules, output, splits=splits, overwrite=job.overwrite, **keywords)
    )
