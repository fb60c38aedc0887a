"""The groups of options of `orework recommend`. Each field is a keyword of the Python call."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

from typer import Option

from orework.cli.shared_options import list_option, switch

_ratings = partial(Option, metavar="COLUMN", rich_help_panel="Ratings")
_method = partial(Option, metavar="NUMBER", rich_help_panel="Method")
_evaluation = partial(Option, rich_help_panel="Evaluation")


@dataclass(frozen=True)
class FitOptions:
    """What both `fit_recommender` and `evaluate_recommender` take."""

    user: Annotated[str | None, _ratings(help="The column of users.")] = None
    item: Annotated[str | None, _ratings(help="The column of items.")] = None
    rating: Annotated[str | None, _ratings(help="The column of ratings, if any.")] = None
    time: Annotated[str | None, _ratings(help="The column that says when.")] = None
    quantity: Annotated[str | None, _ratings(help="Leave out lines of zero or less.")] = None
    min_rating: Annotated[
        float | None,
        _ratings(metavar="NUMBER", help="The least like. By default the middle of the scale."),
    ] = None
    neighbors: Annotated[int, _method(metavar="N", help="The weights to keep for an item.")] = 100
    prune: Annotated[
        str | None, _method(metavar="SIDE", help="Keep them for each owned (default) or candidate.")
    ] = None
    alpha: Annotated[float | None, _method(help="rp3beta: damps busy users. Default 1.")] = None
    beta: Annotated[float | None, _method(help="rp3beta: damps popular items. Default 0.3.")] = None
    power: Annotated[float | None, _method(help="rp3beta: sharpens weights. Default 1.")] = None
    discount: Annotated[
        float | None, _method(help="rp3beta: takes off paths of two steps. Default 0.")
    ] = None
    shrink: Annotated[float | None, _method(help="cosine: damps rare items. Default 0.")] = None
    regularization: Annotated[
        float | None, _method(help="ease: draws weights to zero. Default 300.")
    ] = None
    seed: Annotated[int, _evaluation(metavar="N", help="Picks the items of a random split.")] = 0


@dataclass(frozen=True)
class LabelOptions:
    """Where the items' names come from."""

    labels: Annotated[
        str | None, _ratings(metavar="FILE", help="A table of items and their names.")
    ] = None
    label: Annotated[
        str | None, _ratings(help="The column of names, in that table or else in the input.")
    ] = None


@dataclass(frozen=True)
class ListOptions:
    """What `Recommender.recommend` takes."""

    users: Annotated[list[str] | None, list_option("Only these users.")] = None
    only: Annotated[list[str] | None, list_option("Recommend only these items.")] = None
    exclude: Annotated[list[str] | None, list_option("Never recommend these items.")] = None
    include_seen: Annotated[
        bool, switch("--include-seen", help="Also recommend items that the user has.")
    ] = False


@dataclass(frozen=True)
class SplitOptions:
    """What `evaluate_recommender` holds out."""

    test: Annotated[
        str | None, _evaluation(metavar="FILE", help="The rows to find, in place of a split.")
    ] = None
    split: Annotated[
        str | None, _evaluation(metavar="HOW", help="time (the default with --time) or random.")
    ] = None
    test_share: Annotated[
        float | None,
        _evaluation(metavar="SHARE", help="Of each user's items, to hold out. Default 0.2."),
    ] = None
