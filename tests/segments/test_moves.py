"""Following segments over time: moves, and refits that keep their numbers."""

import numpy as np
import polars as pl
import pytest

import orework as ow


def table(kinds, first=0):
    """Customers who spend about 100 times their kind."""
    noise = np.random.default_rng(len(kinds)).normal(0, 3, len(kinds))
    return pl.DataFrame(
        {"id": first + np.arange(len(kinds)), "spend": 100 * np.array(kinds) + noise}
    )


# Customers 0 to 4 leave, 5 to 44 go from the first kind to the third, and 20 join the second.
THEN = table([1] * 60 + [2] * 30 + [3] * 20)
NOW = table([3] * 40 + [1] * 15 + [2] * 30 + [3] * 20 + [2] * 20, first=5)


@pytest.fixture(scope="module")
def then():
    return ow.find_segments(THEN, k=3)


def test_a_refit_that_swaps_the_numbers_moves_nobody_by_that(then, local_engine):
    moves = ow.find_segments(NOW.cast({"id": str}), k=3, engine=local_engine).moves(then)
    assert moves.counterparts == {0: 2, 1: 1, 2: 0}
    assert moves.table["id"].to_list() == list(map(str, range(130)))
    assert (
        moves.table["status"].to_list()
        == ["gone"] * 5 + ["moved"] * 40 + ["stayed"] * 65 + ["new"] * 20
    )
    assert moves.counts.row(0) == (0, 0, "moved", 40, pytest.approx(2 / 3))
    assert (
        moves.headline
        == "40 of 105 customers moved to another segment. Besides them, 20 are new and 5 are gone."
    )


def test_a_refit_keeps_the_numbers_of_a_saved_model(then, tmp_path):
    then.save(tmp_path / "model")
    now = ow.find_segments(NOW.with_columns(age=pl.col("id") % 50), like=tmp_path / "model")
    assert now.centers.columns == ["segment", "spend"]
    assert now.centers["spend"].to_list() == pytest.approx([100, 200, 300], abs=3)
    assert now.segments["size"].to_list() == [15, 50, 60]
    assert now.moves(then).counterparts == {0: 0, 1: 1, 2: 2}
    with pytest.raises(ow.OutputError, match="would change the input"):
        now.save(tmp_path / "model", overwrite=True)


def test_new_segments_take_the_free_numbers(then):
    more = ow.find_segments(table([5] * 90 + [3] * 9 + [2] * 9 + [1] * 9), k=4, like=then)
    assert more.centers["spend"].to_list() == pytest.approx([100, 200, 300, 500], abs=4)
    fewer = ow.find_segments(table([3] * 9 + [2] * 20), k=2, like=then)
    assert fewer.centers["spend"].to_list() == pytest.approx([300, 200], abs=4)


def test_categories_are_matched_by_their_levels():
    then = ow.find_segments({"trade": ["b"] * 5 + ["c"] * 3 + ["d"] * 2}, k=3)
    now = ow.find_segments({"trade": ["a"] * 9 + ["d"] * 5 + ["c"] * 3 + ["b"] * 2}, k=4, like=then)
    assert now.centers["trade"].to_list() == ["b", "c", "d", "a"]


def test_the_page_charts_the_moves_and_names_no_customer(then, tmp_path):
    named = [rows.with_columns(id=pl.format("ann{}@shop", "id")) for rows in (THEN, NOW)]
    earlier = ow.find_segments(named[0], k=3)
    ow.report(ow.find_segments(named[1], like=earlier).moves(earlier), tmp_path / "moves.html")
    page = (tmp_path / "moves.html").read_text()
    assert "The largest move is from segment 0 to segment 2: 40, or 67% of them." in page
    assert "<svg" in page
    assert "@shop" not in page


@pytest.mark.parametrize(
    ("later", "message"),
    [
        (NOW.drop("id"), "Row numbers do not follow a customer"),
        (NOW.with_columns(pl.col("id") + 999), "No customer is in both"),
        (NOW.rename({"spend": "age"}), "other columns"),
    ],
)
def test_results_that_cannot_be_compared(then, later, message):
    with pytest.raises(ow.OreworkError, match=message):
        ow.find_segments(later, k=3).moves(then)
