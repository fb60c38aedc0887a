"""Runs each miner on the order lines, if they have the columns that it needs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from orework.analysis.totals import Calendar
from orework.baskets.api import Comparison, Rules, association_rules
from orework.communities.api import Families, find_communities
from orework.engine.run import Run
from orework.errors import InputError, ParameterError
from orework.orders.dataset import Orders
from orework.recommender.api import Evaluation, Recommender, evaluate_recommender, fit_recommender
from orework.segments.api import Moves, Segments, find_segments

Part = TypeVar("Part")


@dataclass(frozen=True)
class Parts:
    """The result of each call, or None where it was skipped. `Analysis` describes them."""

    rules: Rules | None
    trends: Comparison | None
    differences: Comparison | None
    families: Families | None
    segments: Segments | None
    segment_rules: Rules | None
    moves: Moves | None
    recommender: Recommender | None
    evaluation: Evaluation | None
    skipped: dict[str, str]


@dataclass
class _Runner:
    """Runs parts, and records why one could not run."""

    shop: Orders
    run: Run
    skipped: dict[str, str] = field(default_factory=dict)

    def __call__(self, name: str, roles: list[str], call: Callable[[], Part]) -> Part | None:
        if missing := self.shop.options_for(roles):
            self.skipped[name] = f"To add it, pass {missing}."
            return None
        try:
            with self.run.summary.phase(name):
                return call()
        except (InputError, ParameterError) as error:  # Such as too few days to hold a month out.
            self.skipped[name] = str(error).partition("\n")[0]
            return None


def mine_parts(shop: Orders, by: str | None, calendar: Calendar | None, run: Run) -> Parts:
    """Make each call with its default settings."""
    part, baskets, buyers = _Runner(shop, run), ["basket", "item"], ["customer", "item"]
    rules = part("bundles", baskets, lambda: association_rules(shop))
    trends = part("trends", [*baskets, "time"], lambda: _trends(shop, calendar))
    differences = None
    if by is None:
        part.skipped["groups"] = "To add it, pass by= with a column such as the country."
    else:
        differences = part("groups", baskets, lambda: association_rules(shop, by=by).compare())
    families = part("families", baskets, lambda: _families(shop))
    segments = part("segments", ["customer", "time"], lambda: find_segments(shop))
    segment_rules = moves = evaluation = None
    if segments is not None:
        segment_rules = part(
            "bundles of segments", baskets, partial(association_rules, shop, by=segments)
        )
        moves = part("moves", [], lambda: _moves(segments, shop, calendar))
    recommender = part("offers", buyers, lambda: fit_recommender(shop))
    if recommender is not None:
        evaluation = part("test of offers", [], lambda: evaluate_recommender(shop, method="auto"))
    found = rules, trends, differences, families, segments, segment_rules, moves
    if not any(each is not None for each in (*found, recommender)):
        reasons = "\n".join(f"{name}: {why}" for name, why in part.skipped.items())
        raise InputError(f"No part of the analysis can be made of these lines.\n{reasons}")
    return Parts(*found, recommender, evaluation, part.skipped)


def _trends(shop: Orders, calendar: Calendar | None) -> Comparison:
    return association_rules(shop, every=_dated(calendar).period).compare()


def _families(shop: Orders) -> Families:
    families = find_communities(shop)
    assert isinstance(families, Families)
    return families


def _moves(segments: Segments, shop: Orders, calendar: Calendar | None) -> Moves:
    return segments.moves(segments.predict(shop, as_of=_dated(calendar).period_ago))


def _dated(calendar: Calendar | None) -> Calendar:
    if calendar is None:
        raise InputError("The times are not dates.")
    return calendar
