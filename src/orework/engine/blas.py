"""Holds NumPy's linear algebra to the calling thread."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController

# The limit is the whole process's, so calls that overlap could leave it in place.
_BLAS_LOCK = Lock()


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS from starting threads, which would spin on the cores that kernels need next.

    That also makes the last digits of a fit independent of the number of cores.
    """
    with _BLAS_LOCK, _thread_pools().limit(limits=1, user_api="blas"):
        yield
