"""Threads that share a branch give the rows of one thread, in order."""

import pytest
from polars.testing import assert_frame_equal

import orework as ow
from orework.lattice import scheduler, workspace
from tests.actions.samples import CHURN, customers
from tests.baskets.samples import lines, random_baskets

SPARSE = lines(random_baskets(3, 3000, 300, 9)) | {"min_count": 3}
DENSE = lines(random_baskets(3, 300, 14, 12)) | {"min_count": 5}


@pytest.fixture
def pauses(monkeypatch):
    """Makes the kernel return after every few sets, and lists what each pause left."""
    monkeypatch.setattr(workspace, "_FIRST_LENGTH", 8)
    monkeypatch.setattr(workspace, "_OUTPUT_LENGTHS", {"heads": 20, "items": 200})
    monkeypatch.setattr(scheduler, "_CALLS_BEFORE_A_PAUSE", 1)
    left, pause = [], workspace.Workspace.pause

    def noted(space, parts):
        left.append(remainders := pause(space, parts))
        return remainders

    monkeypatch.setattr(workspace.Workspace, "pause", noted)
    return left


def assert_shared(pauses, mine, **options):
    expected = mine(**options, threads=1).table
    assert not pauses
    assert_frame_equal(mine(**options, threads=64).table, expected, check_exact=True)
    assert any(pauses)


@pytest.mark.parametrize("baskets", [SPARSE, DENSE], ids=["sparse", "dense"])
@pytest.mark.parametrize("kind", ["all", "closed", "maximal"])
def test_itemsets(pauses, baskets, kind):
    assert_shared(pauses, ow.frequent_itemsets, **baskets, kind=kind)


@pytest.mark.parametrize("baskets", [SPARSE, DENSE], ids=["sparse", "dense"])
def test_rules(pauses, baskets):
    assert_shared(pauses, ow.association_rules, **baskets, min_confidence=0.2)


def test_actions(pauses):
    options = CHURN | {"data": customers(500), "min_count": 1, "min_confidence": 0}
    assert_shared(pauses, ow.action_rules, **options)
