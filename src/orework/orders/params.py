"""The columns of order lines. They have the same names and meanings in every call."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from orework.errors import ParameterError
from orework.params import COLUMN, KEY, NAMES, TABLE, Params, option

if TYPE_CHECKING:
    from orework.orders.labels import Labels

_role = partial(option, None, panel="Order lines")


@dataclass(frozen=True, kw_only=True)
class OrderParams(Params):
    """Which column plays which role."""

    customer: str | None = _role(COLUMN, "The column of buyers.")
    basket: str | Sequence[str] | None = _role(
        KEY, "The column of orders, or several. Without it, a customer's day is an order."
    )
    item: str | None = _role(COLUMN, "The column of products.")
    time: str | None = _role(COLUMN, "The column that says when.")
    quantity: str | None = _role(COLUMN, "The column of quantities. Zero or less is a return.")
    price: str | None = _role(COLUMN, "The column of money for one unit.")
    amount: str | None = _role(COLUMN, "The column of money for the whole line.")
    label: str | None = _role(
        COLUMN, "The column of product names, in the labels= table or else in the input."
    )
    labels: "Labels | None" = _role(TABLE, "A table of products with their names and categories.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.price is not None and self.amount is not None:
            raise ParameterError("price= and amount= both give a line's money.\nPass one of them.")


@dataclass(frozen=True, kw_only=True)
class KeepParams(Params):
    """The columns that have no role."""

    keep: str | Sequence[str] | None = _role(
        NAMES, "Other columns to keep, for by=. By default all; an empty list saves memory."
    )
