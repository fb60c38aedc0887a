"""The baskets miner against rusket and pyfim."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import polars as pl

import orework as ow
from benchmarks.baskets import data, quality, sides
from benchmarks.report import duration, megabytes, print_header, print_row, print_target, race
from benchmarks.timing import OREWORK, measure_call, measure_command

# For each input, the least count for itemsets, and a higher one for rules and for Apriori.
MIN_COUNTS = {
    "mushroom": (400, 1625),
    "chess": (1598, 2238),
    "connect": (50_000, 60_000),
    "survey": (7000, 9000),
    "retail": (5, 10),
    "T10I4D100K": (10, 50),
    "groceries": (3, 5),
    "Online Retail": (100, 150),
    "shop": (100, 300),
}
# The same for whole commands, by the baskets of a shop. The last takes a peer's script over 10 s.
FILE_SIZES = {100_000: (10, 30), 3_250_000: (200, 1000)}
# Options for a thousand groups, and those that give one run about as many rules.
GROUP_OPTIONS = {
    "No threshold": ({}, {}),
    "Few rules": ({"min_support": 0.03}, {"min_count": 40}),
    "Many rules": ({"min_count": 3}, {"min_count": 11}),
}


def _workloads(ours, theirs, *, higher=False):
    return {
        f"{name} @{counts[higher]}": (
            partial(ours, name, counts[higher]),
            partial(theirs, name, counts[higher]),
        )
        for name, counts in MIN_COUNTS.items()
        if data.is_at_hand(name)
    }


def itemsets():
    race("rusket", _workloads(sides.our_itemsets, sides.rusket_itemsets), mean=5, least=2)


def lists():
    race("rusket", _workloads(sides.our_lists, sides.rusket_itemsets), mean=5, least=3)


def of_kind(kind):
    ours, theirs = partial(sides.our_itemsets, kind=kind), partial(sides.pyfim_itemsets, kind=kind)
    race("pyfim", _workloads(ours, theirs), mean=2, least=1)


def rules():
    race("pyfim", _workloads(sides.our_rules, sides.pyfim_rules, higher=True), mean=5)


def apriori():
    ours = partial(sides.our_itemsets, algorithm="apriori")
    theirs = partial(sides.pyfim_itemsets, algorithm="apriori")
    race("pyfim", _workloads(ours, theirs, higher=True), mean=2)


def scale():
    print_header("Baskets of 10 items, support 0.001", "Itemsets", "Time", "MB beyond the input")
    peaks, growths = [], []
    for shuffled in [False, True]:
        sizes = [1_000_000, 3_000_000, 10_000_000]
        runs = [measure_call(partial(sides.our_scale, size, shuffled)) for size in sizes]
        for size, run in zip(sizes, runs, strict=True):
            name = f"{size:,}" + (", lines shuffled" if shuffled else "")
            print_row(name, f"{run.answer:,}", duration(run), megabytes(run))
        peaks.append(runs[-1].peak_bytes / 1e9)
        growths.append(runs[-1].seconds / runs[0].seconds)
    print_target(f"Peak {max(peaks):.2f} GB. Target under 2 GB", max(peaks) < 2)
    growth = " and ".join(f"{growth:.1f}" for growth in growths)
    print_target(
        f"Ten times the baskets take {growth} times as long. Target under 15", max(growths) < 15
    )


def commands():
    print_header("CSV to Parquet", "Rows", "orework", "Peer's script", "Ratio", "MB", "Peer's MB")
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "in.csv")
        for baskets, min_counts in FILE_SIZES.items():
            data.shop(baskets).write_csv(source)
            ratios = [
                _race_command(task, source, min_count, f"{task}, shop of {baskets:,} @{min_count}")
                for task, min_count in zip(["itemsets", "rules"], min_counts, strict=True)
            ]
    found = " and ".join(f"{ratio:.1f}x" for ratio in ratios)
    print_target(f"On the long input {found}. Target 2x", min(ratios) >= 2)


def _race_command(task, source, min_count, name):
    ours, theirs = source.with_name("a.parquet"), source.with_name("b.parquet")
    options = ["--min-count", min_count] + ["--min-confidence", 0.8] * (task == "rules")
    script = [sys.executable, Path(__file__).with_name("peer_script.py")]
    our_run = measure_command([*_command(task, source, ours), *options])
    their_run = measure_command([*script, task, source, min_count, theirs], runs=1)
    rows = {len(pl.read_parquet(path)) for path in [ours, theirs]}
    if len(rows) > 1:
        raise SystemExit(f"{name}: the two sides found {rows} rows")
    runs, ratio = [our_run, their_run], their_run.seconds / our_run.seconds
    print_row(name, f"{rows.pop():,}", *map(duration, runs), f"{ratio:.1f}", *map(megabytes, runs))
    return ratio


def groups():
    print_header("200,000 baskets", "Rules", "1,000 groups", "Rules", "One run", "Ratio")
    ratios = []
    for name, (grouped, pooled) in GROUP_OPTIONS.items():
        many = measure_call(partial(sides.our_groups, by="store", **grouped))
        one = measure_call(partial(sides.our_groups, **pooled))
        ratios.append(many.seconds / one.seconds)
        cells = (cell for run in (many, one) for cell in (f"{run.answer:,}", duration(run)))
        print_row(name, *cells, f"{ratios[-1]:.1f}")
    print_target(f"Groups take up to {max(ratios):.1f} times as long. Target 3", max(ratios) <= 3)


def one_cart():
    seconds = measure_call(sides.our_cart).seconds
    print_target(f"Offers for one cart take {seconds * 1e6:.0f} µs. Target 160", seconds <= 160e-6)


def pruning():
    print_header(
        "From the second pass on", "Passes", "Possible", "Joined", "After pruning", "Frequent"
    )
    for name, min_count in [
        ("mushroom", 1625),
        ("retail", 882),
        ("retail", 88),
        ("connect", 60_000),
    ]:
        if data.is_at_hand(name):
            options = {"basket": "basket", "item": "item", "algorithm": "apriori"}
            passes = ow.frequent_itemsets(data.load(name), min_count=min_count, **options).passes
            _, possible, *counts = passes[1:].sum().row(0)
            print_row(
                f"{name} @{min_count}",
                len(passes),
                f"{possible:.1e}",
                *(f"{count:,}" for count in counts),
            )


def _command(task, source, target):
    return [*OREWORK, task, source, "--basket", "basket", "--item", "item", "-o", target, "--quiet"]


BENCHMARKS = {
    "itemsets": itemsets,
    "lists": lists,
    "closed": partial(of_kind, "closed"),
    "maximal": partial(of_kind, "maximal"),
    "rules": rules,
    "apriori": apriori,
    "scale": scale,
    "commands": commands,
    "pruning": pruning,
    "groups": groups,
    "cart": one_cart,
    "noise": quality.noise,
    "holdout": quality.holdout,
}
