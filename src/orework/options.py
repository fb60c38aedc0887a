"""Checks of option values, worded alike in every miner."""

from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Real
from typing import TypeVar

from orework.errors import ParameterError

Choice = TypeVar("Choice", bound=str)

DEFAULT_MAX_RESULTS = 50_000_000


def share(name: str, value: object, *, meaning: str = "a share", zero: bool = False) -> Fraction:
    """The exact value of a share, taken from the decimal that the user wrote.

    In floats 0.28 * 25 lands just above 7; as a fraction it is 7.

    Args:
        name: The option's name.
        value: The value received.
        meaning: What the option is, for the error.
        zero: Whether 0 is allowed.
    """
    if isinstance(value, Real | Decimal) and not isinstance(value, bool):
        number = float(value)
        if 0 < number <= 1 or (zero and number == 0):
            return Fraction(str(value))
        hint = f"\nFor {number:g}%, pass {name}={number / 100:g}." if 1 < number <= 100 else ""
        received = f"{number:g}.{hint}"
    else:
        received = f"{value!r}."
    raise ParameterError(f"{name} is {meaning} in {'[' if zero else '('}0, 1], but got {received}")


def whole_number(name: str, value: object, *, least: int = 1) -> int:
    """`value` as an int of at least `least`. A float such as 1e6 will do."""
    is_whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if is_whole and not isinstance(value, bool) and (number := int(value)) >= least:  # type: ignore[call-overload]
        return int(number)
    raise ParameterError(f"{name} is a whole number of at least {least}, but got {value!r}.")


def one_of(name: str, value: object, choices: Sequence[Choice]) -> Choice:
    """The choice that `value` names, whatever its case."""
    for choice in choices:
        if isinstance(value, str) and value.strip().casefold() == choice:
            return choice
    raise ParameterError(f"{name} is one of {', '.join(choices)}, but got {value!r}.")
