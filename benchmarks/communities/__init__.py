"""The communities miner against NetworKit for speed, and against igraph's Leiden for quality."""

import random
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import orework as ow
from benchmarks.communities import data, sides
from benchmarks.report import duration, megabytes, print_header, print_row, print_target, race
from benchmarks.timing import OREWORK, measure_call, measure_command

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
    race("networkit", workloads, mean=8, least=4)


def automatic():
    print_header("Graph", "Fixed", "Chosen", "Ratio", "Chosen, with `assign_all`")
    ratios = []
    for name in filter(data.is_at_hand, [name for name in GRAPHS if "ids" not in name]):
        fixed, chosen, voted = (
            measure_call(partial(sides.ours, name, options))
            for options in (sides.FIXED, {}, {"assign_all": True})
        )
        ratios.append(chosen.seconds / fixed.seconds)
        print_row(name, duration(fixed), duration(chosen), f"{ratios[-1]:.1f}", duration(voted))
    print_target(f"Highest ratio {max(ratios):.1f}. Target at most 3", max(ratios) <= 3)


def scale():
    print_header("Edges", "Communities", "Time", "MB beyond the input")
    runs = {}
    for shape, size in [
        *(("planted", millions * 10**6) for millions in (5, 15, 50)),
        ("path", 10**6),
        ("star", 10**6),
    ]:
        run = runs[size] = measure_call(partial(sides.at_scale, shape, size))
        print_row(f"{size:,}, {shape}", f"{run.answer:,}", duration(run), megabytes(run))
    small, large = runs[5_000_000], runs[50_000_000]
    peak, growth = large.peak_bytes / 1e9, large.seconds / small.seconds
    print_target(f"Peak {peak:.2f} GB. Target under 3 GB", peak < 3)
    print_target(f"10x the edges take {growth:.1f}x as long. Target under 15", growth < 15)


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


def quality():
    if labelled := data.labelled():
        ours, leiden = map(statistics.mean, _compare(labelled))
        print_target(f"Mean {ours:.3f}. Target at least Leiden's {leiden:.3f}", ours >= leiden)
        print()
    mixed = np.random.default_rng(7).integers(20, 201, 20)
    planted = {
        "40 blocks of 20, p 0.6": data.blocks([20] * 40, 0.6, 2, seed=7),
        "20 blocks of 50, p 0.3": data.blocks([50] * 20, 0.3, 3, seed=7),
        "15 blocks of 100, p 0.15": data.blocks([100] * 15, 0.15, 3, seed=7),
        "10 blocks of 200, p 0.1": data.blocks([200] * 10, 0.1, 4, seed=7),
        "20 blocks of 20 to 200, p 0.3": data.blocks(mixed, 0.3, 3, seed=7),
        "200, p 0.3, and 3 of 20, p 0.9": data.blocks([200, 20, 20, 20], [0.3] + [0.9] * 3, 1, 7),
        "200, p 0.1, and 20 of 20, p 0.6": data.blocks([200] + [20] * 20, [0.1] + [0.6] * 20, 2, 7),
        "20, 50, 100 and 200, p 0.5": data.blocks([20, 50, 100, 200], 0.5, 2, seed=7),
        "LFR, mixing 0.1": data.lfr(5000, 0.1, seed=7),
        "LFR, mixing 0.2": data.lfr(5000, 0.2, seed=7),
    }
    lowest = min(_compare(planted)[0])
    print_target(f"Lowest {lowest:.3f}. Target at least 0.9", lowest >= 0.9)
    print()
    _compare(
        {
            "10 blocks of 200, p 0.05": data.blocks([200] * 10, 0.05, 2, seed=7),
            "LFR, mixing 0.3": data.lfr(5000, 0.3, seed=7),
            "LFR, mixing 0.5": data.lfr(5000, 0.5, seed=7),
        }
    )


def _compare(graphs):
    """Print each side's adjusted Rand index on each graph, and return the two columns."""
    import igraph
    from sklearn.metrics import adjusted_rand_score

    print_header("Adjusted Rand index", "epsilon", "mu", "orework", "Leiden")
    scores = []
    for name, (edges, truth) in graphs.items():
        found = ow.find_communities(edges, assign_all=True)
        labels = -1 - np.arange(len(truth))  # A vertex with no community is one of its own.
        members = found.table.drop_nulls()
        labels[members["vertex"]] = members["community"]
        graph = igraph.Graph(len(truth), edges.rows()).simplify()
        random.seed(0)
        runs = (graph.community_leiden("modularity", n_iterations=-1) for _ in range(10))
        leiden = statistics.mean(adjusted_rand_score(truth, run.membership) for run in runs)
        scores.append((adjusted_rand_score(truth, labels), leiden))
        print_row(name, found.epsilon, found.mu, *(f"{score:.2f}" for score in scores[-1]))
    return list(zip(*scores, strict=True))


def _command(source, target):
    return [*OREWORK, "communities", source, "-o", target, "--quiet"]


BENCHMARKS = {
    "calls": calls,
    "automatic": automatic,
    "scale": scale,
    "commands": commands,
    "quality": quality,
}
