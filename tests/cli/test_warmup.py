"""After `orework warmup`, nothing is left to compile."""

import os
import subprocess
import sys
from pathlib import Path

# In a process of its own, where no other test can have called a kernel.
CHECK = """
import pkgutil
from importlib import import_module
from numba.extending import is_jitted
import orework
from orework.cli import app
from tests.safety.everything import all_results

modules = [each.name for each in pkgutil.walk_packages(orework.__path__, "orework.")]
kernels = {
    value
    for name in modules if "kernels" in name.split(".")
    for value in vars(import_module(name)).values() if is_jitted(value)
}
assert len(kernels) > 50

def compiled():
    return {(kernel.__name__, types) for kernel in kernels for types in kernel.signatures}

assert not app(["warmup"], standalone_mode=False)
assert not (missed := [kernel.__name__ for kernel in kernels if not kernel.signatures]), missed
before = compiled()
list(map(repr, all_results()))
assert compiled() == before, compiled() - before
"""


def test_it_calls_every_kernel_with_the_types_that_other_data_needs():
    subprocess.run([sys.executable, "-c", CHECK], cwd=Path(__file__).parents[2], check=True)


def test_a_cache_that_cannot_be_written_is_an_error(tmp_path):
    (tmp_path / "file").touch()
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "file")}
    command = [sys.executable, "-m", "orework", "warmup"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 2
    assert "Set NUMBA_CACHE_DIR" in done.stderr
