"""The options that the commands on action rules share."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Annotated, Any

from typer import Option

from orework.checks import DEFAULT_MAX_RESULTS
from orework.cli.commands.basket_options import MaxResults
from orework.cli.shared_options import list_option, pairs, switch
from orework.errors import ParameterError

_columns = partial(Option, rich_help_panel="Columns")
_list = partial(list_option, panel="Columns")
_share = partial(Option, metavar="SHARE")
_changes = partial(Option, rich_help_panel="Changes")


@dataclass(frozen=True, kw_only=True)
class ActionOptions:
    """Keyword arguments of `action_rules`, as the command line takes them."""

    target: Annotated[str, _columns(metavar="COLUMN", help="The column of outcomes.")]
    undesired: Annotated[
        str | None, _columns(metavar="VALUE", help="The outcome to move away from.")
    ] = None
    desired: Annotated[str | None, _columns(metavar="VALUE", help="The outcome to move to.")] = None
    stable: Annotated[list[str] | None, _list("Columns to test but not to change.")] = None
    flexible: Annotated[list[str] | None, _list("Columns that can be changed.")] = None
    bins: Annotated[
        list[str] | None,
        _columns(metavar="COLUMN=EDGES", help="Cut numbers into ranges, as in tenure=12,24,48."),
    ] = None
    categorical: Annotated[list[str] | None, _list("Columns not to cut into ranges.")] = None
    min_support: Annotated[
        float | None, _share(help="The share of rows that each side of a rule must hold for.")
    ] = None
    min_count: Annotated[int | None, Option(metavar="N", help="The same, as a number of rows.")] = (
        None
    )
    min_confidence: Annotated[
        float | None, _share(help="The least confidence. By default, any clear effect passes.")
    ] = None
    min_before_confidence: Annotated[
        float | None, _share(help="The least share of undesired outcomes before the changes.")
    ] = None
    min_after_confidence: Annotated[
        float | None, _share(help="The least share of desired outcomes after the changes.")
    ] = None
    max_size: Annotated[
        int | None, Option(metavar="N", help="The most conditions and changes in a rule.")
    ] = None
    keep: Annotated[
        bool,
        switch(
            "--keep/--no-keep",
            help="Whether a flexible column may also be a condition.",
            panel="Changes",
        ),
    ] = True
    allow: Annotated[
        list[str] | None,
        _changes(
            metavar="COLUMN=CHANGE",
            help="Allow only these changes: a new value, 'a -> b', up or down. Repeat for more.",
        ),
    ] = None
    forbid: Annotated[
        list[str] | None,
        _changes(metavar="COLUMN=CHANGE", help="Rule out a change. The column * stands for all."),
    ] = None
    costs: Annotated[
        list[str] | None,
        _changes(
            "--cost", metavar="KEY=COST", help="A change's cost, as in plan=5 or plan:plus=9."
        ),
    ] = None
    value: Annotated[
        float | None,
        _changes(metavar="AMOUNT", help="The worth of one desired outcome. Ranks rules by profit."),
    ] = None
    prune: Annotated[
        bool, switch("--prune", help="Drop a rule when a simpler one has as great an effect.")
    ] = False
    top: Annotated[int | None, Option(metavar="N", help="Keep only the best N rules.")] = None
    max_results: MaxResults = DEFAULT_MAX_RESULTS

    def keywords(self) -> dict[str, Any]:
        """The options as the Python call takes them."""
        bins = {name: edges.split(",") for name, edges in pairs("bins", self.bins).items()}
        return asdict(self) | {
            "stable": self.stable or (),
            "categorical": self.categorical or (),
            "bins": bins or None,
            "allow": _lists("allow", self.allow),
            "forbid": _lists("forbid", self.forbid),
            "costs": dict(map(_cost, self.costs or [])) or None,
        }

    def with_outcomes(self) -> dict[str, Any]:
        """Like `keywords`, for a command that needs both outcomes."""
        if self.undesired is None or self.desired is None:
            raise ParameterError(
                "Action rules lead from one outcome to another.\nGive undesired= and desired=."
            )
        return self.keywords()


def _lists(name: str, values: list[str] | None) -> dict[str, list[str]] | None:
    found: dict[str, list[str]] = {}
    for value in values or []:
        [(column, change)] = pairs(name, [value]).items()
        found.setdefault(column, []).append(change)
    return found or None


def _cost(text: str) -> tuple[str, float]:
    key, _, amount = text.rpartition("=")
    try:
        return key, float(amount if key else "")
    except ValueError:
        raise ParameterError(f"costs is given as KEY=NUMBER, but got {text!r}.") from None
