"""`orework apply`"""

import inspect
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

import orework
from orework.cli.flags import Flags, Given, refuse
from orework.cli.job import TableJob
from orework.params import COLUMN, FLAG, NAMES, Params, option, whole_number
from orework.registry import SAVED_KINDS

if TYPE_CHECKING:
    from orework.engine import Engine


@dataclass(frozen=True, kw_only=True)
class ApplyParams(Params):
    """The options of every model's `apply`."""

    basket: str | None = option(None, COLUMN, "The column that identifies a cart.")
    user: str | None = option(None, COLUMN, "The column of users.")
    id: str | None = option(None, COLUMN, "The column that identifies a customer.")
    item: str | None = option(None, COLUMN, "The column of items.")
    rating: str | None = option(None, COLUMN, "The column of ratings.")
    time: str | None = option(None, COLUMN, "The column that says when.")
    quantity: str | None = option(None, COLUMN, "Leave out lines of zero or less.")
    leading_id: bool | None = option(None, FLAG, "Whether each basket line starts with an id.")
    n: int | None = option(None, whole_number(), "The most rows for each.", flags=["-n"])
    only: list[str] | None = option(None, NAMES, "Recommend only these items.")
    exclude: list[str] | None = option(None, NAMES, "Never recommend these items.")
    include_seen: bool = option(False, FLAG, "Also recommend items that the user has.")


def _flags_of_all_models() -> Flags:
    return Flags(*(resolve_name(kind.apply_params) for kind in SAVED_KINDS.values()))


def apply(
    *,
    model: Annotated[str, Argument(metavar="MODEL", help="A folder that --save wrote.")],
    options: Annotated[Given, _flags_of_all_models()],
    job: TableJob,
) -> None:
    """Use a saved model on new rows.

    Example:
        orework apply rules.model carts.csv --basket cart --item product -n 3
    """

    def load_and_apply(data: str, *, engine: "Engine", **reading: Any) -> Any:
        loaded: Any = orework.load(model, engine=engine)
        refuse(options.keys() - inspect.signature(loaded.apply).parameters, f"to {loaded.KIND}")
        return loaded.apply(data, **options, **reading)

    job.report(job.mine(load_and_apply))
