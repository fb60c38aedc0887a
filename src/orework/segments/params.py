"""The options of `find_segments`, and of the calls on its result."""

import datetime as dt
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from numbers import Real
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias

from orework import checks
from orework.errors import ParameterError
from orework.orders.params import OrderParams
from orework.params import (
    COLUMN,
    NAMES,
    Kind,
    Params,
    choice,
    number,
    option,
    options_of,
    split_pairs,
    whole_number,
)

if TYPE_CHECKING:
    from orework.io.read import Data
    from orework.segments.result.segments import Segments

Names: TypeAlias = str | Sequence[str] | None
WeightOptions: TypeAlias = Mapping[str, float | Mapping[str, float]]
Day: TypeAlias = dt.date | str | float | None
Earlier: TypeAlias = "Segments | str | PathLike[str] | None"

# The roles of order lines that a customer's row is made from.
ROLES = ("customer", "basket", "time", "quantity", "price", "amount")

_distance = partial(option, panel="Distance")
_start = partial(option, panel="Start and steps")


def _role(name: str) -> Any:
    declared = options_of(OrderParams)[name]
    return option(None, declared.kind, declared.help, panel=declared.panel)


def _parse_weights(name: str, words: list[str]) -> dict[str, float]:
    weights = {}
    for key, text in split_pairs(name, words).items():
        try:
            weights[key] = float(text)
        except ValueError:
            raise ParameterError(f"The weight of {key!r} is a number, but got {text!r}.") from None
    return weights


def _check_init(name: str, value: Any) -> Any:
    # A path has a dot or a slash, and a bare word is meant as a method.
    is_word = isinstance(value, str) and value.strip().replace("-", "").rstrip("+").isalpha()
    return checks.one_of(name, value, ("auto", "canopy")) if is_word else value


def _check_day(name: str, value: object) -> dt.date | float:
    if isinstance(value, str):
        with suppress(ValueError):
            value = float(value)
        with suppress(TypeError, ValueError):
            value = dt.datetime.fromisoformat(value)  # type: ignore[arg-type]
    if isinstance(value, dt.date):
        return dt.date(value.year, value.month, value.day)
    if isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value):
        return float(value) if value % 1 else int(float(value))
    raise ParameterError(f"{name} is a day such as 2024-12-31, but got {value!r}.")


@dataclass(frozen=True, kw_only=True)
class DayParams(Params):
    """The day that order lines are rolled up to."""

    as_of: dt.date | float | None = option(
        None,
        Kind("DAY", _check_day),
        "Use the order lines until the end of this day, such as 2024-12-31. By default their last.",
        panel="Order lines",
    )


@dataclass(frozen=True, kw_only=True)
class ColumnParams(Params):
    """Which columns make the distance between customers, and how."""

    id: str | None = option(
        None,
        COLUMN,
        "The column that identifies a customer. By default one that looks like an id, or else"
        " the row's number from 0.",
    )
    columns: Names = option(
        None,
        NAMES,
        "The columns to use. By default all but ids, codes, constants and free text, or from"
        " order lines recency, frequency and spend.",
    )
    categories: Names = _distance(None, NAMES, "Columns of numbers that are categories.")
    weights: WeightOptions | None = _distance(
        None,
        Kind("COLUMN[:LEVEL]=W", gather=_parse_weights),
        "A weight for a column, or for a level as in trade:Carpenter. 0 leaves a column out.",
        flags=["--weight"],
    )
    scale: str = _distance(
        "auto",
        choice("auto", "standard", "robust", "none"),
        "auto compresses long tails and clips stray values, and then does as standard, which"
        " gives the columns equal variance. robust uses median and quartiles. none leaves"
        " numbers as they are.",
    )
    log: Names = _distance(
        None, NAMES, "Columns to replace with log(1 + x), mirrored for negative x."
    )


@dataclass(frozen=True, kw_only=True)
class FitParams(Params):
    """How many centres there are, where they start, and when they stop."""

    k: int | None = option(
        None,
        whole_number(),
        "The number of segments. By default it is chosen.",
        flags=["--k", "-k"],
    )
    max_k: int = option(10, whole_number(2), "The most segments to choose.")
    like: Earlier = option(
        None,
        Kind("MODEL"),
        "Earlier segments, or their saved model. The new ones keep their numbers, and by default"
        " their columns and k.",
    )
    init: "str | Data" = _start(
        "auto",
        Kind("START", _check_init),
        "auto searches for the best centres, and canopy starts from canopies. A table gives the"
        " first centres, in the columns' own units.",
    )
    t1: float | None = _start(
        None, number("D"), "A customer joins each canopy whose founder is nearer than this."
    )
    t2: float | None = _start(
        None, number("D"), "A customer founds a canopy if no founder is nearer than this."
    )
    max_iter: int = _start(300, whole_number(0), "The most steps of Lloyd's method.")
    tol: float = _start(
        1e-4,
        number("SHARE"),
        "Stop once a step's squared moves add up to this share of a column's mean variance. With"
        " 0, stop when nothing moves.",
    )
    seed: int = _start(
        0, whole_number(0), "Decides the sample and the draws of the automatic start."
    )

    @property
    def method(self) -> str:
        """`auto`, `canopy` or `given`."""
        is_named = isinstance(self.init, str) and self.init in ("auto", "canopy")
        return str(self.init) if is_named else "given"

    def __post_init__(self) -> None:
        super().__post_init__()
        t1, t2 = self.t1, self.t2
        if self.method != "canopy":
            if t1 is not None or t2 is not None:
                raise ParameterError('t1= and t2= are for canopies.\nPass init="canopy" too.')
        elif t1 is None or t2 is None:
            raise ParameterError('init="canopy" needs two distances.\nPass both t1= and t2=.')
        elif self.k is not None:
            raise ParameterError("The canopies decide the number of segments.\nLeave out k=.")
        elif not 0 < t2 <= t1 < math.inf:
            raise ParameterError(
                f"t2 is a distance above 0 and no larger than t1, but got t1={t1:g} and t2={t2:g}."
            )


@dataclass(frozen=True, kw_only=True)
class PredictParams(DayParams):
    """The columns of new customers. Those of order lines are by default the model's."""

    id: str | None = option(
        None,
        COLUMN,
        "The column that identifies a customer. By default the model's, or else the row's number.",
    )
    customer: str | None = _role("customer")
    basket: Names = _role("basket")
    time: str | None = _role("time")
    quantity: str | None = _role("quantity")
    price: str | None = _role("price")
    amount: str | None = _role("amount")


@dataclass(frozen=True, kw_only=True)
class ProfileParams(Params):
    """What to sum up for each segment."""

    columns: Names = option(None, NAMES, "The columns to sum up. By default all but ids.")
    on: str | None = option(
        None,
        COLUMN,
        "The related table's column that names the customer. By default called as the key is.",
        panel="Profile",
    )
    key: str | None = option(
        None, COLUMN, "The customers' column that on= matches. By default the id.", panel="Profile"
    )
    categories: Names = option(
        None, NAMES, "Columns of numbers that are codes, and so have no mean."
    )
    prefix: str = option(
        "", Kind("TEXT"), "Goes before each column's name, to tell two tables apart."
    )
