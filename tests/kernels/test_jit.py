"""The cache of compiled kernels, tried on a copy of the package in processes of their own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import orework

OUTER = """
from orework.kernels.inner import inner
from orework.kernels.jit import kernel

@kernel
def outer(numbers):
    return numbers[inner()]
"""
INNER = """
from orework.kernels.jit import inlined

@inlined
def inner():
    return {}
"""
CALL = """
import numpy as np
from orework import progress
from orework.kernels.outer import outer

class Listener(progress.Listener):
    def compiling(self):
        print("compiled", end=" ")

with progress.reporting_to(Listener()):
    try:
        print(outer(np.arange(10, 20)[:5]))
    except IndexError:
        print("out of bounds")
"""


@pytest.fixture
def call(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(Path(orework.__file__).parent, tmp_path / "orework", ignore=ignore)
    (package / "kernels/outer.py").write_text(OUTER)

    def run(index, cache=tmp_path / "cache", checks="1"):
        (package / "kernels/inner.py").write_text(INNER.format(index))
        settings = {"NUMBA_CACHE_DIR": str(cache), "NUMBA_BOUNDSCHECK": checks}
        environment = os.environ | settings | {"PYTHONDONTWRITEBYTECODE": "1"}
        command = [sys.executable, "-c", CALL]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    return run


def test_a_kernel_is_compiled_again_only_when_a_helper_in_another_file_changes(call):
    assert [call(1), call(1), call(2)] == ["compiled 11", "11", "compiled 12"]


def test_code_without_bounds_checks_is_never_served_to_a_run_with_them(call):
    assert [call(7, checks="0"), call(7)] == ["compiled 17", "compiled out of bounds"]


def test_a_cache_that_cannot_be_written_costs_only_time(call, tmp_path):
    (tmp_path / "file").touch()
    assert call(1, cache=tmp_path / "file" / "cache") == "compiled 11"


def test_a_damaged_cache_file_is_compiled_anew_and_mended(call, tmp_path):
    call(1)
    [file] = (tmp_path / "cache").rglob("*.bin")
    sound = file.read_bytes()
    code = sound.index(b"\x7fELF") + 64 if sys.platform == "linux" else len(sound) // 2
    for damaged in (sound[:100], sound[:code] + b"\xcc" * 64 + sound[code + 64 :]):
        file.write_bytes(damaged)
        assert call(1) == "compiled 11"
    assert call(1) == "11"
