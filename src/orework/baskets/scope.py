"""The scope of a search, as both public calls set it: the items left out, and the threshold."""

from dataclasses import replace

import numpy as np

from orework.baskets.dataset.encoding import Baskets
from orework.engine.run import Run
from orework.lattice.problem import Problem
from orework.lattice.threshold import Threshold, choose_min_count
from orework.orders.catalogue import Ids


def without(baskets: Baskets, exclude: Ids | None) -> Baskets:
    """The same number of baskets, in which a search will not see these items."""
    if exclude is None:
        return baskets
    is_excluded = baskets.items.named("exclude", exclude, must_exist=False)
    counts = np.where(is_excluded, 0, baskets.data.item_counts)
    return baskets._replace(data=baskets.data._replace(item_counts=counts))


def with_threshold(problem: Problem, threshold: Threshold, baskets: Baskets, run: Run) -> Problem:
    """The problem at the user's threshold, or else at one that is chosen here and announced."""
    basket_count = baskets.data.row_count
    min_count = threshold.least_count(basket_count)
    if min_count is None:
        with run.summary.phase("choose support"):
            min_count = choose_min_count(baskets.data, problem, run.engine)
    threshold.note(min_count, basket_count, run.summary)
    return replace(problem, min_count=min_count)
