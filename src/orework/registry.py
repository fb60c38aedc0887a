"""The one place where a miner is registered: its public names, saved models and commands.

Each entry is a `module:name` that is imported on first use, so that `orework --help` does not wait
for Numba and Polars. A miner's `api` module holds or imports all of its public names.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:  # Type checkers and editors see each `__all__`. A test holds `names` to it.
    from orework.actions.api import *
    from orework.analysis.api import *
    from orework.baskets.api import *
    from orework.communities.api import *
    from orework.extraction import *
    from orework.io.databases import *
    from orework.loading import *
    from orework.orders.api import *
    from orework.recipes.running import *
    from orework.recommender.api import *
    from orework.results.report import *
    from orework.segments.api import *


class SavedKind(NamedTuple):
    """A kind of saved model: its name in manifests, its class, and the options of its `apply`."""

    name: str
    model: str
    apply_params: str


class Feature(NamedTuple):
    """A miner, or another part of the public interface.

    Attributes:
        api: The module that has its public names.
        names: Those names, which `orework` exports.
        commands: The function behind each subcommand.
        saved: Its kind of saved model, if it has one.
        warm_up: A function that calls all of its kernels on a given engine.
    """

    api: str
    names: Sequence[str]
    commands: Mapping[str, str] = {}
    saved: SavedKind | None = None
    warm_up: str | None = None


FEATURES = {
    "analysis": Feature(
        "orework.analysis.api",
        ["Analysis", "analyze"],
        {"analyze": "orework.cli.commands.analyze:analyze"},
    ),
    "reading": Feature(
        "orework.extraction",
        ["extract"],
        {"extract": "orework.cli.commands.extract:extract"},
        warm_up="orework.warmup.reading:warm_up",
    ),
    "orders": Feature("orework.orders.api", ["Orders", "read_orders"]),
    "baskets": Feature(
        "orework.baskets.api",
        ["Comparison", "Itemsets", "Offers", "Rules", "association_rules", "frequent_itemsets"],
        {
            "itemsets": "orework.cli.commands.baskets:itemsets",
            "rules": "orework.cli.commands.baskets:rules",
            "hadoop apriori": "orework.cli.commands.baskets:apriori",
        },
        SavedKind("rules", "orework.baskets.api:Rules", "orework.baskets.params:OfferParams"),
        "orework.warmup.baskets:warm_up",
    ),
    "recommender": Feature(
        "orework.recommender.api",
        [
            "Audience",
            "Evaluation",
            "Explanation",
            "Neighbors",
            "Recommendations",
            "Recommender",
            "Verdict",
            "evaluate_recommender",
            "fit_recommender",
        ],
        {
            "recommend": "orework.cli.commands.recommender:recommend",
            "hadoop itemcf": "orework.cli.commands.recommender:itemcf",
        },
        SavedKind(
            "recommender",
            "orework.recommender.api:Recommender",
            "orework.recommender.params:ApplyParams",
        ),
        "orework.warmup.recommender:warm_up",
    ),
    "communities": Feature(
        "orework.communities.api",
        ["Communities", "Families", "find_communities"],
        {
            "communities": "orework.cli.commands.communities:communities",
            "hadoop adjacency": "orework.cli.commands.communities:adjacency",
            "hadoop pscan": "orework.cli.commands.communities:pscan",
        },
        warm_up="orework.warmup.communities:warm_up",
    ),
    "segments": Feature(
        "orework.segments.api",
        ["Moves", "Predictions", "Profile", "Segments", "find_segments"],
        {"segments": "orework.cli.commands.segments:segments"},
        SavedKind(
            "segments", "orework.segments.api:Segments", "orework.segments.params:PredictParams"
        ),
        "orework.warmup.segments:warm_up",
    ),
    "actions": Feature(
        "orework.actions.api",
        [
            "ActionRules",
            "Advice",
            "ClassificationRules",
            "Validation",
            "action_rules",
            "classification_rules",
        ],
        {
            "actions": "orework.cli.commands.actions:actions",
            "hadoop actionrules": "orework.cli.commands.actions:actionrules",
        },
        SavedKind(
            "actions", "orework.actions.api:ActionRules", "orework.actions.params:AdviceParams"
        ),
        "orework.warmup.actions:warm_up",
    ),
    "models": Feature("orework.loading", ["load"], {"apply": "orework.cli.commands.apply:apply"}),
    "databases": Feature("orework.io.databases", ["Database", "mongo", "sql"]),
    "recipes": Feature("orework.recipes.running", ["run_recipe"]),
    "reports": Feature("orework.results.report", ["Model", "Result", "Summary", "report"]),
}

SAVED_KINDS = {each.saved.name: each.saved for each in FEATURES.values() if each.saved}
