"""The recommender's options, and the methods that they choose."""

import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any

from orework import checks
from orework.errors import ParameterError
from orework.params import (
    COLUMN,
    FLAG,
    NAMES,
    TABLE,
    Kind,
    Params,
    Share,
    choice,
    number,
    option,
    share,
    split_at_commas,
    whole_number,
)

if TYPE_CHECKING:
    from orework.io.read import Data
    from orework.orders.catalogue import Ids
    from orework.orders.dataset import Orders
    from orework.orders.labels import Labels

_PRUNING = ("neighbors", "prune")
# The settings that each method takes.
METHODS = {
    "rp3beta": (*_PRUNING, "alpha", "beta", "power", "discount", "symmetry"),
    "cosine": (*_PRUNING, "shrink"),
    "jaccard": _PRUNING,
    "llr": _PRUNING,
    "ease": ("regularization",),
    "cooccurrence": (),
    "auto": (),
}
_NEIGHBOR_METHODS = ("rp3beta", "cosine", "jaccard", "llr")
_UNITS = {"h": timedelta(hours=1), "d": timedelta(days=1), "w": timedelta(weeks=1)}
_LENGTH = re.compile(r"(\d{1,7}(?:\.\d+)?) ?([hdw]?)")


@dataclass(frozen=True)
class Method:
    """A method with its settings. Those that it does not take are at their defaults."""

    name: str = "rp3beta"
    neighbors: int = 100
    prune: str = "owned"
    alpha: float = 1.0
    beta: float = 0.3
    power: float = 1.0
    discount: float = 0.0
    symmetry: float = 0.0
    shrink: float = 0.0
    regularization: float = 300.0

    @property
    def settings(self) -> dict[str, Any]:
        """The options of `fit_recommender` that give this method."""
        return {"method": self.name} | {name: getattr(self, name) for name in METHODS[self.name]}

    @property
    def by_rating(self) -> bool:
        """Whether ratings count as they are, and not as likes."""
        return self.name == "cooccurrence"

    @property
    def changes(self) -> dict[str, Any]:
        """The settings that are not at their defaults."""
        usual = Method(self.name).settings
        return {name: value for name, value in self.settings.items() if value != usual[name]}

    def __str__(self) -> str:
        changes = ", ".join(f"{name} {value}" for name, value in self.changes.items())
        return f"{self.name} ({changes})" if changes else self.name


def _method_names(name: str, value: object) -> list[str]:
    names = [checks.one_of(name, each, list(METHODS)) for each in checks.as_list(value)]
    if not names:
        raise ParameterError(f"method is one or more of {', '.join(METHODS)}, but got none.")
    return list(dict.fromkeys(names))


def _usual_methods(settings: Mapping[str, Any]) -> list[str]:
    """`auto` only if no setting is named, and then first a method that takes all of them."""
    changed = {name for name, value in settings.items() if value != getattr(Method, name)}
    takers = [name for name, taken in METHODS.items() if changed <= set(taken)]
    return list(dict.fromkeys([*(takers[:1] if settings else ["auto"]), *_NEIGHBOR_METHODS]))


def _length_of_time(name: str, value: object) -> timedelta | float:
    """A time such as "30d", or a plain number."""
    if isinstance(value, str) and (found := _LENGTH.fullmatch(value.strip())):
        value = float(found[1]) * _UNITS[found[2]] if found[2] else float(found[1])
    if isinstance(value, timedelta) and value > timedelta(0):
        return value
    is_number = isinstance(value, Real) and not isinstance(value, bool) and float(value) > 0
    checks.expect(is_number, name, value, 'a length of time, such as "30d", "4w" or "12h"')
    return float(value)  # type: ignore[arg-type]


def _up_to(most: float, least: float = 0) -> Kind:
    """A bounded number. Beyond the bounds, weights leave the range of 32-bit floats."""

    def check(name: str, value: object) -> float:
        found = checks.number(name, value, least=least)
        checks.expect(found <= most, name, value, f"a number of at most {most:g}")
        return found

    return Kind("NUMBER", check, float)


_ratings = partial(option, None, panel="Ratings")
_method = partial(option, None, panel="Method")
_evaluation = partial(option, None, panel="Evaluation")


@dataclass(frozen=True, kw_only=True)
class ColumnParams(Params):
    """Which column plays which role."""

    user: str | None = _ratings(COLUMN, "The column of users. With no header, the first.")
    item: str | None = _ratings(COLUMN, "The column of items. With no header, the second.")
    rating: str | None = _ratings(
        COLUMN,
        'The column of ratings. By default rating, or with no header the third. "" is none.',
    )
    time: str | None = _ratings(COLUMN, "The column that says when.")
    quantity: str | None = _ratings(COLUMN, "The column of quantities. Zero or less is a return.")


@dataclass(frozen=True, kw_only=True)
class LabelParams(Params):
    """Where the items' names come from."""

    labels: "Labels | None" = _ratings(TABLE, "A table of items and their names.")
    label: str | None = _ratings(
        COLUMN, "The column of names, in the labels= table or else in the input."
    )


@dataclass(frozen=True, kw_only=True)
class FitParams(Params):
    """What counts as a like, and how the weights between items are made."""

    min_rating: float | None = _ratings(
        number(least=-sys.float_info.max),
        "The least rating that is a like. By default the middle of the scale.",
    )
    method: str | Iterable[str] | None = _method(
        Kind("A,B", _method_names, gather=split_at_commas),
        "auto (the default, unless a setting is named), rp3beta, cosine, jaccard, llr, ease or"
        " cooccurrence. An evaluation takes several.",
    )
    neighbors: int | None = _method(whole_number(), "The weights to keep for an item. Default 100.")
    prune: str | None = _method(
        choice("owned", "candidate"), "Keep them for each owned item (default) or each candidate."
    )
    alpha: float | None = _method(_up_to(2), "rp3beta: damps users with many items. Default 1.")
    beta: float | None = _method(_up_to(2), "rp3beta: damps popular candidates. Default 0.3.")
    power: float | None = _method(_up_to(4), "rp3beta: sharpens the weights. Default 1.")
    discount: float | None = _method(
        _up_to(1), "rp3beta: the share to take off for paths of two steps. Default 0."
    )
    symmetry: float | None = _method(
        _up_to(1), "rp3beta: the share of the weights that is taken backwards. Default 0."
    )
    shrink: float | None = _method(_up_to(1e9), "cosine: damps rare items. Default 0.")
    regularization: float | None = _method(
        _up_to(1e9, least=1e-3), "ease: draws the weights to zero. Default 300."
    )
    seed: int = option(0, whole_number(0), "Picks the items of a random split.", panel="Method")

    def methods(self) -> list[Method]:
        """The methods that were named, or else the usual ones, each with the settings it takes."""
        given = {name: value for name, value in self.present().items() if hasattr(Method, name)}
        names = checks.as_list(self.method) or _usual_methods(given)
        for name, value in given.items():
            if value != getattr(Method, name) and not any(name in METHODS[it] for it in names):
                takers = ", ".join(method for method, taken in METHODS.items() if name in taken)
                raise ParameterError(
                    f"{name}= does not apply to {', '.join(names)}, only to {takers}.\n"
                    "Leave it out."
                )
        return [
            Method(each, **{name: given[name] for name in METHODS[each] if name in given})
            for each in names
        ]

    def one_method(self) -> Method:
        """The method of a model."""
        method, *others = self.methods()
        if others and self.method is not None:
            raise ParameterError("A model has one method.\nTo compare several, pass evaluate=True.")
        if method.by_rating and self.min_rating is not None:
            raise ParameterError("cooccurrence uses every rating as it is.\nLeave out min_rating=.")
        return method


@dataclass(frozen=True, kw_only=True)
class ListParams(Params):
    """Which items a list holds."""

    n: int = option(10, whole_number(), "The length of each list.", flags=["-n"])
    only: "Ids | None" = option(None, NAMES, "The only items to offer, by id or label.")
    exclude: "Ids | None" = option(None, NAMES, "Items never to offer, by id or label.")
    include_seen: bool = option(False, FLAG, "Also offer the items that a user has.")
    reasons: bool = option(False, FLAG, "Add the owned item that counts most for each offer.")


@dataclass(frozen=True, kw_only=True)
class ApplyParams(ListParams, ColumnParams):
    """The options of `Recommender.apply`."""


@dataclass(frozen=True, kw_only=True)
class QuestionParams(Params):
    """What the command asks of its model, other than every user's list."""

    users: list[str] | None = option(None, NAMES, "Only these users.")
    explain: list[str] | None = option(
        None, NAMES, "Show the owned items behind the score of user A for item B."
    )
    similar: list[str] | None = option(None, NAMES, "List the items that are most like these.")
    audience: str | None = option(
        None, Kind("ITEM"), "List the users to whom this is best offered."
    )
    evaluate: bool = option(False, FLAG, "Compare methods on held-out rows.", panel="Evaluation")


@dataclass(frozen=True, kw_only=True)
class SplitParams(Params):
    """What an evaluation holds out."""

    test: "Data | Orders | None" = _evaluation(TABLE, "The rows to find, in place of a split.")
    holdout: str | timedelta | float | None = _evaluation(
        Kind("TIME", _length_of_time),
        "Hold out this last stretch of the calendar. By default 30d, if there is a time= column.",
    )
    split: str | None = _evaluation(
        choice("time", "random"), "time (one cut in the calendar) or random."
    )
    test_share: Share | None = _evaluation(
        share(), "The share to hold out: the latest rows, or at random 0.2 of each user's items."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.test is not None and len(self.present()) > 1:
            raise ParameterError(
                "With test=, nothing is split.\nLeave out holdout=, split= and test_share=."
            )
        if self.holdout is not None and (self.split == "random" or self.test_share is not None):
            raise ParameterError(
                "holdout= is a cut in the calendar.\nLeave out split= and test_share=."
            )
