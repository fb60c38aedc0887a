"""`orework itemsets`"""

from dataclasses import asdict
from typing import Annotated

from typer import Option

import orework
from orework.checks import DEFAULT_MAX_RESULTS
from orework.cli.commands.basket_options import BasketOptions, MaxResults
from orework.cli.job import TableJob
from orework.cli.shared_options import switch


def itemsets(
    *,
    baskets: BasketOptions,
    min_size: Annotated[int, Option(metavar="N", help="The fewest items in a set.")] = 1,
    top: Annotated[
        int | None, Option(metavar="N", help="Find the N most frequent sets, with no threshold.")
    ] = None,
    kind: Annotated[str, Option(metavar="NAME", help="all, closed or maximal.")] = "all",
    algorithm: Annotated[
        str, Option(metavar="NAME", help="auto, or apriori to see the work of each pass.")
    ] = "auto",
    sort: Annotated[bool, switch("--sort", help="Put the most frequent sets first.")] = False,
    max_results: MaxResults = DEFAULT_MAX_RESULTS,
    job: TableJob,
) -> None:
    """Find the sets of items that often share a basket.

    Example:
        orework itemsets orders.csv --basket order --item product --top 20 --min-size 2
    """
    found = job.mine(
        orework.frequent_itemsets,
        **asdict(baskets),
        min_size=min_size,
        top=top,
        kind=kind,
        algorithm=algorithm,
        sort=sort,
        max_results=max_results,
    )
    job.report(found, found.passes)
