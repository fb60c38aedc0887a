"""The recommender against sparse_dot_topn, implicit and similaripy, and its accuracy."""

import math
import sys
import tempfile
from functools import partial
from importlib.metadata import version
from pathlib import Path

import polars as pl

from benchmarks.recommender import data, quality, sides
from benchmarks.report import Ratios, duration, megabytes, print_header, print_row, print_target
from benchmarks.timing import OREWORK, measure_call, measure_command

WORKLOADS = [*data.PUBLIC, "dense", "power law", "text ids", "a million items"]
LARGE = "13 million pairs"  # It takes the peer's script 10 s or more.
LEAST_SAME = 0.8
PEERS = ["sparse_dot_topn", "implicit", "similaripy"]


def cosine(workloads=WORKLOADS):
    peers = [f"{peer} {version(peer)}" for peer in PEERS]
    print_header(
        "Workload",
        "orework",
        peers[0],
        "Ratio",
        *peers[1:],
        "MB",
        "Peer's MB",
        "Same items",
        "rp3beta",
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
        same = _check_agreement(name, ours.answer, first.answer)
        defaults.append(default.seconds / ours.seconds)
        times = duration(ours), duration(first), ratios.add(first, ours), *others
        print_row(
            name, *times, megabytes(ours), megabytes(first), f"{same:.1%}", f"{defaults[-1]:.2f}"
        )
    ratios.print_targets(3, 2)
    print_target(
        f"rp3beta costs at most {max(defaults):.2f}x cosine. Target 1.3x", max(defaults) <= 1.3
    )


def _check_agreement(name, ours, theirs):
    """The share of sampled offers that both sides make. They break ties differently.

    Which items tie for an item's 100th place changes some scores, so that share is not all.
    """
    (*our_sums, our_offers), (*their_sums, their_offers) = ours, theirs
    same = len(our_offers & their_offers) / max(len(our_offers), len(their_offers))
    are_close = all(map(partial(math.isclose, rel_tol=0.01), our_sums, their_sums))
    if not are_close or same < LEAST_SAME:
        raise SystemExit(f"{name}: {our_sums} against {their_sums}, and {same:.1%} of the items")
    return same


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
    print_header("rp3beta, fit and top 10 for all", "Time", "MB beyond the input")
    runs = {}
    for name in ["25 million ratings", "a million items"]:
        data.load(name)  # Generated here, so that the process that is measured only loads it.
        runs[name] = measure_call(partial(sides.ours, name, "rp3beta"))
        print_row(name, duration(runs[name]), megabytes(runs[name]))
    for name, items in [("a million rows", 0), ("and a user with 100,000 items", 100_000)]:
        print_row(name, duration(measure_call(partial(sides.with_one_huge_user, items))), "")
    peak = max(run.peak_bytes for run in runs.values()) / 1e9
    print_target(f"Peak {peak:.2f} GB. Target under 2 GB", peak < 2)


def tuning():
    print_header("Fit", "auto", "cosine", "Ratio")
    data.load(name := "25 million ratings")
    auto, plain = (measure_call(partial(sides.fit, name, it)) for it in ["auto", "cosine"])
    print_row(name, duration(auto), duration(plain), f"{auto.seconds / plain.seconds:.1f}")
    print_target("auto within 3x of one cosine fit", auto.seconds <= 3 * plain.seconds)


def cart():
    print_header("Top 10", "A known user", "A cart of 5 and a new item", "Ratio")
    ratios = []
    for name in filter(data.is_at_hand, ["Gowalla", "text ids"]):
        known, new = (
            measure_call(partial(it, name)).seconds for it in (sides.our_single_users, sides.carts)
        )
        ratios.append(new / known)
        times = (f"{seconds / sides.USERS_ASKED * 1e6:.0f} µs" for seconds in (known, new))
        print_row(name, *times, f"{ratios[-1]:.1f}")
    print_target(f"Highest ratio {max(ratios):.1f}x. Target 4x", max(ratios) <= 4)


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


def _command(source, target):
    return [*OREWORK, "recommend", source, "-o", target, "--quiet"]


BENCHMARKS = {
    "cosine": cosine,
    "one_user": one_user,
    "cart": cart,
    "scale": scale,
    "tuning": tuning,
    "commands": commands,
    "accuracy": quality.accuracy,
    "next_month": quality.next_month,
}
