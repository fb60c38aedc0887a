"""`orework extract`"""

import orework
from orework.cli.job import TableJob

EXAMPLE = "orework extract postgresql://ann@host/shop --query orders -o orders.parquet"


def extract(*, job: TableJob) -> None:
    """Copy a table, query or collection from a database, or any other input, to a file."""
    job.report(job.mine(orework.extract))
