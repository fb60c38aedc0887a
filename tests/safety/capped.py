"""Mines under a cap on memory, and prints the outcome and the peak as a share of the room given.

The arguments are the kind of cap, the room in MB beyond what a warm process holds, the folder for
a cgroup tree, the input, and miners. A cgroup's files are only read, so a folder stands in for
them, and the peak shows whether the kernel would have killed the process.
"""

import resource
import sys
from pathlib import Path

import polars as pl
import psutil

import orework as ow
from orework import cgroups, memory

MINERS = {
    "rules": lambda data: ow.association_rules(data, basket="a", item="b", min_count=2),
    "recommender": lambda data: ow.fit_recommender(data, user="a", item="b").recommend(),
    "communities": lambda data: ow.find_communities(data, source="a", target="b", layout="edges"),
    "segments": lambda data: ow.find_segments(data, columns=["x", "won"], k=3),
    "actions": lambda data: ow.action_rules(
        data, target="won", desired="yes", undesired="no", stable=["b"], flexible=["x"]
    ),
}


def rows(count):
    number = pl.int_range(count)
    return pl.select(
        a=(number // 4).cast(pl.String) + "-customer",
        b=(number.hash(1) % max(count // 200, 20)).cast(pl.String) + "-item",
        x=number.hash(2) % 7,
        won=pl.when(number.hash(3) % 3 == 0).then(pl.lit("yes")).otherwise(pl.lit("no")),
    )


def write_cgroups(root, version, files):
    """A tree in which the process is in /pod/job. `files` are named by their paths within it."""
    names = "" if version == 2 else "cpu,memory"
    system = "cgroup2 cgroup2 rw" if version == 2 else "cgroup cgroup rw,cpu,memory"
    tree = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    tree["proc/self/cgroup"] = f"0:{names}:/pod/job\n"
    tree["proc/self/mountinfo"] = f"40 36 0:36 / /sys/fs/cgroup rw shared:9 - {system}\n"
    for name, text in tree.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(str(text))
    return root


def main(kind, megabytes, folder, data, *miners):
    for miner in miners:
        MINERS[miner](rows(2000))
    process, room = psutil.Process(), int(megabytes) << 20
    held, limits = process.memory_info(), []
    if kind == "cgroup":
        limit = {"pod/memory.max": held.rss - held.shared + room}
        limits = cgroups.memory_limits(write_cgroups(Path(folder), 2, limit))
    else:
        used = held.vms if kind == "AS" else held.data
        resource.setrlimit(getattr(resource, f"RLIMIT_{kind}"), (used + room, used + room))
    watchdog = memory.Watchdog(memory.caps_of(limits))
    Path("/proc/self/clear_refs").write_text("5")  # Forget the peak so far.
    for miner in miners:
        try:
            with memory.guarded(watchdog):
                MINERS[miner](data)
            outcome = "done"
        except ow.LimitError:
            outcome = "LimitError"
        peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) << 10
        print(miner, outcome, f"{(peak - held.rss) / room:.2f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
