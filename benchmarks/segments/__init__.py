"""The segments miner against scikit-learn and faiss."""

import math
import os
import statistics
import sys
import tempfile
from functools import partial
from importlib.metadata import version
from pathlib import Path

import orework as ow
from benchmarks.report import Ratios, duration, megabytes, print_header, print_row, print_target
from benchmarks.segments import data, quality, sides
from benchmarks.timing import OREWORK, measure_call, measure_command, public_data


def same_start():
    peers = (f"{name} {version(name)}" for name in ["scikit-learn", "faiss-cpu"])
    print_header("20 steps, float32", "orework", next(peers), "Ratio", *peers, "MB", "Peer's MB")
    ratios = Ratios()
    for name, workload in data.SAME_START.items():
        ours, theirs, faiss = (
            measure_call(partial(side, *workload))
            for side in [sides.our_steps, sides.sklearn_steps, sides.faiss_steps]
        )
        for steps, inertia in [theirs.answer, faiss.answer]:
            if steps != ours.answer[0] or not math.isclose(inertia, ours.answer[1], rel_tol=1e-3):
                raise SystemExit(f"{name}: orework gave {ours.answer}, a peer {steps, inertia}")
        times = duration(ours), duration(theirs), ratios.add(theirs, ours), duration(faiss)
        print_row(name, *times, megabytes(ours), megabytes(theirs))
    ratios.print_targets(2.5, 1.5)


def defaults(title, workloads):
    """Inertias are shown as shares of the peer's mean over the same seeds."""
    peer = f"scikit-learn {version('scikit-learn')}"
    print_header(title, "orework", peer, "Ratio", "Inertia", "Worst seed", "MB", "Peer's MB")
    ratios, qualities = Ratios(), []
    for name, workload in workloads.items():
        ours = measure_call(partial(sides.our_defaults, *workload))
        theirs = measure_call(partial(sides.sklearn_defaults, *workload))
        qualities.append(statistics.mean(ours.answer) / theirs.answer)
        times = duration(ours), duration(theirs), ratios.add(theirs, ours)
        inertias = f"{qualities[-1]:.5f}", f"{max(ours.answer) / theirs.answer:.5f}"
        print_row(name, *times, *inertias, megabytes(ours), megabytes(theirs))
    ratios.print_targets(4)
    print_target(f"Highest inertia {max(qualities):.6f}. Target 1 or less", max(qualities) <= 1)


def optimum():
    if not public_data():
        return
    from sklearn.cluster import KMeans

    print_header("Above the least known inertia, 10 seeds", "orework, worst", "scikit-learn, mean")
    gaps = []
    for name, (k, least) in data.KNOWN_OPTIMA.items():
        table = data.known(name)
        ours = [ow.find_segments(table, k=k, scale="none", seed=seed).inertia for seed in range(10)]
        theirs = [KMeans(k, random_state=seed).fit(table.to_numpy()).inertia_ for seed in range(10)]
        gaps.append(max(ours) / least - 1)
        print_row(f"{name}, k {k}", f"{gaps[-1]:.3%}", f"{statistics.mean(theirs) / least - 1:.1%}")
    print_target(f"Worst {max(gaps):.3%}. Target 0.2%", max(gaps) <= 0.002)


def scale():
    print_header("Rows of 6 numbers and 4 texts, k 8", "Time", "MB beyond the input")
    for rows in [1_000_000, 10_000_000]:
        run = measure_call(partial(sides.our_scale, rows))
        print_row(f"{run.answer:,}", duration(run), megabytes(run))
    print_target(f"Peak {run.peak_bytes / 1e9:.2f} GB. Target under 2 GB", run.peak_bytes < 2e9)


def commands():
    print_header("CSV to Parquet, k 8", "orework", "Peer's script", "Ratio", "MB", "Peer's MB")
    script = [sys.executable, Path(__file__).with_name("peer_script.py")]
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in.csv"), Path(folder, "out.parquet")
        for rows, runs in [(10_000, 3), (3_500_000, 1)]:
            data.customers(rows).write_csv(source, float_precision=3)
            ours = measure_command(
                [*OREWORK, "segments", source, "-k", 8, "-o", target, "-q"], runs
            )
            theirs = measure_command([*script, source, 8, target], runs)
            times = duration(ours), duration(theirs), f"{theirs.seconds / ours.seconds:.1f}"
            print_row(f"{rows:,} x (6 + 4)", *times, megabytes(ours), megabytes(theirs))
    ratio = theirs.seconds / ours.seconds
    print_target(f"Where the script takes {duration(theirs)}: {ratio:.1f}x. Target 2x", ratio >= 2)


def wide():
    print_header("5,000 x 2,000, CSV to CSV, k chosen", "Time", "CPU time", "MB")
    tables = {
        "clusters": data.blobs(5000, 2000, 6, apart=0.3),
        "spending": data.spending(5000, 2000),
    }
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in.csv"), Path(folder, "out.csv")
        for name, table in tables.items():
            table.write_csv(source, float_precision=2)
            before = os.times()
            run = measure_command([*OREWORK, "segments", source, "-o", target, "--quiet"], 1)
            after = os.times()
            seconds.append(after.children_user - before.children_user)
            seconds[-1] += after.children_system - before.children_system
            print_row(name, duration(run), f"{seconds[-1]:.2f} s", megabytes(run))
    print_target(f"At most {max(seconds):.1f} s of CPU. Target 5 s", max(seconds) <= 5)


def from_lines():
    print_header("Order lines", "orework, all", "Polars, roll-up only", "Ours over Polars'")
    roles = {"basket": "order"} | {x: x for x in ("customer", "time", "quantity", "price")}
    ratios, lines = [], data.order_lines(3_000_000, 200_000)
    with tempfile.TemporaryDirectory() as folder:
        lines.write_csv(Path(folder, "lines.csv"), datetime_format="%Y-%m-%d %H:%M:%S")
        lines.write_parquet(Path(folder, "lines.parquet"))
        for path in sorted(Path(folder).iterdir()):
            ours, theirs = (
                measure_call(partial(x, path, roles)) for x in (sides.our_lines, sides.polars_lines)
            )
            if ours.answer != theirs.answer:
                raise SystemExit(f"{path.name}: orework gave {ours.answer}, Polars {theirs.answer}")
            ratios.append(ours.seconds / theirs.seconds)
            print_row(
                f"3M lines, {path.suffix}", duration(ours), duration(theirs), f"{ratios[-1]:.1f}"
            )
    print_target(f"At most {max(ratios):.1f} times as long. Target 2", max(ratios) <= 2)


BENCHMARKS = {
    "same_start": same_start,
    "numbers": partial(defaults, "Defaults, numbers", data.NUMBER_TABLES),
    "mixed": partial(defaults, "Defaults, numbers + texts", data.MIXED_TABLES),
    "small": partial(defaults, "Defaults, small tables", data.SMALL_TABLES),
    "optimum": optimum,
    "scale": scale,
    "commands": commands,
    "wide": wide,
    "from_lines": from_lines,
    "next_quarter": quality.next_quarter,
    "shuffled": quality.shuffled,
}
