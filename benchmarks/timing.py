"""Measures a call or a command, each in a process of its own so that memory is not shared."""

import multiprocessing
import os
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

OREWORK = [sys.executable, "-m", "orework"]


class Measurement(NamedTuple):
    seconds: float
    peak_bytes: int
    answer: object = None


def public_data():
    """The folder of public data sets, or None. Without it only generated data is used."""
    folder = os.environ.get("OREWORK_DATA")
    return Path(folder).resolve() if folder else None


def measure_call(side):
    """Time a warm call: the median of at least 3 runs, and of as many as fit in a second.

    `side()` prepares the input, off the clock, and returns two functions: the call, and one that
    turns its result into a small value that is equal for equal answers. The peak is that of the
    first call, beyond the memory held before it. For orework it includes loading the kernels.
    """
    return in_new_process(_measure_here, side)


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def _measure_here(side):
    call, summarise = side()
    reset_peak(os.getpid())
    held = psutil.Process().memory_info().rss
    result = call()
    peak = peak_of(os.getpid()) - held
    answer = summarise(result)
    times = []
    while len(times) < 3 or (sum(times) < 1 and len(times) < 50):
        del result
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return Measurement(statistics.median(times), peak, answer)


def reset_peak(pid):
    Path(f"/proc/{pid}/clear_refs").write_text("5")


def peak_of(pid):
    """The most memory that a process has held, or 0 once it has ended."""
    with suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    return 0


def measure_command(command, runs=3, environment=None):
    """Time a whole command: the median of some runs."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        with subprocess.Popen(
            list(map(str, command)), env=os.environ | (environment or {}), stdout=subprocess.DEVNULL
        ) as process:
            peak = _watch(process)
        times.append(time.perf_counter() - start)
        if process.returncode:
            raise SystemExit(f"This command failed: {command}")
    return Measurement(statistics.median(times), peak)


def _watch(process):
    """The process's peak memory. What `wait4` reports would include that of its parent."""
    peak = 0
    while process.poll() is None:
        peak = max(peak, peak_of(process.pid))
        time.sleep(0.005)
    return peak
