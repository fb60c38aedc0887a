"""`orework apply`"""

import inspect
from dataclasses import asdict, dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import orework
from orework.cli.job import TableJob
from orework.cli.shared_options import list_option, switch
from orework.errors import ParameterError

if TYPE_CHECKING:
    from orework.engine import Engine

EXAMPLE = "orework apply rules.model carts.csv --basket cart --item product -n 3"

_column = partial(Option, metavar="COLUMN")


@dataclass(frozen=True)
class ApplyOptions:
    """The options of every model's `apply`. None leaves an option to the model."""

    basket: Annotated[str | None, _column(help="The column that identifies a cart.")] = None
    user: Annotated[str | None, _column(help="The column of users.")] = None
    id: Annotated[str | None, _column(help="The column that identifies a customer.")] = None
    item: Annotated[str | None, _column(help="The column of items.")] = None
    rating: Annotated[str | None, _column(help="The column of ratings.")] = None
    time: Annotated[str | None, _column(help="The column that says when.")] = None
    quantity: Annotated[str | None, _column(help="Leave out lines of zero or less.")] = None
    leading_id: Annotated[
        bool | None,
        switch("--leading-id/--no-leading-id", help="Whether each basket line starts with an id."),
    ] = None
    n: Annotated[int | None, Option("-n", metavar="N", help="The most rows for each.")] = None
    only: Annotated[list[str] | None, list_option("Recommend only these items.")] = None
    exclude: Annotated[list[str] | None, list_option("Never recommend these items.")] = None
    include_seen: Annotated[
        bool | None, switch("--include-seen", help="Also recommend items that the user has.")
    ] = None


def apply(
    *,
    model: Annotated[str, Argument(metavar="MODEL", help="A folder that --save wrote.")],
    options: ApplyOptions,
    job: TableJob,
) -> None:
    """Use a saved model on new rows."""
    given = {name: value for name, value in asdict(options).items() if value is not None}

    def load_and_apply(data: str, *, engine: "Engine", **reading: Any) -> Any:
        loaded = orework.load(model, engine=engine)
        for name in given.keys() - inspect.signature(loaded.apply).parameters.keys():
            raise ParameterError(f"{name}= does not apply to {loaded.KIND}.\nLeave it out.")
        return loaded.apply(data, **given, **reading)

    job.report(job.mine(load_and_apply))
