"""Opens a saved model of any miner."""

from os import PathLike
from pkgutil import resolve_name

from orework.engine import EngineChoice
from orework.engine.run import Run
from orework.errors import InputError
from orework.public import public
from orework.registry import SAVED_KINDS
from orework.results.models import Model, SavedModel

__all__ = ["load"]


@public()
def load(
    path: str | PathLike[str], *, engine: EngineChoice = None, threads: int | None = None
) -> Model:
    """Open a model that `.save` wrote, in this or an earlier version of orework.

    It works on the engine that is asked for here, wherever it was made.

    Args:
        path: The model's folder, as a path or URL.
    """
    saved = SavedModel.open(path)
    if saved.kind not in SAVED_KINDS:
        raise InputError(
            f"{saved.name!r} holds a {saved.kind!r} model.\nUpgrade orework to open it."
        )
    model: type[Model] = resolve_name(SAVED_KINDS[saved.kind].model)
    return model.restore(saved, Run.start(None, engine, threads))
