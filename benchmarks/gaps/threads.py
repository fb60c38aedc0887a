"""What a second core gains, beside the most that this machine's second core can give.

That most is measured by running the one-core job twice at once, each on a core of its own. Where
two virtual cores are halves of one real core, it is well under 2.
"""

import multiprocessing
import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import orework as ow
from benchmarks.gaps import data
from benchmarks.gaps.work import ACTIONS, BASKETS
from benchmarks.report import duration, print_header, print_row, print_target
from benchmarks.timing import Measurement, in_new_process

_SECONDS = 2
# Each job takes a second or more on one core.
_JOBS = {
    "rules, 16M lines": (
        lambda: data.orders(16_000_000),
        lambda rows: ow.association_rules(rows, **BASKETS, min_count=40),
    ),
    "rules with no threshold, 8M lines": (
        lambda: data.orders(8_000_000),
        lambda rows: ow.association_rules(rows, **BASKETS),
    ),
    "recommend, 6M ratings": (
        lambda: data.ratings(6_000_000),
        lambda rows: ow.fit_recommender(rows).recommend(),
    ),
    "communities, 4M edges": (lambda: data.edges(4_000_000), ow.find_communities),
    "segments, 4M customers": (lambda: data.customers(20_000_000), ow.find_segments),
    "actions, 4M customers": (
        lambda: data.customers(20_000_000),
        lambda rows: ow.action_rules(rows, **ACTIONS),
    ),
}


def _repeat(name, barrier):
    generate, mine = _JOBS[name]
    table, times = generate(), []
    mine(table)
    barrier.wait()
    while sum(times) < _SECONDS:
        start = time.perf_counter()
        len(mine(table).table)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def _at_once(name, *core_sets):
    def on(cores):
        os.sched_setaffinity(0, cores)  # Of this thread alone, and of the process that it starts.
        return in_new_process(_repeat, name, barrier)

    with multiprocessing.get_context("spawn").Manager() as manager, ThreadPoolExecutor() as pool:
        barrier = manager.Barrier(len(core_sets))
        return Measurement(statistics.mean(pool.map(on, core_sets)), 0)


def threads():
    first, second = sorted(os.sched_getaffinity(0))[:2]
    print_header("In memory", "One core", "Two cores", "Gain", "Two copies gain")
    gains = []
    for name in _JOBS:
        one, two = _at_once(name, {first}), _at_once(name, {first, second})
        most = 2 * one.seconds / _at_once(name, {first}, {second}).seconds
        gains.append(one.seconds / two.seconds)
        print_row(name, duration(one), duration(two), f"{gains[-1]:.2f}", f"{most:.2f}")
    print_target(f"Lowest gain {min(gains):.2f}x. Target 1.8x", min(gains) >= 1.8)
