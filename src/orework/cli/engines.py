"""Starts the engine that a command's flags ask for."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from orework import checks, progress
from orework.errors import ParameterError
from orework.params import EngineParams, Kind, option, split_pairs

if TYPE_CHECKING:
    from orework.engine import Engine


@dataclass(frozen=True, kw_only=True)
class SparkParams(EngineParams):
    """Where a command runs. A Python program sets these on its own Spark session."""

    master: str | None = option(
        None, Kind("URL"), "Spark's master, such as yarn. Implies Spark.", panel="Engine"
    )
    conf: dict[str, str] | None = option(
        None,
        Kind("KEY=VALUE", gather=split_pairs),
        "A Spark setting; repeat for more. Implies Spark.",
        panel="Engine",
    )

    def start(self, *, debug: bool) -> "Engine":
        """The engine that these options ask for."""
        from orework.engine import choose_engine, start_spark

        implied = "spark" if self.master or self.conf else "local"
        if checks.one_of("engine", self.engine or implied, ("local", "spark")) == "local":
            if implied == "spark":
                raise ParameterError(
                    "--master and --conf are for Spark.\nLeave out --engine local."
                )
            return choose_engine("local", self.threads)
        progress.listener().phase("start Spark")
        with nullcontext() if debug else _silencing_children():
            return start_spark(self.master, self.conf, self.threads)


@contextmanager
def _silencing_children() -> Iterator[None]:
    """A process that starts inside the block, as the JVM does, has no standard error."""
    sys.stderr.flush()
    original = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)
