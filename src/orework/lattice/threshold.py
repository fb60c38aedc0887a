"""The least count of a result: from the user's options, or chosen to give a readable number."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

from orework import checks
from orework.engine import Engine
from orework.errors import ParameterError
from orework.lattice.problem import Problem, Searchable
from orework.lattice.top import top_histogram
from orework.summary import Summary

READABLE_RESULTS = 500
# Ties at a count may give up to so many times the results that were wanted.
FLOOD_FACTOR = 10

# What is in fewer than two rows, or in fewer than one row in this many, is taken to be chance.
_ROWS_PER_CHANCE = 10_000


@dataclass(frozen=True)
class Threshold:
    """The options `min_support` and `min_count`, of which at most one is given."""

    share: Fraction | None
    count: int | None

    @classmethod
    def from_options(
        cls, min_support: float | None, min_count: int | None, rows: str
    ) -> "Threshold":
        """Check the options. `rows` is what the user calls a row, in the plural."""
        if min_support is not None and min_count is not None:
            raise ParameterError("Give min_support or min_count, not both.")
        if min_support is not None:
            return cls(checks.share("min_support", min_support, meaning=f"a share of {rows}"), None)
        return cls(None, None if min_count is None else checks.whole_number("min_count", min_count))

    def least_count(self, row_count: int) -> int | None:
        """The least count that passes, or None if neither option was given."""
        return self.count if self.share is None else math.ceil(self.share * row_count)

    def note(self, min_count: int, row_count: int, summary: Summary) -> None:
        """Put the count that was used in the summary, and say so if it was chosen."""
        support = min_count / row_count if self.share is None else float(self.share)
        summary.settings |= {"min_support": support, "min_count": min_count}
        if self.least_count(row_count) is None:
            summary.notes.append(
                f"No threshold was given, so min_count={min_count} was chosen, a support of"
                f" {support:.3g}."
            )


def choose_min_count(
    data: Searchable, problem: Problem, engine: Engine, results: int = READABLE_RESULTS
) -> int:
    """The count that gives about this many results, or all above chance. It is never lowered."""
    floor = max(problem.min_count, min(max(2, data.row_count // _ROWS_PER_CHANCE), data.row_count))
    # Every maximal set is closed, so a count that suits closed sets suits those too.
    target = "closed" if problem.target == "maximal" else problem.target
    best = top_histogram(data, replace(problem, target=target, min_count=floor), engine, results)
    if not best.total:
        return floor
    is_flooded = best.total > FLOOD_FACTOR * results and len(best.counts) > 1
    return int(best.counts[-2 if is_flooded else -1])
