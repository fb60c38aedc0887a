"""Fixtures for all tests: the engines, and the public data sets where they are at hand."""

import inspect
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Set before Numba is imported, and inherited by Spark's workers and by commands under test.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(__file__).parents[1] / ".cache"))

from orework.engine import Threads, start_spark
from orework.engine.local import LocalEngine

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.differing_executors],
)
settings.load_profile("seeded")

LOCAL_ENGINES = {"local": LocalEngine(Threads(2)), "sharded": LocalEngine(Threads(1), shards=3)}


@pytest.fixture(scope="session")
def spark_engine():
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Spark tests need Java")
    return start_spark("local[2]")


@pytest.fixture(scope="session")
def spark(spark_engine):
    return spark_engine.session


@pytest.fixture(scope="session", params=list(LOCAL_ENGINES))
def local_engine(request):
    """The local engine with one shard and with three. Quick enough for property tests."""
    return LOCAL_ENGINES[request.param]


@pytest.fixture(scope="session", params=[*LOCAL_ENGINES, "spark"])
def engine(request):
    return LOCAL_ENGINES.get(request.param) or request.getfixturevalue("spark_engine")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which are not part of the project."""
    folder = os.environ.get("OREWORK_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("OREWORK_DATA does not name the folder of public data sets")
    return Path(folder).resolve()


def pytest_addoption(parser):
    parser.addoption("--oracles", type=int, help="Run only so many oracle tests of each miner.")


def asks_an_oracle(function, depth=2):
    """Whether a test, or a helper that it calls, uses anything from a module named oracle."""
    function = inspect.unwrap(
        getattr(getattr(function, "hypothesis", None), "inner_test", function)
    )
    for used in map(function.__globals__.get, function.__code__.co_names):
        module = used.__name__ if inspect.ismodule(used) else getattr(used, "__module__", "") or ""
        is_helper = depth and inspect.isfunction(used) and module.startswith("tests.")
        if module.endswith("oracle") or (is_helper and asks_an_oracle(used, depth - 1)):
            return True
    return False


def some_oracle_tests(items, count):
    """For each miner, the first case of `count` tests that are spread over its files."""
    chosen = []
    for miner in ("actions", "baskets", "communities", "recommender", "segments"):
        cases = {}
        for item in items:
            is_local = item.nodeid.startswith(f"tests/{miner}/") and "spark" not in item.keywords
            if is_local and hasattr(item, "function") and asks_an_oracle(item.function):
                cases.setdefault(item.function, item)
        if not (found := list(cases.values())):
            raise pytest.UsageError(f"tests/{miner} has no test that uses its oracle")
        chosen += dict.fromkeys(found[at * len(found) // count] for at in range(count))
    return chosen


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Mark every test that uses Spark, so that `-m "not spark"` gives a quick run."""
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        if (
            "spark_engine" in getattr(item, "fixturenames", ())
            or parameters.get("engine") == "spark"
        ):
            item.add_marker(pytest.mark.spark)
    if count := config.getoption("--oracles"):
        items[:] = some_oracle_tests(items, count)
