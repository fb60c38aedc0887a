"""Text for people. Users' text cannot steer a terminal, nor reorder what follows it."""

import re

# Control characters, marks of direction, and the lone surrogates of a foreign file name.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` with every control character but the line break spelled out."""
    return "\n".join(map(_spelled_out, text.split("\n")))


def one_line(text: str, longest: int = 200) -> str:
    """`text` with every control character spelled out, and cut short if it is too long."""
    text = _spelled_out(text[: longest + 1])
    return text if len(text) <= longest else text[: longest - 1] + "…"


def counted(count: int, one: str, many: str = "") -> str:
    """A number of things.

    Examples:
        >>> counted(1, "rule"), counted(1200, "community", "communities")
        ('1 rule', '1,200 communities')
    """
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def _spelled_out(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)
