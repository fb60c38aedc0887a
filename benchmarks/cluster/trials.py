"""The trials. Each one on Spark starts a session of its own."""

import os
import tempfile
import timeit
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.cluster.watching import observe
from benchmarks.report import print_header, print_row, print_target

# SHRINK=10 tries a trial on a tenth of its rows.
SHRINK = int(os.environ.get("SHRINK", "1"))

_HEAP_MEGABYTES = 512
_SKEW_PARTITIONS = 16
# A formula is held to be right if it is within this factor, or this close in bytes.
_LEEWAY, _FEW_BYTES = 1.5, 5e6


def speed(case):
    """Each race, after both sides have warmed up on a fiftieth of the rows."""
    if not case.races:
        print("Spark has no peer for this miner.")
        return
    spark = _start({"spark.driver.memory": "8g"})
    print_header("Workload", "Rows", "orework", "Peer", "Its time", "Ratio")
    for race in case.races:
        rows = race.rows // SHRINK
        for size in (rows // 50, rows):
            with _input(case, size) as folder:
                ours, theirs = (
                    observe(spark, partial(side, spark, folder))
                    for side in (race.ours, race.theirs)
                )
        if not race.agree(ours.answer, theirs.answer):
            raise SystemExit(f"orework gave {ours.answer}, and {race.peer} {theirs.answer}")
        ratio = theirs.seconds / ours.seconds
        print_row(race.name, f"{rows:,}", _time(ours), race.peer, _time(theirs), f"{ratio:.1f}")
        print_target(f"Target {race.target}x", ratio >= race.target)


def local(case):
    """The races' inputs without Spark, to show when one machine is the better choice."""
    for race in case.races:
        with _input(case, race.rows // SHRINK) as folder:
            seconds = min(timeit.repeat(partial(case.mine, "local", folder), number=1, repeat=3))
        print(f"{race.name}: {seconds:.2f} s on the local engine")


def scale(case):
    """Inputs of one and of four times the heap, which the driver and the executor share."""
    spark = _start({"spark.driver.memory": f"{_HEAP_MEGABYTES}m"})
    _mine(spark, case, 100_000)
    print("Each cost is given as measured / by the formula.\n")
    print_header("Rows", "Time", "Rounds", "MB shuffled", "MB collected", "Driver MB", "Worker MB")
    runs, fits = [], []
    for heaps in (1, 4):
        rows = (heaps * _HEAP_MEGABYTES << 20) // case.row_bytes // SHRINK
        runs.append(run := _mine(spark, case, rows))
        pairs = list(zip(run.cost, case.formula(rows, run.answer), strict=True))
        fits += [_fits(*pairs[0], 0), *(_fits(*pair, _FEW_BYTES) for pair in pairs[1:])]
        costs = (
            f"{measured / unit:,.0f} / {stated / unit:,.0f}"
            for (measured, stated), unit in zip(pairs, (1, 1e6, 1e6), strict=True)
        )
        peaks = (f"{peak / 1e6:,.0f}" for peak in (run.driver_bytes, run.worker_bytes))
        print_row(f"{rows:,}", _time(run), *costs, *peaks)
    print_target(f"The formulas hold within a factor of {_LEEWAY}", all(fits))
    growth = runs[1].worker_bytes / runs[0].worker_bytes
    print_target(f"A worker's peak grows {growth:.2f}x. Target under 1.5x", growth < 1.5)


def skew(case):
    """How much of the work falls to the longest task of each stage."""
    spark = _start({"spark.orework.partitions": str(_SKEW_PARTITIONS)})
    _mine(spark, case, 100_000)
    rows = (_HEAP_MEGABYTES << 20) // 2 // case.row_bytes // SHRINK
    run = _mine(spark, case, rows, skewed=True)
    total = sum(map(sum, run.task_seconds))
    longest, critical = max(map(max, run.task_seconds)), sum(map(max, run.task_seconds))
    print_header("Skew", "Rows", "Time", "Longest task", "Longest of each stage", "Worker MB")
    shares = (f"{seconds / total:.0%}" for seconds in (longest, critical))
    print_row(case.skew, f"{rows:,}", _time(run), *shares, f"{run.worker_bytes / 1e6:,.0f}")
    print_target("The longest tasks have under half of the work", critical < total / 2)


def _start(conf):
    from orework.engine import start_spark

    return start_spark(conf={"spark.ui.retainedStages": "10000"} | conf).session


def _mine(spark, case, rows, *, skewed=False):
    def call():
        result = case.mine(spark, folder)
        result.write(f"{output}/result.parquet")
        return result

    with _input(case, rows, skewed=skewed) as folder, tempfile.TemporaryDirectory() as output:
        return observe(spark, call)


@contextmanager
def _input(case, rows, *, skewed=False):
    with tempfile.TemporaryDirectory() as folder:
        for number, table in enumerate(case.generate(rows, skewed)):
            table.write_parquet(Path(folder, f"part-{number:05}.parquet"), compression="snappy")
        yield folder


def _fits(measured, stated, slack):
    return stated / _LEEWAY - slack <= measured <= stated * _LEEWAY + slack


def _time(observed):
    return f"{observed.seconds:.1f} s"
