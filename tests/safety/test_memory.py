"""Every miner stops with a `LimitError` before it passes a cap on memory."""

import ast
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

import orework as ow
from orework import cgroups, memory
from tests.safety.capped import MINERS, rows, write_cgroups

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has these caps")


@pytest.fixture(scope="module")
def orders(tmp_path_factory):
    rows(6_000_000).write_csv(path := tmp_path_factory.mktemp("capped") / "orders.csv")
    return path


def python(*arguments):
    checkout = Path(__file__).parents[2]
    return subprocess.run(
        [sys.executable, *arguments], cwd=checkout, capture_output=True, text=True
    )


def test_cgroup_v2_limits_come_from_every_ancestor(tmp_path):
    files = {"pod/job/memory.max": "max", "pod/memory.max": 900, "pod/job/cpu.max": "max 100000"}
    files |= {"pod/memory.stat": "anon 300\nfile 500\nshmem 20", "pod/cpu.max": "250000 100000"}
    [found] = cgroups.memory_limits(write_cgroups(tmp_path, 2, files))
    assert (found.limit, found.used(), cgroups.cpu_quota(tmp_path)) == (900, 320, 3)


def test_cgroup_v1_limits_come_from_every_ancestor(tmp_path):
    files = {"pod/job/memory.limit_in_bytes": 2**63 - 4096, "pod/memory.limit_in_bytes": 900}
    files |= {"pod/memory.stat": "rss 0\ntotal_cache 500\ntotal_rss 300\ntotal_shmem 20"}
    for group, quota in {"pod": 50_000, "pod/job": -1}.items():
        files |= {f"{group}/cpu.cfs_quota_us": quota, f"{group}/cpu.cfs_period_us": 100_000}
    [found] = cgroups.memory_limits(write_cgroups(tmp_path, 1, files))
    assert (found.limit, found.used(), cgroups.cpu_quota(tmp_path)) == (900, 320, 1)


def test_a_container_may_see_only_its_own_group(tmp_path):
    write_cgroups(tmp_path, 1, {"memory.limit_in_bytes": 900})
    mounts = tmp_path / "proc/self/mountinfo"
    mounts.write_text(mounts.read_text().replace(" / ", " /pod/job "))
    assert [each.limit for each in cgroups.memory_limits(tmp_path)] == [900]
    assert (cgroups.memory_limits(tmp_path / "none"), cgroups.cpu_quota(tmp_path)) == ([], None)


def test_a_growing_call_is_stopped_short_of_the_cap_and_the_next_one_runs():
    taken = []
    cap = memory.Cap(1 << 30, "a test", lambda: len(taken) << 20, margin=0.25)
    watchdog = memory.Watchdog([cap])

    def grow():
        taken.extend(range(1000))
        for _ in range(3000):
            time.sleep(0.01)

    with (
        pytest.raises(ow.LimitError, match=r"1\.1 GB that a test allows"),
        memory.guarded(watchdog),
    ):
        grow()
    taken.clear()
    with memory.guarded(watchdog):
        assert len(ow.extract({"n": [1]})) == 1


def test_each_miner_stops_in_a_container_that_is_too_small(orders, tmp_path):
    done = python("-m", "tests.safety.capped", "cgroup", "60", tmp_path, orders, *MINERS)
    assert done.returncode == 0, done.stderr
    assert [line.split()[1] for line in done.stdout.splitlines()] == ["LimitError"] * len(MINERS)


def test_no_kernel_returns_a_named_tuple():
    """Numba would run Python code to make it, and crash if that is interrupted."""
    for path in Path(ow.__file__).parent.rglob("kernels/*.py"):
        for node in ast.parse(path.read_text()).body:
            if "kernel" in map(ast.unparse, getattr(node, "decorator_list", [])):
                assert re.match(r"None|bool|float|int|tuple\[", ast.unparse(node.returns)), (
                    node.name
                )


def test_a_command_under_an_rlimit_reports_an_allocation_that_aborts(tmp_path):
    script = """if True:
        import resource, orework.cli as cli
        resource.setrlimit(resource.RLIMIT_AS, (16 << 30, 16 << 30))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        def allocate(prog_name):
            import polars as pl
            pl.int_range(1 << 33, eager=True)
        cli.app = type("App", (), {"registered_commands": [], "__call__": staticmethod(allocate)})()
        cli.main()
    """
    done = python("-c", script)
    assert done.returncode == 2
    assert "needs more memory than the 17.2 GB" in done.stderr
