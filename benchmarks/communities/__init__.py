"""The communities miner against NetworKit for speed, and against igraph's Leiden for quality."""

import sys
import tempfile
from functools import partial
from importlib.metadata import version
from pathlib import Path

import polars as pl

from benchmarks.communities import data, quality, sides
from benchmarks.report import (
    Ratios,
    duration,
    megabytes,
    print_header,
    print_row,
    print_target,
    race,
)
from benchmarks.timing import OREWORK, in_new_process, measure_call, measure_command

GRAPHS = [
    "email-Enron",
    "com-dblp",
    "com-dblp, text ids",
    "ego-twitter",
    "ego-twitter, 64-bit ids",
    "planted",
    "LFR",
]
LONG = "planted, 15M edges"
FIXED = ["--epsilon", 0.5, "--mu", 6]


def calls():
    workloads = {
        name: (partial(sides.ours, name), partial(sides.networkit, name))
        for name in filter(data.is_at_hand, GRAPHS)
    }
    race("networkit", workloads, mean=13, least=4)


def leiden():
    peer = f"networkit {version('networkit')}"
    print_header(
        "Graph",
        "orework",
        peer,
        "Ratio",
        "Modularity",
        "Peer's",
        "No settings",
        "Times as long",
    )
    ratios, gaps, costs = Ratios(), [], []
    for name in filter(data.is_at_hand, [name for name in GRAPHS if "ids" not in name]):
        ours, chosen = (measure_call(partial(sides.leiden, name, at)) for at in (1, None))
        theirs = measure_call(partial(sides.parallel_leiden, name))
        gaps.append(theirs.answer - ours.answer)
        costs.append(chosen.seconds / ours.seconds)
        times = duration(ours), duration(theirs), ratios.add(theirs, ours)
        modularities = f"{ours.answer:.3f}", f"{theirs.answer:.3f}"
        print_row(name, *times, *modularities, duration(chosen), f"{costs[-1]:.1f}")
    ratios.print_targets(mean=2, least=1.3)
    print_target(f"Modularity at most {max(gaps):.3f} lower. Target 0.01", max(gaps) <= 0.01)
    print_target(f"No settings cost at most {max(costs):.1f}x. Target 3x", max(costs) <= 3)


def scale():
    print_header("Edges", "Communities", "Time", "MB beyond the input")
    runs = {}
    for shape, size in [
        *(("planted", millions * 10**6) for millions in (5, 15, 50)),
        ("path", 10**6),
        ("star", 10**6),
    ]:
        run = runs[shape, size] = measure_call(partial(sides.at_scale, shape, size))
        print_row(f"{size:,}, {shape}", f"{run.answer:,}", duration(run), megabytes(run))
    small, large = runs["planted", 5_000_000], runs["planted", 50_000_000]
    peak, growth = large.peak_bytes / 1e9, large.seconds / small.seconds
    print_target(f"Peak {peak:.2f} GB. Target under 3 GB", peak < 3)
    print_target(f"10x the edges take {growth:.1f}x as long. Target under 15", growth < 15)


def large():
    """Leiden, in one call each. The peak is that of the whole process, the input included."""
    print_header("Edges", "Settings", "Threads", "Time", "Peak MB")
    runs = {}
    for millions, options, threads in [
        *((10, options, threads) for options in ({"resolution": 1}, {}) for threads in (1, 2)),
        (50, {"resolution": 1}, 2),
        (50, {}, 2),
        (50, {"weight": "weight"}, 2),
    ]:
        run = in_new_process(sides.one_call, millions * 10**6, options | {"threads": threads})
        runs[millions, *options, threads] = run
        settings = ", ".join(f"`{name}={value!r}`" for name, value in options.items()) or "None"
        print_row(f"{millions * 10**6:,}", settings, threads, duration(run), megabytes(run))
    cost = max(runs[n, 2].seconds / runs[n, "resolution", 2].seconds for n in (10, 50))
    print_target(f"No settings cost at most {cost:.1f}x. Target 3x", cost <= 3)
    gain = runs[10, 1].seconds / runs[10, 2].seconds
    print_target(f"A second core gives {gain:.1f}x. Target 1.8x", gain >= 1.8)
    peak = max(run.peak_bytes for run in runs.values()) / 1e9
    print_target(f"Peak {peak:.2f} GB. Target 4 GB", peak < 4)


def commands():
    print_header("CSV to Parquet", "orework", "Peer's script", "Ratio", "MB", "Peer's MB")
    script = [sys.executable, Path(__file__).with_name("peer_script.py")]
    with tempfile.TemporaryDirectory() as folder:
        source, ours, theirs = (Path(folder, name) for name in ["in.csv", "a.parquet", "b.parquet"])
        for name in [*filter(data.is_at_hand, ["email-Enron", "com-dblp"]), LONG]:
            (data.planted(15_000_000) if name == LONG else data.load(name)).write_csv(source)
            repeats = 1 if name == LONG else 3
            runs = [
                measure_command([*_command(source, ours), *FIXED], repeats),
                measure_command([*script, source, theirs], repeats),
            ]
            our_answer = sides.our_answer(pl.read_parquet(ours).cast({"vertex": pl.Int64}))
            if our_answer != sides.peer_answer(pl.read_parquet(theirs)):
                raise SystemExit(f"{name}: the two sides disagree")
            ratio = runs[1].seconds / runs[0].seconds
            print_row(name, *map(duration, runs), f"{ratio:.1f}", *map(megabytes, runs))
    print_target(f"Where the script takes {duration(runs[1])}: {ratio:.1f}x. Target 2x", ratio >= 2)


def _command(source, target):
    return [*OREWORK, "communities", source, "-o", target, "--quiet"]


BENCHMARKS = {
    "calls": calls,
    "leiden": leiden,
    "scale": scale,
    "large": large,
    "commands": commands,
    "quality": quality.real,
    "planted": quality.planted,
    "families": quality.families,
}
