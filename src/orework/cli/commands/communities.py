"""`orework communities`"""

from typing import Annotated

from typer import Option

import orework
from orework.cli.job import GraphJob
from orework.cli.shared_options import switch


def communities(
    *,
    source: Annotated[
        str | None, Option(metavar="COLUMN", help="One end of each edge. By default the first.")
    ] = None,
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="The other end. By default the second.")
    ] = None,
    epsilon: Annotated[
        float | None,
        Option(metavar="SHARE", help="The least similarity of a similar edge. By default chosen."),
    ] = None,
    mu: Annotated[
        int | None,
        Option(
            metavar="N",
            help="How many a core's similar neighbours and itself must number."
            " By default chosen, or 2 with --epsilon.",
        ),
    ] = None,
    assign_all: Annotated[
        bool, switch("--assign-all", help="Give hubs and outliers their neighbours' community.")
    ] = False,
    job: GraphJob,
) -> None:
    """Find who belongs together in a network, and the hubs and outliers between.

    Example:
        orework communities calls.csv --source caller --target called -o calls.graphml
    """
    found = job.mine(
        orework.find_communities,
        source=source,
        target=target,
        epsilon=epsilon,
        mu=mu,
        assign_all=assign_all,
    )
    job.report(found, None if job.quiet else found.overview())
