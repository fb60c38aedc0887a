"""A search that would explode is refused early, and one that fits never is."""

from functools import partial

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import orework as ow
from orework.lattice import limits, search
from orework.lattice.pace import Pace
from tests.actions.samples import CHURN, customers
from tests.baskets.samples import lines, random_baskets
from tests.lattice.searches import ALONE, find, transactions


def coin_flips(rows, items, share):
    return pl.DataFrame(np.random.default_rng(0).random((rows, items)) < share)


@pytest.mark.parametrize("kind", ["closed", "maximal"])
def test_an_explosion_is_refused_early(monkeypatch, kind):
    visits, note = [], limits.Monitor.note

    def count(monitor, *news):
        visits.append(news[1])
        note(monitor, *news)

    monkeypatch.setattr(limits.Monitor, "note", count)
    with pytest.raises(ow.LimitError, match=r"would (give|try) more than"):
        ow.frequent_itemsets(coin_flips(500, 60, 0.7), min_count=2, kind=kind, threads=1)
    assert sum(visits) < 3_000_000


@pytest.mark.parametrize("kind", ["all", "closed", "maximal"])
def test_probes_let_a_search_through_that_just_fits(kind):
    data = partial(transactions, list(map(np.flatnonzero, coin_flips(300, 22, 0.6).to_numpy())))
    expected = find(data, ALONE, kind, 6)
    pace = Pace(visits_before_probing=5000, visits_per_probed_visit=50)
    assert len(expected) > 10_000
    assert_frame_equal(find(data, ALONE, kind, 6, most=len(expected), pace=pace), expected)


BASKETS = lines(random_baskets(3, 600, 30, 9)) | {"min_count": 8}


@pytest.mark.parametrize(
    ("mine", "options"),
    [
        (ow.frequent_itemsets, BASKETS | {"sort": True}),
        (ow.association_rules, BASKETS | {"min_confidence": 0.2, "prune": True}),
        (ow.association_rules, BASKETS | {"min_confidence": 0.2, "max_consequent": 2}),
        (ow.action_rules, CHURN | {"data": customers(500), "min_count": 2, "min_confidence": 0}),
    ],
)
def test_sorting_and_pruning_in_short_steps_changes_nothing(monkeypatch, mine, options):
    expected = mine(**options).table
    assert len(expected) > 20
    monkeypatch.setattr(search, "_MOST_ROWS_PER_STEP", len(expected) // 3)
    assert_frame_equal(mine(**options).table, expected, check_exact=True)
