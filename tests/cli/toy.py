"""The command line with one more subcommand, whose miner needs no kernels and can misbehave."""

import sys
import time
import warnings

import polars as pl

from orework import checks, cli, progress
from orework.cli.job import TableJob
from orework.cli.registration import register
from orework.engine.run import Run
from orework.results.result import Result


def mine(data, *, min_share, rows, engine, **reading):
    checks.share("min_share", min_share)
    run = Run.start(data, engine, None)
    run.summary.settings |= {name: value for name, value in reading.items() if value is not None}
    run.summary.notes.append("For fewer rows, raise min_share.")
    with run.summary.phase("dig"):
        progress.listener().compiling()
        progress.listener().advance(1, 2)
        if data == "crash":
            raise KeyError("surprise")
        if data == "warn":
            warnings.warn("Odd; pass header=False.", stacklevel=1)
        if data == "slow":
            print("digging", file=sys.stderr, flush=True)
            time.sleep(60)
    table = pl.select(items=pl.lit(["[red]jam", "tea\x1b[2J"]), share=(pl.int_range(rows) + 1) / 3)
    return Result(run.engine.spread([table]), table.schema, rows, run)


def toy(job: TableJob, min_share: float = 0.5, rows: int = 2):
    """Example: orework toy orders.csv"""
    job.report(job.mine(mine, min_share=min_share, rows=rows))


if __name__ == "__main__":
    register(cli.app, "toy", toy)
    cli.main()
