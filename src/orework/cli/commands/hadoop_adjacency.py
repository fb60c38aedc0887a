"""`orework hadoop adjacency`"""

from typing import Annotated

from typer import Argument

from orework.cli.job import Job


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
