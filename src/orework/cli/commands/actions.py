"""`orework actions` and `orework hadoop actionrules`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import orework
from orework.actions.params import (
    ActionColumnParams,
    AdjustParams,
    ColumnParams,
    RuleParams,
    SearchParams,
    ThresholdParams,
)
from orework.cli.flags import Flags, Given, refuse, switch
from orework.cli.job import Job, ModelJob
from orework.params import options_of

if TYPE_CHECKING:
    from orework.actions.api import Validation


def actions(
    *,
    options: Annotated[Given, Flags(ActionColumnParams, AdjustParams, SearchParams)],
    validate: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="Give the rules' figures on these held-out rows. --save keeps those that hold.",
        ),
    ] = None,
    lers: Annotated[
        bool, switch("--lers", help="Give LERS's certain and possible rules instead.")
    ] = False,
    job: ModelJob,
) -> None:
    """Find what to change, and for whom, to turn one outcome into another.

    Example:
        orework actions customers.csv --target Churn --undesired Yes --desired No --stable
        gender,tenure --flexible Contract,TechSupport --prune
    """
    if lers:
        files = {"validate": validate, "save": job.save}
        refuse([name for name, path in files.items() if path], "to lers=True")
        job.report(job.mine(orework.classification_rules, **_for_lers(options)))
        return
    ActionColumnParams.of(options)  # It names a missing flag, which the call itself cannot.
    if validate is None:
        job.report(job.mine(orework.action_rules, **options))
        return

    def mine_and_validate(data: str, **shared: Any) -> "Validation":
        from orework.io import write

        # The job has checked its outputs only against the rows to mine.
        held_out = ["/dev/stdin" if validate == "-" else validate]
        if job.summary is not None:
            write.check_file(job.summary, held_out)
        if job.output is not None:
            write.check_target(job.output, held_out, job.overwrite)
        rules = orework.action_rules(data, **options, **shared)
        checked = rules.validate(validate, **shared)
        checked.summary.settings |= rules.summary.settings
        read, used = rules.summary.rows_read, rules.summary.counts["rows"]
        mined = f"The rules were mined from {used:,} of the {read:,} rows of the first input."
        checked.summary.notes[:0] = [mined, *rules.summary.notes]
        job.keep(checked.confirmed())
        return checked

    job.report(job.mine(mine_and_validate))


def _for_lers(given: Given) -> Given:
    """The options of `classification_rules`. To LERS, stable and flexible columns are alike."""
    ColumnParams.of(given)
    columns = [*given.pop("stable", []), *given.pop("flexible", [])] or None
    taken = options_of(ColumnParams) | options_of(ThresholdParams)
    refuse(given.keys() - {*taken, "undesired", "desired"}, "to lers=True")
    return {name: given[name] for name in taken if name in given} | {"columns": columns}


def actionrules(
    job: Job,
    output: Annotated[
        str, Argument(metavar="OUTPUT", help="The folder for the folders lers, aras and aar.")
    ],
    *,
    splits: Annotated[int, Option(metavar="M", help="The number of splits that vote.")],
    options: Annotated[Given, Flags(ActionColumnParams, RuleParams)],
) -> None:
    """Run the two MR-Random Forest jobs: LERS with ARAS, and AAR.

    Example:
        orework hadoop actionrules cars.csv out --splits 4 --target class --undesired unacc
        --desired acc --stable buying,doors --flexible persons,safety --min-count 4
        --min-confidence 0.5
    """
    from orework.hadoop.actionrules import run_actionrules

    job.report(job.mine(run_actionrules, output, splits=splits, overwrite=job.overwrite, **options))
