"""What the steps of one public call share."""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import cast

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
    # For each role of ids that were read from text, whether the first of them spell numbers.
    id_forms: dict[str, bool] = field(default_factory=dict)

    @classmethod
    def start(cls, data: object, engine: EngineChoice, threads: int | None) -> "Run":
        """A run on the engine that a call's `data`, `engine=` and `threads=` ask for."""
        chosen = choose_engine(engine, threads, data)
        return cls(chosen, Summary(settings={"engine": chosen.name}))

    def branch(self) -> "Run":
        """A run that goes on from this one without changing it, so a dataset can be reused."""
        return Run(self.engine, deepcopy(self.summary), list(self.inputs), dict(self.id_forms))

    def follow_up(self, data: object, engine: EngineChoice, threads: int | None) -> "Run":
        """A run that uses this one's result on more data, by default on the same kind of engine.

        It must not write over this one's inputs either, among which a saved model's folder is.
        """
        if engine is None and not is_spark(data):
            engine = self.engine if threads is None else cast(EngineChoice, self.engine.name)
        run = Run.start(data, engine, threads)
        run.inputs += self.inputs
        run.id_forms |= self.id_forms
        return run
