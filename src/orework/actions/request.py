"""The options of a search, checked before any row is read."""

import math
from collections.abc import Sized
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from orework import checks
from orework.actions.changes import Costs, Limits
from orework.errors import ParameterError
from orework.lattice.limits import Cap
from orework.lattice.problem import ANY_SIZE
from orework.lattice.threshold import Threshold


class Confidences(NamedTuple):
    """The least confidence of a rule, of its before-term, and of its after-term."""

    rule: Fraction = Fraction(0)
    before: Fraction = Fraction(0)
    after: Fraction = Fraction(0)


class Vote(NamedTuple):
    """How the rows are split, and how the splits' rules are judged."""

    splits: int
    recount: bool
    shuffle: bool
    is_literal: bool
    seed: int

    @classmethod
    def from_options(
        cls, vote: int | None, recount: bool, shuffle: bool, vote_support: str, seed: int
    ) -> "Vote | None":
        """The vote that the options ask for, if any."""
        is_literal = checks.one_of("vote_support", vote_support, ("scaled", "literal")) != "scaled"
        seed = checks.whole_number("seed", seed, least=0)
        if vote is not None:
            return cls(checks.whole_number("vote", vote), recount, shuffle, is_literal, seed)
        if is_literal or not recount or not shuffle:
            raise ParameterError(
                "recount=, shuffle= and vote_support= apply only to a vote.\n"
                "Pass the number of splits, as in vote=4, or leave them out."
            )
        return None

    def least_in_split(self, min_count: int) -> int:
        """The support at which a split votes for a rule."""
        return 1 if self.is_literal else -(-min_count // self.splits)


@dataclass(frozen=True)
class Request:
    """What to find. With `confidences=None`, it is the rules whose effect is clearly above zero."""

    method: str
    threshold: Threshold
    confidences: Confidences | None
    max_size: int
    cap: Cap
    keep: bool
    allow: Limits
    forbid: Limits
    costs: Costs
    value: float | None
    prune: bool
    top: int | None
    vote: Vote | None


def check_request(
    *,
    method: str = "aar",
    min_support: float | None = None,
    min_count: int | None = None,
    min_confidence: float | None = None,
    min_before_confidence: float | None = None,
    min_after_confidence: float | None = None,
    max_size: int | None = None,
    keep: bool = True,
    allow: Limits | None = None,
    forbid: Limits | None = None,
    costs: Costs | None = None,
    value: float | None = None,
    prune: bool = False,
    top: int | None = None,
    max_results: int = checks.DEFAULT_MAX_RESULTS,
    vote: Vote | None = None,
) -> Request:
    """The request that these options of `action_rules` make."""
    given = {
        "min_confidence": min_confidence,
        "min_before_confidence": min_before_confidence,
        "min_after_confidence": min_after_confidence,
    }
    shares = [checks.share(name, share or 0, zero=True) for name, share in given.items()]
    if value is not None and not 0 < (value := checks.number("value", value)) < math.inf:
        raise ParameterError(f"value is a finite number above 0, but got {value:g}.")
    if costs and value is None:
        raise ParameterError(
            "costs= needs value=, the worth of one row that gets the desired outcome.\nGive both."
        )
    advice = "Raise min_support or min_confidence, set max_size, or use fewer columns"
    return Request(
        method=checks.one_of("method", method, ("aar", "aras", "sargs")),
        threshold=Threshold.from_options(min_support, min_count, "rows"),
        confidences=None if set(given.values()) == {None} else Confidences(*shares),
        max_size=ANY_SIZE if max_size is None else checks.whole_number("max_size", max_size),
        cap=Cap(checks.whole_number("max_results", max_results), "rules", advice),
        keep=keep,
        allow=allow or {},
        forbid=forbid or {},
        costs=costs or {},
        value=value,
        prune=prune,
        top=None if top is None else checks.whole_number("top", top),
        vote=vote,
    )


def check_flexible(flexible: object) -> None:
    """Refuse a search for action rules that has nothing to change."""
    if flexible is None or (isinstance(flexible, Sized) and not len(flexible)):
        raise ParameterError(
            "An action rule needs a column that can change.\nName it in flexible=."
        )
