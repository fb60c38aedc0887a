"""`orework hadoop pscan`"""

from typing import Annotated

from typer import Argument, Option

from orework.cli.job import Job
from orework.cli.shared_options import switch


def pscan(
    job: Job,
    folder: Annotated[str, Argument(metavar="OUTPUT", help="The folder for the communities.")],
    diameter: Annotated[
        int | None, Argument(metavar="DIAMETER", help="Not needed: the job runs until it is done.")
    ] = None,
    epsilon: Annotated[
        float, Option(metavar="SHARE", help="The least similarity of an edge that is kept.")
    ] = 0.5,
    stages: Annotated[
        bool, switch("--stages", help="Also write OUTPUT-edges, OUTPUT-first and OUTPUT-last.")
    ] = False,
) -> None:
    """Find communities in adjacency lists or an edge list, and write a line for each.

    Example:
        orework hadoop pscan graph.txt out --epsilon 0.7
    """
    from orework.hadoop.pscan import run_pscan

    job.report(job.mine(run_pscan, folder, epsilon=epsilon, stages=stages, overwrite=job.overwrite))
