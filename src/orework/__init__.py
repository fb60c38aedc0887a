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
    from orework.actions.classification import ClassificationRules, classification_rules
    from orework.actions.rules import ActionRules, action_rules
    from orework.baskets.itemsets import Itemsets, frequent_itemsets
    from orework.baskets.offers import Offers
    from orework.baskets.rules import Rules, association_rules
    from orework.communities.communities import Communities, find_communities
    from orework.loading import load
    from orework.recipes.running import run_recipe
    from orework.recommender.evaluation import Evaluation, evaluate_recommender
    from orework.recommender.model import Recommender, fit_recommender
    from orework.reports.page import report
    from orework.segments.segments import Segments, find_segments
    from orework.tables.databases import mongo, sql
    from orework.tables.extraction import extract

__all__ = [
    "ActionRules",
    "ClassificationRules",
    "Communities",
    "EngineError",
    "Evaluation",
    "InputError",
    "Itemsets",
    "LimitError",
    "Offers",
    "OreworkError",
    "OutputError",
    "ParameterError",
    "Recommender",
    "Rules",
    "Segments",
    "action_rules",
    "association_rules",
    "classification_rules",
    "evaluate_recommender",
    "extract",
    "find_communities",
    "find_segments",
    "fit_recommender",
    "frequent_itemsets",
    "load",
    "mongo",
    "report",
    "run_recipe",
    "sql",
]

# The miners load on first use, so that `orework --help` does not wait for Numba and Polars.
_MODULES = {
    "actions.classification": ["ClassificationRules", "classification_rules"],
    "actions.rules": ["ActionRules", "action_rules"],
    "baskets.itemsets": ["Itemsets", "frequent_itemsets"],
    "baskets.offers": ["Offers"],
    "baskets.rules": ["Rules", "association_rules"],
    "communities.communities": ["Communities", "find_communities"],
    "loading": ["load"],
    "recipes.running": ["run_recipe"],
    "recommender.evaluation": ["Evaluation", "evaluate_recommender"],
    "recommender.model": ["Recommender", "fit_recommender"],
    "reports.page": ["report"],
    "segments.segments": ["Segments", "find_segments"],
    "tables.databases": ["mongo", "sql"],
    "tables.extraction": ["extract"],
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"orework.{module}"), name)
        raise AttributeError(f"module 'orework' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
