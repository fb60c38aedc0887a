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
    processor = os.environ.get("NUMBA_CPU_NAME") or get_host_cpu_name()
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
    print_header(
        "Workload", "Rows", "orework", f"{peer} {version(peer)}", "Ratio", "MB", "Peer's MB"
    )
    ratios = []
    for name, sides in workloads.items():
        ours, theirs = map(measure_call, sides)
        if ours.answer != theirs.answer:
            raise SystemExit(f"{name}: orework gave {ours.answer}, and {peer} {theirs.answer}")
        ratios.append(theirs.seconds / ours.seconds)
        times = duration(ours), duration(theirs), f"{ratios[-1]:.1f}"
        print_row(name, f"{ours.answer[0]:,}", *times, megabytes(ours), megabytes(theirs))
    found = statistics.geometric_mean(ratios)
    target = f"{mean}x" + (f", none under {least}x" if least else "")
    print_target(
        f"Geometric mean {found:.1f}x, lowest {min(ratios):.1f}x. Target {target}",
        found >= mean and min(ratios) >= least,
    )
