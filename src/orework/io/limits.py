"""Limits on input, far above what people bring. Below them, time and memory are about linear."""

from typing import Any

from orework.errors import InputError

ROW_BYTES = 64 << 20
MOST_COLUMNS = 100_000
MOST_NESTING = 100
# Polars takes cubic time for a chain of operators, and overflows its stack on a very long one.
MOST_CONDITION_TERMS = 1000
# Cells or vertices that a file may only declare, and not spell out.
MOST_IMPLIED = 10_000_000

_ALWAYS_UNPACKED = 64 << 20
_MOST_GROWTH = 500
_STEP_BYTES = 16 << 20


def check_growth(name: str, packed: int, unpacked: int) -> None:
    """Refuse a file that unpacks to far more than any data does."""
    if unpacked > max(_ALWAYS_UNPACKED, _MOST_GROWTH * packed):
        raise InputError(
            f"{name} unpacks to more than {_MOST_GROWTH} times its size.\n"
            "If it is sound, save it as plain text and read that."
        )


def check_columns(name: str, count: int) -> None:
    if count > MOST_COLUMNS:
        raise InputError(
            f"{name} has more than {MOST_COLUMNS:,} columns.\n"
            "Save it with fewer, or with a row for each value."
        )


class Unpacking:
    """A stream that decompresses `stored`, and stops as soon as it has grown too much."""

    def __init__(self, stream: Any, stored: Any, name: str) -> None:
        self._stream, self._stored, self._name, self._unpacked = stream, stored, name, 0

    def read(self, size: int = -1) -> bytes:
        if size < 0:
            return b"".join(iter(lambda: self.read(_STEP_BYTES), b""))
        content: bytes = self._stream.read(size)
        self._unpacked += len(content)
        check_growth(self._name, self._stored.tell(), self._unpacked)
        return content
