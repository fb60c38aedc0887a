"""`orework communities`, `orework hadoop pscan` and `orework hadoop adjacency`"""

from typing import Annotated

from typer import Argument

import orework
from orework.cli.flags import Flags, Given
from orework.cli.job import GraphJob, Job
from orework.communities.params import CommunityParams, EdgeParams, PscanParams
from orework.orders.params import OrderParams


def communities(
    options: Annotated[Given, Flags(EdgeParams, CommunityParams, OrderParams)], job: GraphJob
) -> None:
    """Find who belongs together in a network, or the families of products in order lines.

    Example:
        orework communities calls.csv --source caller --target called -o calls.graphml
    """
    found = job.mine(orework.find_communities, **options)
    job.report(found, None if job.quiet else found.overview())


def pscan(
    job: Job,
    folder: Annotated[str, Argument(metavar="OUTPUT", help="The folder for the communities.")],
    options: Annotated[Given, Flags(PscanParams)],
    diameter: Annotated[
        int | None, Argument(metavar="DIAMETER", help="Not needed: the job runs until it is done.")
    ] = None,
) -> None:
    """Find communities in adjacency lists or an edge list, and write a line for each.

    Example:
        orework hadoop pscan graph.txt out --epsilon 0.7
    """
    from orework.hadoop.pscan import run_pscan

    job.report(job.mine(run_pscan, folder, **options, overwrite=job.overwrite))


def adjacency(
    job: Job,
    path: Annotated[
        str, Argument(metavar="OUTPUT", help="The file for the lists. On Spark, a folder.")
    ],
) -> None:
    """Turn an edge list into adjacency lists, with lines such as: 1 2,6.

    Example:
        orework hadoop adjacency edges.txt graph.txt
    """
    from orework.hadoop.pscan import run_adjacency

    job.check_apart_from(path)
    job.report(job.mine(run_adjacency, path, overwrite=job.overwrite))
