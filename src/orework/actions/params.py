"""The options of action rules and classification rules."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import NamedTuple, TypeAlias

from orework import checks
from orework.errors import ParameterError
from orework.params import (
    COLUMN,
    FLAG,
    NAMES,
    Kind,
    LimitParams,
    Params,
    Share,
    choice,
    option,
    share,
    split_pairs,
    whole_number,
)

Names: TypeAlias = str | Iterable[str]
Bins: TypeAlias = Mapping[str, float | Iterable[float]]
# For each flexible column, or "*" for all, one change or a list of them.
Limits: TypeAlias = Mapping[str, object]
# From "column" or "column:change" to a cost, or from a column to the costs of its changes.
Costs: TypeAlias = Mapping[str, float | Mapping[str, float] | Mapping[float, float]]


def _mapping(name: str, value: object) -> object:
    checks.expect(isinstance(value, Mapping), name, value, "a mapping whose keys are columns")
    return value


def _worth(name: str, value: object) -> float:
    checks.expect(0 < checks.number(name, value) < math.inf, name, value, "a finite number above 0")
    return checks.number(name, value)


def _split_edges(name: str, words: list[str]) -> dict[str, list[str]]:
    return {column: edges.split(",") for column, edges in split_pairs(name, words).items()}


def _split_changes(name: str, words: list[str]) -> dict[str, list[str]]:
    changes: dict[str, list[str]] = {}
    for word in words:
        [(column, change)] = split_pairs(name, [word]).items()
        changes.setdefault(column, []).append(change)
    return changes


def _split_costs(name: str, words: list[str]) -> dict[str, float]:
    costs = {}
    for word in words:
        key, _, amount = word.rpartition("=")
        try:
            costs[key] = float(amount if key else "")
        except ValueError:
            raise ParameterError(f"{name} is given as KEY=NUMBER, but got {word!r}.") from None
    return costs


_CHANGES = Kind("COLUMN=CHANGE", _mapping, gather=_split_changes)
_column = partial(option, None, panel="Columns")
_change = partial(option, panel="Changes")
_vote = partial(option, panel="Vote")


@dataclass(frozen=True, kw_only=True)
class ColumnParams(Params):
    """The target, and how the other columns' values are taken."""

    target: str | None = _column(COLUMN, "The column of outcomes. Rows without one are left out.")
    bins: Bins | None = _column(
        Kind("COLUMN=EDGES", _mapping, gather=_split_edges),
        "For a column of numbers, the edges of its ranges, such as 12,24,48. By default one with"
        " more than 12 different numbers is cut into four.",
    )
    categorical: Names | None = _column(
        NAMES, "Columns whose values are taken as they are, though they are numbers or many."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.target is None:
            raise ParameterError("Rules need a column of outcomes.\nName it in target=.")


@dataclass(frozen=True, kw_only=True)
class ClassColumnParams(ColumnParams):
    """The columns of classification rules."""

    columns: Names | None = _column(
        NAMES, "The columns that rules may test. By default all but the target.", flags=None
    )


@dataclass(frozen=True, kw_only=True)
class ActionColumnParams(ColumnParams):
    """The columns of action rules, and the two outcomes."""

    undesired: object = _column(Kind("VALUE"), "The outcome to move away from.")
    desired: object = _column(Kind("VALUE"), "The outcome to move to.")
    stable: Names | None = _column(NAMES, "The columns that rules may test but not change.")
    flexible: Names | None = _column(NAMES, "The columns that rules may change.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.undesired is None or self.desired is None:
            raise ParameterError(
                "Action rules lead from one outcome to another.\nGive undesired= and desired=."
            )
        object.__setattr__(self, "flexible", checks.as_list(self.flexible))
        if not self.flexible:
            raise ParameterError(
                "An action rule needs a column that can change.\nName it in flexible=."
            )


class Confidences(NamedTuple):
    """The least confidence of a rule, of its before-term, and of its after-term."""

    rule: Fraction = Fraction(0)
    before: Fraction = Fraction(0)
    after: Fraction = Fraction(0)


@dataclass(frozen=True, kw_only=True)
class ThresholdParams(LimitParams):
    """The thresholds of both kinds of rule."""

    min_support: Share | None = option(
        None,
        share("a share of rows"),
        "The share of rows that must fit a rule, or each of its sides, and have its outcome.",
    )
    min_count: int | None = option(None, whole_number(), "The same, as a number of rows.")
    min_confidence: Share | None = option(
        None,
        share(zero=True),
        "The least confidence. For an action rule, that is the product of its two sides'.",
    )
    max_size: int | None = option(
        None, whole_number(), "The most conditions and changes in a rule."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_support is not None and self.min_count is not None:
            raise ParameterError("Give min_support or min_count, not both.")


@dataclass(frozen=True, kw_only=True)
class RuleParams(ThresholdParams):
    """Which action rules to keep, and what they are worth."""

    min_before_confidence: Share | None = option(
        None, share(zero=True), "The least share of undesired outcomes before the changes."
    )
    min_after_confidence: Share | None = option(
        None, share(zero=True), "The least share of desired outcomes after the changes."
    )
    keep: bool = _change(True, FLAG, "Whether a flexible column may also be a condition.")
    allow: Limits | None = _change(
        None,
        _CHANGES,
        "For a flexible column, or * for all, the only changes to consider: a new value,"
        " 'a -> b', an order such as 'a -> b -> c', up, down, or several of these.",
    )
    forbid: Limits | None = _change(None, _CHANGES, "The changes to rule out, in the same form.")
    costs: Costs | None = _change(
        None,
        Kind("KEY=COST", _mapping, gather=_split_costs),
        "The cost of a change for one row, under a key such as plan, plan:plus or"
        " 'plan:basic -> plus'. The narrowest key counts, and other changes are free.",
        flags=["--cost"],
    )
    value: float | None = _change(
        None,
        Kind("AMOUNT", _worth, float),
        "The worth of one more desired outcome. With it, rules rank by expected profit.",
    )
    prune: bool = option(
        False, FLAG, "Drop a rule when one with only some of its parts has as great an effect."
    )
    top: int | None = option(None, whole_number(), "Keep only so many of the best rules.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.costs and self.value is None:
            raise ParameterError(
                "costs= needs value=, the worth of one row that gets the desired outcome.\n"
                "Give both."
            )

    @property
    def confidences(self) -> Confidences | None:
        """The three thresholds, or None if rules are to be kept for a significant effect."""
        given = self.min_confidence, self.min_before_confidence, self.min_after_confidence
        return None if set(given) == {None} else Confidences(*(Fraction(x or 0) for x in given))


@dataclass(frozen=True, kw_only=True)
class SearchParams(RuleParams):
    """Also how the rules are found, which the Hadoop job settles for itself."""

    method: str = option(
        "aar",
        choice("aar", "aras", "sargs"),
        "aar for all rules; aras or sargs for those built on certain rules.",
    )
    vote: int | None = _vote(
        None, whole_number(), "Mine so many splits on their own, and keep what most of them find."
    )
    recount: bool = _vote(True, FLAG, "Count the winners on all rows, and test them again.")
    shuffle: bool = _vote(True, FLAG, "Split the rows at random, not into consecutive runs.")
    vote_support: str = _vote(
        "scaled",
        choice("scaled", "literal"),
        "scaled holds the splits' mean support times their number against the threshold, and"
        " literal the mean itself.",
    )
    seed: int = _vote(0, whole_number(0), "The seed of the shuffle.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.vote is None and (self.is_literal or not self.recount or not self.shuffle):
            raise ParameterError(
                "recount=, shuffle= and vote_support= apply only to a vote.\n"
                "Pass the number of splits, as in vote=4, or leave them out."
            )

    @property
    def splits(self) -> int:
        return self.vote or 1

    @property
    def is_literal(self) -> bool:
        return self.vote_support == "literal"

    def least_in_split(self, min_count: int) -> int:
        """The support at which a split votes for a rule."""
        return 1 if self.is_literal else -(-min_count // self.splits)


@dataclass(frozen=True, kw_only=True)
class AdjustParams(Params):
    """How effects are adjusted for the customers' other differences."""

    control: Names | None = _column(
        NAMES, "More columns to hold equal, and to predict risk from. No rule tests them."
    )
    trust: Names | None = _column(
        NAMES, "Columns to use though they all but decide the outcome, as a leak would."
    )
    adjust: bool = option(
        True, FLAG, "Whether to hold the other columns equal. Without that, raw effects decide."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("control", "trust"):
            object.__setattr__(self, name, checks.as_list(getattr(self, name)))
            if getattr(self, name) and not self.adjust:
                raise ParameterError(f"{name}= does not apply to adjust=False.\nLeave one out.")


@dataclass(frozen=True, kw_only=True)
class AdviceParams(Params):
    """The options of advice."""

    id: str | None = option(
        None, COLUMN, "The column that identifies a customer. Without one, rows count from 0."
    )
    n: int = option(1, whole_number(), "The most actions for one customer.", flags=["-n"])
