"""Starts a Spark session, and ships this package to its executors."""

import atexit
import os
import shutil
import sys
import tempfile
import weakref
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from orework.engine.spark.failures import our_errors
from orework.errors import EngineError
from orework.kernels import jit

_KERNEL_BYTES = 24 << 20
_LOOPBACK = "127.0.0.1"
_QUIET = {"spark.ui.showConsoleProgress": "false", "spark.log.level": "OFF"}
_ON_ONE_MACHINE = {
    "spark.driver.host": _LOOPBACK,
    "spark.driver.bindAddress": _LOOPBACK,
    "spark.ui.enabled": "false",
    "spark.driver.memory": "4g",
    "spark.driver.maxResultSize": "0",
}

_sessions_with_package: "weakref.WeakSet[SparkSession]" = weakref.WeakSet()


def running_or_new(master: str | None, conf: Mapping[str, str]) -> SparkSession:
    """The running session, or else a new one with these settings."""
    with suppress(PySparkException):
        return SparkSession.active()
    master = master or conf.get("spark.master")
    conf = {name: value for name, value in conf.items() if name != "spark.master"}
    if master and master.startswith("sc://"):
        return _create({"spark.remote": master, **conf})
    # Under spark-submit, or with a Connect server named, someone else has chosen the settings.
    is_chosen = "spark.remote" in conf or {"PYSPARK_GATEWAY_PORT", "SPARK_REMOTE"} & set(os.environ)
    if is_chosen and not master:
        return _create(conf)
    return _launch(master or "local[*]", conf)


def ship_package(session: SparkSession) -> None:
    """Let the session's executors import orework."""
    if session in _sessions_with_package:
        return
    with our_errors():
        if hasattr(session, "sparkContext"):  # Before Spark 4, only Connect has artifacts.
            session.sparkContext.addPyFile(package_archive())
        else:
            session.addArtifact(package_archive(), pyfile=True)
    _sessions_with_package.add(session)


def _create(settings: Mapping[str, str]) -> SparkSession:
    with our_errors():
        return SparkSession.builder.config(map=dict(settings)).getOrCreate()


def _launch(master: str, conf: Mapping[str, str]) -> SparkSession:
    """A session whose driver starts on this machine."""
    if not (shutil.which("java") or "JAVA_HOME" in os.environ):
        raise EngineError("Spark needs Java 17 or later, and none was found.\nSet JAVA_HOME.")
    settings = {"spark.app.name": "orework", "spark.master": master, **_QUIET}
    # Only spark-submit reads this setting. A session that Python starts reads the variable.
    if python := conf.get("spark.pyspark.python"):
        os.environ["PYSPARK_PYTHON"] = python
    if master.startswith(("local", "yarn")):
        # Spark would run `python3`, but only this interpreter is known to have the dependencies.
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    if master.startswith("local"):
        os.environ.setdefault("SPARK_LOCAL_IP", _LOOPBACK)
        settings |= _ON_ONE_MACHINE
    try:
        return _create({**settings, **conf})
    except EngineError as error:
        # Asked only now, as Spark's own start-up script may set them.
        if master == "yarn" and not {"HADOOP_CONF_DIR", "YARN_CONF_DIR"} & set(os.environ):
            raise EngineError(
                "Spark does not know where YARN is.\n"
                "Set HADOOP_CONF_DIR to the folder that holds the cluster's yarn-site.xml."
            ) from error
        raise


@cache
def package_archive() -> str:
    """A zip of this package and its compiled kernels, which lasts as long as the process."""
    folder = Path(tempfile.mkdtemp(prefix="orework-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    path = folder / f"{folder.name}.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in _contents(files("orework"), "orework"):
            archive.writestr(name, content)
        for name, content in jit.newest_cached(_KERNEL_BYTES):
            archive.writestr(f"orework/{jit.SHIPPED}/{name}", content, compresslevel=1)
    return str(path)


def _contents(folder: Traversable, name: str) -> Iterator[tuple[str, bytes]]:
    """The files of a package, which may itself have come as a zip file or a wheel."""
    for entry in folder.iterdir():
        if entry.is_file():
            yield f"{name}/{entry.name}", entry.read_bytes()
        elif entry.name != "__pycache__":
            yield from _contents(entry, f"{name}/{entry.name}")
