"""`orework hadoop apriori`"""

from typing import Annotated

from typer import Argument

from orework.checks import DEFAULT_MAX_RESULTS
from orework.cli.commands.basket_options import LeadingId, MaxResults
from orework.cli.job import Job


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
    leading_id: LeadingId = None,
    max_results: MaxResults = DEFAULT_MAX_RESULTS,
) -> None:
    """Find frequent itemsets level by level, and write a folder for each pass.

    Example:
        orework hadoop apriori baskets.txt out/pass 3 0.5
    """
    from orework.hadoop.apriori import run_apriori

    found = job.mine(
        run_apriori,
        prefix,
        passes,
        min_support,
        transactions,
        leading_id=leading_id,
        max_results=max_results,
        overwrite=job.overwrite,
    )
    job.report(found, found.passes)
