"""What a search covers: the items that it sees, and the least count of a result."""

from dataclasses import replace

import numpy as np

from orework.baskets.dataset.encoding import Baskets
from orework.baskets.params import SearchParams
from orework.engine.run import Run
from orework.lattice.database import Transactions
from orework.lattice.problem import Problem
from orework.lattice.threshold import Threshold, choose_min_count


def threshold_of(params: SearchParams) -> Threshold:
    """The user's `min_support` or `min_count`."""
    return Threshold.from_options(params.min_support, params.min_count, "baskets")  # type: ignore[arg-type]


def searched(baskets: Baskets, params: SearchParams) -> Transactions:
    """The same number of baskets, in which a search will not see the excluded items."""
    if params.exclude is None:
        return baskets.data
    is_excluded = baskets.items.named("exclude", params.exclude, must_exist=False)
    return baskets.data._replace(item_counts=np.where(is_excluded, 0, baskets.data.item_counts))


def with_threshold(problem: Problem, threshold: Threshold, data: Transactions, run: Run) -> Problem:
    """The problem at the user's threshold, or else at one that is chosen here and announced."""
    min_count = threshold.least_count(data.row_count)
    if min_count is None:
        with run.summary.phase("choose support"):
            min_count = choose_min_count(data, problem, run.engine)
    threshold.note(min_count, data.row_count, run.summary)
    return replace(problem, min_count=min_count)
