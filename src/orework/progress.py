"""Tells whoever listens how the work is going, and tells the work when to stop."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event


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
_cancellations: ContextVar[tuple[Event, ...]] = ContextVar("cancellations", default=())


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


def cancel_on(event: Event) -> None:
    """Cancel the work of the current context when this event is set, as on any earlier one."""
    _cancellations.set((*_cancellations.get(), event))


def stop_if_cancelled() -> None:
    """Let a long task end early, between two calls of a kernel, once its call has failed."""
    for event in _cancellations.get():
        if event.is_set():
            raise CancelledError
