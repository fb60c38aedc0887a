"""Hands out large arrays, and refuses work that cannot fit before the system ends the process."""

from pathlib import Path
from typing import Any

import numpy as np
import psutil
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from orework.errors import LimitError

_ALWAYS_FITS = 256 << 20
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def empty(length: int, dtype: DTypeLike) -> NDArray[Any]:
    """Like `np.empty`, but from Arrow's pool, which aligns to a cache line and reuses its pages."""
    return np.frombuffer(pa.allocate_buffer(int(length) * np.dtype(dtype).itemsize), dtype)


def require(size: int, what: str, advice: str) -> None:
    """Raise a `LimitError` unless `size` more bytes are free."""
    if size > _ALWAYS_FITS and size > (free := free_bytes()):
        raise LimitError(
            f"{what} would need {size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB are free."
            f"\n{advice}"
        )


def free_bytes() -> int:
    """The memory that this process can still take, on the machine and in its container."""
    free = int(psutil.virtual_memory().available)
    if _CONTAINER_LIMIT.exists() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        free = min(free, int(limit) - psutil.Process().memory_info().rss)
    return free
