"""`orework hadoop itemcf`"""

from typing import Annotated

from typer import Argument, Option

from orework.checks import DEFAULT_MAX_RESULTS
from orework.cli.job import Job


def itemcf(
    job: Job,
    by_user: Annotated[str, Argument(metavar="DIR1", help="For the ratings by user.")],
    pairs: Annotated[str, Argument(metavar="DIR2", help="For the counts of each pair of items.")],
    shares: Annotated[str, Argument(metavar="DIR3", help="For those counts, normalised.")],
    products: Annotated[str, Argument(metavar="DIR4", help="For their products with ratings.")],
    sums: Annotated[str, Argument(metavar="DIR5", help="For the sums, which are the scores.")],
    max_results: Annotated[
        int, Option(metavar="N", help="Stop with an error rather than write more products.")
    ] = DEFAULT_MAX_RESULTS,
) -> None:
    """Score items by co-occurrence, from lines of user,item,rating, in five jobs.

    Example:
        orework hadoop itemcf ratings.txt by-user pairs shares products sums
    """
    from orework.hadoop.itemcf import run_itemcf

    folders = [by_user, pairs, shares, products, sums]
    job.report(job.mine(run_itemcf, folders, max_results=max_results, overwrite=job.overwrite))
