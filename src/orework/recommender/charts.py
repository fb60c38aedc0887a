"""What a report shows of a recommender, its answers and its evaluation."""

from typing import TYPE_CHECKING

import polars as pl

import orework
from orework.errors import InputError, LimitError
from orework.io.parts import Spread
from orework.plain_text import counted
from orework.recommender.dataset import matrices
from orework.recommender.dataset.histories import Histories
from orework.reports import words
from orework.reports.rows import Bar, Bars, Label, against
from orework.reports.story import SHOWN_ROWS, Card, Section, Story
from orework.reports.words import percent
from orework.results import tallies
from orework.results.stories import first_rows, nothing_found
from orework.tables import steps

if TYPE_CHECKING:
    from orework.recommender.model.recommender import Recommender
    from orework.recommender.result import Evaluation, Explanation, Neighbors, Recommendations

_TOPIC = "What should we offer next?"
_SAMPLE_USERS, _SAMPLE_OFFERS, _REASONS = 4, 2, 2
# These keep a trial to seconds. EASE's time grows with the cube of the items.
_MOST_TRIAL_ROWS = 2_000_000
_MOST_EASE_ITEMS = 5000

_ITEM = {"item": "Item", "label": "Item"}
_LIST_COLUMNS = {"user": "User", **_ITEM, "rank": "Rank"}
_NEIGHBOR_COLUMNS = _ITEM | {
    "neighbor": "Leads to",
    "neighbor_label": "Leads to",
    "score": "Weight",
}
_REASON_COLUMNS = _ITEM | {"contribution": "Adds", "share": "Share"}
_MEASURES = {name: name.title() for name in ("method", "precision", "recall", "coverage")}
_MEASURES["ndcg"] = "nDCG"


def of_model(model: "Recommender") -> Story:
    """The page of a model."""
    firsts = model._fitted.histories.map(lambda block: block.users.head(_SAMPLE_USERS)).collect()
    lists = model.recommend(pl.concat(firsts).head(_SAMPLE_USERS).to_list(), n=_SAMPLE_OFFERS)
    finding, figures, trial = _trial(model, 10)
    rows = first_rows(model, "What goes with the most popular items", _NEIGHBOR_COLUMNS)
    sections = [*trial, *_samples(model, lists.table), rows]
    return Story(
        _TOPIC, finding or model.headline, model.headline if finding else "", figures, sections
    )


def of_lists(lists: "Recommendations") -> Story:
    """The page of offers."""
    if not len(lists):
        return nothing_found(_TOPIC, lists)
    items, users = tallies.offered_items(lists), tallies.count_lists(lists)
    model = lists._model
    n, (*_, name, count) = lists.summary.settings["n"], items.row(0)
    detail = f"{counted(len(lists), 'offer')} for {counted(users, 'user')}."
    is_for_all = users > 1 and "users served" not in lists.summary.counts
    finding, figures, sections = _trial(model, n) if model and is_for_all else ("", [], [])
    if model is not None:
        best = lists._tables.map(lambda table: table.filter(pl.col("rank") <= _SAMPLE_OFFERS))
        sample = best.map(lambda table: table.head(_SAMPLE_USERS * _SAMPLE_OFFERS)).collect()
        sections += _samples(model, steps.concat(sample))
    if users > 1:
        note = f"For how many users. In all, the lists hold {counted(len(items), 'item')}."
        sections.append(Section("The items offered most", note, [tallies.commonest(items)]))
        finding = (
            finding or f"{words.quoted(name)} is offered most, to {count:,} of {users:,} users."
        )
    else:
        first = lists.preview(1).row(0, named=True)
        offer = words.quoted(first.get("label", first["item"]))
        finding = f"The best offer for user {words.name(first['user'])} is {offer}."
    return Story(
        _TOPIC,
        finding,
        detail,
        figures,
        [*sections, first_rows(lists, "The first offers", _LIST_COLUMNS)],
    )


def _trial(model: "Recommender", n: int) -> tuple[str, list[tuple[str, str]], list[Section]]:
    """The finding, figures and charts of a test of the model's method on its own histories."""
    fitted, engine = model._fitted, model._run.engine
    if fitted.method.name == "ease" and len(fitted.index.catalogue) > _MOST_EASE_ITEMS:
        return _untried("A second fit of EASE would take too long. evaluate_recommender makes one.")
    share = _MOST_TRIAL_ROWS / fitted.histories.map(lambda x: len(x.seen.columns)).reduce(sum)
    tables = fitted.histories.map(lambda block: _lines(block, share))
    try:
        found = orework.evaluate_recommender(
            Spread(tables, steps.schema_of(tables), "The histories"),
            user="user",
            item="item",
            rating="rating",
            min_rating=None if fitted.method.by_rating else 1,
            n=n,
            engine=engine,
            **fitted.method.settings,
        )
    except LimitError:
        return _untried("There was not enough memory for a second fit.")
    except InputError:
        return _untried("No user has enough items to hide some and look for them.")
    how = "A fifth of each user's items were hidden at random, and the method was fitted again."
    if share < 1:
        how += f" The test used {percent(share)} of the users, so the model itself knows more."
    return _verdict(found), _figures(found), _measures(found, how)


def _untried(reason: str) -> tuple[str, list[tuple[str, str]], list[Section]]:
    return "", [], [Section("Accuracy was not measured", reason)]


def _lines(block: Histories, share: float) -> pl.DataFrame:
    """The rows of about this share of the users."""
    seen = block.seen
    if share < 1:
        is_drawn = block.users.cast(pl.String).hash().to_numpy() * 2.0**-64 <= share
        seen = matrices.only_entries(seen, is_drawn.repeat(seen.lengths))
    lines = pl.DataFrame({"user": block.users[matrices.row_of_each(seen)], "item": seen.columns})
    ratings = pl.Series(seen.values) if len(seen.values) else pl.lit(1)
    return lines.with_columns(pl.col("item").cast(pl.Int64), rating=ratings.cast(pl.Float64))


def _samples(model: "Recommender", offers: pl.DataFrame) -> list[Section]:
    def reason(offer: dict[str, object]) -> str:
        if offer["source"] == "popular":
            return "because it is popular"
        owned = model.explain(str(offer["user"]), str(offer["item"])).table
        names = [words.quoted(name) for name in _names(owned, "item").head(_REASONS)]
        if len(owned) > _REASONS:
            names.append(counted(len(owned) - _REASONS, "other"))
        return f"because of {words.listed(names)}" if names else "by the model"

    def card(rows: pl.DataFrame) -> Card:
        pairs = zip(_names(rows, "item"), rows.rows(named=True), strict=True)
        facts = [(words.name(name), reason(offer)) for name, offer in pairs]
        return Card(f"User {words.name(rows['user'][0])}", facts)

    cards = list(map(card, offers.partition_by("user", maintain_order=True)[:_SAMPLE_USERS]))
    note = "The first users' best offers, and the items of their own that count most for each."
    return (
        [Section("What is offered, and why", note, cards=cards, style="reasons")] if cards else []
    )


def _names(table: pl.DataFrame, column: str, label: str = "label") -> pl.Series:
    return table[label if label in table else column]


def of_evaluation(found: "Evaluation") -> Story:
    """The page of an evaluation."""
    split = found.summary.settings.get("split")
    how = {
        "time": "Each user's latest items were hidden from the methods.",
        "random": "Some of each user's items, picked at random, were hidden from the methods.",
        None: "The test rows were hidden from the methods.",
    }[split]
    rows = first_rows(found, "All measures", _MEASURES)
    return Story(
        _TOPIC, _verdict(found), found.headline, _figures(found), [*_measures(found, how), rows]
    )


def _best(found: "Evaluation") -> dict[str, float]:
    return max(found.table[:-1].rows(named=True), key=lambda row: row["ndcg"])


def _verdict(found: "Evaluation") -> str:
    ours, popular = _best(found)["recall"], found.table["recall"][-1]
    who = "Personal offers" if len(found) == 2 else f"Offers by {_best(found)['method']}"
    if popular and ours >= 1.5 * popular:
        times = words.short(ours / popular, 2)
        return f"{who} find {times} times as many of users' likes as a best-seller list does."
    link = "against" if ours > popular else "which does not beat the"
    return (
        f"{who} find {percent(ours)} of users' likes, {link} {percent(popular)} for a best-seller"
        " list."
    )


def _figures(found: "Evaluation") -> list[tuple[str, str]]:
    best = _best(found)
    return [
        (percent(best["recall"]), "of hidden likes found"),
        (percent(found.table["recall"][-1]), "found by best sellers"),
        (percent(best["coverage"]), "of all items get offered"),
        words.figure(found.summary.counts["test users"], "user tested", "users tested"),
    ]


def _measures(found: "Evaluation", how: str) -> list[Section]:
    def bars(measure: str, whole: float = 0) -> list[Bars]:
        *methods, (_, popular) = found.table["method", measure].rows()
        rows = [
            (Label("Personal" if len(methods) == 1 else name), Bar(value, percent(value)))
            for name, value in methods
        ]
        return [
            Bars([*rows, (Label("Best sellers"), against(popular, percent(popular)))], (), whole)
        ]

    n = found.summary.settings["n"]
    note = f"{how} This is the share of the hidden likes that a list of {n:,} offers finds."
    return [
        Section("Accuracy, beside popularity", note, bars("recall")),
        Section(
            "Coverage of the catalogue",
            "The share of all items that is offered to at least one user.",
            bars("coverage", whole=1),
        ),
    ]


def of_neighbors(found: "Neighbors") -> Story:
    """The page of similar items."""
    topic = "Which items go together?"
    if not len(found):
        return nothing_found(topic, found)
    rows = found.preview(SHOWN_ROWS)
    rows = rows.filter(pl.col("item") == rows["item"][0])
    item, others = _names(rows, "item")[0], _names(rows, "neighbor", "neighbor_label")
    pairs = zip(others, rows["score"], strict=True)
    bars = Bars(
        [(Label(words.name(name)), Bar(score, words.short(score))) for name, score in pairs]
    )
    note = "The weight that having it gives to each other item."
    return Story(
        topic,
        f"{words.quoted(item)} leads most strongly to {words.quoted(others[0])}.",
        found.headline,
        sections=[
            Section(f"What goes with {words.quoted(item)}", note, [bars]),
            first_rows(found, names=_NEIGHBOR_COLUMNS),
        ],
    )


def of_explanation(found: "Explanation") -> Story:
    """The page of an explanation."""
    topic = "Why this offer?"
    if not len(found):
        return nothing_found(topic, found)
    rows, (user, item) = found.preview(SHOWN_ROWS), found.summary.settings["explain"]
    pairs = list(zip(_names(rows, "item"), rows["contribution"], strict=True))
    bars = Bars([(Label(words.name(name)), Bar(part, words.short(part))) for name, part in pairs])
    return Story(
        topic,
        f"For user {words.name(user)}, {words.quoted(pairs[0][0])} counts most towards"
        f" {words.quoted(item)}.",
        found.headline,
        sections=[
            Section("What each of the user's items adds to the score", charts=[bars]),
            first_rows(found, names=_REASON_COLUMNS),
        ],
    )
