"""Each way to come by a session: spark-submit, a user's own, Spark Connect, and the command."""

import io
import os
import re
import shlex
import site
import subprocess
import sys
import threading
import venv
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pytest

from tests.cluster.commands import COMMANDS, FILES
from tests.cluster.daemons import EXECUTOR
from tests.cluster.miners import INPUTS, MINERS, assert_as_local
from tests.cluster.processes import LOOPBACK, descendants, free_ports, serving, wait_until

HERE = Path(__file__).parent
CHECKOUT = HERE.parents[1]
PROGRAMS = Path(sys.executable).parent


def run(command, status=0, cwd=None, **changes):
    """Run a command with these variables changed. One that is None is unset."""
    done = subprocess.run(
        command, cwd=cwd, env=environment(**changes), capture_output=True, text=True, timeout=1800
    )
    assert done.returncode == status, (done.stdout + done.stderr)[-6000:]
    return done


def environment(**changes):
    activated = {"PATH": f"{PROGRAMS}:{os.environ['PATH']}"}
    return {name: str(it) for name, it in (os.environ | activated | changes).items() if it}


def orework(name, folder):
    return [PROGRAMS / "orework", *COMMANDS[name].replace("@", str(folder)).split()]


def check_job(launcher, folder, names, **changes):
    for name in {"baskets", *names}:
        INPUTS[name].write_parquet(content := io.BytesIO())
        folder.put({f"{name}.parquet": content.getvalue()})
    run([*launcher, HERE / "job.py", str(folder), *names], **changes)
    files = folder.files()
    for name in names:
        parts = [it for path, it in files.items() if path.startswith(f"out/{name}.parquet/part")]
        assert_as_local(name, pl.read_parquet(parts), was_saved=True)


@pytest.fixture(scope="module")
def python_without_orework(tmp_path_factory):
    """It sees the dependencies, but not the link by which their environment finds orework."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(site.getsitepackages()[0])
    run([folder / "bin/python", "-c", "import polars, orework"], status=1, PYTHONPATH=None)
    return folder / "bin/python"


def test_spark_submit_runs_a_program_with_a_session_of_its_own(folder):
    submit = [PROGRAMS / "spark-submit", "--master", "yarn", "--deploy-mode", "cluster"]
    submit += ["--num-executors", "1", "--py-files", HERE / "miners.py"]
    submit += ["--conf", f"spark.pyspark.python={sys.executable}"]
    check_job(submit, folder, ["baskets"])


@contextmanager
def connect_server(master, python, log):
    """Gives the variables of a client, which has no Java."""
    [port] = free_ports(1)
    command = [PROGRAMS / "spark-submit", "--master", master]
    command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    command += ["--conf", f"spark.connect.grpc.binding.address={LOOPBACK}"]
    command += ["--conf", f"spark.connect.grpc.binding.port={port}"]
    with serving(command, log, environment(PYSPARK_PYTHON=python, PYTHONPATH=None)) as server:
        server.wait_for("Spark Connect server started")
        yield {"SPARK_REMOTE": f"sc://{LOOPBACK}:{port}", "PATH": PROGRAMS, "JAVA_HOME": None}


def test_every_miner_runs_over_spark_connect(folder, tmp_path, python_without_orework):
    with connect_server("local[2]", python_without_orework, tmp_path / "log") as client:
        check_job([sys.executable], folder, list(MINERS), **client)
        folder.put(FILES)
        run([*orework("apriori", folder), "--master", client.pop("SPARK_REMOTE")], **client)
    assert "out/pass1/_SUCCESS" in folder.files()


@pytest.mark.slow
def test_killing_an_executor_behind_spark_connect(folder, tmp_path, python_without_orework):
    """Communities take the most rounds, and cut their lineage on the way."""
    log, others, jobs_at_loss = tmp_path / "log", set(descendants(EXECUTOR)), []

    def jobs():
        return log.read_text().count("Got job")

    def kill_on_the_way():
        wait_until(lambda: jobs() >= 15, seconds=1800)
        (set(descendants(EXECUTOR)) - others).pop().kill()
        jobs_at_loss.append(jobs())

    with connect_server("yarn", python_without_orework, log) as client:
        threading.Thread(target=kill_on_the_way, daemon=True).start()
        check_job([sys.executable], folder, ["communities"], **client)
    assert "Lost executor" in log.read_text()
    assert jobs_at_loss[0] < jobs()


def test_yarn_without_its_settings_says_what_to_set(tmp_path):
    command = [*orework("itemsets", tmp_path), "--master", "yarn"]
    done = run(command, status=2, HADOOP_CONF_DIR=None, YARN_CONF_DIR=None)
    assert "Set HADOOP_CONF_DIR" in done.stderr


@pytest.mark.slow
def test_the_manuals_way_to_ship_the_dependencies(folder, tmp_path):
    page = (CHECKOUT / "docs/clusters.md").read_text()
    script = re.search(r"```bash\n(python3 -m venv .*?)```", page, re.DOTALL)[1]
    script = script.replace('".[', f'"{CHECKOUT}[').replace(
        "hdfs:///shop", shlex.quote(str(folder))
    )
    # Only the archive is left for the executors, which also have nowhere to keep their kernels.
    script = script.replace("\norework ", "\nrm -r environment\norework ").rstrip()
    script += " --conf spark.executorEnv.NUMBA_CACHE_DIR= --conf spark.executor.instances=1"
    folder.put(FILES)
    run(["bash", "-ec", script], cwd=tmp_path)
    parts = [it for path, it in folder.files().items() if path.startswith("rules.parquet/part")]
    assert ["item1"] in pl.read_parquet(parts)["antecedent"].to_list()


def test_a_process_that_has_used_hdfs_can_fork_as_pyspark_does(folder):
    folder.put(FILES)
    program = f"""
import os, signal, orework
os.register_at_fork(after_in_child=lambda: signal.alarm(20))  # Ahead of fsspec's own handler.
orework.extract("{folder}/orders.csv")
if os.fork():
    assert os.wait()[1] == 0
"""
    run([sys.executable, "-c", program])
