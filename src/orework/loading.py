"""Opens a saved model of any miner."""

from os import PathLike
from pkgutil import resolve_name
from typing import Any

from orework.engine import EngineChoice
from orework.errors import InputError
from orework.tables.models import SavedModel
from orework.tables.run import Run

_KINDS = {
    "rules": "orework.baskets.rules:Rules",
    "recommender": "orework.recommender.model:Recommender",
    "segments": "orework.segments.segments:Segments",
    "actions": "orework.actions.rules:ActionRules",
}


def load(
    path: str | PathLike[str], *, engine: EngineChoice = None, threads: int | None = None
) -> Any:
    """Open a model that `.save` wrote, in this or an earlier version of orework.

    Args:
        path: The model's folder, as a path or URL.
        engine: Where the model is to work, wherever it was made.
        threads: The threads for kernels.
    """
    saved = SavedModel.open(path)
    if saved.kind not in _KINDS:
        raise InputError(
            f"{saved.name!r} holds a {saved.kind!r} model.\nUpgrade orework to open it."
        )
    return resolve_name(_KINDS[saved.kind]).restore(saved, Run.start(None, engine, threads))
