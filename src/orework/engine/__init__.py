"""The engines, and the choice between them."""

import os
import signal
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Literal, TypeAlias, cast

from orework import cgroups, checks
from orework.engine import forks
from orework.engine.local import LocalEngine
from orework.engine.protocol import Block, Blocks, Engine
from orework.engine.threads import Threads

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

__all__ = [
    "Blocks",
    "Engine",
    "EngineChoice",
    "Threads",
    "choose_engine",
    "is_spark",
    "moved",
    "start_spark",
]

EngineChoice: TypeAlias = "Literal['local', 'spark'] | SparkSession | Engine | None"


def choose_engine(choice: EngineChoice, threads: int | None = None, data: object = None) -> Engine:
    """The engine that a call's `engine=` and `threads=` ask for.

    With no choice, a Spark DataFrame runs on its own session and all other data runs locally.
    """
    forks.require_threads()
    _let_ctrl_c_interrupt()
    if threads is not None:
        threads = checks.whole_number("threads", threads)
    if hasattr(choice, "shard_count"):
        return cast(Engine, choice)
    if is_spark(choice):
        return _on_session(cast("SparkSession", choice), threads)
    name = None if choice is None else checks.one_of("engine", choice, ("local", "spark"))
    if name != "local" and is_spark(data):
        return _on_session(cast("DataFrame", data).sparkSession, threads)
    if name == "spark":
        return start_spark(threads=threads)
    return LocalEngine(Threads(threads or _usable_cores()))


def start_spark(
    master: str | None = None, conf: Mapping[str, str] | None = None, threads: int | None = None
) -> Engine:
    """An engine on the running Spark session, or else on a new one with these settings."""
    from orework.engine.spark.engine import SparkEngine

    return SparkEngine.start(master, conf, threads)


def moved(blocks: Blocks[Block], source: Engine, target: Engine) -> Blocks[Block]:
    """Blocks of one engine as those of another. Between two kinds, they pass through the driver."""
    return blocks if source.name == target.name else target.spread(blocks.collect())


def is_spark(value: object) -> bool:
    """Whether `value` is one of PySpark's objects, told without importing PySpark."""
    return any(kind.__module__.startswith("pyspark.") for kind in type(value).__mro__)


@cache
def _let_ctrl_c_interrupt() -> None:
    """Restore Python's own setting, which Polars changes, before the first work begins.

    With Polars' setting system calls resume after Ctrl-C, so that a wait for a pipe, a database,
    Spark or another thread could not be ended.
    """
    if hasattr(signal, "siginterrupt"):
        signal.siginterrupt(signal.SIGINT, True)


def _on_session(session: "SparkSession", threads: int | None) -> Engine:
    from orework.engine.spark.engine import SparkEngine

    return SparkEngine(session, threads)


def _usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _cpu_quota() or cores or 1)


_cpu_quota = cache(cgroups.cpu_quota)
