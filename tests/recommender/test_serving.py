"""Lists, similar items and explanations."""

from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import orework as ow
from tests.recommender import oracle
from tests.recommender.samples import lists_of, small_ratings, table_of, tastes, weights_of

SHOP = pl.DataFrame(
    {
        "user": ["ann", "ann", "bo", "bo", "bo", "cy", "di", "di"],
        "item": ["007", "8", "007", "8", "9", "8", "10", "11"],
    }
)
LABELS = {"007": "Tea", "8": "Jam", "9": "Oats", "10": "Soap", "unsold": "Salt"}
some_items = st.none() | st.sets(st.integers(0, 9))


@pytest.fixture(scope="module")
def shop():
    return ow.fit_recommender(SHOP, labels=LABELS)


def check_list(rows, scores, eligible, popularity, n):
    """`rows` must be the n best of the eligible items, and then the most popular."""
    items = [row["item"] for row in rows]
    assert [row["rank"] for row in rows] == list(range(1, min(n, len(eligible)) + 1))
    assert len(set(items) & eligible) == len(items)
    scored = {item: scores[item] for item in eligible if scores[item]}
    top = [scored[item] for item in oracle.best(scored, n)]
    head, tail = rows[: len(top)], rows[len(top) :]
    assert [row["score"] for row in head] == pytest.approx(top, rel=1e-5)
    assert [scores[row["item"]] for row in head] == pytest.approx(top, rel=1e-5)
    assert head == sorted(head, key=lambda row: (-row["score"], row["item"]))
    assert {row["source"] for row in head} <= {"model"}
    rest = oracle.best({item: popularity[item] for item in eligible - scored.keys()}, len(tail))
    assert [(row["item"], row["score"], row["source"]) for row in tail] == [
        (item, 0, "popular") for item in rest
    ]


@pytest.mark.filterwarnings("ignore:.*no item is called")
@pytest.mark.parametrize("method", ["rp3beta", "cooccurrence"])
@settings(max_examples=40)
@given(small_ratings, st.integers(1, 12), some_items, some_items, st.booleans())
def test_lists_match_brute_force(local_engine, method, ratings, n, only, exclude, include_seen):
    ratings[0][0], ratings[0][1] = 1, 5
    items, chosen = oracle.items_of(ratings), {"neighbors": 2} if method == "rp3beta" else {}
    chosen |= {"min_rating": 3} if chosen else {}
    model = ow.fit_recommender(table_of(ratings), method=method, **chosen, engine=local_engine)
    if method == "rp3beta":
        likes, weights = oracle.likes_of(ratings, 3), weights_of(model)
        histories = {user: dict.fromkeys(row, 1) for user, row in likes.items()}
    else:
        likes, weights, histories = ratings, oracle.cooccurrence_weights(ratings), ratings
    popularity = {item: len(fans) for item, fans in oracle.fans_of(likes, items).items()}
    filters = {"n": n, "only": only, "exclude": exclude, "include_seen": include_seen}
    table = model.recommend(**filters).table
    assert table["user"].is_sorted()
    assert_frame_equal(model.recommend_for(table_of(ratings), **filters).table, table)
    assert_frame_equal(model.recommend(0, **filters).table, table.filter(user=0))
    table = model.recommend([*ratings, 99], **filters).table
    for user in [*ratings, 99]:
        eligible = (set(items) if only is None else only & set(items)) - (exclude or set())
        eligible -= set() if include_seen else set(ratings.get(user, ()))
        scores = oracle.scores_of(histories.get(user, {}), weights, items)
        check_list(table.filter(user=user).to_dicts(), scores, eligible, popularity, n)


@pytest.mark.parametrize("method", ["cosine", "ease"])
def test_long_lists_from_a_wide_catalogue(method):
    ratings = tastes(300, 900, 30)
    chosen = {"neighbors": 15} if method == "cosine" else {"regularization": 5}
    model = ow.fit_recommender(table_of(ratings).drop("rating"), method=method, **chosen)
    items, weights = oracle.items_of(ratings), weights_of(model)
    popularity = {item: len(fans) for item, fans in oracle.fans_of(ratings, items).items()}
    for user, n in zip(range(12), [5, 70, 200] * 4, strict=True):
        scores = oracle.scores_of(dict.fromkeys(ratings[user], 1), weights, items)
        rows = model.recommend(user, n=n).table.to_dicts()
        if method == "ease":  # Sums of both signs cancel, so small ones have few exact digits.
            rows, n = rows[:20], min(n, 20)
        check_list(rows, scores, set(items) - set(ratings[user]), popularity, n)


@pytest.mark.spark
@pytest.mark.parametrize("method", ["rp3beta", "cooccurrence"])
def test_spark_serves_as_one_machine_does(spark, method, tmp_path):
    table = table_of(tastes(200, 60, 12)).cast({"user": pl.String})
    local = ow.fit_recommender(table, method=method)
    model = ow.fit_recommender(spark.createDataFrame(table.to_arrow()), method=method)
    questions = [
        lambda it: it.recommend(exclude=[1]),
        lambda it: it.recommend(["150", "new", 3]),
        lambda it: it.explain(3, 8),
        lambda it: it.recommend_for([5, 10]),
    ]
    for ask in questions[: 4 if method == "rp3beta" else 1]:
        assert_frame_equal(ask(model).table, ask(local).table, check_exact=True)
    model.save(tmp_path / "model")
    assert_frame_equal(ow.load(tmp_path / "model").recommend().table, local.recommend().table)
    if method == "cooccurrence":
        moved = local.recommend_for([5, 10], engine=spark)
        assert_frame_equal(moved.table, local.recommend_for([5, 10]).table)
    else:
        lists = ow.load(tmp_path / "model", engine=spark).recommend(7).to_spark()
        assert [row.item for row in lists.collect()] == lists_of(local.recommend(7))["7"]


def test_users_come_as_asked_and_strangers_get_popular_items(shop):
    found = shop.recommend(["cy", "zed", " ann ", "cy"], n=2)
    assert found.table["user", "label", "source"].rows() == [
        ("cy", "Tea", "model"),
        ("cy", "Oats", "model"),
        ("zed", "Jam", "popular"),
        ("zed", "Tea", "popular"),
        ("ann", "Oats", "model"),
        ("ann", "Soap", "popular"),
    ]
    assert found.summary.counts["unknown users"] == 1


def test_the_number_1_is_the_text_1():
    numbers = pl.DataFrame({"user": [1, 1, 2], "item": [5, 6, 5]})
    for table in [numbers, numbers.cast(pl.String), numbers.cast(pl.UInt8)]:
        model = ow.fit_recommender(table)
        for user in [2, "2", 2.0, table["user"].to_numpy()[2]]:
            [(found, item, source)] = model.recommend(user).table["user", "item", "source"].rows()
            assert (found, item, source) == (table["user"][2], table["item"][1], "model")
    assert model.recommend([2, "guest", 300], n=1).table["user"].to_list() == ["2", "guest", "300"]


def test_empty_answers_keep_their_columns(shop, tmp_path):
    for empty in [shop.recommend([]), shop.recommend(only=[]), shop.recommend("ann", only="8")]:
        assert empty.table.schema == shop.recommend().table.schema
        assert repr(empty).startswith("No item is left")
        empty.write(tmp_path / "empty.csv")


@pytest.mark.parametrize("method", ["rp3beta", "llr", "ease", "cooccurrence", "auto"])
def test_one_row_makes_a_model(local_engine, method, tmp_path):
    model = ow.fit_recommender({"user": [1], "item": [2]}, method=method, engine=local_engine)
    model.save(tmp_path / "model")
    for each in [model, ow.load(tmp_path / "model")]:
        assert len(each.recommend()) == len(each.similar()) == len(each.table) == 0
        assert lists_of(each.recommend(5)) == {5: [2]}
        assert "1 users" not in repr(each)


def test_filters_take_labels_and_warn_of_unknown_items(shop):
    with pytest.warns(UserWarning, match="exclude= names 'Salt', but no item is called so"):
        found = shop.recommend("cy", only=["tea", 9, "11"], exclude=["OATS", "Salt"])
    assert found.table["item", "label"].rows() == [("007", "Tea"), ("11", "11")]


def test_a_new_user_is_a_list_or_a_mapping_or_a_table():
    ratings = tastes(100, 30, 10)
    table = table_of(ratings).rename({"user": "who", "item": "what", "rating": "stars"})
    model = ow.fit_recommender(table, user="who", item="what", rating="stars")
    expected = model.recommend(3).table.drop("user")
    for history in [
        ratings[3],
        ratings[3] | {999: 5},
        table.filter(who=3),
        table_of({888: ratings[3]}),
    ]:
        assert_frame_equal(model.recommend_for(history).table.drop("user"), expected)
    liked = model.recommend_for(dict.fromkeys(ratings[3], 5)).table
    for history in [list(ratings[3]), set(ratings[3]), pl.Series(list(ratings[3]))]:
        assert_frame_equal(model.recommend_for(history).table, liked)
    with pytest.raises(ow.InputError, match="Name the right ones with user="):
        model.recommend_for(table.rename({"who": "visitor"}))


@pytest.mark.parametrize(("history", "unknown"), [(["unheard of"], 1), ([], 0), ({}, 0)])
def test_a_history_with_nothing_known_gets_popular_items(shop, history, unknown):
    found = shop.recommend_for(history, n=1)
    assert found.table["user", "label", "source"].rows() == [(0, "Jam", "popular")]
    assert found.summary.left_out.get("unknown items", 0) == unknown


def test_ratings_that_the_fit_did_not_use_are_not_used_later():
    table = table_of(tastes(30, 20, 6))
    model = ow.fit_recommender(table, rating="", method="cooccurrence")
    assert_frame_equal(model.recommend_for(table).table, model.recommend().table)


def test_a_table_is_not_taken_for_a_users_id(shop):
    with pytest.raises(ow.ParameterError, match="users is an id or a list of ids"):
        shop.recommend(SHOP)


def test_similar_items_are_the_best_weights(shop):
    with pytest.warns(UserWarning, match="items= names 'caviar'"):
        found = shop.similar(["Oats", "caviar", "007"], n=1, exclude="Jam")
    assert found.table["label", "neighbor_label", "rank"].rows() == [
        ("Oats", "Tea", 1),
        ("Tea", "Oats", 1),
    ]
    assert found.table["score"][0] == weights_of(shop)["9", "007"]


@pytest.mark.parametrize("method", ["rp3beta", "ease", "cooccurrence"])
def test_an_explanation_adds_up_to_the_score(local_engine, method):
    ratings = tastes(80, 30, 12)
    model = ow.fit_recommender(table_of(ratings), method=method, engine=local_engine)
    for user, item, score in model.recommend(range(6), n=3).table["user", "item", "score"].rows():
        reasons = model.explain(user, item)
        assert reasons.score == pytest.approx(score, rel=1e-5)
        assert set(reasons.table["item"]) <= set(ratings[user])
        assert reasons.table["contribution"].is_sorted(descending=True)


def test_an_explanation_in_words(shop):
    assert shop.explain("cy", "tea").headline.startswith("For user 'cy', 'Tea' scores 0.6")
    assert shop.explain("di", "8").headline.startswith("Nothing that user 'di' has")
    assert shop.explain("zed", "8").headline.startswith("The model does not know user 'zed'")
    with pytest.raises(ow.ParameterError, match="item= names 'caviar'"):
        shop.explain("cy", "caviar")


def test_threads_can_share_a_model():
    model = ow.fit_recommender(table_of(tastes(300, 200, 20)))
    with ThreadPoolExecutor(4) as pool:
        tables = list(pool.map(lambda user: model.recommend(user).table, range(300)))
    assert_frame_equal(pl.concat(tables), model.recommend().table)


def test_new_rows_whose_rating_may_have_another_name_are_refused():
    model = ow.fit_recommender({"user": [1, 1, 2], "item": ["a", "b", "a"], "rating": [5, 4, 1]})
    history = {"user": [9], "item": ["a"], "stars": [1]}
    with pytest.raises(ow.OreworkError, match="rating="):
        model.recommend_for(history)
    assert model.recommend_for(history, rating="stars").table["source"].to_list() == ["popular"]


@pytest.mark.parametrize("n", [1, 4, 30])
def test_a_list_stays_as_it_is_when_the_next_is_made(n):
    model = ow.fit_recommender(table_of(tastes(50, 40, 6)), neighbors=5, labels={0: "Tea"})
    tables = [model.recommend(user, n=n).table for user in range(50)]
    assert_frame_equal(pl.concat(tables), model.recommend(n=n).table)


def test_text_items_join_with_the_users_own_table(shop):
    prices = pl.DataFrame({"item": ["007", "9"], "price": [3, 2]})
    for result in [shop.recommend(["cy"], n=2), shop.recommend(n=1), shop.similar(["007", "9"])]:
        assert set(result.table.join(prices, on="item")["price"]) == {2, 3}


def test_boolean_users_keep_their_type():
    model = ow.fit_recommender({"user": [True, True, False], "item": [1, 2, 1]})
    assert model.recommend([False]).table["user", "item"].rows() == [(False, 2)]


def test_a_cart_may_be_given_by_labels_and_be_explained(shop):
    by_id = shop.recommend_for(["007", "9"], n=1, reasons=True).table
    assert by_id["label", "reason_label"].rows() == [("Jam", "Tea")]
    for cart in [["Tea", "OATS"], ("tea", 9, "Tea"), pl.Series(["Tea", "9"]), {"Tea": 1, "9": 1}]:
        assert_frame_equal(shop.recommend_for(cart, n=1).table, by_id.drop("^reason.*$"))
        found = shop.explain(cart, "Jam")
        assert found.score == pytest.approx(by_id["score"].item())
        assert found.table["label"].to_list() == ["Tea", "Oats"]
    with pytest.raises(ow.ParameterError, match="these rows have 4"):
        shop.explain(SHOP, "Jam")


@pytest.mark.parametrize("cart", [["new", "9"], ["new"], [" 9 ", "new"]])
def test_a_list_with_unknown_items_gives_what_a_column_gives(shop, cart):
    listed, read = (shop.recommend_for(each, exclude=["007"]) for each in (cart, pl.Series(cart)))
    assert_frame_equal(listed.table, read.table)
    assert listed.summary.left_out == read.summary.left_out == {"unknown items": 1}


def test_apply_never_offers_what_the_fit_saw_of_a_user(local_engine):
    ratings = tastes(60, 30, 12)
    model = ow.fit_recommender(table_of(ratings), method="cosine", engine=local_engine)
    carts = pl.DataFrame({"user": [*map(str, range(0, 60, 7)), "new"]}).with_columns(item=5)
    ranking = lists_of(model.recommend_for([5], n=30))[0]
    assert set(ranking) & set(ratings[0]), "A bare cart is not user 0."
    for user, items in lists_of(model.apply(carts)).items():
        earlier = () if user == "new" else ratings[int(user)]
        assert items == [item for item in ranking if item not in earlier][:10]


@pytest.mark.parametrize("method", ["cosine", "cooccurrence"])
@pytest.mark.parametrize("include_seen", [False, True])
def test_an_audience_is_the_users_with_the_best_scores(local_engine, method, include_seen):
    model = ow.fit_recommender(table_of(tastes(80, 30, 12)), method=method, engine=local_engine)
    offers = model.recommend(only=5, include_seen=include_seen).table.filter(source="model")
    best = offers.sort("score", descending=True, maintain_order=True).head(7)
    found = model.audience(5, 7, include_seen=include_seen).table
    assert found.rows() == list(zip(best["user"], range(1, 8), best["score"], strict=True))


@pytest.mark.parametrize("method", ["cosine", "ease"])
def test_a_reason_is_the_owned_item_that_adds_most(local_engine, method):
    ratings = tastes(40, 30, 8)
    model = ow.fit_recommender(table_of(ratings), method=method, engine=local_engine)
    weights, likes = weights_of(model), oracle.likes_of(ratings, 3)
    offers = model.recommend([*ratings, 99], n=4, reasons=True).table
    for user, item, reason in offers["user", "item", "reason"].rows():
        parts = {owned: weights.get((owned, item), 0) for owned in sorted(likes.get(user, ()))}
        assert reason == (max(parts, key=parts.get) if max([0, *parts.values()]) else None)
