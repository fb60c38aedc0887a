"""Runs a command that meets with a mishap while it writes."""

import subprocess
import sys

BASKETS = "".join(f"tea jam item{number}\n" for number in range(30))
# The arguments after the input, for each kind of output. `{}` is where it goes.
OUTPUTS = {
    "file": (["rules"], ["--min-count", "1", "-o", "{}/out.csv"]),
    "folders": (["hadoop", "apriori"], ["{}/pass", "2", "0.01"]),
    "model": (["rules"], ["--min-count", "1", "--save", "{}/model"]),
}

_SCRIPT = """
import os, resource, signal, sys
from contextlib import contextmanager
from orework.cli import main
from orework.io.write.place import Place

mishap, create = sys.argv.pop(1), Place.create
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts without it.

@contextmanager
def create_until_mishap(place):
    if mishap == "full disk":
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    with create(place) as file:
        yield file
        if mishap.startswith("SIG"):
            file.flush()
            os.kill(os.getpid(), signal.Signals[mishap])

Place.create = create_until_mishap
main()
"""


def old_output(kind):
    """The files, by their paths, that an earlier run may have left."""
    return {
        "file": {"out.csv": b"old"},
        "folders": {"pass1/part-r-00000": b"one", "pass2/part-r-00000": b"two"},
        "model": {"model/manifest.json": b"{}", "model/part-00000.rules.parquet": b"old"},
    }[kind]


def write_with(mishap, kind, source, folder):
    command, options = OUTPUTS[kind]
    arguments = [*command, source, *(each.format(folder) for each in options), "--overwrite", "-q"]
    return subprocess.run(
        [sys.executable, "-B", "-c", _SCRIPT, mishap, *arguments], capture_output=True, text=True
    )
