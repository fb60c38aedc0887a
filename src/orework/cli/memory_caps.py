"""Ends a command with a message and status 2 where a lack of memory would end it without either."""

import os
import signal
import sys
from contextlib import suppress

from orework import cgroups
from orework.cli import spelling, terminal

_CRASHES = ("SIGABRT", "SIGSEGV", "SIGBUS")


def prepare() -> None:
    """Call it before any library is imported. It does nothing unless memory is capped."""
    if sys.platform != "linux":
        return
    import resource

    limits = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    if finite := [limit for limit in limits if limit != resource.RLIM_INFINITY]:
        # An rlimit also counts what an allocator reserves and never uses, which is far more.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        os.environ["RUST_BACKTRACE"] = "0"  # Making one needs memory too.
        _supervise(min(finite))


def exit_before_the_kill() -> None:
    """Under a cgroup's limit, leave at once if the running call cannot be stopped in time."""
    if cgroups.memory_limits():
        from orework import memory

        terminal.console()  # At the end there is no time to import it.
        memory.on_exhaustion(lambda message: _leave(spelling.respell(message)))


def _supervise(limit: int) -> None:
    """Go on in a child process. Polars and LLVM abort when an allocation fails; this one tells."""
    if not (child := os.fork()):
        import ctypes

        ctypes.CDLL(None).prctl(1, signal.SIGKILL)  # PR_SET_PDEATHSIG: it ends with its parent.
        return

    def pass_on(number: int, _: object) -> None:
        with suppress(OSError), open("/dev/tty") as tty:  # noqa: PTH123
            if number == signal.SIGINT and os.tcgetpgrp(tty.fileno()) == os.getpgrp():
                return  # The terminal has sent Ctrl-C to both.
        with suppress(ProcessLookupError):
            os.kill(child, number)

    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, pass_on)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status < 0 and signal.Signals(-status).name in _CRASHES:
        _leave(
            f"The work needs more memory than the {limit / 1e9:,.1f} GB that ulimit allows this"
            f" process, and ended with {signal.Signals(-status).name}.\n"
            "Allow it more memory, or use a part of the input."
        )
    os._exit(status if status >= 0 else 128 - status)


def _leave(message: str) -> None:
    terminal.fail(message)
    sys.stderr.flush()
    os._exit(2)
