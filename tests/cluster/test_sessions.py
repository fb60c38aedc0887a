"""Each way to come by a session: spark-submit, a user's own, Spark Connect, and the command."""

import io
import os
import re
import shlex
import site
import subprocess
import sys
import venv
from pathlib import Path

import polars as pl
import pytest

from tests.cluster.commands import COMMANDS, FILES
from tests.cluster.miners import INPUTS, MINERS, assert_as_local
from tests.cluster.processes import LOOPBACK, free_ports, serving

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
        assert_as_local(name, pl.read_parquet(parts))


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


def test_every_miner_runs_over_spark_connect(folder, tmp_path, python_without_orework):
    [port] = free_ports(1)
    server = [PROGRAMS / "spark-submit", "--master", "local[2]"]
    server += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    server += ["--conf", f"spark.connect.grpc.binding.address={LOOPBACK}"]
    server += ["--conf", f"spark.connect.grpc.binding.port={port}"]
    settings = environment(PYSPARK_PYTHON=python_without_orework, PYTHONPATH=None)
    # The client has no Java.
    client, url = {"PATH": PROGRAMS, "JAVA_HOME": None}, f"sc://{LOOPBACK}:{port}"
    with serving(server, tmp_path / "server.log", settings) as running:
        running.wait_for("Spark Connect server started")
        check_job([sys.executable], folder, list(MINERS), SPARK_REMOTE=url, **client)
        folder.put(FILES)
        run([*orework("adjacency", folder), "--master", url], **client)
    assert "out/lists/_SUCCESS" in folder.files()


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
