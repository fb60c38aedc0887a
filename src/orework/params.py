"""Declares options: each once, with its type, default, check and help.

A miner's `params` module lists its options as the fields of a `Params` class. The Python call, its
docstring and the command line's flags all follow from that. Nothing here imports Numba or Polars,
so that `orework --help` does not wait for them.
"""

import csv
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple, Self, TypeAlias, TypeVar

from orework import checks
from orework.errors import ParameterError

Value = TypeVar("Value")
# The check of a share turns the decimal that was written into its exact Fraction.
Share: TypeAlias = float | Fraction


class Kind(NamedTuple):
    """A kind of value: how it is checked, and how it is typed on the command line.

    Attributes:
        metavar: What stands for the value in `--help`.
        check: Takes the option's name and a value. Returns it in its standard form, or raises.
        word: The type of one word on the command line. `bool` makes a flag with no value.
        gather: Makes the value from the option's name and its words, if the flag may be repeated.
    """

    metavar: str
    check: Callable[[str, Any], Any] = lambda name, value: value
    word: type = str
    gather: Callable[[str, list[Any]], Any] | None = None


class Option(NamedTuple):
    """All that is declared of an option. `option` describes the fields."""

    default: Any
    kind: Kind
    help: str
    panel: str | None
    flags: Sequence[str] | None


def option(
    default: Value,
    kind: Kind,
    help: str,
    *,
    panel: str | None = None,
    flags: Sequence[str] | None = (),
) -> Value:
    """Declare a field of a `Params` class.

    Args:
        default: The value when the option is left out. A default of None is never checked.
        kind: How the value is checked and parsed.
        help: Its help, in the docstring and in `--help`. Other options are spelled the Python way.
        panel: The heading that `--help` lists it under.
        flags: Its flags, if they are not its name with dashes. None keeps it off the command line.
    """
    return field(default=default, metadata={Option: Option(default, kind, help, panel, flags)})


@dataclass(frozen=True, kw_only=True)
class Params:
    """A group of checked options. A subclass extends `__post_init__` to check them together."""

    def __post_init__(self) -> None:
        for name, declared in options_of(type(self)).items():
            if (value := getattr(self, name)) is not None or declared.default is not None:
                object.__setattr__(self, name, declared.kind.check(name, value))

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self:
        """This group's options among a call's arguments, which are typically its `locals()`."""
        return cls(**{name: arguments[name] for name in options_of(cls) if name in arguments})

    def present(self) -> dict[str, Any]:
        """The options that are not None."""
        values = {name: getattr(self, name) for name in options_of(type(self))}
        return {name: value for name, value in values.items() if value is not None}


def options_of(group: type[Params]) -> dict[str, Option]:
    """The options of a group, by name."""
    return {each.name: each.metadata[Option] for each in fields(group)}


def split_at_commas(name: str, words: list[str]) -> list[str] | None:
    """The names in words such as `a,b`. A name in double quotes can hold a comma."""
    rows = csv.reader(words, skipinitialspace=True)
    return [cell.strip() for row in rows for cell in row if cell.strip()] or None


def split_pairs(name: str, words: list[str]) -> dict[str, str]:
    """The mapping that words such as `KEY=VALUE` give."""
    for word in words:
        if "=" not in word:
            raise ParameterError(f"{name} is given as KEY=VALUE, but got {word!r}.")
    return dict(word.split("=", 1) for word in words)


def whole_number(least: int = 1) -> Kind:
    """An int of at least `least`."""
    return Kind("N", partial(checks.whole_number, least=least), int)


def number(metavar: str = "NUMBER", least: float = 0) -> Kind:
    """A float of at least `least`."""
    return Kind(metavar, partial(checks.number, least=least), float)


def share(meaning: str = "a share", *, zero: bool = False) -> Kind:
    """A share in (0, 1], or in [0, 1] with `zero`."""
    return Kind("SHARE", partial(checks.share, meaning=meaning, zero=zero), float)


def choice(*choices: str) -> Kind:
    """One of these names, in any case."""
    return Kind("NAME", partial(checks.one_of, choices=choices))


def text(metavar: str = "TEXT") -> Kind:
    """Text that is not blank."""
    return Kind(metavar, checks.text)


FLAG = Kind("", checks.flag, bool)
COLUMN = Kind("COLUMN")
# One column, or several by repeating the flag: a column's name may hold a comma.
KEY = Kind("COLUMN", gather=lambda name, words: words if len(words) > 1 else words[0])
NAMES = Kind("A,B", gather=split_at_commas)
TABLE = Kind("FILE")


@dataclass(frozen=True, kw_only=True)
class EngineParams(Params):
    """Where the work runs. `choose_engine` checks these, and the command line starts the engine."""

    engine: object = option(
        None,
        Kind("NAME"),
        "local (the default) or spark. In Python also a SparkSession; its DataFrames imply it.",
        panel="Engine",
    )
    threads: int | None = option(
        None,
        whole_number(),
        "The threads to use. By default all cores, or on Spark those of a task.",
        panel="Engine",
    )


@dataclass(frozen=True, kw_only=True)
class LimitParams(Params):
    """The cap on a search whose results can explode."""

    max_results: int = option(
        50_000_000, whole_number(), "Stop with an error rather than find more results than this."
    )
