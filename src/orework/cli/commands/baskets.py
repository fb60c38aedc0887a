"""`orework itemsets`, `orework rules` and `orework hadoop apriori`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

import orework
from orework.baskets.params import (
    FollowUpParams,
    FormParams,
    ItemsetParams,
    RuleParams,
    ScopeParams,
    SequenceParams,
)
from orework.cli.flags import Flags, Given
from orework.cli.job import Job, ModelJob, TableJob
from orework.errors import ParameterError
from orework.orders.params import OrderParams
from orework.params import LimitParams

if TYPE_CHECKING:
    from orework.results.result import Result

Columns = Annotated[Given, Flags(OrderParams, ScopeParams, FormParams)]


def itemsets(
    *, columns: Columns, options: Annotated[Given, Flags(ItemsetParams)], job: TableJob
) -> None:
    """Find the sets of items that often share a basket.

    Example:
        orework itemsets orders.csv --basket order --item product --top 20 --min-size 2
    """
    found = job.mine(orework.frequent_itemsets, **columns, **options)
    job.report(found, found.passes)


def rules(
    *,
    columns: Columns,
    options: Annotated[Given, Flags(RuleParams, SequenceParams)],
    then: Annotated[Given, Flags(FollowUpParams)],
    job: ModelJob,
) -> None:
    """Find rules such as: who buys pasta also buys sauce.

    Example:
        orework rules orders.csv --basket order --item product -o rules.xlsx
    """
    follow_up = FollowUpParams(**then)
    if follow_up.compare and not columns.keys() & {"by", "groups", "every"}:
        raise ParameterError("compare= needs groups to compare.\nAdd by= or every=.")
    if follow_up.validate is not None:
        job.check_apart_from(follow_up.validate)

    def mine(data: str, **more: Any) -> "Result":
        found = orework.association_rules(data, **columns, **options, **more)
        if follow_up.validate is not None:
            return found.validate(follow_up.validate, **more)
        if not follow_up.compare:
            return found
        comparison = found.compare(follow_up.group)
        job.keep(found)
        return comparison

    job.report(job.mine(mine))


def apriori(
    job: Job,
    prefix: Annotated[
        str, Argument(metavar="PREFIX", help="Pass 1 goes to the folder PREFIX1, and so on.")
    ],
    passes: Annotated[int, Argument(metavar="PASSES", help="The most items in a set.")],
    min_support: Annotated[
        float, Argument(metavar="MINSUP", help="The share of baskets that must hold a set.")
    ],
    transactions: Annotated[
        int | None, Argument(metavar="TRANSACTIONS", help="The number of baskets, as a check.")
    ] = None,
    *,
    options: Annotated[Given, Flags(FormParams, LimitParams)],
) -> None:
    """Find frequent itemsets level by level, and write a folder for each pass.

    Example:
        orework hadoop apriori baskets.txt out/pass 3 0.5
    """
    from orework.hadoop.apriori import run_apriori

    found = job.mine(
        run_apriori, prefix, passes, min_support, transactions, overwrite=job.overwrite, **options
    )
    job.report(found, found.passes)
