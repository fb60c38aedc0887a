"""Fast, exact mining of customer data, with the same call on a laptop and on Spark."""

from importlib import import_module
from typing import TYPE_CHECKING

from orework.errors import (
    EngineError,
    InputError,
    LimitError,
    OreworkError,
    OutputError,
    ParameterError,
)

if TYPE_CHECKING:
    from orework.baskets.itemsets import Itemsets, frequent_itemsets
    from orework.baskets.offers import Offers
    from orework.baskets.rules import Rules, association_rules
    from orework.loading import load

__all__ = [
    "EngineError",
    "InputError",
    "Itemsets",
    "LimitError",
    "Offers",
    "OreworkError",
    "OutputError",
    "ParameterError",
    "Rules",
    "association_rules",
    "frequent_itemsets",
    "load",
]

# The miners load on first use, so that `orework --help` does not wait for Numba and Polars.
_MODULES = {
    "baskets.itemsets": ["Itemsets", "frequent_itemsets"],
    "baskets.offers": ["Offers"],
    "baskets.rules": ["Rules", "association_rules"],
    "loading": ["load"],
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"orework.{module}"), name)
        raise AttributeError(f"module 'orework' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
