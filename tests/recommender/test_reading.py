"""What counts as a like, and how columns and labels are found."""

from datetime import date

import polars as pl
import pytest

import orework as ow
from tests.recommender.samples import lists_of


def liked(model, user="a"):
    """The items that user `a` likes: those from which a score flows to the item `z`."""
    return set(model.explain(user, "z").table["item"])


def fit(rows, names=("rating",), **options):
    """User `a` has these rows, and another likes all of their items, and `z`."""
    top = [max(row[place] for row in rows if row[place]) for place in range(1, len(names) + 1)]
    other = [("b", item, *top) for item in [*(row[0] for row in rows), "z"]]
    table = pl.DataFrame([("a", *row) for row in rows] + other, ["u", "i", *names], orient="row")
    return ow.fit_recommender(
        table, user="u", item="i", **{it: it for it in names}, method="rp3beta", **options
    )


def test_the_lower_half_of_a_scale_is_seen_but_not_liked(local_engine):
    rows = [(f"{stars} stars", stars) for stars in range(1, 6)]
    model = fit(rows, engine=local_engine)
    assert liked(model) == {"3 stars", "4 stars", "5 stars"}
    assert lists_of(model.recommend("a")) == {"a": ["z"]}
    assert model.summary.counts["seen but not liked"] == 2
    assert liked(fit(rows, min_rating=4.5)) == {"5 stars"}
    with pytest.raises(ow.InputError, match="No rating reaches min_rating=6"):
        fit(rows, min_rating=6)


@pytest.mark.parametrize(("levels", "likes"), [(1, 1), (20, 10), (21, 21)])
def test_more_than_20_values_are_no_scale(local_engine, levels, likes):
    rows = [(f"song {plays}", plays) for plays in range(1, levels + 1)]
    assert len(liked(fit(rows, engine=local_engine))) == likes


def test_of_repeated_pairs_the_latest_or_the_best_counts(local_engine):
    rows = [("x", 5, 1), ("y", 1, 1), ("y", 5, 2), ("x", 1, 2), ("w", 1, 1), ("w", 5, None)]
    rows = [(*row[:2], row[2] and date(2020, 1, row[2])) for row in rows]
    assert liked(fit(rows, ["rating", "time"], engine=local_engine)) == {"y"}
    model = fit([row[:2] for row in rows], engine=local_engine)
    assert liked(model) == {"x", "y", "w"}
    assert model.summary.left_out == {"repeated pairs": 6}


def test_returns_and_blank_ratings_are_left_out():
    model = fit([("x", 5, 2), ("y", 5, -1), ("w", None, 1)], ["rating", "quantity"])
    assert liked(model) == {"x"}
    assert model.summary.left_out == {"returns": 1, "blank rating": 1}


@pytest.mark.parametrize("users", [["9", "010", "10", "200"], ["10", "200", "9", "x"]])
def test_users_are_in_the_order_of_their_ids(local_engine, users):
    table = pl.DataFrame({"user": users[::-1] * 3, "item": range(12)})
    for ids in [table, table.cast({"user": pl.Enum(users[::-1])})]:
        assert list(lists_of(ow.fit_recommender(ids, engine=local_engine).recommend())) == users


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("1,5\n1,6\n2,5\n", {"item": "column_2"}),
        ("1::5::9::100\n1::6::8::101\n2::5::9::102\n2::7::1::103\n", {"rating": "column_3"}),
        ("Movie_ID,userId\n5,1\n6,1\n5,2\n", {"user": "userId", "item": "Movie_ID"}),
    ],
)
def test_columns_that_need_no_naming(tmp_path, text, settings):
    (tmp_path / "in").write_text(text)
    model = ow.fit_recommender(tmp_path / "in")
    assert lists_of(model.recommend(2)) == {"2": ["6"]}
    assert settings.items() <= model.summary.settings.items()


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("who,what\n1,2\n", {}, "has the columns 'who', 'what'.\nName .* user= and item="),
        ("user,item,rating\n1,2,3\n1,3,good\n", {}, "(row|line) 3.*'good'"),
        ("user,item\n1,2\n", {"user": "item", "item": "ITEM"}, "both name the column"),
    ],
)
def test_bad_input_is_named(tmp_path, text, options, message):
    (tmp_path / "in").write_text(text)
    with pytest.raises(ow.OreworkError, match=message):
        ow.fit_recommender(tmp_path / "in", **options)


def test_labels_come_from_a_table_or_a_column(local_engine, tmp_path):
    table = pl.DataFrame({"user": [1, 2, 3, 3], "item": [5, 5, 5, 6], "name": [*"baa", None]})
    (tmp_path / "names").write_text("kind,item,title\nx,5,a\nx,7,c\n")
    for labels in [
        {"label": "name"},
        {"labels": tmp_path / "names", "label": "title"},
        {"labels": {"id": [5], "name": ["a"]}},
    ]:
        model = ow.fit_recommender(table, **labels, engine=local_engine)
        assert model.recommend(9).table["item", "label"].rows() == [(5, "a"), (6, "6")]


def test_labels_for_other_items_are_refused():
    with pytest.raises(ow.InputError, match="labels= has none of the items, such as 5"):
        ow.fit_recommender({"user": [1], "item": [5]}, labels={"title": ["a"], "id": [5]})


def test_labels_are_never_written_over(tmp_path):
    (tmp_path / "names.csv").write_text("item,title\n5,a\n")
    model = ow.fit_recommender({"user": [1], "item": [5]}, labels=tmp_path / "names.csv")
    with pytest.raises(ow.OutputError):
        model.recommend().write(tmp_path / "names.csv")


def test_a_model_that_ignores_case_serves_so_too():
    model = ow.fit_recommender({"user": [*"AaB"], "item": [*"XyX"]}, ignore_case=True)
    assert lists_of(model.recommend("B")) == {"b": ["y"]}
    assert lists_of(model.recommend_for(["Y"])) == {0: ["x"]}


@pytest.mark.parametrize("part", ["quantity", "time", "label"])
def test_a_third_column_with_another_part_is_no_rating(tmp_path, part):
    (tmp_path / "in").write_text("1,5,1\n1,6,1\n2,5,12\n")
    model = ow.fit_recommender(tmp_path / "in", **{part: "column_3"})
    assert model.summary.counts["likes"] == 3
    assert "rating" not in model.summary.settings


def test_users_can_be_dates():
    first, second = date(2020, 1, 1), date(2020, 1, 2)
    model = ow.fit_recommender({"user": [first, first, second], "item": [5, 6, 5]})
    assert lists_of(model.recommend(second)) == {second: [6]}
    assert model.explain("2020-01-02", 6).score == 1


def test_a_table_is_not_taken_for_its_column_names():
    table = pl.DataFrame({"user": [1], "item": [5]})
    with pytest.raises(ow.ParameterError, match="one of its columns"):
        ow.fit_recommender(table).recommend(table.to_pandas())


@pytest.mark.parametrize("history", [[], {}, pl.Series([], dtype=pl.Int64)])
def test_an_empty_history_gets_popular_items(history):
    model = ow.fit_recommender({"user": [1], "item": [5]})
    assert model.recommend_for(history).table["item", "source"].rows() == [(5, "popular")]


def ratings_with(counts):
    values = [value for value, rows in counts.items() for _ in range(rows)]
    places = range(len(values))
    return {"user": places, "item": [it % 7 for it in places], "rating": list(map(float, values))}


@pytest.mark.parametrize(
    ("counts", "least"),
    [
        ({4: 50, 5: 40}, 4),
        ({2: 5, 3: 20, 4: 40, 5: 30}, 3),
        ({1: 40, 2: 5, 3: 5, 4: 10, 5: 35}, 3),
        ({0: 95, 1: 5}, 1),
        ({-1: 30, 1: 10}, 1),
        ({7: 5, 8: 9, 10: 3}, 7),
        (dict.fromkeys(range(0, 101, 10), 5), 50),
        ({1: 5, 2: 2, 9: 1}, 1),
        ({1: 60, 2: 30, 3: 10}, 1),
        ({0: 300, 1: 60, 2: 30, 3: 10}, 1),
        ({2: 9, 6: 50, 12: 70, 24: 20, 48: 5, 288: 1}, 2),
        ({it / 4: 1 for it in range(-40, 30) if it}, 0.25),
    ],
    ids=str,
)
def test_what_counts_as_a_like(local_engine, counts, least):
    model = ow.fit_recommender(ratings_with(counts), method="llr", engine=local_engine)
    assert model.summary.counts["likes"] == sum(n for it, n in counts.items() if it >= least)


@pytest.mark.parametrize(("stray", "rows"), [(99, 1), (99, 200), (-99, 3), (7, 1)])
def test_a_value_outside_the_scale_is_named_with_a_way_on(stray, rows):
    table = ratings_with(dict.fromkeys(range(1, 6), 30) | {stray: rows})
    with pytest.raises(
        ow.InputError, match=f"1 to 5, but 'rating' is {stray} in {rows} row"
    ) as error:
        ow.fit_recommender(table)
    where = str(error.value).split('"')[1]
    assert ow.fit_recommender(table, where=where).summary.counts["likes"] == 90


@pytest.mark.parametrize(
    ("header", "names"), [("user,item,rating\n", ["user", "item"]), ("", ["column_1", "column_2"])]
)
def test_naming_user_and_item_keeps_the_ratings(tmp_path, header, names):
    (tmp_path / "in").write_text(header + "1,5,5\n1,6,1\n2,5,4\n")
    named = dict(zip(["user", "item"], names, strict=True))
    for options, likes in [({}, 2), (named, 2), (named | {"rating": ""}, 3)]:
        assert ow.fit_recommender(tmp_path / "in", **options).summary.counts["likes"] == likes
