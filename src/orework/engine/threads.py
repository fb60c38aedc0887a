"""Runs the tasks of one block on several threads."""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextvars import copy_context
from dataclasses import dataclass
from itertools import count, pairwise
from threading import Event
from typing import TypeVar

import numpy as np

from orework import progress
from orework.kernels.arrays import Array, offsets_of

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

_POLL_SECONDS = 0.1
# A new thread often starts on its parent's core, and takes milliseconds to move. So threads are
# kept. The pool adds one only when none is idle, so nested and concurrent calls never wait for it.
_POOL = ThreadPoolExecutor(4096, "orework")


@dataclass(frozen=True)
class Threads:
    """A number of threads: the caller's, and helpers from the process's one pool."""

    count: int

    def map(self, function: Callable[[Task], Outcome], tasks: Sequence[Task]) -> list[Outcome]:
        """`function(task)` for each task, in the order of the tasks."""
        return self.map_with(lambda: function, tasks)

    def map_with(
        self, new_worker: Callable[[], Callable[[Task], Outcome]], tasks: Sequence[Task]
    ) -> list[Outcome]:
        """Like `map`, but each thread makes its own function, which can own scratch memory.

        Tasks start in order. An error or Ctrl-C stops every thread after its current task.
        """
        outcomes: dict[int, Outcome] = {}
        tickets, cancelled = count(), Event()

        def work() -> None:
            progress.cancel_on(cancelled)
            try:
                worker = new_worker()
                while (ticket := next(tickets)) < len(tasks):
                    progress.stop_if_cancelled()
                    outcomes[ticket] = worker(tasks[ticket])
                    progress.listener().advance(len(outcomes), len(tasks))
            except CancelledError:
                pass  # Another thread holds the error that caused this.
            except BaseException:
                cancelled.set()
                raise

        helpers = []
        try:
            for _ in range(min(self.count, len(tasks)) - 1):
                helpers.append(_POOL.submit(copy_context().run, work))
            copy_context().run(work)
            helpers = [helper for helper in helpers if not helper.cancel()]  # No task is left.
            # The system may hand Ctrl-C to any thread, and then nothing would wake this one.
            while helpers and wait(helpers, _POLL_SECONDS).not_done:
                pass
            for future in helpers:
                future.result()
        finally:
            cancelled.set()
            wait([helper for helper in helpers if not helper.cancel()])
        progress.stop_if_cancelled()  # These tasks may be part of a task whose call has failed.
        return [outcomes[ticket] for ticket in range(len(tasks))]

    def slices(self, length: int, *, least: int, most: int) -> list[slice]:
        """Cut 0..length into one or more near-equal slices, of about `least` to `most` each."""
        parts = max(min(self.count, length // least), -(-length // most), 1)
        edges = (length * part // parts for part in range(parts + 1))
        return [slice(first, last) for first, last in pairwise(edges)]


def slices_by_cost(costs: Array, parts: int) -> list[slice]:
    """Cut a sequence into at most `parts` slices of about equal cost. There is at least one."""
    totals = offsets_of(costs)
    cuts = np.searchsorted(totals[:-1], np.arange(1, parts) * (totals[-1] / parts))
    edges = sorted({0, *cuts.tolist(), len(costs)})
    return [slice(first, last) for first, last in pairwise(edges)] or [slice(0, 0)]
