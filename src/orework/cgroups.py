"""Reads the memory limits and CPU quotas of Linux control groups, v1 and v2.

A limit on any ancestor of a process's group binds it too, so all of them are read.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

_ROOT = Path("/")
_UNLIMITED = 1 << 60  # cgroup v1 has no word for it, only a number near 2**63.


class MemoryLimit(NamedTuple):
    """The limit of a group, in bytes, and the file that counts what its processes use."""

    limit: int
    statistics: Path

    def used(self) -> int:
        """The bytes that the kernel cannot reclaim. Cached files give way, so they do not count."""
        counts = dict(line.split() for line in _text(self.statistics).splitlines())
        names = ("anon", "shmem") if "anon" in counts else ("total_rss", "total_shmem")
        return sum(int(counts.get(name, 0)) for name in names)


def memory_limits(root: Path = _ROOT) -> list[MemoryLimit]:
    """The limits on this process. `root` is where /proc and /sys are."""
    return [
        MemoryLimit(int(text), group / "memory.stat")
        for group in _groups("memory", root)
        for name in ("memory.max", "memory.limit_in_bytes")
        if (text := _text(group / name)).isdecimal() and int(text) < _UNLIMITED
    ]


def cpu_quota(root: Path = _ROOT) -> int | None:
    """The cores that the tightest quota is worth, rounded up, or None if there is none."""
    cores = []
    for group in _groups("cpu", root):
        v1 = [_text(group / f"cpu.cfs_{name}_us") for name in ("quota", "period")]
        quota, period = _text(group / "cpu.max").split() or v1
        if quota.isdecimal() and period.isdecimal():
            cores.append(math.ceil(int(quota) / int(period)))
    return min(cores, default=None)


def _groups(controller: str, root: Path) -> Iterator[Path]:
    """The folders of this process's groups, and of their ancestors as far as those are mounted."""
    memberships = [line.split(":", 2) for line in _text(root / "proc/self/cgroup").splitlines()]
    paths = {name: path for _, names, path in memberships for name in names.split(",")}
    for line in _text(root / "proc/self/mountinfo").splitlines():
        mount, _, system = line.partition(" - ")
        kind, options = system.split()[0], system.split()[-1].split(",")
        name = "" if kind == "cgroup2" else controller  # v2 has one hierarchy, without a name.
        if name in paths and (kind == "cgroup2" or (kind == "cgroup" and controller in options)):
            top, mount_point = mount.split()[3:5]
            # A container may have only its own part of the hierarchy mounted.
            group = PurePosixPath(paths[name])
            inner = group.relative_to(top) if group.is_relative_to(top) else PurePosixPath()
            yield from (root / mount_point.lstrip("/") / each for each in (inner, *inner.parents))


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(errors="replace").strip()
    return ""
