"""The methods and their settings."""

import sys
from dataclasses import dataclass
from typing import Any

from orework import checks
from orework.errors import ParameterError
from orework.recommender.reading import Columns

_PRUNING = ("neighbors", "prune")
# The settings that each method takes.
METHODS = {
    "rp3beta": (*_PRUNING, "alpha", "beta", "power", "discount"),
    "cosine": (*_PRUNING, "shrink"),
    "jaccard": _PRUNING,
    "llr": _PRUNING,
    "ease": ("regularization",),
    "cooccurrence": (),
    "auto": (),
}
# Beyond these, weights leave the range of 32-bit floats or lose their meaning.
_GREATEST = {"alpha": 2, "beta": 2, "power": 4, "discount": 1}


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


def choose_methods(names: list[Any], **given: Any) -> list[Method]:
    """Check methods and settings. Each setting that is not None must apply to one of them."""
    chosen = list(dict.fromkeys(checks.one_of("method", name, list(METHODS)) for name in names))
    if not chosen:
        raise ParameterError(f"method is one or more of {', '.join(METHODS)}, but got none.")
    settings = {name: _check(name, value) for name, value in given.items() if value is not None}
    for name, value in settings.items():
        if value != getattr(Method, name) and not any(name in METHODS[each] for each in chosen):
            takers = ", ".join(method for method, taken in METHODS.items() if name in taken)
            raise ParameterError(
                f"{name}= does not apply to {', '.join(chosen)}, only to {takers}.\nLeave it out."
            )
    return [
        Method(each, **{name: settings[name] for name in METHODS[each] if name in settings})
        for each in chosen
    ]


def check_min_rating(min_rating: object, columns: Columns) -> float | None:
    """`min_rating` as a float, if it was given."""
    if min_rating is None:
        return None
    if columns.rating is None:
        raise ParameterError("min_rating= needs the ratings.\nName their column with rating=.")
    return checks.number("min_rating", min_rating, least=-sys.float_info.max)


def _check(name: str, value: object) -> Any:
    if name == "neighbors":
        return checks.whole_number(name, value)
    if name == "prune":
        return checks.one_of(name, value, ("owned", "candidate"))
    number = checks.number(name, value, least=1e-3 if name == "regularization" else 0)
    if number > (greatest := _GREATEST.get(name, 1e9)):
        raise ParameterError(f"{name} is a number of at most {greatest:g}, but got {value!r}.")
    return number
