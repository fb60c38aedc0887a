"""Refuses work in a forked child where it would wait for ever.

A child inherits Polars' pool of threads without the threads, and any lock that they held. Only one
whose parent had not yet used the pool can work.
"""

import os
import threading
from pathlib import Path
from typing import Literal, NoReturn, Self

import polars as pl

from orework.errors import EngineError

_STATUS = Path("/proc/self/stat")
_FORKED_WITHOUT_EXEC = 0x40
_PROBE_SECONDS = 3

_state: Literal["unknown", "working", "stranded"] = "unknown"


class ForkAware:
    """The base of results and models, each of whose members raises in a forked child."""

    def __new__(cls, *_: object, **__: object) -> Self:
        require_threads()  # One that is unpickled is made by no public call.
        return super().__new__(cls)


def require_threads() -> None:
    """Raise an `EngineError` unless this process can work. Every public call begins with this."""
    global _state
    if _state == "unknown":
        # The parent may have used Polars by itself, and need not even have imported orework.
        _state = "stranded" if _is_forked() and not _polars_answers() else "working"
    if _state == "stranded":
        _refuse()


def _is_forked() -> bool:
    """Whether Linux, where forking is the usual way to start workers, says so."""
    if not _STATUS.exists():
        return False
    flags = _STATUS.read_bytes().rpartition(b")")[2].split()[6]
    return bool(int(flags) & _FORKED_WITHOUT_EXEC)


def _polars_answers() -> bool:
    probe = threading.Thread(target=pl.Series([2, 1]).sort, daemon=True)
    probe.start()
    probe.join(_PROBE_SECONDS)
    return not probe.is_alive()


def _refuse(*_: object) -> NoReturn:
    raise EngineError(
        "This process was forked from one that had used Polars, which hangs after a fork.\n"
        'Start workers with multiprocessing.get_context("spawn"), or use threads.'
    )


def _after_fork() -> None:
    global _state
    if _state == "working":
        _state = "stranded"
        # Set only now, so that no other process pays for a check on each attribute.
        ForkAware.__getattribute__ = _refuse  # type: ignore[method-assign]


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
