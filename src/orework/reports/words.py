"""Numbers and users' names, as a report writes them."""

import math
import unicodedata
from collections.abc import Iterable

from orework.plain_text import counted, one_line

_LONGEST_NAME = 80
_MOST_NAMES = 4
_LEFT_TO_RIGHT = "\u200e"


def figure(count: int, one: str, many: str = "") -> tuple[str, str]:
    """A number of things, as one of a page's figures."""
    number, _, noun = counted(count, one, many).partition(" ")
    return number, noun


def percent(share: float) -> str:
    """A share, which reads 0% or 100% only if it is just that.

    Examples:
        >>> [percent(share) for share in (0, 0.00042, 0.0567, 0.567, 0.9999, 1)]
        ['0%', '0.042%', '5.7%', '57%', '99.9%', '100%']
    """
    share = round(share, 12)
    if 0.995 <= share < 1:
        return f"{math.floor(share * 1000) / 10}%"
    return f"{short(share * 100, 2)}%"


def points(difference: float) -> str:
    """The difference of two shares, in percentage points and with its sign."""
    return ("+" if difference > 0 else "") + short(100 * difference, 2)


def short(number: float, digits: int = 3) -> str:
    """A number in a few characters, for where space is tight.

    Examples:
        >>> [short(number) for number in (0.01234, 1969.4, 52_310, 999_999, -7.5e9)]
        ['0.0123', '1969', '52.3k', '1M', '-7.5bn']
    """
    rounded = float(f"{number:.{digits}g}") + 0.0
    if abs(rounded) >= 1e12:
        return f"{rounded:.{digits}g}"
    for unit, size, least in (("bn", 1e9, 1e9), ("M", 1e6, 1e6), ("k", 1e3, 1e4)):
        if abs(rounded) >= least:
            return f"{rounded / size:g}{unit}"
    return f"{number:.0f}" if abs(number) >= 10**digits else f"{rounded:g}"


def name(value: object, longest: int = _LONGEST_NAME) -> str:
    """One of the user's values, on one line and of a bounded length."""
    text = one_line("(blank)" if value is None else str(value), longest)
    # Unless it is closed off, a Hebrew or Arabic name turns around the figures that follow it.
    is_turned = any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in text)
    return text + _LEFT_TO_RIGHT if is_turned else text


def quoted(value: object) -> str:
    """A name inside a sentence."""
    return f"“{name(value)}”"


def listed(parts: Iterable[str], most: int = _MOST_NAMES) -> str:
    """Some phrases as one.

    Examples:
        >>> listed("abc"), listed("abcdef")
        ('a, b and c', 'a, b, c and 3 more')
    """
    *first, last = _at_most(list(parts), most)
    return f"{', '.join(first)} and {last}" if first else last


def together(values: Iterable[object]) -> str:
    """The names in a set, as a chart's label."""
    return " + ".join(_at_most(list(map(name, values)), _MOST_NAMES + 1))


def _at_most(parts: list[str], most: int) -> list[str]:
    return parts if len(parts) <= most else [*parts[: most - 1], f"{len(parts) - most + 1:,} more"]
