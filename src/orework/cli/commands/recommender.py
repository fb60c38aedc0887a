"""`orework recommend` and `orework hadoop itemcf`"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

import orework
from orework.cli.flags import Flags, Given, refuse
from orework.cli.job import Job, ModelJob
from orework.errors import ParameterError
from orework.params import LimitParams
from orework.recommender.params import (
    ColumnParams,
    FitParams,
    LabelParams,
    ListParams,
    QuestionParams,
    SplitParams,
)

if TYPE_CHECKING:
    from orework.recommender.model.recommender import Recommender
    from orework.recommender.result import Answer


def recommend(
    *,
    lists: Annotated[Given, Flags(ListParams)],
    question: Annotated[Given, Flags(QuestionParams)],
    fit: Annotated[Given, Flags(ColumnParams, FitParams)],
    labels: Annotated[Given, Flags(LabelParams)],
    split: Annotated[Given, Flags(SplitParams)],
    job: ModelJob,
) -> None:
    """Recommend items to each user, from the items that go with theirs.

    Example:
        orework recommend ratings.csv --user userId --item movieId --rating rating -n 10
    """
    ListParams(**lists)  # A bad value is refused before the fit.
    if question.pop("evaluate", False):
        saving = ["save"] if job.save else []
        refuse([*question, *lists.keys() - {"n", "include_seen"}, *saving], "with evaluate=True")
        job.report(job.mine(orework.evaluate_recommender, **lists, **fit, **split))
        return
    refuse(split, "without evaluate=True")
    ask = _question(question | lists)

    def fit_and_ask(data: str, **reading: Any) -> "Answer":
        model = orework.fit_recommender(data, **fit, **labels, **reading)
        answer = ask(model)
        job.keep(model)
        return answer.following(model)

    job.report(job.mine(fit_and_ask))


def _question(given: Given) -> Callable[["Recommender"], "Answer"]:
    """What to ask the model, checked before it is fitted."""
    if explain := given.pop("explain", None):
        refuse(given.keys() - {"n"}, "with explain=")
        if len(explain) != 2:
            raise ParameterError(f"explain is a user and an item, as in 1,318, but got {explain}.")
        return lambda model: model.explain(*explain)
    if similar := given.pop("similar", None):
        refuse(given.keys() - {"n", "only", "exclude"}, "with similar=")
        return lambda model: model.similar(similar, **given)
    if item := given.pop("audience", None):
        refuse(given.keys() - {"n", "include_seen"}, "with audience=")
        return lambda model: model.audience(item, **given)
    return lambda model: model.recommend(**given)


def itemcf(
    job: Job,
    by_user: Annotated[str, Argument(metavar="DIR1", help="For the ratings by user.")],
    pairs: Annotated[str, Argument(metavar="DIR2", help="For the counts of each pair of items.")],
    shares: Annotated[str, Argument(metavar="DIR3", help="For those counts, normalised.")],
    products: Annotated[str, Argument(metavar="DIR4", help="For their products with ratings.")],
    sums: Annotated[str, Argument(metavar="DIR5", help="For the sums, which are the scores.")],
    limit: Annotated[Given, Flags(LimitParams)],
) -> None:
    """Score items by co-occurrence, from lines of user,item,rating, in five jobs.

    Example:
        orework hadoop itemcf ratings.txt by-user pairs shares products sums
    """
    from orework.hadoop.itemcf import run_itemcf

    folders = [by_user, pairs, shares, products, sums]
    job.report(job.mine(run_itemcf, folders, overwrite=job.overwrite, **limit))
