"""`orework actions`"""

import inspect
from dataclasses import asdict, dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import orework
from orework.cli.commands.action_options import ActionOptions
from orework.cli.job import ModelJob
from orework.cli.shared_options import switch
from orework.errors import ParameterError

if TYPE_CHECKING:
    from orework.actions.rules import Validation


_vote = partial(Option, rich_help_panel="Vote")
_switch = partial(switch, panel="Vote")


@dataclass(frozen=True)
class MethodOptions:
    """The keyword arguments of `action_rules` that the Hadoop job sets for itself."""

    method: Annotated[str, Option(metavar="NAME", help="aar, aras or sargs.")] = "aar"
    vote: Annotated[
        int | None, _vote(metavar="M", help="Mine M splits, and keep what most of them find.")
    ] = None
    recount: Annotated[
        bool, _switch("--recount/--no-recount", help="Count the winners on all rows.")
    ] = True
    shuffle: Annotated[
        bool, _switch("--shuffle/--no-shuffle", help="Deal the rows to the splits at random.")
    ] = True
    vote_support: Annotated[
        str, _vote(metavar="NAME", help="scaled to the whole table, or literal.")
    ] = "scaled"
    seed: Annotated[int, _vote(metavar="N", help="The seed of the shuffle.")] = 0


def actions(
    *,
    options: ActionOptions,
    methods: MethodOptions,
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
        given = options.keywords() | asdict(methods) | {"validate": validate, "save": job.save}
        job.report(job.mine(orework.classification_rules, **_for_lers(given)))
        return
    keywords = options.with_outcomes() | asdict(methods)
    if validate is None:
        job.report(job.mine(orework.action_rules, **keywords))
        return

    def mine_and_validate(data: str, **shared: Any) -> "Validation":
        from orework.io import write

        # The job has checked its outputs only against the rows to mine.
        held_out = ["/dev/stdin" if validate == "-" else validate]
        if job.summary is not None:
            write.check_file(job.summary, held_out)
        if job.output is not None:
            write.check_target(job.output, held_out, job.overwrite)
        rules = orework.action_rules(data, **keywords, **shared)
        checked = rules.validate(validate, **shared)
        checked.summary.settings |= rules.summary.settings
        read, used = rules.summary.rows_read, rules.summary.counts["rows"]
        mined = f"The rules were mined from {used:,} of the {read:,} rows of the first input."
        checked.summary.notes[:0] = [mined, *rules.summary.notes]
        job.keep(checked.confirmed())
        return checked

    job.report(job.mine(mine_and_validate))


def _for_lers(given: dict[str, Any]) -> dict[str, Any]:
    """The options of `classification_rules`. To LERS, stable and flexible columns are alike."""
    columns = [*given.pop("stable"), *(given.pop("flexible") or [])] or None
    taken = inspect.signature(orework.classification_rules).parameters
    defaults = asdict(ActionOptions(target="")) | asdict(MethodOptions())
    for name, value in given.items():
        if name not in (*taken, "undesired", "desired") and value != defaults.get(name):
            raise ParameterError(f"{name}= does not apply to lers=True.\nLeave it out.")
    return {name: value for name, value in given.items() if name in taken} | {"columns": columns}
