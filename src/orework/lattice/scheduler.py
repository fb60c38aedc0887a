"""Shares a shard's search between threads.

Threads take runs of roots. Dense data has few roots, of which one can hold much of the work. So
once half of the threads are idle, the others pause, and what each level of their stacks has left
becomes a job of the next stage. Jobs keep their place, so results come in one thread's order.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from typing import NamedTuple

from orework.engine import Threads
from orework.kernels.arrays import Structs
from orework.lattice.estimation import Probe
from orework.lattice.kernels.families import Families
from orework.lattice.kernels.search import advance
from orework.lattice.kernels.state import Database, Query
from orework.lattice.limits import Monitor
from orework.lattice.problem import Outcome
from orework.lattice.workspace import Remainder, Workspace
from orework.progress import stop_if_cancelled

# Before a pause, a job makes one more call of the kernel for so many bytes to copy.
_BYTES_PER_CALL = 1 << 20


class _Job(NamedTuple):
    """A run of roots, or a remainder of one. Its place starts with the first root's rank."""

    place: tuple[int, ...]
    work: slice | Remainder


class _Report(NamedTuple):
    place: tuple[int, ...]
    chunks: list[Families]
    sets: int
    left: list[Remainder]


@dataclass
class Scheduler:
    """The threads of one search, with their workspaces."""

    rows: Database
    roots: Structs
    query: Query
    monitor: Monitor
    new_space: Callable[[], Workspace]
    probe: Probe | None
    threads: Threads
    _spaces: list[Workspace] = field(default_factory=list)

    def search(self, tasks: Sequence[slice]) -> list[Outcome]:
        """The outcome of each run of roots."""
        jobs, reports = [_Job((task.start,), task) for task in tasks], []
        while jobs:
            latest = self._stage(jobs)
            jobs = [
                _Job((*report.place, number), remainder)
                for report in latest
                for number, remainder in enumerate(report.left)
            ]
            reports += [report._replace(left=[]) for report in latest]
        reports.sort(key=lambda report: report.place)
        by_root = (
            (root, list(own)) for root, own in groupby(reports, lambda report: report.place[0])
        )
        return [
            Outcome(
                root,
                [chunk for report in own for chunk in report.chunks if len(chunk.heads)],
                sum(report.sets for report in own),
            )
            for root, own in by_root
        ]

    def _stage(self, jobs: list[_Job]) -> list[_Report]:
        free, unfinished = iter(self._spaces.copy()), {job.place for job in jobs}

        def new_worker() -> Callable[[_Job], _Report]:
            if (space := next(free, None)) is None:
                self._spaces.append(space := self.new_space())
            return partial(self._work, space, unfinished)

        return self.threads.map_with(new_worker, jobs)

    def _work(self, space: Workspace, unfinished: set[tuple[int, ...]], job: _Job) -> _Report:
        self._start(space, job.work)
        chunks, total = [], 0
        while True:
            stop_if_cancelled()
            query = self.query._replace(min_count=self.monitor.min_count_at(job.place[0]))
            is_done = advance(self.rows, query, space.arenas, space.scratch, query.descent)
            chunk, sets = space.take_output(query, self.monitor)
            chunks.append(chunk)
            total += sets
            if is_done:
                unfinished.remove(job.place)
                return _Report(job.place, chunks, total, [])
            space.make_room()
            if self.probe is not None:
                self.monitor.look_ahead(self.probe)
            if 2 * len(unfinished) <= self.threads.count and _has_earned_a_pause(
                space, len(chunks)
            ):
                return _Report(job.place, chunks, total, space.pause(self.threads.count))

    def _start(self, space: Workspace, work: slice | Remainder) -> None:
        if isinstance(work, Remainder):
            space.resume(work)
        elif self.query.are_classes:  # The later roots extend a root, and the classes are counted.
            space.start(self.roots, work)
        else:
            space.start(self.roots[work], slice(0, work.stop - work.start))


def _has_earned_a_pause(space: Workspace, calls: int) -> bool:
    return calls >= space.pace.calls_before_a_pause + space.size // _BYTES_PER_CALL
