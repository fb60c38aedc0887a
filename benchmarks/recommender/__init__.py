"""The recommender against sparse_dot_topn, implicit and similaripy, and its accuracy."""

import math
import sys
import tempfile
import time
from functools import partial
from importlib.metadata import version
from pathlib import Path

import polars as pl

import orework as ow
from benchmarks.recommender import data, sides
from benchmarks.report import Ratios, duration, megabytes, print_header, print_row, print_target
from benchmarks.timing import OREWORK, measure_call, measure_command, measure_with_avx2, public_data

WORKLOADS = [*data.PUBLIC, "dense", "power law", "text ids", "a million items"]
LARGE = "13 million pairs"  # It takes the peer's script 10 s or more.
PEERS = ["sparse_dot_topn", "implicit", "similaripy"]


def cosine(workloads=WORKLOADS):
    peers = [f"{peer} {version(peer)}" for peer in PEERS]
    print_header(
        "Workload",
        "orework",
        peers[0],
        "Ratio",
        "With AVX2",
        *peers[1:],
        "MB",
        "Peer's MB",
        "Default",
    )
    ratios, defaults = Ratios(), []
    for name in filter(data.is_at_hand, workloads):
        ours, default = (
            measure_call(partial(sides.ours, name, it)) for it in ["cosine", "rp3beta"]
        )
        first = measure_call(partial(sides.theirs, PEERS[0], name))
        # With a million items, the two slower peers would double the time of the whole suite.
        others = ["not run"] * 2
        if name != "a million items":
            others = [duration(measure_call(partial(sides.theirs, it, name))) for it in PEERS[1:]]
        _check_agreement(name, ours.answer, first.answer)
        narrow = measure_with_avx2(partial(sides.ours, name, "cosine"))
        _check_agreement(name, narrow.answer, first.answer)
        defaults.append(default.seconds / ours.seconds)
        times = duration(ours), duration(first), *ratios.add(first, ours, narrow), *others
        print_row(name, *times, megabytes(ours), megabytes(first), f"{defaults[-1]:.2f}")
    ratios.print_targets(3, 2)
    print_target(
        f"The default costs at most {max(defaults):.2f}x cosine. Target 1.3x", max(defaults) <= 1.3
    )


def _check_agreement(name, ours, theirs):
    """Equal answers, but for which of the items that tie for the 100th place each side keeps."""
    if not all(math.isclose(*pair, rel_tol=0.01) for pair in zip(ours, theirs, strict=True)):
        raise SystemExit(f"{name}: orework gave {ours}, and {PEERS[0]} {theirs}")


def one_user():
    print_header("One user's top 10", "orework", f"implicit {version('implicit')}", "Ratio")
    ratios = []
    for name in filter(
        data.is_at_hand, ["ml-latest-small", "movietweetings", "Gowalla", "text ids"]
    ):
        calls = sides.our_single_users, sides.implicit_single_users
        ours, theirs = (measure_call(partial(call, name)).seconds for call in calls)
        ratios.append(theirs / ours)
        times = (f"{seconds / sides.USERS_ASKED * 1e6:.0f} µs" for seconds in (ours, theirs))
        print_row(name, *times, f"{ratios[-1]:.1f}")
    print_target(f"Lowest ratio {min(ratios):.1f}x. Target above 1x", min(ratios) > 1)


def scale():
    print_header("Default method, fit and top 10 for all", "Time", "MB beyond the input")
    runs = {}
    for name in ["25 million ratings", "a million items"]:
        data.load(name)  # Generated here, so that the process that is measured only loads it.
        runs[name] = measure_call(partial(sides.ours, name, "rp3beta"))
        print_row(name, duration(runs[name]), megabytes(runs[name]))
    for name, items in [("a million rows", 0), ("and a user with 100,000 items", 100_000)]:
        print_row(name, duration(measure_call(partial(sides.with_one_huge_user, items))), "")
    peak = max(run.peak_bytes for run in runs.values()) / 1e9
    print_target(f"Peak {peak:.2f} GB. Target under 2 GB", peak < 2)


def commands():
    print_header("CSV to Parquet", "orework", "Peer's script", "Ratio", "MB", "Peer's MB")
    script = [sys.executable, Path(__file__).with_name("peers.py")]
    with tempfile.TemporaryDirectory() as folder:
        source, ours, theirs = (Path(folder, name) for name in ["in.csv", "a.parquet", "b.parquet"])
        for name in filter(data.is_at_hand, ["ml-latest-small", "Gowalla", "power law", LARGE]):
            data.load(name).write_csv(source)
            count = 1 if name == LARGE else 3
            our_run = measure_command([*_command(source, ours), "--method", "cosine"], count)
            their_run = measure_command([*script, source, theirs], count)
            _check_agreement(name, *(sides.scores(pl.read_parquet(it)) for it in [ours, theirs]))
            ratio, runs = their_run.seconds / our_run.seconds, (our_run, their_run)
            print_row(name, *map(duration, runs), f"{ratio:.1f}", *map(megabytes, runs))
    print_target(f"On {LARGE}, {ratio:.1f}x the peer's script. Target 2x", ratio >= 2)


def accuracy():
    if public_data() is None:
        print("This needs the public data sets.")
        return
    folder = public_data() / "ratings"
    train, test = (folder / "gowalla" / f"{part}.parquet" for part in ["train", "test"])
    methods = ["auto", "rp3beta", "cosine", "jaccard", "llr"]
    start = time.perf_counter()
    found = ow.evaluate_recommender(train, test=test, method=methods, n=20)
    seconds = time.perf_counter() - start
    print_header("Gowalla", "Recall@20", "nDCG@20", "Coverage")
    for method, *measures in found.table.drop("precision").rows():
        print_row(method, *(f"{measure:.4f}" for measure in measures))
    print(f"\n{found.summary.notes[-1]}")
    auto, default = found.table.head(2).rows(named=True)
    print_target("The default's recall. Target 0.180", default["recall"] >= 0.18)
    is_met = auto["recall"] >= 0.182 and auto["ndcg"] >= 0.15 and seconds < 60
    print_target(f"auto, in {found.summary.seconds['auto']:.0f} s. Target 0.1820, 0.150", is_met)
    print_target("auto's nDCG against LightGCN's. Target 0.1547", auto["ndcg"] >= 0.1547)
    print()
    _auto_elsewhere(folder)


def _auto_elsewhere(folder):
    movielens = {"user": "userId", "item": "movieId", "rating": "rating", "time": "timestamp"}
    inputs = {
        "ml-latest-small, by time": (folder / "ml-latest-small/ratings.csv", movielens),
        "movietweetings, by time": (
            folder / "movietweetings-100k/ratings.dat",
            {"time": "column_4"},
        ),
        "Online Retail, at random": (data.load("Online Retail"), {}),
    }
    print_header("nDCG@10", "auto", "rp3beta", "popular")
    gains = []
    for name, (source, columns) in inputs.items():
        ndcg = ow.evaluate_recommender(source, **columns, method=["auto", "rp3beta"]).table["ndcg"]
        print_row(name, *(f"{value:.4f}" for value in ndcg))
        gains.append(ndcg[0] - ndcg[1])
    print_target("auto on other sets. Target no worse than the default", min(gains) >= 0)


def _command(source, target):
    return [*OREWORK, "recommend", source, "-o", target, "--quiet"]


BENCHMARKS = {
    "cosine": cosine,
    "one_user": one_user,
    "scale": scale,
    "commands": commands,
    "accuracy": accuracy,
}
