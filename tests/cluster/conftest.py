"""One Hadoop cluster, and one Spark application on it, for as long as the tests run."""

import os
import signal
import threading
import uuid
from contextlib import suppress
from pathlib import Path

import pyspark
import pytest
from hdfs_native import Client

from orework.engine import start_spark
from tests.cluster.daemons import JARS, QUICK_JVM, running_cluster
from tests.cluster.folders import USER, Folder
from tests.cluster.processes import LOOPBACK, descendants, listening_addresses, wait_until

collect_ignore = ["job.py"]  # A program, which the search for doctests would run.

SPARK_DEFAULTS = {
    "spark.driver.host": LOOPBACK,
    "spark.driver.bindAddress": LOOPBACK,
    "spark.ui.enabled": "false",
    "spark.yarn.jars": f"local:{Path(pyspark.__file__).parent}/jars/*",
    "spark.executor.instances": 2,
    "spark.scheduler.minRegisteredResourcesRatio": 1,
    # In cluster mode the driver ignores its host setting, and goes by this variable.
    "spark.yarn.appMasterEnv.SPARK_LOCAL_IP": LOOPBACK,
    "spark.executorEnv.SPARK_LOCAL_IP": LOOPBACK,
    "spark.yarn.maxAppAttempts": 1,
    # The rest only saves time.
    "spark.yarn.report.interval": "200ms",
    "spark.yarn.scheduler.heartbeat.interval-ms": "500ms",
    **{f"spark.{it}.extraJavaOptions": QUICK_JVM for it in ("driver", "executor", "yarn.am")},
    **{
        f"spark.{where}.{name}": os.environ[name]
        for where in ("executorEnv", "yarn.appMasterEnv")
        for name in ("NUMBA_CACHE_DIR", "NUMBA_BOUNDSCHECK")
    },
}


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="Also run the slow cluster tests")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: runs only with --slow")


def pytest_sessionstart(session):
    def unwind(number, frame):
        session.shouldstop = "SIGTERM"  # A command under test would swallow the interrupt.
        raise KeyboardInterrupt

    # Without this, SIGTERM would end pytest and leave the daemons running.
    signal.signal(signal.SIGTERM, unwind)


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("--slow"):
        pytest.skip("Runs with: make test-cluster ARGS=--slow")


@pytest.fixture(scope="session")
def open_ports():
    """Every address that a process of ours has been seen to listen on."""
    seen, is_over = set(), threading.Event()

    def watch():
        while not is_over.wait(3):
            seen.update(listening_addresses(descendants()))

    threading.Thread(target=watch, daemon=True).start()
    yield seen
    is_over.set()


@pytest.fixture(autouse=True)
def only_on_loopback(open_ports, cluster):
    yield
    open_ports.update(listening_addresses(descendants()))
    assert [(address, port) for address, port in set(open_ports) if not address.is_loopback] == []


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, open_ports):
    """The running daemons. The environment is that of a user on a machine beside them."""
    assert JARS.exists(), "Hadoop has not been fetched. Run: make test-cluster"
    folder = tmp_path_factory.mktemp("cluster")
    with running_cluster(folder) as cluster, pytest.MonkeyPatch.context() as patch:
        defaults = "".join(f"{name} {value}\n" for name, value in SPARK_DEFAULTS.items())
        (folder / "spark").mkdir()
        (folder / "spark" / "spark-defaults.conf").write_text(defaults)
        for name in ("HADOOP_USER_NAME", "PYSPARK_PYTHON", "SPARK_HOME", "SPARK_REMOTE"):
            patch.delenv(name, raising=False)
        patch.setenv("HADOOP_CONF_DIR", str(cluster.conf))
        patch.setenv("YARN_CONF_DIR", str(cluster.conf))
        patch.setenv("SPARK_CONF_DIR", str(folder / "spark"))
        patch.setenv("SPARK_LOCAL_IP", LOOPBACK)

        administrator = Client()
        administrator.mkdirs(f"/user/{USER}", 0o755, create_parent=True)
        administrator.set_owner(f"/user/{USER}", USER)
        wait_until(lambda: takes_a_file(administrator), seconds=60)
        patch.setenv("HADOOP_USER_NAME", USER)
        yield cluster


def takes_a_file(client):
    """A NameNode knows of a DataNode a moment before it knows of its free space."""
    with suppress(RuntimeError):
        with client.create(f"/{uuid.uuid4().hex}") as file:
            file.write(b"ready")
        return True
    return False


@pytest.fixture
def folder(cluster):
    """An empty folder of the user's on HDFS."""
    return Folder(f"/user/{USER}/{uuid.uuid4().hex}")


@pytest.fixture(scope="session")
def yarn(cluster):
    """The session that `--master yarn` starts, with two executors."""
    # It loses an executor in each of several tests, and Spark would give up at the fourth.
    session = start_spark("yarn", {"spark.executor.maxNumFailures": "10"}).session
    yield session
    session.stop()
