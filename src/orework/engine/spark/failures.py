"""Turns what fails in Spark into our errors."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException

from orework import errors
from orework.errors import EngineError, OreworkError

_OUR_ERROR = re.compile(r"orework\.errors\.(\w+): (.*)", re.DOTALL)


@contextmanager
def our_errors() -> Iterator[None]:
    """Raise what failed in Spark as an `OreworkError`: the task's own, if it raised one."""
    try:
        with warnings.catch_warnings():
            # PySpark warns of pandas 3 on every Arrow call, though none of them uses pandas.
            warnings.filterwarnings("ignore", message=".*pandas.*", module="pyspark")
            yield
    except (PySparkException, Py4JError) as error:
        raise _translate(str(error)) from error


def _translate(report: str) -> OreworkError:
    if found := _OUR_ERROR.search(report):
        message = re.split(r"\n\s*\n|\n\s+at ", found[2])[0].strip()
        return getattr(errors, found[1])(message)  # type: ignore[no-any-return]
    cause = "\n".join(line for line in report.strip().splitlines() if not line[:1].isspace())
    return EngineError(f"Spark failed: {cause[:600]}")
