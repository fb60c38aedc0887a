"""A Hadoop cluster on loopback: two NameNodes, a DataNode, a ResourceManager and a NodeManager.

As on a real cluster, permissions are checked, the daemons' account is not the user's, and
containers have no home folder to write in.
"""

import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path
from xml.sax.saxutils import escape

from tests.cluster.processes import LOOPBACK, free_ports, serving

JARS = Path(__file__).parents[2] / ".tools" / "hadoop"
SERVICE = "shop"
EXECUTOR = "org.apache.spark.executor.YarnCoarseGrainedExecutorBackend"
NAMENODES = ("first", "second")
# These JVMs are short-lived and share few cores, so a quick start matters more than peak speed.
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"

_NAMENODE = "hdfs.server.namenode.NameNode"
_LOGGING = """
log4j.rootLogger=INFO,out
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.layout=org.apache.log4j.SimpleLayout
"""


class Cluster:
    """The daemons, and the folder `conf` that leads clients to them."""

    def __init__(self, folder, stack):
        self.folder, self.conf, self._stack = folder, folder / "conf", stack
        self._addresses = (f"{LOOPBACK}:{port}" for port in free_ports(16))
        self.rpc = {name: next(self._addresses) for name in NAMENODES}
        self.active, self._servers = None, {}
        self._configure()

    def start(self):
        (self.folder / "edits").mkdir()
        self._run(_NAMENODE, "-format", "-force", namenode="first")
        shutil.copytree(self.folder / "name-first", self.folder / "name-second")
        namenodes = [self._serve(name, _NAMENODE, namenode=name) for name in NAMENODES]
        datanode = self._serve("datanode", "hdfs.server.datanode.DataNode")
        manager = self._serve("resources", "yarn.server.resourcemanager.ResourceManager")
        manager.wait_for("Transitioned to active state")
        node = self._serve("node", "yarn.server.nodemanager.NodeManager")
        for namenode in namenodes:
            namenode.wait_for("Starting services required for standby state")
        self.activate("first")
        datanode.wait_for("Acknowledging ACTIVE Namenode")
        node.wait_for("Registered with ResourceManager")

    def processes(self):
        return [server.process for server in self._servers.values()]

    def kill_active_namenode(self):
        self._servers.pop(self.active).kill()

    def activate(self, name):
        self._run("hdfs.tools.DFSHAAdmin", "-transitionToActive", "--forceactive", name)
        self.active = name

    def set_quota(self, path, size):
        self._run("hdfs.tools.DFSAdmin", "-setSpaceQuota", str(size), path)

    def _java(self, main, namenode):
        return [
            *("java", "-Xmx512m", *QUICK_JVM.split(), f"-Dnamenode={namenode}"),
            *("--add-opens", "java.base/java.lang=ALL-UNNAMED", f"-Djava.io.tmpdir={self.folder}"),
            *(
                "-cp",
                f"{self.conf}:{self.folder / 'logging'}:{JARS}/*",
                f"org.apache.hadoop.{main}",
            ),
        ]

    def _environment(self):
        java_home = Path(shutil.which("java")).resolve().parents[1]
        return {"PATH": os.defpath + f":{java_home}/bin", "JAVA_HOME": str(java_home)}

    def _run(self, main, *arguments, namenode="first"):
        command = [*self._java(main, namenode), *arguments]
        done = subprocess.run(command, env=self._environment(), capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def _serve(self, name, main, namenode="first"):
        server = serving(
            self._java(main, namenode), self.folder / f"{name}.log", self._environment()
        )
        self._servers[name] = self._stack.enter_context(server)
        return self._servers[name]

    def _configure(self):
        (self.folder / "logging").mkdir()
        (self.folder / "logging" / "log4j.properties").write_text(_LOGGING)
        self.conf.mkdir()
        core = {
            "fs.defaultFS": f"hdfs://{SERVICE}",
            "fs.permissions.umask-mode": "027",
            "hadoop.tmp.dir": self.folder / "tmp",
            "ipc.client.connect.retry.interval": 200,
        }
        queue = {
            "yarn.scheduler.capacity.root.queues": "default",
            "yarn.scheduler.capacity.root.default.capacity": 100,
            "yarn.scheduler.capacity.maximum-am-resource-percent": 1.0,
        }
        _write_settings(self.conf / "core-site.xml", core)
        _write_settings(self.conf / "hdfs-site.xml", self._hdfs_settings())
        _write_settings(self.conf / "yarn-site.xml", self._yarn_settings())
        _write_settings(self.conf / "capacity-scheduler.xml", queue)

    def _hdfs_settings(self):
        failover = "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
        settings = {
            "dfs.nameservices": SERVICE,
            f"dfs.ha.namenodes.{SERVICE}": ",".join(NAMENODES),
            f"dfs.client.failover.proxy.provider.{SERVICE}": failover,
            # Hadoop fills these in from each JVM's -Dnamenode.
            "dfs.ha.namenode.id": "${namenode}",
            "dfs.namenode.name.dir": f"file://{self.folder}/name-${{namenode}}",
            "dfs.namenode.shared.edits.dir": f"file://{self.folder}/edits",
            "dfs.datanode.data.dir": f"file://{self.folder}/data",
            "dfs.datanode.hostname": LOOPBACK,
            "dfs.replication": 1,
            "dfs.blocksize": 1 << 20,
            "dfs.heartbeat.interval": "1s",
            "dfs.namenode.safemode.extension": 0,
        }
        for name, address in self.rpc.items():
            settings[f"dfs.namenode.rpc-address.{SERVICE}.{name}"] = address
            settings[f"dfs.namenode.http-address.{SERVICE}.{name}"] = next(self._addresses)
        for port in ("address", "http.address", "ipc.address"):
            settings[f"dfs.datanode.{port}"] = next(self._addresses)
        return settings

    def _yarn_settings(self):
        settings = {
            "yarn.resourcemanager.hostname": LOOPBACK,
            "yarn.resourcemanager.webapp.address": next(self._addresses),
            "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 200,
            "yarn.nodemanager.hostname": LOOPBACK,
            "yarn.nodemanager.local-dirs": self.folder / "containers",
            "yarn.nodemanager.log-dirs": self.folder / "container-logs",
            "yarn.nodemanager.user-home-dir": os.devnull,
            "yarn.nodemanager.resource.memory-mb": 16384,
            "yarn.nodemanager.pmem-check-enabled": "false",
            "yarn.nodemanager.vmem-check-enabled": "false",
            "yarn.nodemanager.container-monitor.enabled": "false",
            "yarn.nodemanager.disk-health-checker.enable": "false",
            "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage": 100,
        }
        for port in ("address", "scheduler.address", "resource-tracker.address", "admin.address"):
            settings[f"yarn.resourcemanager.{port}"] = next(self._addresses)
        for port in ("address", "localizer.address", "webapp.address"):
            settings[f"yarn.nodemanager.{port}"] = next(self._addresses)
        return settings


@contextmanager
def running_cluster(folder):
    with ExitStack() as stack:
        cluster = Cluster(folder, stack)
        cluster.start()
        yield cluster


def _write_settings(path, settings):
    properties = (
        f"  <property><name>{name}</name><value>{escape(str(value))}</value></property>\n"
        for name, value in settings.items()
    )
    path.write_text(f"<configuration>\n{''.join(properties)}</configuration>\n")
