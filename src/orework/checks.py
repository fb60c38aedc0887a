"""Checks of option values, worded alike in every miner."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Rational, Real
from typing import Any, TypeVar, cast

from orework.errors import ParameterError

Choice = TypeVar("Choice", bound=str)

DEFAULT_MAX_RESULTS = 50_000_000

# Kernels hold options in 64 bits.
_LARGEST = 2**63 - 1


def share(name: str, value: object, *, meaning: str = "a share", zero: bool = False) -> Fraction:
    """The exact value of a share, taken from the decimal that the user wrote.

    In floats 0.28 * 25 lands just above 7; as a fraction it is 7. A float that was computed as a
    plain ratio, such as 5 / 6, stands for that ratio.

    Args:
        name: The option's name.
        value: The value received.
        meaning: What the option is, for the error.
        zero: Whether 0 is allowed.
    """
    if isinstance(value, Real | Decimal) and not isinstance(value, bool):
        given = float(value)
        if 0 < given <= 1 or (zero and given == 0):
            written = Fraction(str(value))
            # A float32 has too few digits to tell a ratio of large numbers from its neighbours.
            ratio = written.limit_denominator(10**9 if isinstance(value, float) else 10**3)
            return ratio if float(ratio) == value else written
        hint = f"\nFor {given:g}%, pass {name}={given / 100:g}." if 1 < given <= 100 else ""
        received = f"{given:g}.{hint}"
    else:
        received = f"{value!r}."
    raise ParameterError(f"{name} is {meaning} in {'[' if zero else '('}0, 1], but got {received}")


def whole_number(name: str, value: object, *, least: int = 1) -> int:
    """`value` as an int of at least `least`. A float such as 1e6 will do."""
    is_whole = isinstance(value, Integral) or (isinstance(value, Real) and value % 1 == 0)
    if is_whole and not isinstance(value, bool) and (whole := int(cast(int, value))) >= least:
        if whole > _LARGEST:
            raise ParameterError(f"{name} is at most {_LARGEST:,}, but got {whole:,}.")
        return whole
    raise ParameterError(f"{name} is a whole number of at least {least}, but got {value!r}.")


def number(name: str, value: object, *, least: float = 0) -> float:
    """`value` as a float of at least `least`."""
    if isinstance(value, Real | Decimal) and not isinstance(value, bool) and float(value) >= least:
        # Widened as it is, a float32 0.1 would become 0.10000000149.
        return float(value if isinstance(value, Rational) else str(value))
    raise ParameterError(f"{name} is a number of at least {least:g}, but got {value!r}.")


def one_of(name: str, value: object, choices: Sequence[Choice]) -> Choice:
    """The choice that `value` names, whatever its case."""
    for choice in choices:
        if isinstance(value, str) and value.strip().casefold() == choice:
            return choice
    raise ParameterError(f"{name} is one of {', '.join(choices)}, but got {value!r}.")


def is_single(value: object) -> bool:
    """Whether this is one value, such as a name or an id, and not several."""
    return isinstance(value, str) or not isinstance(value, Iterable)


def as_list(values: object) -> list[Any]:
    """An option that takes one value or several, as a list. None is no value."""
    if values is None:
        return []
    if isinstance(values, list):
        return values
    if getattr(values, "ndim", None) == 2:
        # A pandas table would give the names of its columns.
        raise ParameterError("A table is no list of values.\nPass one of its columns.")
    return [values] if is_single(values) else list(cast(Iterable[Any], values))


def flag(name: str, value: object) -> bool:
    """`value` as a bool. NumPy's booleans, 0 and 1 will do, but not text such as "no"."""
    expect(is_single(value) and value in (True, False), name, value, "True or False")
    return bool(value)


def text(name: str, value: object) -> str:
    """`value` as text that is not blank."""
    expect(isinstance(value, str) and value.strip(), name, value, "text")
    return str(value)


def expect(is_sound: object, name: str, value: object, expected: str) -> None:
    """Raise a `ParameterError` that says what was `expected`, unless the value is sound."""
    if not is_sound:
        raise ParameterError(f"{name} is {expected}, but got {value!r}.")


def closest(wanted: str, known: Iterable[str], count: int) -> list[str]:
    """The `count` names that are most like `wanted`, the likeliest first."""
    from difflib import SequenceMatcher

    def likeness(name: str) -> float:
        return SequenceMatcher(None, wanted[:100].casefold(), name[:100].casefold()).ratio()

    return sorted(known, key=likeness, reverse=True)[:count]
