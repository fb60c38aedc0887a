"""Prints measurements as Markdown tables, and holds them against their targets."""

import os
import platform
import statistics
from importlib.metadata import version

import psutil
from llvmlite.binding import get_host_cpu_name

from benchmarks.timing import measure_call


def print_machine():
    packages = ", ".join(f"{name} {version(name)}" for name in ["numba", "polars", "pyarrow"])
    memory = psutil.virtual_memory().total / 2**30
    processor = f"{get_host_cpu_name()} as {os.environ.get('NUMBA_CPU_NAME', 'it is')}"
    print(f"{os.cpu_count()} cores ({processor}), {memory:.0f} GiB;", end=" ")
    print(f"Python {platform.python_version()}, {packages}")


def print_header(*titles):
    print_row(*titles)
    print_row("---", *["--:"] * (len(titles) - 1))


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def duration(measurement):
    seconds = measurement.seconds
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def megabytes(measurement):
    return f"{measurement.peak_bytes / 1e6:,.0f}"


def print_target(text, is_met):
    print(f"\n{text}: {'met' if is_met else 'MISSED'}.", flush=True)


def race(peer, workloads, *, mean, least=0):
    """Measure both sides of each workload, check that they agree, and print the ratios.

    Args:
        peer: The name of the peer's package.
        workloads: For each name, our side and the peer's, as `measure_call` takes them. The first
            element of an answer is its number of rows.
        mean: The target for the geometric mean of the ratios.
        least: The target for the lowest ratio.
    """
    peer = f"{peer} {version(peer)}"
    print_header("Workload", "Rows", "orework", peer, "Ratio", "MB", "Peer's MB")
    ratios = Ratios()
    for name, (our_side, their_side) in workloads.items():
        ours, theirs = measure_call(our_side), measure_call(their_side)
        if ours.answer != theirs.answer:
            raise SystemExit(f"{name}: {ours.answer}; {peer}: {theirs.answer}")
        times = duration(ours), duration(theirs), ratios.add(theirs, ours)
        print_row(name, f"{ours.answer[0]:,}", *times, megabytes(ours), megabytes(theirs))
    ratios.print_targets(mean, least)


class Ratios:
    """A peer's times over ours."""

    def __init__(self):
        self._ratios = []

    def add(self, theirs, ours):
        """Keep one workload's ratio, and spell it."""
        self._ratios.append(theirs.seconds / ours.seconds)
        return f"{self._ratios[-1]:.1f}"

    def print_targets(self, mean, least=0):
        target = f"{mean}x" + (f", none under {least}x" if least else "")
        found, lowest = statistics.geometric_mean(self._ratios), min(self._ratios)
        print_target(
            f"Geometric mean {found:.1f}x, lowest {lowest:.1f}x. Target {target}",
            found >= mean and lowest >= least,
        )
