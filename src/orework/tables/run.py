"""What the steps of one public call share."""

from dataclasses import dataclass, field

from orework.engine import Engine, EngineChoice, choose_engine, is_spark
from orework.summary import Summary


@dataclass
class Run:
    """One call's engine, its summary so far, and the files that it must never write over.

    A run stays on the driver: a function that is applied to blocks must not close over it.
    """

    engine: Engine
    summary: Summary = field(default_factory=Summary)
    inputs: list[str] = field(default_factory=list)

    @classmethod
    def start(cls, data: object, engine: EngineChoice, threads: int | None) -> "Run":
        """A run on the engine that a call's `data`, `engine=` and `threads=` ask for."""
        chosen = choose_engine(engine, threads, data)
        return cls(chosen, Summary(settings={"engine": chosen.name}))

    def follow_up(self, data: object, engine: EngineChoice, threads: int | None) -> "Run":
        """A run that uses this one's result on more data, by default on the same engine."""
        is_default = engine is None and threads is None and not is_spark(data)
        return Run.start(data, self.engine if is_default else engine, threads)
