"""Ranks all public calls and commands by their time over that of the plainest such job."""

import os
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.gaps.memory import memory
from benchmarks.gaps.threads import threads
from benchmarks.gaps.work import GROUPS, Desk
from benchmarks.report import duration, print_header, print_row
from benchmarks.timing import Measurement

_SMALL, _LARGE = 5_000, 2_000_000
# CLOCK=process_time compares designs on a busy machine. It cannot see a command's time.
_clock = getattr(time, os.environ.get("CLOCK", "perf_counter"))


def _best(call, seconds=0.3):
    """The shortest of the runs that fit in this time. There is at least one."""
    times = []
    while sum(times) < seconds and len(times) < 5:
        start = _clock()
        call()
        times.append(_clock() - start)
    return Measurement(min(times), 0)


def _measure(group, rows):
    work, source = GROUPS[group]
    with tempfile.TemporaryDirectory() as folder:
        desk = Desk(Path(folder), rows)
        usual = source and _best(desk.reading(source))
        for name, prepare, *floor in work(desk):
            call = prepare()
            if rows == _SMALL and group != "command":
                call()  # Loads the kernels and the modules, for the large run too.
            yield name, (_best(call), _best(*floor) if floor else usual)


def rank(group):
    small, large = (dict(_measure(group, rows)) for rows in (_SMALL, _LARGE))
    ratios = {name: ours.seconds / floor.seconds for name, (ours, floor) in large.items()}
    print_header(group, f"{_SMALL:,} rows", "Polars", f"{_LARGE:,} rows", "Polars", "Ratio")
    for name in sorted(ratios, key=ratios.get, reverse=True):
        print_row(name, *map(duration, (*small[name], *large[name])), f"{ratios[name]:.1f}")


BENCHMARKS = {group: partial(rank, group) for group in GROUPS} | {
    "threads": threads,
    "memory": memory,
}
