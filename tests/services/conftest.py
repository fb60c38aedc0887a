"""Real servers on loopback, each in a temporary folder, for as long as the tests run."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import pymongo
import pytest

from tests.io.databases.contract import PASSWORD, SqlServer
from tests.services.storage import s3_server

LOGIN = f"ann:{quote(PASSWORD, safe='')}"
# PostgreSQL and MariaDB refuse to run as root.
UNPRIVILEGED = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


@pytest.fixture(scope="session", autouse=True)
def s3():
    """It starts before Spark does, so that the executors inherit the way to it."""
    with s3_server() as client:
        yield client


def program(name):
    debian = ["/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    found = shutil.which(name, path=os.pathsep.join([*debian, os.environ["PATH"]]))
    return found or pytest.fail(f"{name} was not found. Run: make test-services")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def scratch_folder():
    with tempfile.TemporaryDirectory(prefix="orework-server-") as folder:
        if UNPRIVILEGED:
            os.chown(folder, UNPRIVILEGED["user"], UNPRIVILEGED["group"])
        yield Path(folder)


def prepare(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, **UNPRIVILEGED)
    assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def serving(folder, command, probe, **account):
    """Run a server, from when `probe` first passes until the block ends."""
    log, deadline = folder / "server.log", time.monotonic() + 60
    with log.open("w") as file:
        server = subprocess.Popen(command, cwd=folder, stdout=file, stderr=file, **account)
    try:
        while True:
            try:
                probe()
                break
            except Exception:
                assert server.poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
        yield
    finally:
        server.terminate()
        try:
            server.wait(20)
        finally:
            server.kill()


@pytest.fixture(scope="session")
def postgresql():
    port = free_port()
    server = SqlServer(f"postgresql://{LOGIN}@127.0.0.1:{port}/postgres", "postgresql+psycopg")
    with scratch_folder() as folder:
        (folder / "password").write_text(PASSWORD)
        setup = "-D data -U ann --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync"
        prepare(folder, program("initdb"), *setup.split())
        # Dates and zones are set as unusually as a real server's may be.
        settings = ["-c", "DateStyle=German", "-c", "TimeZone=Asia/Kolkata", "-c", "fsync=off"]
        command = [program("postgres"), *f"-D data -h 127.0.0.1 -p {port} -k".split(), ""]
        with serving(folder, command + settings, lambda: server.run("SELECT 1"), **UNPRIVILEGED):
            yield server


@pytest.fixture(scope="session")
def mariadb():
    port = free_port()
    server = SqlServer(f"mariadb://{LOGIN}@127.0.0.1:{port}/shop", "mysql+pymysql")
    with scratch_folder() as folder:
        (folder / "start.sql").write_text(
            "CREATE DATABASE shop CHARACTER SET utf8mb4;\n"
            f"GRANT ALL ON shop.* TO ann@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';\n"
        )
        shared = ["--no-defaults", f"--datadir={folder}/data", "--skip-name-resolve"]
        prepare(folder, program("mariadb-install-db"), *shared, "--skip-test-db")
        command = [program("mariadbd"), *shared, "--bind-address=127.0.0.1", f"--port={port}"]
        command += [f"--socket={folder}/socket", f"--init-file={folder}/start.sql"]
        with serving(folder, command, lambda: server.run("SELECT 1"), **UNPRIVILEGED):
            yield server


@pytest.fixture(scope="session")
def mongodb():
    """The URL of an empty database."""
    port = free_port()
    url = f"mongodb://{LOGIN}@127.0.0.1:{port}/shop?authSource=admin"

    def add_first_user():
        with pymongo.MongoClient("127.0.0.1", port, serverSelectionTimeoutMS=500) as client:
            client.admin.command("createUser", "ann", pwd=PASSWORD, roles=["root"])

    with scratch_folder() as folder:
        options = f"--dbpath . --bind_ip 127.0.0.1 --port {port} --nounixsocket --auth"
        command = [program("mongod"), *options.split(), "--wiredTigerCacheSizeGB", "0.5"]
        with serving(folder, command, add_first_user):
            yield url
