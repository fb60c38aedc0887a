import datetime
import random
from itertools import combinations, islice

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import orework as ow
from tests.baskets import oracle
from tests.baskets.samples import SIX, counts_of, dense, lines, random_baskets, sparse, tiny

kinds = st.sampled_from(["all", "closed", "maximal"])
algorithms = st.sampled_from(["auto", "apriori"])
sizes = st.builds(
    lambda least, more: {"min_size": least, "max_size": None if more is None else least + more},
    st.integers(1, 3),
    st.none() | st.integers(0, 2),
)


@settings(max_examples=200)
@given(tiny, st.integers(1, 4), kinds, algorithms, sizes)
def test_itemsets_match_brute_force(local_engine, baskets, min_count, kind, algorithm, sizes):
    options = {"min_count": min_count, "kind": kind, **sizes}
    found = ow.frequent_itemsets(
        **lines(baskets), **options, algorithm=algorithm, engine=local_engine
    )
    assert counts_of(found) == oracle.itemsets(baskets, **options)


@pytest.mark.parametrize("kind", ["all", "closed", "maximal"])
@settings(max_examples=6)
@given(sparse | dense, st.integers(2, 5))
def test_larger_inputs_match_brute_force(local_engine, kind, baskets, min_count):
    expected = oracle.itemsets(baskets, min_count, kind)
    for algorithm in ["auto", "apriori"]:
        options = {"min_count": min_count, "kind": kind, "algorithm": algorithm}
        assert counts_of(ow.frequent_itemsets(baskets, **options, engine=local_engine)) == expected


@pytest.mark.parametrize("kind", ["all", "closed", "maximal"])
@settings(max_examples=2)
@given(sparse | dense, st.integers(2, 5), algorithms)
def test_spark_matches_brute_force_and_the_local_rows(spark, kind, baskets, min_count, algorithm):
    options = lines(baskets) | {"min_count": min_count, "kind": kind, "algorithm": algorithm}
    found = ow.frequent_itemsets(**options, engine=spark)
    assert counts_of(found) == oracle.itemsets(baskets, min_count, kind)
    assert_frame_equal(found.table, ow.frequent_itemsets(**options).table, check_exact=True)


@settings(max_examples=150)
@given(tiny | sparse, st.integers(1, 40), kinds, algorithms, sizes)
def test_top_is_the_head_of_the_sorted_sets(local_engine, baskets, top, kind, algorithm, sizes):
    options = {
        "min_count": 2 if kind == "maximal" or len(baskets) > 20 else None,
        "kind": kind,
        **sizes,
    }
    found = ow.frequent_itemsets(
        baskets, **options, top=top, algorithm=algorithm, engine=local_engine
    )
    every = oracle.itemsets(baskets, **options | {"min_count": options["min_count"] or 1})
    ranked = sorted(every.items(), key=lambda pair: (-pair[1], len(pair[0]), pair[0]))
    assert list(counts_of(found).items()) == ranked[:top]


def test_top_and_sort_agree_on_every_engine(engine):
    baskets = random_baskets(1, 300, 12, 6)
    everything = ow.frequent_itemsets(baskets, min_count=5, sort=True, engine=engine)
    top = ow.frequent_itemsets(baskets, top=30, engine=engine)
    assert_frame_equal(top.table, everything.table.head(30))
    assert_frame_equal(everything.preview(30), top.table)
    assert everything.table["count"].is_sorted(descending=True)


def test_top_takes_its_few_from_countless_ties():
    found = ow.frequent_itemsets([list(range(200))], top=3, min_size=100)
    assert [items[-1] for items in found.table["items"]] == [99, 100, 101]


@pytest.mark.parametrize("kind", ["all", "closed", "maximal"])
def test_row_order_depends_on_neither_threads_nor_shards_nor_the_order_of_lines(local_engine, kind):
    given = lines(random_baskets(3, 6000, 300, 9)) | {"min_count": 4, "kind": kind}
    shuffled = given | {"data": given["data"].sample(fraction=1, shuffle=True, seed=0)}
    found = ow.frequent_itemsets(**shuffled, engine=local_engine)
    assert_frame_equal(found.table, ow.frequent_itemsets(**given, threads=1).table)


@pytest.mark.parametrize(
    ("count", "total", "support"), [(7, 25, 0.28), (7, 100, 0.07), (5, 6, 5 / 6), (3, 3, 1)]
)
def test_a_set_exactly_on_the_threshold_is_kept(count, total, support):
    baskets = [["on", "under"]] * (count - 1) + [["on"]] + [[f"x{n}"] for n in range(total - count)]
    assert ow.frequent_itemsets(baskets, min_support=support).table.rows() == [
        (["on"], count, support)
    ]


def test_the_passes_count_what_was_joined_and_pruned():
    found = ow.frequent_itemsets(
        [[1, 2, 3], [1, 2, 3], [1, 4], [1, 4], [5]], min_count=2, algorithm="apriori"
    )
    # Of the joined 123, 124 and 134, only the first has no infrequent subset.
    assert found.passes.rows() == [(1, 5, 5, 5, 4), (2, 10, 6, 6, 4), (3, 10, 3, 1, 1)]


def test_with_no_threshold_a_readable_one_is_chosen_and_stated(local_engine):
    baskets = random_baskets(5, 3000, 40, 8)
    found = ow.frequent_itemsets(baskets, engine=local_engine)
    chosen = found.summary.settings["min_count"]
    assert len(oracle.itemsets(baskets, chosen + 1)) < 500 <= len(found)
    assert counts_of(found) == oracle.itemsets(baskets, chosen)
    assert f"min_count={chosen}" in found.summary.notes[0]


def test_a_chosen_threshold_stays_above_a_flood_of_ties():
    found = ow.frequent_itemsets([list(range(50))] * 2 + [[0, 1]])
    assert counts_of(found) == {(0,): 3, (1,): 3, (0, 1): 3}


def test_lists_with_the_same_id_are_one_basket(local_engine):
    table = pl.DataFrame({"order": [1, 2, 1, 1, 3], "skus": [["a"], ["a"], ["b"], [], []]})
    found = ow.frequent_itemsets(table, basket="order", item="skus", top=9, engine=local_engine)
    assert found.table.rows() == [(["a"], 2, 1.0), (["b"], 1, 0.5), (["a", "b"], 1, 0.5)]
    assert found.summary.left_out == {"baskets with no item": 1}


def test_items_that_differ_only_by_case_are_reported_and_can_be_merged():
    assert "'85A' and '85a'" in ow.frequent_itemsets([["85A"], ["85a"]], top=1).summary.notes[0]
    assert ow.frequent_itemsets([["85A"], ["85a"]], top=1, ignore_case=True).table["count"][0] == 2


def test_exclude_leaves_the_number_of_baskets_alone():
    found = ow.frequent_itemsets([["bag"], ["bag", "tea"]], min_count=1, exclude="BAG")
    assert found.table.rows() == [(["tea"], 1, 0.5)]


def test_excluding_an_unknown_item_warns_of_the_closest():
    with pytest.warns(
        UserWarning, match="names 'bags', but no item is called so.\nThe closest.*'bag'"
    ):
        ow.frequent_itemsets([["bag"]], min_count=1, exclude=["bags"])


def test_an_item_gets_its_commonest_label_or_its_id(engine):
    names = ["Tea", "tea?", "Tea", "b", "a", None]
    table = pl.DataFrame({"order": [1, 2, 3, 1, 2, 1], "sku": [7, 7, 7, 8, 8, 9], "name": names})
    found = ow.frequent_itemsets(
        table, basket="order", item="sku", label="name", min_count=1, min_size=3, engine=engine
    )
    assert found.table["items", "labels"].rows() == [([7, 8, 9], ["Tea", "a", "9"])]


@pytest.mark.parametrize(
    ("ids", "dtype"),
    [
        ([-(2**63), 2**63 - 1], pl.Int64),
        ([1, 2**64 - 1], pl.UInt64),
        ([-3, 100], pl.Int8),
        ([datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)], pl.Date),
        (["9", "10"], pl.String),
        (["10", "9a"], pl.Categorical),
    ],
)
def test_items_come_back_ascending_in_their_own_type(local_engine, ids, dtype):
    table = pl.DataFrame({"order": [1, 1], "sku": pl.Series(ids[::-1], dtype=dtype)})
    found = ow.frequent_itemsets(
        table, basket="order", item="sku", min_count=1, min_size=2, engine=local_engine
    )
    assert found.table["items"].to_list() == [ids]
    assert found.table["items"].dtype.inner == (pl.Enum(ids) if isinstance(ids[0], str) else dtype)


@pytest.mark.parametrize("item_count", [255, 256, 257, 65_535, 65_536])
def test_text_items_decode_at_each_width_of_code(item_count):
    baskets = [[f"item {number:05}"] for number in range(item_count)]
    assert ow.frequent_itemsets(baskets, min_count=1).table["items"].to_list() == baskets


def test_long_baskets_are_mined_when_the_size_is_bounded():
    basket = list(range(300))
    found = ow.frequent_itemsets([basket], min_count=1, min_size=2, max_size=2)
    assert sorted(counts_of(found)) == list(combinations(basket, 2))
    assert counts_of(ow.frequent_itemsets([basket], min_count=1, kind="closed")) == {
        tuple(basket): 1
    }


@pytest.mark.parametrize("algorithm", ["auto", "apriori"])
def test_an_empty_result_keeps_its_columns(engine, algorithm):
    found = ow.frequent_itemsets(SIX, min_count=7, algorithm=algorithm, engine=engine)
    assert found.table.schema == {
        "items": pl.List(pl.Int64),
        "count": pl.Int64,
        "support": pl.Float64,
    }
    assert "Try a lower min_support" in repr(found)


@pytest.mark.parametrize("kind", ["all", "closed"])
def test_apriori_sees_an_explosion_coming(kind):
    with pytest.raises(ow.LimitError, match="more than 50,000,000 itemsets"):
        ow.frequent_itemsets([list(range(50))], min_count=1, kind=kind, algorithm="apriori")


def test_top_takes_its_few_from_the_ties_of_many_long_baskets():
    baskets = [list(range(start, start + 60)) for start in range(0, 60_000, 60)]
    found = ow.frequent_itemsets(baskets, top=5000, min_size=30)
    expected = islice(combinations(range(60), 30), 5000)
    assert found.table["items"].to_list() == [list(items) for items in expected]


def test_a_search_that_would_explode_names_the_settings(engine):
    with pytest.raises(
        ow.LimitError, match=r"more than 50,000,000 itemsets.\nRaise min_support.*max_results"
    ):
        ow.frequent_itemsets([list(range(50))], min_count=1, engine=engine)


@pytest.mark.parametrize("algorithm", ["auto", "apriori"])
@pytest.mark.parametrize("kind", ["all", "closed"])
def test_max_results_is_exact(local_engine, algorithm, kind):
    chance = random.Random(0)
    baskets = [chance.sample(range(12), 6) for _ in range(40)]
    options = {"min_count": 2, "kind": kind, "algorithm": algorithm, "engine": local_engine}
    total = len(oracle.itemsets(baskets, 2, kind))
    assert len(ow.frequent_itemsets(baskets, **options, max_results=total)) == total
    with pytest.raises(ow.LimitError):
        ow.frequent_itemsets(baskets, **options, max_results=total - 1)


def test_a_result_larger_than_the_memory_is_refused():
    with pytest.raises(ow.LimitError, match="GB of memory"):
        ow.frequent_itemsets([list(range(38))], min_count=1, max_results=10**12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"min_support": 5},
            r"share of baskets in \(0, 1\], but got 5.\nFor 5%, pass min_support=0.05",
        ),
        ({"min_support": 0}, "but got 0"),
        ({"min_support": float("nan")}, "but got nan"),
        ({"min_support": "0.1"}, "but got '0.1'"),
        ({"min_support": 0.5, "min_count": 2}, "not both"),
        ({"min_count": 0.5}, "min_count is a whole number of at least 1, but got 0.5"),
        ({"min_size": 3, "max_size": 2}, "max_size is a whole number of at least 3"),
        ({"kind": "open"}, "kind is one of all, closed, maximal"),
        ({"top": 10, "max_results": 5}, "top is at most max_results"),
        ({"max_size": 2**63}, "max_size is at most"),
        ({"threads": 0}, "threads is a whole number"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ow.ParameterError, match=message):
        ow.frequent_itemsets(SIX, **options)
