"""`orework recommend`"""

from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import orework
from orework import checks
from orework.cli.commands.recommender_options import (
    FitOptions,
    LabelOptions,
    ListOptions,
    SplitOptions,
)
from orework.cli.job import ModelJob
from orework.cli.shared_options import list_option, switch
from orework.errors import ParameterError

if TYPE_CHECKING:
    from orework.recommender.model import Recommender
    from orework.recommender.results import Answer


_METHODS = "rp3beta (default), cosine, jaccard, llr, ease, cooccurrence or auto"


def recommend(
    *,
    n: Annotated[int, Option("-n", metavar="N", help="The length of each list.")] = 10,
    lists: ListOptions,
    explain: Annotated[
        list[str] | None,
        list_option("Show the owned items behind the score of user A for item B."),
    ] = None,
    similar: Annotated[
        list[str] | None, list_option("List the items that are most like these.")
    ] = None,
    method: Annotated[
        list[str] | None, list_option(f"{_METHODS}. Several, to evaluate.", panel="Method")
    ] = None,
    fit: FitOptions,
    labels: LabelOptions,
    evaluate: Annotated[
        bool,
        switch("--evaluate", help="Compare methods on held-out rows.", panel="Evaluation"),
    ] = False,
    split: SplitOptions,
    job: ModelJob,
) -> None:
    """Recommend items to each user, from the items that go with theirs.

    Example:
        orework recommend ratings.csv --user userId --item movieId --rating rating -n 10
    """
    if evaluate:
        unused = asdict(lists) | {"explain": explain, "similar": similar, "save": job.save}
        _refuse(unused, "with evaluate=True")
        chosen = asdict(fit) | asdict(split) | ({"method": method} if method else {})
        job.report(job.mine(orework.evaluate_recommender, n=n, **chosen))
        return
    _refuse(asdict(split), "without evaluate=True")
    if method and len(method) > 1:
        raise ParameterError("A model has one method.\nTo compare several, pass evaluate=True.")
    ask = _question(checks.whole_number("n", n), lists, explain, similar)

    def fit_and_ask(data: str, **reading: Any) -> "Answer":
        chosen = asdict(fit) | asdict(labels) | reading
        model = orework.fit_recommender(data, method=method[0] if method else "rp3beta", **chosen)
        answer = ask(model)
        job.keep(model)
        return answer.following(model)

    job.report(job.mine(fit_and_ask))


def _question(
    n: int, lists: ListOptions, explain: list[str] | None, similar: list[str] | None
) -> Callable[["Recommender"], "Answer"]:
    """What to ask the model, checked before it is fitted."""
    if explain:
        _refuse(asdict(lists) | {"similar": similar}, "with explain=")
        if len(explain) != 2:
            raise ParameterError(f"explain is a user and an item, as in 1,318, but got {explain}.")
        return lambda model: model.explain(*explain)
    if similar:
        _refuse({"users": lists.users, "include_seen": lists.include_seen}, "with similar=")
        return lambda model: model.similar(similar, n=n, only=lists.only, exclude=lists.exclude)
    return lambda model: model.recommend(n=n, **asdict(lists))


def _refuse(given: dict[str, Any], case: str) -> None:
    for name, value in given.items():
        if value is not None and value is not False:
            raise ParameterError(f"{name}= does not apply {case}.\nLeave it out.")
