"""Fast, exact mining of customer data, with the same call on a laptop and on Spark."""

from importlib import import_module
from typing import TYPE_CHECKING

from orework.errors import *

if TYPE_CHECKING:
    from orework.registry import *
else:
    from orework import errors, registry

    _HOMES = {name: each.api for each in registry.FEATURES.values() for name in each.names}
    __all__ = sorted([*errors.__all__, *_HOMES])

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'orework' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return __all__
