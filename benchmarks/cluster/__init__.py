"""The miners on Spark: speed beside Spark's own ways, costs and memory at two sizes, and skew.

Each miner has a module here with a `CASE`. Name one as in `cluster.speed.segments`.
"""

from functools import partial
from importlib import import_module

from benchmarks.cluster import trials
from benchmarks.timing import in_new_process

MINERS = ["baskets", "recommender", "communities", "segments", "actions"]
TRIALS = {"speed": trials.speed, "local": trials.local, "scale": trials.scale, "skew": trials.skew}


def _run(trial, miner):
    # A JVM's heap is fixed at its start, and it ends only with the process that started it.
    in_new_process(_run_here, trial, miner)


def _run_here(trial, miner):
    trial(import_module(f"{__name__}.{miner}").CASE)


BENCHMARKS = {
    f"{name}.{miner}": partial(_run, trial, miner)
    for name, trial in TRIALS.items()
    for miner in MINERS
}
