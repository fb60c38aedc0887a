"""`orework extract`"""

import orework
from orework.cli.job import TableJob


def extract(*, job: TableJob) -> None:
    """Copy a table, query or collection from a database, or any other input, to a file.

    Example:
        orework extract postgresql://ann@host/shop --query orders -o orders.parquet
    """
    job.report(job.mine(orework.extract))
