"""Threads that share a branch give the rows of one thread, in order."""

from functools import partial

import pytest
from polars.testing import assert_frame_equal

from orework.lattice.pace import Pace
from orework.lattice.workspace import Workspace
from tests.baskets.samples import random_baskets
from tests.lattice.searches import ALONE, CROWD, cases, find, transactions

SPARSE = partial(transactions, random_baskets(3, 3000, 300, 9))
DENSE = partial(transactions, random_baskets(3, 300, 14, 12))
# The kernel returns after every few sets.
HALTING = Pace(arena_length=8, output_lengths=(20, 200), calls_before_a_pause=1)


@pytest.fixture
def pauses(monkeypatch):
    """Lists what each pause left."""
    left, pause = [], Workspace.pause

    def noted(space, parts):
        left.append(remainders := pause(space, parts))
        return remainders

    monkeypatch.setattr(Workspace, "pause", noted)
    return left


def assert_shared(pauses, data, target, min_count, **options):
    expected = find(data, ALONE, target, min_count, **options)
    assert not pauses
    assert_frame_equal(find(data, CROWD, target, min_count, **options, pace=HALTING), expected)
    assert any(pauses)


@pytest.mark.parametrize(("data", "min_count"), [(SPARSE, 3), (DENSE, 5)], ids=["sparse", "dense"])
@pytest.mark.parametrize("target", ["all", "closed", "maximal", "rules"])
def test_baskets(pauses, data, min_count, target):
    assert_shared(pauses, data, target, min_count, min_confidence=0.2 * (target == "rules"))


def test_bitmaps(pauses):
    assert_shared(pauses, partial(cases, 500), "rules", 1)
