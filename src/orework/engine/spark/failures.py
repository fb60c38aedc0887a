"""Turns what fails in Spark into our errors."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException

from orework import errors
from orework.errors import EngineError, OreworkError
from orework.redaction import without_secrets

_OUR_ERROR = re.compile(r"orework\.errors\.(\w+): (.*)", re.DOTALL)
_NOISE = re.compile(r"\s|An error occurred while calling|.*Exception thrown in awaitResult")
_UNFIT_PYTHON = re.compile(
    r"ModuleNotFoundError: .*|Cannot run program \"[^\"]*\"|Python in worker has different version"
    r"|\[(PACKAGE_NOT_INSTALLED|UNSUPPORTED_PACKAGE_VERSION)\] .*"
)


@contextmanager
def our_errors() -> Iterator[None]:
    """Raise what failed in Spark as an `OreworkError`: the task's own, if it raised one."""
    try:
        with warnings.catch_warnings():
            # PySpark warns of pandas 3 on every Arrow call, though none of them uses pandas.
            warnings.filterwarnings("ignore", message=".*pandas.*", module="pyspark")
            yield
    except (PySparkException, Py4JError) as error:
        raise _translate(error) from error


def _translate(error: Exception) -> OreworkError:
    report = str(error)
    if found := _OUR_ERROR.search(report):
        message = re.split(r"\n\s*\n|\n\s+at ", found[2])[0].strip()
        return getattr(errors, found[1])(message)  # type: ignore[no-any-return]
    if isinstance(error, ImportError):
        return EngineError(
            f"Spark lacks a package: {report.rstrip('.')}.\n"
            'For Spark Connect, run: pip install "pyspark[connect]"'
        )
    if found := _UNFIT_PYTHON.search(report):
        return EngineError(
            f"The executors' Python cannot run orework: {found[0].rstrip('.')}.\n"
            "Set PYSPARK_PYTHON to one with its dependencies, or ship one: see docs/clusters.md."
        )
    if "JAVA_GATEWAY_EXITED" in report:
        return EngineError(
            "Spark's JVM ended as it started.\nCheck the master and the settings, and that Java is"
            " 17 or later. The command line shows the JVM's messages with --debug."
        )
    cause = "\n".join(line for line in report.strip().splitlines() if not _NOISE.match(line))
    return EngineError(f"Spark failed: {without_secrets(cause)[:600]}")
