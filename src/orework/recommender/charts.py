"""What a report shows of a recommender, its answers and its evaluation."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import polars as pl

from orework.errors import InputError, LimitError
from orework.plain_text import counted
from orework.recommender.algorithm.evaluation import BASELINES, TARGETS, Verdict
from orework.recommender.algorithm.splitting import TimeSplit
from orework.reports import words
from orework.reports.colors import BLUE, GREY
from orework.reports.rows import Bar, Bars, Label
from orework.reports.story import SHOWN_ROWS, Card, Section, Story, Table
from orework.reports.words import percent
from orework.results import tallies
from orework.results.stories import first_rows, nothing_found
from orework.tables import steps

if TYPE_CHECKING:
    from orework.recommender.model.recommender import Recommender
    from orework.recommender.result import (
        Audience,
        Evaluation,
        Explanation,
        Neighbors,
        Recommendations,
    )

_TOPIC = "What should we offer next?"
_SAMPLE_USERS, _SAMPLE_OFFERS, _REASONS = 4, 2, 2

_ITEM = {"item": "Item", "label": "Item"}
_LIST_COLUMNS = {**_ITEM, "rank": "Rank", "reason": "Because of", "reason_label": "Because of"}
_NEIGHBOR_COLUMNS = _ITEM | {
    "neighbor": "Leads to",
    "neighbor_label": "Leads to",
    "score": "Weight",
}
_REASON_COLUMNS = _ITEM | {"contribution": "Adds", "share": "Share"}
_BASELINE_NAMES = {
    "buy it again": "Buy it again",
    "recent": "Recent best-sellers",
    "popular": "All-time best-sellers",
}
_WHAT = {"new": "items that are new to them", "repeat": "their repeats", "all": "all their items"}


def of_model(model: "Recommender", show_customers: bool) -> Story:
    """The page of a model."""
    firsts = model._fitted.histories.map(lambda block: block.users.head(_SAMPLE_USERS)).collect()
    lists = model.recommend(pl.concat(firsts).head(_SAMPLE_USERS).to_list(), n=_SAMPLE_OFFERS)
    story = _tested(model, 10, include_seen=False)
    rows = first_rows(model, "What goes with the most popular items", _NEIGHBOR_COLUMNS)
    sections = [*story.sections, *_samples(model, lists.table, show_customers), rows]
    detail = story.detail if story.finding else ""
    return replace(story, finding=story.finding or model.headline, detail=detail, sections=sections)


def of_lists(lists: "Recommendations", show_customers: bool) -> Story:
    """The page of offers."""
    if not len(lists):
        return nothing_found(_TOPIC, lists)
    items, users, model = tallies.offered_items(lists), tallies.count_lists(lists), lists._model
    story = Story(_TOPIC, "")
    if model is not None and users > 1 and "users served" not in lists.summary.counts:
        story = _tested(model, lists._request.n, include_seen=lists._request.include_seen)
    sections = [*story.sections]
    if model is not None:
        best = lists._tables.map(lambda table: table.filter(pl.col("rank") <= _SAMPLE_OFFERS))
        sample = best.map(lambda table: table.head(_SAMPLE_USERS * _SAMPLE_OFFERS)).collect()
        sections += _samples(model, steps.concat(sample), show_customers)
    if users > 1:
        *_, name, count = items.row(0)
        note = f"For how many users. In all, the lists hold {counted(len(items), 'item')}."
        sections.append(Section("The items offered most", note, [tallies.commonest(items)]))
        finding = f"{words.quoted(name)} is offered most, to {count:,} of {users:,} users."
    else:
        first = lists.preview(1).row(0, named=True)
        user = f"user {words.name(first['user'])}" if show_customers else "this user"
        finding = f"The best offer for {user} is {words.quoted(first.get('label', first['item']))}."
    if show_customers or users == 1:
        columns = {"user": "User"} if show_customers else {}
        sections.append(first_rows(lists, "The first offers", columns | _LIST_COLUMNS))
    detail = f"{counted(len(lists), 'offer')} for {counted(users, 'user')}. {story.detail}".strip()
    return replace(story, finding=story.finding or finding, detail=detail, sections=sections)


def of_evaluation(found: "Evaluation") -> Story:
    """The page of an evaluation."""
    story = _judged(found)
    rows = found.table.select(
        Items=pl.col("target").replace_strict(TARGETS),
        Method=pl.col("method").replace(_BASELINE_NAMES),
        nDCG="ndcg",
        **{name.title(): name for name in ("precision", "recall", "coverage")},
    )
    styles = dict.fromkeys(["Precision", "Recall", "Coverage"], percent) | {"nDCG": "{:.4f}".format}
    table = Section("All measures", table=Table(rows, len(rows), styles), technical=True)
    return replace(story, sections=[*story.sections, table])


def _tested(model: "Recommender", n: int, *, include_seen: bool) -> Story:
    """The story of a test of the model's method on its own rows, with no finding if it failed."""
    try:
        return _judged(model._test(n, include_seen))
    except (InputError, LimitError) as error:
        reason = str(error).partition("\n")[0]
        return Story(_TOPIC, "", sections=[Section("Accuracy was not measured", reason)])


def _judged(found: "Evaluation") -> Story:
    verdict, n = found.verdict, found._n
    rows = found.table.filter(target=verdict.target)
    ours, theirs = (rows.filter(method=it).row(0, named=True) for it in verdict[1:3])
    figures = [
        (percent(ours["precision"]), f"of a user's {n:,} offers proved right"),
        (percent(theirs["precision"]), f"for {_BASELINE_NAMES[verdict.baseline].lower()}"),
        (percent(ours["coverage"]), "of all items get offered"),
        words.figure(verdict.users, "user tested", "users tested"),
    ]
    note = "The share of all items that is offered to at least one of the tested users."
    shares = [(row, Bar(row["coverage"], percent(row["coverage"]))) for row in rows.to_dicts()]
    coverage = Section("Coverage of the catalogue", note, [_bars(shares, whole=1)], technical=True)
    sections = [*(_accuracy(found, each) for each in found.verdicts.values()), coverage]
    return Story(_TOPIC, _finding(found, verdict), _how(found), figures, sections)


def _finding(found: "Evaluation", verdict: Verdict) -> str:
    methods = found.table.filter(~pl.col("method").is_in(list(BASELINES)))["method"]
    is_ours = verdict.method == "auto" or methods.n_unique() == 1
    who = "the offers" if is_ours else f"offers by {verdict.method}"
    baseline = BASELINES[verdict.baseline]
    if verdict.outcome == "ties":
        how = f"are not clearly better than {baseline}"
    elif verdict.outcome == "loses":
        how = f"do worse than {baseline}, by {percent(1 - verdict.ratio)}"
    elif not verdict.baseline_ndcg:
        how = f"beat {baseline}, which found nothing"
    elif verdict.ratio >= 1.5:
        how = f"score {words.short(verdict.ratio, 2)} times as high as {baseline}"
    else:
        how = f"score {percent(verdict.ratio - 1)} higher than {baseline}"
    return f"On {TARGETS[verdict.target]}, {who} {how}."


def _how(found: "Evaluation") -> str:
    if isinstance(found._split, TimeSplit) and found._calendar:
        cut = found._calendar.spell(found._split.cut)
        how = f"The model saw the rows up to {cut}, and was tested on the rest."
    elif found._split:
        how = (
            "Some of each user's items were hidden at random. That is easier than to foresee"
            " next month, which a column of times would test."
        )
    else:
        how = "The test rows were hidden from the methods."
    if overlap := found.summary.counts.get("overlapping test rows"):
        how += f" The training rows overlap {counted(overlap, 'test row')}."
    if (share := found._share) < 1:
        how += f" The test used {percent(share)} of the users, so the model itself knows more."
    return how


def _accuracy(found: "Evaluation", verdict: Verdict) -> Section:
    bars = [
        (row, Bar(row["ndcg"], f"{row['ndcg']:.3f}", interval=(row["ndcg_low"], row["ndcg_high"])))
        for row in found.table.filter(target=verdict.target).to_dicts()
    ]
    note = (
        f"How well {found._n:,} offers for each of"
        f" {counted(verdict.users, 'user')} foresee {_WHAT[verdict.target]}, as nDCG with its 95%"
        " interval. A perfect list scores 1."
    )
    if verdict is not found.verdict:
        note = f"{_finding(found, verdict)} {note}"
    if verdict.target == "repeat" and found.verdict.target == "new":
        note += " A list holds repeats only if they are asked for."
    return Section(f"Accuracy on {TARGETS[verdict.target]}", note, [_bars(bars)])


def _bars(rows: list[tuple[dict[str, Any], Bar]], whole: float = 0) -> Bars:
    is_alone = sum(row["method"] not in BASELINES for row, _ in rows) == 1

    def labelled(name: str, bar: Bar) -> tuple[Label, Bar]:
        text = _BASELINE_NAMES.get(name, "The offers" if is_alone or name == "auto" else name)
        return Label(text), bar._replace(color=GREY if name in BASELINES else BLUE)

    return Bars([labelled(row["method"], bar) for row, bar in rows], (), whole)


def _samples(model: "Recommender", offers: pl.DataFrame, show_customers: bool) -> list[Section]:
    def reason(offer: dict[str, Any]) -> str:
        if offer["source"] == "popular":
            return "because it is popular"
        owned = model.explain(str(offer["user"]), str(offer["item"])).table
        if owned["item"].to_list() == [offer["item"]]:
            return "because it was bought before"
        names = [words.quoted(name) for name in _names(owned, "item").head(_REASONS)]
        if len(owned) > _REASONS:
            names.append(counted(len(owned) - _REASONS, "other"))
        return f"because of {words.listed(names)}" if names else "by the model"

    def card(letter: str, rows: pl.DataFrame) -> Card:
        pairs = zip(_names(rows, "item"), rows.rows(named=True), strict=True)
        facts = [(words.name(name), reason(offer)) for name, offer in pairs]
        return Card(f"User {words.name(rows['user'][0]) if show_customers else letter}", facts)

    cards = list(map(card, "ABCD", offers.partition_by("user", maintain_order=True)))
    note = "A few users' best offers, and the items of their own that count most for each."
    return (
        [Section("What is offered, and why", note, cards=cards, style="reasons")] if cards else []
    )


def _names(table: pl.DataFrame, column: str, label: str = "label") -> pl.Series:
    return table[label if label in table else column]


def _scores(names: pl.Series, scores: pl.Series) -> Bars:
    pairs = zip(names, scores, strict=True)
    return Bars([(Label(words.name(name)), Bar(it, words.short(it))) for name, it in pairs])


def of_neighbors(found: "Neighbors") -> Story:
    """The page of similar items."""
    topic = "Which items go together?"
    if not len(found):
        return nothing_found(topic, found)
    rows = found.preview(SHOWN_ROWS)
    rows = rows.filter(pl.col("item") == rows["item"][0])
    item, others = words.quoted(_names(rows, "item")[0]), _names(rows, "neighbor", "neighbor_label")
    note = "The weight that having it gives to each other item."
    chart = Section(f"What goes with {item}", note, [_scores(others, rows["score"])])
    finding = f"{item} leads most strongly to {words.quoted(others[0])}."
    rest = first_rows(found, names=_NEIGHBOR_COLUMNS)
    return Story(topic, finding, found.headline, sections=[chart, rest])


def of_audience(found: "Audience", show_customers: bool) -> Story:
    """The page of an item's audience."""
    topic = "Who should get this offer?"
    if not len(found):
        return nothing_found(topic, found)
    rows = found.preview(SHOWN_ROWS)
    names = rows["user"] if show_customers else "Rank " + rows["rank"].cast(pl.String)
    chart = Section("The best scores", charts=[_scores(names, rows["score"])])
    return Story(topic, found.headline, sections=[chart])


def of_explanation(found: "Explanation", subject: str) -> Story:
    """The page of an explanation, whose user or cart is called `subject`."""
    topic, sentence = "Why this offer?", found._sentence(subject)
    if not len(found):
        return Story(topic, sentence)
    rows, item = found.preview(SHOWN_ROWS), words.quoted(found._item)
    names = _names(rows, "item")
    chart = Section(
        "What each item adds to the score", charts=[_scores(names, rows["contribution"])]
    )
    finding = f"For {subject}, {words.quoted(names[0])} counts most towards {item}."
    return Story(
        topic, finding, sentence, sections=[chart, first_rows(found, names=_REASON_COLUMNS)]
    )
