"""Ctrl-C ends each miner within a second, in the middle of work that would take many more."""

import os
import signal
import subprocess
import sys
import threading
import time
from subprocess import PIPE

import numpy as np
import polars as pl
import pytest

import orework as ow
from orework import progress


class CtrlC(progress.Listener):
    """Presses Ctrl-C once a phase has used some processor time, which no other load can stretch."""

    def __init__(self, phase, seconds):
        self._phase, self._seconds = phase, seconds
        self.is_over = threading.Event()

    def phase(self, name):
        if name == self._phase:
            self._phase = None
            self._due = time.process_time() + self._seconds
            self._last_before = time.monotonic()
            threading.Thread(target=self._press).start()

    def _press(self):
        while time.process_time() < self._due:
            self._last_before = time.monotonic()
            if self.is_over.wait(0.01):
                return
        os.kill(os.getpid(), signal.SIGINT)

    def delay(self):
        """Both clocks overstate it: one on a busy machine, the other with several threads."""
        return min(time.monotonic() - self._last_before, time.process_time() - self._due)


@pytest.fixture(autouse=True)
def heed_ctrl_c():
    # A test run in the background ignores it, and its children would too.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier)


def pairs(rows, lefts, rights):
    random = np.random.default_rng(0)
    return pl.DataFrame(
        {"a": random.integers(0, lefts, rows), "b": random.integers(0, rights, rows)}
    )


def table(rows, columns, values):
    return pl.DataFrame(np.random.default_rng(0).integers(0, values, (rows, columns)))


def baskets(scale):
    lines = pairs(int(4e6 * scale), 40_000, 150)
    return ow.frequent_itemsets(
        lines, basket="a", item="b", min_count=500, kind="maximal", threads=2
    )


def recommender(scale):
    return ow.fit_recommender(
        pairs(int(4e6 * scale), 300, 30_000), user="a", item="b", method="rp3beta", threads=2
    )


def ease(scale):
    lines = pairs(20_000, 5000, int(7000 * scale))
    return ow.fit_recommender(lines, user="a", item="b", method="ease", threads=2)


def scan(scale):
    edges = pairs(int(8e6 * scale), 7000, 7000)
    return ow.find_communities(edges, source="a", target="b", method="scan", threads=2)


def leiden(scale):
    edges = pairs(int(4e6 * scale), 400_000, 400_000)
    return ow.find_communities(edges, layout="edges", threads=2)


def segments(scale):
    return ow.find_segments(table(int(2e5 * scale), 40, 1000), k=int(1000 * scale), threads=2)


def actions(scale):
    cases = table(int(2e5 * scale), 4 + int(36 * scale), 2)
    target, *flexible = cases.columns
    goal = {"target": target, "undesired": 0, "desired": 1, "min_confidence": 0.9}
    return ow.action_rules(cases, **goal, flexible=flexible, min_count=500, threads=2)


@pytest.mark.parametrize(
    ("mine", "phase", "seconds"),
    [
        (baskets, "search", 0.5),
        (recommender, "fit", 0.5),
        (ease, "fit", 1),
        (scan, "compare", 0.5),
        (leiden, "leiden", 0.5),
        (segments, "start", 0.5),
        (actions, "search", 0.5),
    ],
)
def test_a_miner_stops(mine, phase, seconds):
    before = mine(0.01).table  # This also leaves nothing to compile.
    key = CtrlC(phase, seconds)
    try:
        with progress.reporting_to(key), pytest.raises(KeyboardInterrupt):
            mine(1)
    finally:
        key.is_over.set()
    assert key.delay() < 1
    assert mine(0.01).table.equals(before)


COMPILING = """
import os, signal, threading, time
import numpy as np
from orework import progress
from orework.engine import Threads
from orework.kernels.encoding import extremes

class Stuck(progress.Listener):
    def compiling(self):
        os.kill(os.getpid(), signal.SIGINT)
        released.wait(20)  # As deaf as LLVM is.

released, meeting = threading.Event(), threading.Barrier(2)

def task(_):
    meeting.wait()
    if threading.current_thread() is not threading.main_thread():
        extremes(np.arange(3))

start = time.monotonic()
try:
    with progress.reporting_to(Stuck()):
        Threads(2).map(task, range(2))
except KeyboardInterrupt:
    print(time.monotonic() - start)
released.set()
assert extremes(np.arange(3)) == (0, 2)
"""


def test_a_thread_that_waits_for_the_compiler_stops_and_the_kernel_still_works(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert float(subprocess.check_output([sys.executable, "-c", COMPILING], env=environment)) < 1


def test_a_command_that_waits_for_standard_input_stops():
    command = [sys.executable, "-m", "orework", "extract", "-"]
    with subprocess.Popen(command, stdin=PIPE, stderr=PIPE) as process:
        process.stdin.write(b"a,b\n" * 100_000)  # More than a pipe holds, so it is being read.
        process.stdin.flush()
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert process.wait(5) == 130
        assert b"Traceback" not in process.stderr.read()
