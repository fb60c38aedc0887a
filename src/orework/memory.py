"""Allocates large arrays, and stops work that cannot fit before the system ends the process.

Neither kind of cap gives an error that could be caught. Past a cgroup's limit the kernel kills the
process, and at an rlimit Polars aborts it. So a step that knows its size calls `require` first, and
a watchdog thread interrupts any `guarded` call that comes too near a cap.
"""

import ctypes
import math
import os
import re
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import psutil
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from orework import cgroups
from orework.errors import LimitError

_ALWAYS_FITS = 16 << 20
_WORTH_TRIMMING = 128 << 20
_ADVICE = 'Allow it more memory, use a part of the input or stricter settings, or engine="spark".'
# A call stops while this share of what it has taken is still free, since the library call that is
# running cannot be interrupted. An rlimit counts memory as it is reserved, often in one piece.
_CGROUP_MARGIN, _RLIMIT_MARGIN = 0.25, 1.0
_LEAST_MARGIN = 32 << 20
_FASTEST_GROWTH = 20e9  # Bytes a second. It tells the watchdog how long it may sleep.
_CLEAN_UP_SECONDS = 1
# How Python and the dynamic loader report that an rlimit leaves no room.
_NO_ROOM = re.compile("can't start new thread|failed to map segment|Cannot allocate memory")


class Cap(NamedTuple):
    """A limit in bytes, what sets it, a reading of how much is in use, and a safety margin."""

    limit: int
    source: str
    used: Callable[[], int]
    margin: float


def empty(length: int, dtype: DTypeLike) -> NDArray[Any]:
    """Like `np.empty`, but from Arrow's pool, which aligns to a cache line and reuses its pages."""
    return np.frombuffer(pa.allocate_buffer(int(length) * np.dtype(dtype).itemsize), dtype)


def full(shape: tuple[int, ...], value: float, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Like `np.full`, but from that pool."""
    array = empty(math.prod(shape), dtype).reshape(shape)
    array.fill(value)
    return array


def release() -> None:
    """Give the pool's idle pages back, as they would add to the peak of a large job."""
    pa.default_memory_pool().release_unused()


def trim(freed: int) -> None:
    """After a step that freed many bytes, `release` them, and those in NumPy's heap too."""
    if freed >= _WORTH_TRIMMING:
        release()
        pa.system_memory_pool().release_unused()


def require(size: int, what: str, advice: str) -> None:
    """Raise a `LimitError` unless `size` more bytes are free."""
    if size > _ALWAYS_FITS and size > (free := free_bytes()):
        raise LimitError(
            f"{what} would need {_amount(size)} of memory, and {_amount(free)} are free.\n{advice}"
        )


def free_bytes() -> int:
    """The memory that this process can still take, on the machine and under its caps."""
    under_caps = [cap.limit - cap.used() for cap in _watchdog().caps]
    return max(min([int(psutil.virtual_memory().available), *under_caps]), 0)


def caps_of(limits: Sequence[cgroups.MemoryLimit]) -> list[Cap]:
    """The caps on this process: these limits of cgroups, and its rlimits."""
    if sys.platform != "linux":
        return []
    process = psutil.Process()

    def in_group(each: cgroups.MemoryLimit) -> Cap:
        def used() -> int:  # The kernel brings a group's statistics up to date only now and then.
            return max(each.used(), _resident(process))

        return Cap(each.limit, "its container", used, _CGROUP_MARGIN)

    rlimits = [
        (psutil.RLIMIT_AS, "ulimit -v", lambda: process.memory_info().vms),
        (psutil.RLIMIT_DATA, "ulimit -d", lambda: process.memory_info().data),
    ]
    return [*map(in_group, limits)] + [
        Cap(limit, source, used, _RLIMIT_MARGIN)
        for kind, source, used in rlimits
        if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY
    ]


@contextmanager
def guarded(watchdog: "Watchdog | None" = None) -> Iterator[None]:
    """Raise a `LimitError` if the block runs out of memory, or is about to."""
    watchdog = watchdog or _watchdog()
    try:
        is_watched = watchdog.start_watching()
        try:
            yield
        finally:
            if is_watched:
                watchdog.stop_watching()
    except (MemoryError, ImportError, OSError, RuntimeError) as error:
        if not (isinstance(error, MemoryError) or _NO_ROOM.search(f"{error} {error.__context__}")):
            raise
        # A notebook keeps the last error, and with its frames all that the call had taken.
        traceback.clear_frames(error.__traceback__)
        release()
        raise LimitError(watchdog.finding()) from error


def on_exhaustion(last_resort: Callable[[str], None]) -> None:
    """Have this called with the error's text if a call cannot be stopped, and the kill is near."""
    _watchdog().last_resort = last_resort


class Watchdog:
    """Raises a `MemoryError` in each watched thread whose work nears a cap, as Ctrl-C would."""

    def __init__(self, caps: Sequence[Cap]) -> None:
        self.caps = caps
        self.last_resort: Callable[[str], None] | None = None
        self._process, self._lock = psutil.Process(), threading.Lock()
        self._is_running = False
        # For each thread: the memory in use when its call was first seen, and its last interrupt.
        self._calls: dict[int, tuple[int | None, float]] = {}

    def start_watching(self) -> bool:
        """Watch the calling thread. False if there is no need, or it is watched already."""
        if not self.caps or threading.get_ident() in self._calls:
            return False
        with self._lock:
            if not self._is_running:
                threading.Thread(target=self._run, name="orework-watchdog", daemon=True).start()
            self._is_running = True
            self._calls[threading.get_ident()] = None, -math.inf
        return True

    def stop_watching(self) -> None:
        with self._lock:
            del self._calls[threading.get_ident()]
            _raise_in(threading.get_ident(), None)  # One that is pending must not outlive the call.

    def finding(self) -> str:
        if not self.caps:
            return f"The work needs more memory than is free.\n{_ADVICE}"
        cap = min(self.caps, key=lambda each: each.limit)
        return (
            f"The work needs more memory than the {_amount(cap.limit)} that {cap.source} allows"
            f" this process.\n{_ADVICE}"
        )

    def _run(self) -> None:
        while True:
            resident, free = _resident(self._process), [c.limit - c.used() for c in self.caps]
            with self._lock:
                if not self._calls:
                    self._is_running = False
                    return
                for thread in self._calls:
                    self._check(thread, resident, free)
            time.sleep(min(max(min(free) / _FASTEST_GROWTH / 4, 0.002), 0.05))

    def _check(self, thread: int, resident: int, free: list[int]) -> None:
        before, interrupted = self._calls[thread]
        before = min(before or resident, resident)
        margins = (_LEAST_MARGIN + cap.margin * (resident - before) for cap in self.caps)
        if interrupted > -math.inf and min(free) < _LEAST_MARGIN and self.last_resort:
            self.last_resort(self.finding())
        is_near = any(left < margin for left, margin in zip(free, margins, strict=True))
        if is_near and time.monotonic() - interrupted > _CLEAN_UP_SECONDS:
            interrupted = time.monotonic()
            _raise_in(thread, MemoryError)
        self._calls[thread] = before, interrupted


@cache
def _watchdog() -> Watchdog:
    return Watchdog(caps_of(cgroups.memory_limits()))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_watchdog.cache_clear)


def _raise_in(thread: int, kind: type[BaseException] | None) -> None:
    error = None if kind is None else ctypes.py_object(kind)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), error)


def _resident(process: psutil.Process) -> int:
    """The process's own pages, without those of mapped files."""
    info = process.memory_info()
    return int(info.rss - info.shared)


def _amount(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.0f} MB"
