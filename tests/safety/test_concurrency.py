"""Several threads, or several processes, work at once and each gets what it would get alone."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import orework as ow
from tests.safety.everything import FUNCTIONS, METHODS, PEOPLE


@pytest.fixture(autouse=True)
def switch_threads_often():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


def at_once(calls):
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(lambda call: call(), calls))


def shown(result):
    return result.table.drop("seconds", strict=False).rows(), result.headline


def test_all_functions_run_side_by_side():
    calls = [lambda call=call: shown(call()) for call in FUNCTIONS.values() for _ in range(3)]
    assert at_once(calls) == [call() for call in calls]


@pytest.mark.parametrize("name", METHODS)
def test_threads_share_one_result_from_its_first_use(name):
    uses = [use for use in [lambda result: result, *METHODS[name]] for _ in range(8)]
    shared, own = FUNCTIONS[name](), FUNCTIONS[name]()
    found = at_once([lambda use=use: shown(use(shared)) for use in uses])
    assert found == [shown(use(own)) for use in uses]


def test_profiles_that_are_added_at_once_are_all_kept():
    found = FUNCTIONS["find_segments"]()
    at_once(
        [lambda n=n: found.profile(PEOPLE, columns="spend", prefix=f"p{n}_") for n in range(60)]
    )
    assert {f"p{n}_spend_mean" for n in range(60)} <= set(found.segments.columns)


def test_threads_write_and_save_one_model(tmp_path):
    rules = FUNCTIONS["association_rules"]()
    saves = [lambda n=n: rules.save(tmp_path / f"model{n}") for n in range(8)]
    at_once([call for save in saves for call in (save, lambda: rules.write(tmp_path / "out.csv"))])
    assert all(ow.load(tmp_path / f"model{n}").table.equals(rules.table) for n in range(8))
    assert len(ow.extract(tmp_path / "out.csv")) == len(rules)
    assert len(list(tmp_path.iterdir())) == 9


def test_two_processes_compile_at_once_from_an_install_that_cannot_be_written(tmp_path):
    # Even root cannot write into a zip file, which is also how executors get the package.
    package = Path(ow.__file__).parent
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(package, tmp_path / "copy/orework", ignore=ignore)
    archive = shutil.make_archive(tmp_path / "install", "zip", tmp_path / "copy")
    (tmp_path / "in.csv").write_text("a,b\n1,x\n")
    environment = os.environ | {"PYTHONPATH": archive, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def extract():
        command = [sys.executable, "-m", "orework", "extract", "in.csv"]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    first, second, later = *at_once([extract, extract]), extract()
    assert {done.stdout for done in (first, second, later)} == {"a,b\n1,x\n"}
    assert "Compiling" in first.stderr + second.stderr
    assert "Compiling" not in later.stderr
    assert {file.suffix for file in tmp_path.glob("cache/orework/*")} == {".bin"}

    # An executor with an empty cache finds the driver's kernels in the package that it is sent.
    ship = "from orework.engine.spark.session import *; shutil.copy(package_archive(), 'x.zip')"
    subprocess.run([sys.executable, "-c", ship], cwd=tmp_path, env=environment)
    environment |= {"PYTHONPATH": str(tmp_path / "x.zip"), "NUMBA_CACHE_DIR": str(tmp_path / "new")}
    executor = extract()
    assert (executor.stdout, "Compiling" in executor.stderr) == ("a,b\n1,x\n", False)
