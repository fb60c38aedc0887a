"""Tells whoever listens, such as the command line's progress bar, how the work is going."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Listener:
    """Hears of progress, possibly from several threads at once. This base class ignores it."""

    def phase(self, name: str) -> None:
        """A new phase has begun, of unknown length."""

    def advance(self, done: int, total: int) -> None:
        """The current phase has finished `done` of `total` tasks."""

    def compiling(self) -> None:
        """A kernel was not in the cache, and is being compiled."""


_NOBODY = Listener()
_listener = ContextVar("listener", default=_NOBODY)


def listener() -> Listener:
    """The listener of the current call."""
    return _listener.get()


@contextmanager
def reporting_to(new_listener: Listener) -> Iterator[None]:
    """Send the progress of the calls made inside the block to `new_listener`."""
    token = _listener.set(new_listener)
    try:
        yield
    finally:
        _listener.reset(token)
