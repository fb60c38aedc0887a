"""The actions miner against the action-rules package."""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import polars as pl

import orework as ow
from benchmarks.actions import data, quality, sides
from benchmarks.actions.sides import Workload
from benchmarks.report import duration, megabytes, print_header, print_row, print_target, race
from benchmarks.timing import OREWORK, measure_call, measure_command

MILLION = 1_000_000
SEARCH_HEAVY = [
    Workload("Telco, 6 flexible", 20, 0.5, 0.6),
    Workload("Telco", 100, 0.6, 0.8),
    Workload("Adult", 10, 0.8, 0.5),
    Workload("subscribers", 200, 0.6, 0.7, 20_000),
    Workload("subscribers", 40, 0.6, 0.7, 20_000),
]
# So little work that the fixed cost of a call decides.
SMALL = [Workload("Mammographic Mass", 1, 0.1, 0.1), Workload("subscribers", 20, 0.6, 0.7, 1000)]
LONG = [
    Workload("Telco resampled", 14_000, 0.6, 0.8, MILLION),
    Workload("Adult resampled", 10_000, 0.8, 0.5, MILLION),
    Workload("subscribers", 10_000, 0.6, 0.7, MILLION),
    Workload("subscribers", 50_000, 0.5, 0.6, MILLION),
    Workload("subscribers from pandas", 50_000, 0.5, 0.6, MILLION),
    Workload("subscribers as numbers", 50_000, 0.5, 0.6, MILLION),
]
# It takes the peer's script over 10 s.
LONG_FILE = Workload("subscribers", 1500, 0.6, 0.7, MILLION)


def _at_hand(workloads):
    return [workload for workload in workloads if data.is_at_hand(workload.name)]


def _race(workloads, **target):
    pairs = {
        str(each): (partial(sides.ours, each), partial(sides.peer, each))
        for each in _at_hand(workloads)
    }
    race("action-rules", pairs, **target)


def advice():
    print_header("10,000 rules, a million customers", "Mining", "Advice", "Ratio", "Advice, n=3")
    ratios = []
    for workload in _at_hand([SEARCH_HEAVY[1], SEARCH_HEAVY[4], LONG[0]]):
        mining = measure_call(partial(sides.our_mining, workload, top=10_000))
        one, three = (measure_call(partial(sides.our_advice, workload, MILLION, n)) for n in (1, 3))
        ratios.append(one.seconds / mining.seconds)
        print_row(workload, duration(mining), duration(one), f"{ratios[-1]:.1f}", duration(three))
    worst = max(ratios)
    print_target(f"Advice takes up to {worst:.1f} times the mining. Target 10", worst <= 10)


def scale():
    print_header("12 columns, support 0.02", "Rules", "Time", "MB beyond the input")
    peaks = []
    for name in ["subscribers", "subscribers as numbers"]:
        for rows in [MILLION, 10 * MILLION]:
            run = measure_call(
                partial(sides.our_mining, Workload(name, rows // 50, 0.5, 0.6, rows))
            )
            print_row(f"{name}, {rows:,} rows", f"{run.answer:,}", duration(run), megabytes(run))
        peaks.append(run.peak_bytes / 1e9)
    print_target(f"Peak {max(peaks):.2f} GB. Target under 2 GB", max(peaks) < 2)


def files():
    """The memory of the whole command, which includes that of the input."""
    workload = Workload("subscribers", 200_000, 0.5, 0.6, 10 * MILLION)
    print_header("10,000,000 rows", "Threads", "Time", "Peak MB")
    (table, roles), peaks = data.load(workload.name, workload.rows), []
    with tempfile.TemporaryDirectory() as folder:
        table.write_parquet(Path(folder, "in.parquet"))
        table.write_csv(Path(folder, "in.csv"))
        for name, threads in [("in.parquet", 2), ("in.csv", 2), ("in.csv", 1)]:
            options = roles | workload.options() | {"threads": threads}
            command = [
                *_command(Path(folder, name), Path(folder, "out.csv"), options),
                "--overwrite",
            ]
            run = measure_command(command, runs=1)
            print_row(name, threads, duration(run), megabytes(run))
            peaks.append(run.peak_bytes / 1e9)
    print_target(f"Peak {max(peaks):.2f} GB. Target under 2 GB", max(peaks) < 2)


def commands():
    print_header("CSV to CSV", "Rules", "orework", "Peer's script", "Ratio", "MB", "Peer's MB")
    script = [sys.executable, Path(__file__).with_name("peer_script.py")]
    with tempfile.TemporaryDirectory() as folder:
        source, ours, theirs = (Path(folder, name) for name in ["in.csv", "a.csv", "b.csv"])
        for workload in _at_hand([SEARCH_HEAVY[1], SEARCH_HEAVY[2], LONG_FILE]):
            table, roles = data.load(workload.name, workload.rows)
            table.write_csv(source)
            our_run = measure_command(_command(source, ours, roles | workload.options()))
            settings = json.dumps(roles), json.dumps(workload[1:4])
            their_run = measure_command([*script, source, theirs, *settings], runs=1)
            rows = {len(pl.read_csv(path, infer_schema=False)) for path in [ours, theirs]}
            if len(rows) > 1:
                raise SystemExit(f"{workload}: the two sides found {rows} rules")
            ratio = their_run.seconds / our_run.seconds
            print_row(
                workload,
                f"{rows.pop():,}",
                *map(duration, [our_run, their_run]),
                f"{ratio:.1f}",
                *map(megabytes, [our_run, their_run]),
            )
    print_target(f"On the long input {ratio:.1f}x. Target 2x", ratio >= 2)


def vote():
    """Not a matter of speed: how far the vote's rules are from the exact ones."""
    cells = "kept / lost / invented"
    print_header("Rules " + cells, "Exact", "Splits", "Consecutive", "Shuffled", "And recounted")
    for name, method, min_count in [
        ("Car Evaluation", "aar", 16),
        ("Car Evaluation", "aras", 4),
        ("Mammographic Mass", "aar", 16),
        ("Mammographic Mass", "aras", 1),
    ]:
        if not data.is_at_hand(name):
            continue
        table, roles = data.load(name)
        options = {"method": method, "min_count": min_count, "min_confidence": 0.5}
        mine = partial(ow.action_rules, table, **roles, **options)
        exact = set(mine().table["rule"])
        for splits in [2, 4, 8]:
            forms = [{"shuffle": False, "recount": False}, {"recount": False}, {}]
            found = [set(mine(vote=splits, **form).table["rule"]) for form in forms]
            errors = [f"{len(each)} / {len(exact - each)} / {len(each - exact)}" for each in found]
            print_row(f"{name}, {method} @{min_count}", len(exact), splits, *errors)


def _command(source, target, options):
    flags = [
        (f"--{name.replace('_', '-')}", ",".join(value) if isinstance(value, list) else value)
        for name, value in options.items()
    ]
    words = [word for flag in flags for word in flag]
    return [*OREWORK, "actions", source, *words, "-o", target, "--quiet"]


BENCHMARKS = {
    "search": partial(_race, SEARCH_HEAVY, mean=20, least=10),
    "small": partial(_race, SMALL, mean=10),
    "million": partial(_race, LONG, mean=5, least=5),
    "advice": advice,
    "scale": scale,
    "files": files,
    "commands": commands,
    "vote": vote,
    "simulation": quality.simulation,
    "placebo": quality.placebo,
    "risk": quality.risk,
    "telco": quality.telco,
}
