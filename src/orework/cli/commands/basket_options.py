"""The options that the commands on baskets share."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

from typer import Option

from orework.cli.shared_options import list_option, switch

_column = partial(Option, metavar="COLUMN", rich_help_panel="Baskets")

LeadingId = Annotated[
    bool | None,
    switch(
        "--leading-id/--no-leading-id",
        help="Whether each line of items starts with an id.",
        panel="Input",
    ),
]
MaxResults = Annotated[
    int, Option(metavar="N", help="Stop with an error when a search finds more than this.")
]


@dataclass(frozen=True)
class BasketOptions:
    """Keyword arguments of both `frequent_itemsets` and `association_rules`."""

    basket: Annotated[
        list[str] | None, _column(help="The column that identifies a basket, or several.")
    ] = None
    item: Annotated[str | None, _column(help="The column of items, or of lists of items.")] = None
    label: Annotated[str | None, _column(help="A column of names to show for the items.")] = None
    quantity: Annotated[
        str | None, _column(help="A column where zero or less marks a return, which is left out.")
    ] = None
    exclude: Annotated[list[str] | None, list_option("Items to leave out.", panel="Baskets")] = None
    leading_id: LeadingId = None
    min_support: Annotated[
        float | None,
        Option(metavar="SHARE", help="The share of baskets that must hold a set, such as 0.01."),
    ] = None
    min_count: Annotated[
        int | None, Option(metavar="N", help="The number of baskets that must hold a set.")
    ] = None
    max_size: Annotated[int | None, Option(metavar="N", help="The most items in a set.")] = None
