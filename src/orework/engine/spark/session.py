"""Starts a Spark session, and ships this package to its executors."""

import atexit
import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from orework import errors
from orework.engine.spark.failures import our_errors
from orework.errors import EngineError

_LOOPBACK = "127.0.0.1"

_sessions_with_package: "weakref.WeakSet[SparkSession]" = weakref.WeakSet()


def running_or_new(master: str | None, conf: Mapping[str, str]) -> SparkSession:
    """The running session, or else a new one with these settings."""
    with suppress(PySparkException):
        return SparkSession.active()
    return _start(master, conf)


def ship_package(session: SparkSession) -> None:
    """Let the session's executors import orework."""
    if session not in _sessions_with_package:
        session.addArtifact(_package_archive(), pyfile=True)
        _sessions_with_package.add(session)


def _start(master: str | None, conf: Mapping[str, str]) -> SparkSession:
    settings: dict[str, Any] = {"spark.ui.showConsoleProgress": "false", "spark.log.level": "OFF"}
    master = master or conf.get("spark.master")
    # Under spark-submit, or with a Connect server named, the place to run is already chosen.
    is_chosen = "PYSPARK_GATEWAY_PORT" in os.environ or "SPARK_REMOTE" in os.environ
    if master is None and not is_chosen:
        master = "local[*]"
    if master is not None:
        settings["spark.master"] = master
    if master is not None and master.startswith("local"):
        os.environ.setdefault("SPARK_LOCAL_IP", _LOOPBACK)
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        settings |= {
            "spark.driver.host": _LOOPBACK,
            "spark.driver.bindAddress": _LOOPBACK,
            "spark.ui.enabled": "false",
            "spark.driver.memory": "4g",
            "spark.driver.maxResultSize": "0",
        }
    if not (is_chosen or shutil.which("java") or "JAVA_HOME" in os.environ):
        raise EngineError("Spark needs Java 17 or later, and none was found.\nSet JAVA_HOME.")
    with our_errors():
        return (
            SparkSession.builder.appName("orework").config(map={**settings, **conf}).getOrCreate()
        )


@cache
def _package_archive() -> str:
    """A zip file of this package, which lasts as long as the process."""
    package = Path(errors.__file__).parent
    if package.parent.is_file():
        return str(package.parent)
    folder = tempfile.mkdtemp(prefix="orework-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return shutil.make_archive(f"{folder}/{Path(folder).name}", "zip", package.parent, package.name)
