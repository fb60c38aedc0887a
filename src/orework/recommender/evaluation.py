"""`evaluate_recommender` and its result."""

from collections.abc import Iterable, Mapping
from typing import Any, Unpack

import numpy as np
import polars as pl

from orework import checks
from orework.engine import EngineChoice
from orework.engine.run import Run
from orework.errors import InputError, ParameterError
from orework.io.params import Reading
from orework.io.read import Data, open_source
from orework.public import public
from orework.recommender.coding import code_ratings
from orework.recommender.measures import Totals, Trial
from orework.recommender.methods import check_min_rating, choose_methods
from orework.recommender.reading import Columns, read_lines
from orework.recommender.splitting import Split, split_ratings
from orework.recommender.tuning import choose_method
from orework.results.result import Result
from orework.tables import steps
from orework.tables.steps import Tables

USUAL_METHODS = ("rp3beta", "cosine", "jaccard", "llr")


class Evaluation(Result):
    """How well each method finds the items that were held out.

    `.table` has a row for each `method` and a last one for `popular`, with `precision`, `recall`
    and `ndcg`, which are means over the users with a test item, and `coverage`.
    """

    @property
    def headline(self) -> str:
        *methods, popular = self.table["method", "ndcg"].rows()
        name, ndcg = max(methods, key=lambda method: method[1])
        return (
            f"{name} has an nDCG@{self.summary.settings['n']} of {ndcg:.4f}, against"
            f" {popular[1]:.4f} for popularity, over {self.summary.counts['test users']:,} users."
        )


@public()
def evaluate_recommender(
    data: Data,
    *,
    user: str | None = None,
    item: str | None = None,
    rating: str | None = None,
    time: str | None = None,
    quantity: str | None = None,
    min_rating: float | None = None,
    method: str | Iterable[str] = USUAL_METHODS,
    neighbors: int = 100,
    prune: str | None = None,
    alpha: float | None = None,
    beta: float | None = None,
    power: float | None = None,
    discount: float | None = None,
    shrink: float | None = None,
    regularization: float | None = None,
    n: int = 10,
    test: "Data | None" = None,
    split: str | None = None,
    test_share: float | None = None,
    seed: int = 0,
    engine: EngineChoice = None,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> Evaluation:
    """Compare methods, and plain popularity, by how many held-out likes their lists find.

    The options that are not described here are those of `fit_recommender`. Each setting goes to
    the methods that take it.

    Args:
        data: Rows of user and item.
        method: One method or several. `"auto"` tunes on the training rows alone.
        n: The length of each user's list.
        test: The rows to find, with the columns of `data`, all of which is then trained on.
        split: `"time"` holds out each user's latest items, and `"random"` those that `seed` picks.
            By default it is by time if a `time` column is named.
        test_share: The share of each user's items to hold out. By default 0.2.
        seed: Picks the items of a random split.

    Examples:
        >>> seen = {"user": [1, 1, 2, 3, 4], "item": ["jam", "tea", "tea", "oats", "oats"]}
        >>> later = {"user": [2], "item": ["jam"]}
        >>> found = evaluate_recommender(seen, test=later, method="cosine", n=1)
        >>> found.table["method", "recall"].rows()
        [('cosine', 1.0), ('popular', 0.0)]
    """
    methods = choose_methods(
        checks.as_list(method),
        neighbors=neighbors,
        prune=prune,
        alpha=alpha,
        beta=beta,
        power=power,
        discount=discount,
        shrink=shrink,
        regularization=regularization,
    )
    n, seed = checks.whole_number("n", n), checks.whole_number("seed", seed, least=0)
    how = _choose_split(split, test_share, seed, has_test=test is not None, has_time=bool(time))

    run = Run.start(data, engine, threads)
    with run.summary.phase("read"):
        source = open_source(data, run, reading)
        columns = Columns(user, item, rating, time, quantity).in_source(source)
        min_rating = check_min_rating(min_rating, columns)
        tables = read_lines(source, columns)
        if test is not None:
            tables = _with_test_rows(tables, test, columns, run, reading)
        dataset = code_ratings(tables, run, min_rating)
        trial = Trial(dataset, split_ratings(dataset, how, run.engine.threads), n, run.engine)
        _record(trial, how, run)

    rows = []
    for chosen in methods:
        with run.summary.phase(chosen.name):
            tuned = chosen
            if chosen.name == "auto":
                by_time = how.by_time if how else bool(time)
                tuned = choose_method(trial.training_part, by_time, seed, run)
            rows.append(_row(chosen.name, trial.measure(tuned), trial))
        run.summary.settings |= chosen.changes
    table = pl.DataFrame([*rows, _row("popular", trial.measure_popularity(), trial)])
    return Evaluation(run.engine.spread([table]), table.schema, len(table), run)


def _choose_split(
    split: str | None, test_share: float | None, seed: int, *, has_test: bool, has_time: bool
) -> Split | None:
    if has_test:
        if split is not None or test_share is not None:
            raise ParameterError("With test=, nothing is split.\nLeave out split= and test_share=.")
        return None
    usual = "time" if has_time else "random"
    by_time = checks.one_of("split", split or usual, ("time", "random")) == "time"
    if by_time and not has_time:
        raise ParameterError("A split by time needs the times.\nName their column with time=.")
    share = checks.share("test_share", 0.2 if test_share is None else test_share)
    return Split(by_time, float(share), seed)


def _with_test_rows(
    train: Tables, test: Data, columns: Columns, run: Run, reading: Mapping[str, Any]
) -> Tables:
    """The rows of both sides, with the same types, and marked by `is_test`."""
    held = read_lines(open_source(test, run, reading), columns)
    ours, theirs = steps.schema_of(train), steps.schema_of(held)
    types = {name: pl.String for name in ("user", "item") if ours[name] != theirs[name]}

    def marked(tables: Tables, is_test: bool) -> Tables:
        mark = [pl.col(name).to_physical().cast(float) for name in ours if name == "time"]
        return tables.map(lambda table: table.cast(types).with_columns(*mark, is_test=is_test))  # type: ignore[arg-type]

    return marked(train, False).chain(marked(held, True))


def _record(trial: Trial, split: Split | None, run: Run) -> None:
    if not trial.test_users:
        advice = "Raise test_share, or lower min_rating." if split else "Lower min_rating."
        raise InputError(f"No user has a liked item among the test rows.\n{advice}")
    summary = run.summary
    summary.counts |= {"items": int(trial.is_known.sum()), "test users": trial.test_users}
    summary.settings["n"] = trial.n
    if split is not None:
        how = {"split": "time"} if split.by_time else {"split": "random", "seed": split.seed}
        summary.settings |= how | {"test_share": split.share}
    if trial.dataset.min_rating is not None:
        summary.settings["min_rating"] = trial.dataset.min_rating


def _row(name: str, totals: Totals, trial: Trial) -> dict[str, Any]:
    return {
        "method": name,
        "precision": totals.hits / trial.n / totals.users,
        "recall": totals.recall / totals.users,
        "ndcg": totals.mean_ndcg,
        "coverage": np.count_nonzero(totals.is_offered) / np.count_nonzero(trial.is_known),
    }
