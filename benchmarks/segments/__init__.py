"""The segments miner against scikit-learn and faiss."""

import math
import statistics
import sys
import tempfile
from functools import partial
from importlib.metadata import version
from pathlib import Path

import orework as ow
from benchmarks.report import duration, megabytes, print_header, print_row, print_target
from benchmarks.segments import data, sides
from benchmarks.timing import OREWORK, measure_call, measure_command, measure_first_run, public_data


def same_start():
    peers = (f"{name} {version(name)}" for name in ["scikit-learn", "faiss-cpu"])
    print_header("20 steps, float32", "orework", next(peers), "Ratio", *peers, "MB", "Peer's MB")
    ratios = []
    for name, workload in data.SAME_START.items():
        ours, theirs, faiss = (
            measure_call(partial(side, *workload))
            for side in [sides.our_steps, sides.sklearn_steps, sides.faiss_steps]
        )
        for steps, inertia in [theirs.answer, faiss.answer]:
            if steps != ours.answer[0] or not math.isclose(inertia, ours.answer[1], rel_tol=1e-3):
                raise SystemExit(f"{name}: orework gave {ours.answer}, a peer {steps, inertia}")
        ratios.append(theirs.seconds / ours.seconds)
        times = duration(ours), duration(theirs), f"{ratios[-1]:.1f}", duration(faiss)
        print_row(name, *times, megabytes(ours), megabytes(theirs))
    mean = statistics.geometric_mean(ratios)
    print_target(
        f"Geometric mean {mean:.1f}x, lowest {min(ratios):.1f}x. Target 2.5x, none under 1.5x",
        mean >= 2.5 and min(ratios) >= 1.5,
    )


def defaults(title, workloads):
    peer = f"scikit-learn {version('scikit-learn')}"
    print_header(
        title, "orework", peer, "Ratio", "Our worst inertia over its mean", "MB", "Peer's MB"
    )
    ratios, qualities = [], []
    for name, workload in workloads.items():
        ours = measure_call(partial(sides.our_defaults, *workload))
        theirs = measure_call(partial(sides.sklearn_defaults, *workload))
        ratios.append(theirs.seconds / ours.seconds)
        qualities.append(ours.answer / theirs.answer)
        times = duration(ours), duration(theirs), f"{ratios[-1]:.1f}"
        print_row(name, *times, f"{qualities[-1]:.4f}", megabytes(ours), megabytes(theirs))
    mean = statistics.geometric_mean(ratios)
    print_target(
        f"Geometric mean {mean:.1f}x, lowest {min(ratios):.1f}x. Target 4x, inertia no worse",
        mean >= 4 and max(qualities) <= 1 + 1e-6,
    )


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
        for rows in [10_000, 2_000_000]:
            data.customers(rows).write_csv(source, float_precision=3)
            ours = measure_command([*OREWORK, "segments", source, "-k", 8, "-o", target, "-q"])
            theirs = measure_command([*script, source, 8, target])
            times = duration(ours), duration(theirs), f"{theirs.seconds / ours.seconds:.1f}"
            print_row(f"{rows:,} x (6 + 4)", *times, megabytes(ours), megabytes(theirs))


def first_run():
    print_header("1,000 customers", "Empty cache", "Warm cache")
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in.csv"), Path(folder, "out.csv")
        data.customers(1000).write_csv(source)
        for options in [[], ["--init", "canopy", "--t1", "5", "--t2", "4"]]:
            runs = measure_first_run([*OREWORK, "segments", source, "-o", target, "-q", *options])
            print_row(f"`{' '.join(['segments', *options])}`", *map(duration, runs))


BENCHMARKS = {
    "same_start": same_start,
    "numbers": partial(defaults, "Defaults, numbers", data.NUMBER_TABLES),
    "mixed": partial(defaults, "Defaults, numbers + texts", data.MIXED_TABLES),
    "small": partial(defaults, "Defaults, small tables", data.SMALL_TABLES),
    "optimum": optimum,
    "scale": scale,
    "commands": commands,
    "first_run": first_run,
}
